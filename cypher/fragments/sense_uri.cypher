// The URI of the end `@1` of `edge`, with its sense.
<uri(@1)> + coalesce('/' + toStringOrNull(edge.<@1_sense>), '')
