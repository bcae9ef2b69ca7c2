// The source weight that registering `edge` now would store.
<source_weight>
