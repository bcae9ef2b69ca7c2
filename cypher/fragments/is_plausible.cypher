// An edge with no plausibility reaches no minimum. A pinned or accepted one reaches any.
($min_plausibility IS NULL OR edge.<plausibility> >= $min_plausibility OR <correction> > 0 OR <is_accepted>)
