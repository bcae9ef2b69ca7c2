"""Choosing between the scorer that a graph has and the one that a command requests."""

from dataclasses import replace

from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.scores.scorers import has_scores
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.resolution import complete_draft, resolve_draft
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.worker import scorer_store, weights


def resolve_scorer(
    database: Database,
    overrides: ScorerOverrides,
    hardware: DeviceConfig,
    scheme: Scheme | None,
    rescore: bool,
) -> ScorerSettings:
    """Return the scorer of `database`, after applying `overrides` and `scheme` where allowed.

    A scorer that has scored edges is replaced only with `rescore`, after a check on `hardware`.
    """
    state = database.read_state()
    stored, old_scheme = (
        scorer_store.read_scorers(database, state),
        scorer_store.get_stored_scheme(state),
    )
    current = stored.current
    # Looking for a score may read the whole graph, and matters only if a change is requested.
    scored = bool(overrides != ScorerOverrides() or scheme) and has_scores(database.read, state)
    if draft := resolve_draft(stored, overrides, scheme, rescore=rescore, has_scores=scored):
        settings = complete_draft(draft, hardware)
        Scorer(settings, hardware)  # one that cannot run must not replace one that can
        same_method = current and current.method == settings.method
        scheme = scheme or (old_scheme if same_method else None)
        scheme = scheme or Scheme(METHODS[settings.method].scheme)
    else:
        assert current and old_scheme
        scorer_store.fetch_weight_file(database, settings := current, hardware)
        if scheme and scheme.name != old_scheme.name:
            weights.reweight_graph(database, scheme)
        else:
            scheme = old_scheme
        if not old_scheme.provisional:
            return current
    scorer_store.wait_for_loads(database)
    scheme = scorer_store.calibrate_scale(database, scheme.reset_calibration())
    if scheme.median != settings.typical_weight:
        settings = replace(settings, typical_weight=scheme.median)
    if draft or not old_scheme or scheme.scale != old_scheme.scale:
        scorer_store.register_scorer(database, settings, scheme, replacing=current)
    return settings
