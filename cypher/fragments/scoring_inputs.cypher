// All that the scores and corrections of `edge`, from `start` to `end`, depend on, as one string.
(<concept_key(start)> + coalesce('/' + toStringOrNull(edge.<start_sense>), '') + ' '
  + <concept_key(end)> + coalesce('/' + toStringOrNull(edge.<end_sense>), '') + ' '
  + toString(<current_source_weight>) + ' ' + type(edge) + coalesce(' ' + nullIf(<relation(edge)>, type(edge)), '')
  + coalesce(' ' + <edge_text>, ''))
