"""The properties of a graph's one `:Lm4kgState` node, as one record for each concern."""

import json
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from lm4kg.core.errors import DatabaseError
from lm4kg.core.weight_regression import WeightRegression
from lm4kg.cypher.connection.schema_mapping import Attachment

FORMAT_VERSION = 3

SCORER_SUFFIX = "_scorer"
"""A method's name plus this is the property that holds the id of its scorer."""
REASON_PROPERTIES = ("skipped", "failure", "lm4kg_unscored_by")
"""The edge properties that say why an edge has no score, and which scorer found that."""
SUPPORT, EVIDENCE, PASSAGE_DIGEST = "lm4kg_support", "lm4kg_evidence", "lm4kg_passage_digest"
TEXT_RESULTS = (SUPPORT, EVIDENCE, PASSAGE_DIGEST)
"""The results for an edge with text. Each joins `score_properties` when it is first written."""
UNVERIFIED = "lm4kg_unverified_plausibility"
"""The plausibility that `verify` replaced. It joins `score_properties` in the same way."""

_DOCUMENTED_SCORES = ("plausibility", "strength_from_start", "strength_from_end", "perplexity")
_NO_SCORER = "none"  # no edge has this scorer id
# The fields whose property on the state node has another name.
_STORED_NAMES = {
    "version": "format",
    "counts": "census",
    "regression": "trend",
    "canonicalized_at": "named_at",
    "scanned_at": "swept_at",
    "scan_requests": "sweep_requests",
}


class EdgeCounts(NamedTuple):
    """The number of edges at each stage. The rest of Neo4j's own total are pending."""

    scored: int = 0
    skipped: int = 0
    failed: int = 0
    left_alone: int = 0
    outside: int = 0
    """Edges in Neo4j's total that have one end which is not a concept."""


@dataclass(frozen=True)
class FormatState:
    """The storage format, and the progress of a migration to it or of a `detach`."""

    version: int = FORMAT_VERSION
    migrating: bool = False
    migrating_from: int = 1
    """While `migrating`, the oldest format whose migration steps have not all finished."""
    detaching: bool | None = None
    """True once `detach` has begun, after which no other command may write."""


@dataclass(frozen=True)
class ScoringState:
    """The scorers that have scored the graph."""

    method: str | None = None
    """The method that scores new edges."""
    scorers: Mapping[str, str] = field(default_factory=dict)
    """The id of each method's scorer."""
    score_properties: tuple[str, ...] = ()
    """Every score and scorer id property that a scorer of this graph has set on edges."""
    rescoring: bool = False
    """True from a `--rescore` until no edge is pending."""

    @property
    def scorer_id(self) -> str | None:
        """The id of the scorer that scores new edges."""
        return self.scorers.get(self.method or "")

    @property
    def result_properties(self) -> list[str]:
        """All edge properties that scoring sets."""
        return [*self.score_properties, *REASON_PROPERTIES]


@dataclass(frozen=True)
class WeightingState:
    """The scheme that maps scores to weights."""

    scheme: str | None = None
    """The scheme and its calibration, as JSON."""
    maximum_weight: float | None = None
    strength_exponent: float | None = None
    """This and `maximum_weight` repeat the parts of `scheme` that queries read."""
    regression: WeightRegression = field(default_factory=WeightRegression)
    rewriting: int | None = None
    """Set from a change of scorer or scheme until every weight has been recomputed."""


@dataclass(frozen=True)
class SyncState:
    """What lm4kg has seen of the changes that other clients made."""

    own_writes: int = 0
    """The number of transactions that lm4kg has committed."""
    canonicalized_at: int | None = None
    scanned_at: int | None = None
    """The number of external commits at the last scan of all concepts, and of all edges."""
    scan_requests: int = 0
    counts: EdgeCounts | None = None
    """The counts of the last full scan, plus the edges that workers have finished since."""
    next_id: int = 0
    open_blocks: tuple[int, ...] = ()
    """New edges get ids from `next_id` on, or in these blocks of ids, which have gaps."""
    flagged_with: str | None = None
    """The digest of the filter that `lm4kg_offensive` was last computed with on all edges."""


@dataclass(frozen=True)
class GraphState:
    """An immutable snapshot of the state node."""

    attachment: Attachment | None
    """Set if the graph consists of the user's own nodes."""
    format: FormatState
    scoring: ScoringState
    weighting: WeightingState
    sync: SyncState

    @classmethod
    def from_properties(cls, stored: Mapping[str, Any]) -> Self:
        """Parse the node's `stored` properties. Raises DatabaseError for a newer format."""
        if (version := stored.get("format", FORMAT_VERSION)) > FORMAT_VERSION:
            raise DatabaseError(
                f"this graph is stored in format {version} and this lm4kg reads format "
                f"{FORMAT_VERSION}; upgrade lm4kg"
            )
        values = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        values["scorers"] = {
            name.removesuffix(SCORER_SUFFIX): id
            for name, id in stored.items()
            if name.endswith(SCORER_SUFFIX)
        }
        values["trend"] = WeightRegression(*stored.get("trend", ()))
        values["census"] = EdgeCounts(*stored["census"]) if "census" in stored else None

        def parse_record(kind: Any) -> Any:
            keys = {f.name: _STORED_NAMES.get(f.name, f.name) for f in fields(kind)}
            return kind(**{name: values[key] for name, key in keys.items() if key in values})

        attachment = None
        if options := json.loads(stored.get("attachment", "{}")):
            attachment = Attachment(**options | {"relations": tuple(options["relations"])})
        kinds = FormatState, ScoringState, WeightingState, SyncState
        return cls(attachment, *map(parse_record, kinds))

    def to_properties(self) -> dict[str, Any]:
        """Return the node's properties, including the derived ones that built-in queries read."""
        values = vars(self.format) | vars(self.scoring) | vars(self.weighting) | vars(self.sync)
        values |= {method + SCORER_SUFFIX: id for method, id in values.pop("scorers").items()}
        values = {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}
        fit = self.weighting.regression
        return {_STORED_NAMES.get(name, name): value for name, value in values.items()} | {
            "reserved": self.reserved_properties,
            "attachment": self.attachment and json.dumps(vars(self.attachment)),
            "trend_factor": fit.factor if fit.edges else None,
            "trend_slope": fit.slope if fit.edges else None,
        }

    @property
    def reserved_properties(self) -> list[str]:
        """The properties that are a conflict on an edge that lm4kg has not registered."""
        if self.attachment:
            return [self.attachment.weight]
        return sorted({"correction", *_DOCUMENTED_SCORES, *self.scoring.result_properties})

    def get_stored_name(self, name: str) -> str:
        """Return the name under which this graph stores the edge property `name`."""
        return self.attachment.get_stored_name(name) if self.attachment else name

    def build_removal_map(self, names: Iterable[str] | None = None) -> dict[str, None]:
        """Return the map for `SET edge +=` that removes `names`, by default all scoring results."""
        names = self.scoring.result_properties if names is None else names
        return dict.fromkeys(map(self.get_stored_name, names))

    def get_parameters(self, method: str | None = None) -> dict[str, Any]:
        """Return the parameters of `<is_pending>` and `<has_conflict>` for `method`."""
        method = method or self.scoring.method or _NO_SCORER
        return {
            "scorer_property": self.get_stored_name(method + SCORER_SUFFIX),
            "scorer": self.scoring.scorers.get(method, _NO_SCORER),
            "reserved": self.reserved_properties,
        }

    def replace_scoring(self, **changes: Any) -> Self:
        """Return a copy with `changes` to `scoring`. A new scorer makes every edge pending."""
        state = replace(self, scoring=replace(self.scoring, **changes))
        if state.scoring.scorer_id == self.scoring.scorer_id:
            return state
        counts = self.sync.counts or EdgeCounts()
        if not self.scoring.scorer_id:
            return state.replace_sync(counts=counts)
        counts = counts._replace(scored=0, skipped=0, failed=0)
        return state.request_scan().replace_sync(counts=counts, next_id=0)

    def replace_weighting(self, **changes: Any) -> Self:
        """Return a copy with `changes` to `weighting`."""
        return replace(self, weighting=replace(self.weighting, **changes))

    def replace_sync(self, **changes: Any) -> Self:
        """Return a copy with `changes` to `sync`."""
        return replace(self, sync=replace(self.sync, **changes))

    def add_counts(self, counts: Iterable[int]) -> Self:
        """Return a copy with `counts`, in the order of `EdgeCounts`, added to the stored ones."""
        stored = self.sync.counts
        return self.replace_sync(counts=stored and EdgeCounts(*map(operator.add, stored, counts)))

    def add_regression(self, regression: WeightRegression) -> Self:
        """Return a copy with the sums of `regression` added to the stored one."""
        return self.replace_weighting(regression=self.weighting.regression.merge(regression))

    def request_scan(self) -> Self:
        """Return a copy that needs a full scan, after a write that did not update the counts."""
        return self.replace_sync(scanned_at=None, scan_requests=self.sync.scan_requests + 1)

    def request_rewrite(self) -> Self:
        """Return a copy in which every weight must be recomputed."""
        return self.replace_weighting(rewriting=self.sync.own_writes, regression=WeightRegression())

    def remove_scorers(self) -> Self:
        """Return a copy with no scorer and no scheme."""
        state = self.replace_scoring(method=None, scorers={}, rescoring=False)
        return state.replace_weighting(scheme=None, maximum_weight=None, strength_exponent=None)
