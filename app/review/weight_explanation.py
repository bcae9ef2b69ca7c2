"""Explanation of a neighbour's weight. The weight itself comes from `strongest.cypher`."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context

from lm4kg.core.errors import InputError
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.edge_details import Concept, EdgeDetails, read_details_between
from lm4kg.cypher.retrieval.lookups import (
    MAX_LIMIT,
    NeighbourQuery,
    check_plausibility,
    find_strongest,
)
from lm4kg.cypher.retrieval.term_resolution import match_term
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.worker.scorer_store import get_stored_scheme

CONFLICT_REASON = "it holds values of yours where lm4kg's would go; see `lm4kg cypher left_alone`"


@dataclass(frozen=True)
class WeightExplanation:
    """The derivation of the weight of one neighbour."""

    term: Concept
    neighbour: Concept
    weight: float | None
    """The weight from `strongest`; None if no edge contributes and the neighbour is not listed."""
    source_weight: float
    edges: list[EdgeDetails]
    parts: list[str]
    """One description per edge, of its contribution to the weight."""
    steps: list[str]
    """The sentences that derive `weight` from the contributions."""


def explain_term_weight(
    database: Database, term: str, neighbour: str, language: str, min_plausibility: float | None
) -> WeightExplanation:
    """Resolve the texts `term` and `neighbour` in `language`, and explain their weight."""
    matches = (match_term(database.read, text, language).concept for text in (term, neighbour))
    first, second = (Concept.of(concept.term, concept.language) for concept in matches)
    return explain_weight(database, first, second, check_plausibility(min_plausibility))


def explain_weight(
    database: Database, term: Concept, neighbour: Concept, min_plausibility: float | None = None
) -> WeightExplanation:
    """Describe the weight that `strongest` gives `neighbour` of `term` at `min_plausibility`."""
    state = database.read_state()
    if not (edges := read_details_between(database.read, state, term, [neighbour])):
        raise InputError(f"the graph has no edge between {term.term!r} and {neighbour.term!r}")
    source_weight = sum(edge.source_weight for edge in edges)
    if term == neighbour:
        texts, steps = list(map(describe_edge_state, edges)), ["A term is not its own neighbour."]
        return WeightExplanation(term, neighbour, None, source_weight, edges, texts, steps)
    weight = _read_weight(database, term, neighbour, min_plausibility)
    # Until it has weighted an edge, a scheme has no effect on the ranking.
    scheme = (get_stored_scheme(state) if state.weighting.regression.edges else None) or Scheme(
        "source"
    )
    describer = _WeightDescriber(scheme, term, neighbour, edges, min_plausibility)
    parts = [describer.describe_edge(edge) for edge in edges]
    steps = describer.describe_pooling(parts, weight)
    texts = [part.text for part in parts]
    return WeightExplanation(term, neighbour, weight, source_weight, edges, texts, steps)


def _read_weight(
    database: Database, term: Concept, neighbour: Concept, min_plausibility: float | None
) -> float | None:
    query = NeighbourQuery(
        MAX_LIMIT,
        to=neighbour.language,
        min_plausibility=min_plausibility,
        offensive=True,
        forms=True,
    )
    [ranked] = find_strongest(database.read, [query.get_parameters(term.term, term.language)])
    return next((row.weight for row in ranked if str(row.term) == neighbour.term), None)


def describe_edge_state(edge: EdgeDetails) -> str:
    """Return a sentence on whether the weight of `edge` comes from the model, and why."""
    scope = "the pair of terms" if edge.pair_correction else "this edge"
    weight = format_number(edge.weight)
    return {
        "scored": "The model has scored it.",
        "pending": "Not scored yet: it waits for `lm4kg score`.",
        "skipped": f"The scorer skipped it: {edge.message}.",
        "failed": f"Scoring failed: {edge.message}.",
        "left alone": f"Never scored, because {CONFLICT_REASON}.",
        "pinned": f"Someone pinned {scope} at {weight}; `lm4kg unpin` undoes that.",
        "accepted": "Someone accepted this edge as true; `lm4kg unpin` undoes that.",
        "rejected": f"Someone rejected {scope}; `lm4kg unpin` undoes that.",
    }[edge.state]


def format_number(number: float) -> str:
    """Format `number` with three significant digits, rounding half up as a browser does."""
    rounded = Context(prec=3, rounding=ROUND_HALF_UP).create_decimal(f"{number:.12g}")
    return f"{rounded.normalize():f}"


@dataclass(frozen=True)
class _Contribution:
    text: str
    pooled: bool = False
    """Whether the edge is a term of the sum. A pin is added after it."""
    amount: float | None = None
    """The stored strength or weight that it adds; None if `strongest` estimates one."""


@dataclass(frozen=True)
class _WeightDescriber:
    """Describes the `edges` between `term` and `neighbour`, as seen from `term`."""

    scheme: Scheme
    term: Concept
    neighbour: Concept
    edges: list[EdgeDetails]
    min_plausibility: float | None

    def describe_edge(self, edge: EdgeDetails) -> _Contribution:
        if edge.state in ("pinned", "rejected"):
            return _Contribution(describe_edge_state(edge))
        if not edge.adopted and any(other.pair_correction for other in self.edges):
            return _Contribution("It is new, and follows the pin or rejection of the two terms.")
        plausibility, minimum = edge.scores.get("plausibility"), self.min_plausibility
        is_filtered = minimum is not None and edge.state != "accepted"
        if minimum is not None and is_filtered and (plausibility is None or plausibility < minimum):
            return _Contribution(
                f"Left out: it has no plausibility of {format_number(minimum)} or more."
            )
        if not self.scheme.scores:
            reason = "The scheme uses no score." if edge.scores else describe_edge_state(edge)
            return _Contribution(
                f"{reason} It keeps its weight, {format_number(edge.weight)}.", True, edge.weight
            )
        if not edge.scores.keys() >= set(self.scheme.scores):
            estimate = (
                f"typical scored edge with its source weight of {format_number(edge.source_weight)}"
            )
            return _Contribution(f"{describe_edge_state(edge)} It counts as a {estimate}.", True)
        if self.scheme.strength_exponent:
            outgoing = edge.start == self.term
            strength = edge.scores["strength_from_start" if outgoing else "strength_from_end"]
            return _Contribution(
                f"The model gives it a strength of {format_number(strength)}.", True, strength
            )
        return _Contribution(self._describe_perplexity(edge), True, edge.weight)

    def _describe_perplexity(self, edge: EdgeDetails) -> str:
        scheme, perplexity = self.scheme, edge.scores["perplexity"]
        text = "Its perplexity (how much its sentence surprises the model) is "
        text += format_number(perplexity)
        if scheme.clip and perplexity > scheme.clip:
            perplexity = scheme.clip
            text += f", which counts as {format_number(perplexity)}"
        maximum, border, median = map(format_number, (scheme.maximum, scheme.border, scheme.median))
        rule = (
            f"The scheme `light` divides the top of the scale by that: "
            f"{maximum} ÷ {format_number(perplexity)} ="
            if scheme.name == "light"
            else f"The scheme `mod` gives the lowest perplexity {maximum}, one of "
            f"{border} {median} and the highest 0, so this one gets"
        )
        return f"{text}. {rule} {format_number(edge.weight)}."

    def describe_pooling(self, parts: list[_Contribution], weight: float | None) -> list[str]:
        """Return the sentences that lead from `parts` to `weight`."""
        if weight is None:
            return [f"No edge counts, so “{self.neighbour.term}” is not among the neighbours."]
        pooled_count = sum(part.pooled for part in parts)
        if not pooled_count:
            return [
                f"A pin takes the place of any score, so the weight is {format_number(weight)}."
            ]
        scheme, exponent = self.scheme, self.scheme.strength_exponent
        amounts = [part.amount for part in parts if part.amount is not None]
        estimated, total = len(amounts) < pooled_count, format_number(sum(amounts))
        maximum, steps, equation = format_number(scheme.maximum), [], ""
        if exponent:
            steps.append(
                f"A strength estimates the share of people who, given “{self.term.term}”, think of "
                f"“{self.neighbour.term}” through that edge."
            )
        if pooled_count > 1:
            addition = "" if estimated else f": {' + '.join(map(format_number, amounts))} = {total}"
            steps.append(f"The {'strengths' if exponent else 'weights'} add up{addition}.")
        if exponent:
            steps.append(
                "Strengths are put on the source's scale by a curve that gives a strength of 1 the "
                f"top weight ({maximum}), and a typical {scheme.typical_strength} the median "
                f"({format_number(scheme.median)})."
            )
        if any(edge.state == "pinned" for edge in self.edges):
            steps.append("A pin counts once, and is added as it is.")
        elif not amounts:
            steps.append("A neighbour with no score never passes a pin or the top of the scale.")
        elif exponent and not estimated:
            equation = f"{maximum} \N{MULTIPLICATION SIGN} {total}^{exponent:.4f} = "
        return [*steps, f"That gives {equation}{format_number(weight)}."]
