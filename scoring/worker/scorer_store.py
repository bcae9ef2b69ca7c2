"""Reading and writing of the scorer and the weight scheme that a graph stores."""

import json
import logging
import time
from dataclasses import asdict, replace

from lm4kg.core.errors import InputError, ModelError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.connection.state import SCORER_SUFFIX, GraphState
from lm4kg.cypher.connection.transactions import Transaction
from lm4kg.cypher.ingest.insert import is_loading
from lm4kg.cypher.scores import scorers, scores
from lm4kg.scoring.methods import METHODS
from lm4kg.scoring.resolution import GraphScorers, complete_draft, resolve_method, supports_scheme
from lm4kg.scoring.schemes import Scheme, compute_source_scale
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides, ScorerSettings
from lm4kg.scoring.weight_files import add_to_cache, get_cached_path, is_cached

log = logging.getLogger(__name__)


def read_scorers(database: Database, state: GraphState | None = None) -> GraphScorers:
    """Return the scorers of `database`, as of `state` or else the current state."""
    state = state or database.read_state()
    stored = scorers.read_settings(database, state)
    by_method = {method: ScorerSettings.from_json(text) for method, text in stored.items()}
    return GraphScorers(by_method, state.scoring.method, state.scoring.rescoring)


def read_scorer(database: Database, method: str | None = None) -> ScorerSettings | None:
    """Return the scorer of `method` in `database`; by default that of the current method."""
    stored = read_scorers(database)
    return stored.by_method.get(method) if method else stored.current


def get_stored_scheme(state: GraphState) -> Scheme | None:
    """Return the scheme stored in `state`, if there is one."""
    return Scheme(**json.loads(state.weighting.scheme)) if state.weighting.scheme else None


def get_scheme_method(state: GraphState, scheme: Scheme) -> str | None:
    """Return the method in `state` whose scores `scheme` uses, preferring the current method."""
    if not scheme.scores:
        return state.scoring.method
    for name in filter(None, [state.scoring.method, *state.scoring.scorers]):
        if supports_scheme(METHODS[name], scheme):
            return name
    method = resolve_method(ScorerOverrides(), scheme, None).name
    raise InputError(
        f"the {scheme.name} scheme needs {method} scores, and this graph has none; "
        f"run `lm4kg score --method {method} --rescore`"
    )


def calibrate_scale(database: Database, scheme: Scheme) -> Scheme:
    """Return `scheme` on the scale of the source weights in `database`.

    While the sample has as many edges as the user's data, the sample's scale is used provisionally.
    """
    user_weights, sample_weights = scores.read_source_weights(database)
    provisional = bool(user_weights.counts.sum() <= sample_weights.counts.sum())
    median, maximum = compute_source_scale(*(sample_weights if provisional else user_weights))
    return replace(scheme, median=median, maximum=maximum, provisional=provisional)


def wait_for_loads(database: Database) -> None:
    """Block until no load is running in `database`, so that scales are not measured early."""
    if is_loading(database):
        log.info("Waiting for a running load to finish, to measure the scale of its weights")
        while is_loading(database):
            time.sleep(0.5)


def calibrate_perplexity_range(database: Database, scheme: Scheme) -> Scheme:
    """Return `scheme` calibrated to the range of the perplexities in `database`, if any."""
    if not (score_range := scores.read_score_range(database, "perplexity", "perplexity")):
        return scheme
    return replace(scheme, lowest=score_range[0], highest=score_range[1], calibrated=True)


def calibrate_scheme(database: Database, scheme: Scheme) -> Scheme:
    """Return `scheme` with all of its calibration measured on `database`."""
    scheme = calibrate_scale(database, scheme)
    return calibrate_perplexity_range(database, scheme) if "perplexity" in scheme.scores else scheme


def resolve_scheme(database: Database, name: str) -> Scheme:
    """Return the stored scheme of `database` if it is called `name`, or else calibrate one."""
    scheme, state = Scheme(name), database.read_state()
    get_scheme_method(state, scheme)
    if (current := get_stored_scheme(state)) and current.name == name:
        return current
    return calibrate_scheme(database, scheme) if scheme.scores else scheme


def replace_scheme(state: GraphState, scheme: Scheme) -> GraphState:
    """Return `state` with `scheme`, and the method that it uses, as current."""
    return state.replace_scoring(method=get_scheme_method(state, scheme)).replace_weighting(
        scheme=json.dumps(asdict(scheme)),
        maximum_weight=scheme.maximum,
        strength_exponent=scheme.strength_exponent,
    )


def register_scorer(
    database: Database, settings: ScorerSettings, scheme: Scheme, replacing: ScorerSettings | None
) -> None:
    """Store `settings` and `scheme` in `database` as current, in place of `replacing`.

    ModelError is raised if a concurrent command has stored a different scorer.
    """
    method = METHODS[settings.method]
    if (digest := settings.weight_file) and not scorers.has_weight_file(database, digest):
        scorers.save_weight_file(database, digest, get_cached_path(digest).read_bytes())

    def update_state(tx: Transaction) -> None:
        state = tx.state
        if state.scoring.scorer_id == settings.id and get_stored_scheme(state) == scheme:
            return
        if state.scoring.scorer_id not in (settings.id, replacing and replacing.id):
            raise ModelError("another command has just chosen a different scorer; run this again")
        scorers.save_settings(tx, settings.id, settings.to_json())
        # Two methods that write the same property cannot both keep their scores.
        compatible_scorers = {
            name: scorer_id
            for name, scorer_id in state.scoring.scorers.items()
            if set(METHODS[name].scores).isdisjoint(method.scores)
        }
        properties = (*state.scoring.score_properties, *method.scores, method.name + SCORER_SUFFIX)
        state = (state.request_rewrite() if replacing else state).replace_scoring(
            method=method.name,
            scorers=compatible_scorers | {method.name: settings.id},
            score_properties=tuple(dict.fromkeys(properties)),
            rescoring=bool(replacing),
        )
        tx.save_state(replace_scheme(state, scheme))

    database.write(update_state)


def fetch_weight_file(database: Database, settings: ScorerSettings, hardware: DeviceConfig) -> None:
    """Copy the weight file of `settings` from `database` to the local cache, if it is missing.

    If the database has no copy, the model is resolved again for `hardware` and must have the same
    digest.
    """
    if not (digest := settings.weight_file) or is_cached(digest):
        return
    if content := scorers.read_weight_file(database, digest):
        add_to_cache(content)
    # An exported file refers to its scorer's weights, but does not contain them.
    elif complete_draft(settings, hardware).weight_file != digest:
        raise ModelError(
            f"the weights that scored this graph ({settings.model}) are not here; "
            "run `lm4kg score --rescore`"
        )
