"""The Python API. The command line and the HTTP server are thin wrappers around it."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from neo4j import Driver

from lm4kg.core.errors import InputError
from lm4kg.core.terms import DEFAULT_LANGUAGE, as_list
from lm4kg.cypher.connect import open_database
from lm4kg.cypher.connection.database import Database, ExternalDriver
from lm4kg.cypher.connection.schema_mapping import Attachment
from lm4kg.cypher.connection.transactions import Row
from lm4kg.cypher.ingest.context_edges import remove_context
from lm4kg.cypher.local.server import Address, LocalServer
from lm4kg.cypher.retrieval import lookups
from lm4kg.cypher.retrieval.builtin_queries import run_query
from lm4kg.cypher.retrieval.term_resolution import find_term, log_remarks
from lm4kg.expansion.queries import Expansion
from lm4kg.expansion.store import ExpansionStore, VocabularyReport
from lm4kg.expansion.synonyms import DEFAULT_LIMIT, DEFAULT_MIN_BOOST
from lm4kg.loaders.edge_files import EdgeSource, NodeFiles, ReadOptions
from lm4kg.loaders.report import LoadReport
from lm4kg.neighbourhood import Neighbourhood, read_neighbourhood
from lm4kg.paths.export import SubgraphReport, write_subgraphs
from lm4kg.paths.finder import Pairs, PathFinder, SearchOptions, link_texts, parse_pairs
from lm4kg.paths.linking import Mention
from lm4kg.paths.results import FoundPath, TextSubgraph
from lm4kg.review import corrections, verdicts
from lm4kg.review.doubted_edges import Review, ReviewOptions
from lm4kg.review.edge_explanation import Explanation, explain_edges
from lm4kg.review.weight_explanation import WeightExplanation, explain_term_weight
from lm4kg.scoring.schemes import Scheme
from lm4kg.scoring.settings import TERM_ENCODER, DeviceConfig
from lm4kg.scoring.training.options import TrainingReport
from lm4kg.scoring.worker import weights
from lm4kg.status import Status, read_status
from lm4kg.workflows.attach import AttachReport, DetachReport, attach_nodes, detach_nodes
from lm4kg.workflows.export import export_graph, export_triples
from lm4kg.workflows.export_neighbours import NeighbourExportReport, export_neighbours
from lm4kg.workflows.load import load_edges
from lm4kg.workflows.rate import ScorerOptions, parse_options
from lm4kg.workflows.review import review_graph
from lm4kg.workflows.run import LoadOptions, RunReport, run_pipeline
from lm4kg.workflows.score import ScoreReport, score_graph
from lm4kg.workflows.score.session import ScoringSession
from lm4kg.workflows.train import TrainOptions, read_training_options, train_scorer
from lm4kg.workflows.verify import DEFAULT_LIMIT as VERIFY_LIMIT
from lm4kg.workflows.verify import VerifyReport, verify_edges

# Modules that need SciPy or torch are imported lazily, so that a lookup starts quickly.
if TYPE_CHECKING:
    from lm4kg.workflows.embed import EmbedReport
    from lm4kg.workflows.retrofit import RetrofitReport

DEFAULT_ENCODER = TERM_ENCODER


class ExpandOptions(TypedDict, total=False):
    """Options of query expansion.

    The defaults are ten terms, English, the current weights, and no context edges or offensive
    terms.
    """

    limit: int
    min_boost: float
    language: str
    source: bool
    context: bool
    offensive: bool
    min_plausibility: float | None


class NeighbourOptions(TypedDict, total=False):
    """Options that select a term's neighbours.

    `language` is the term's, and `to` the neighbours': by default the same, or "any". `relation`,
    `direction` ("out" or "in") and `min_plausibility` filter the edges. `context` and `offensive`
    include those edges, and `source` ranks by the source weights.
    """

    relation: str | Sequence[str] | None
    direction: str | None
    language: str
    to: str | None
    source: bool
    context: bool
    min_plausibility: float | None
    offensive: bool


class TripleOptions(TypedDict, total=False):
    """Options that select triples. The default is all but context edges, unweighted."""

    relations: Collection[str]
    languages: Collection[str]
    negative: bool
    weighted: bool
    context: bool
    min_plausibility: float | None


def connect(
    uri: str | None = None,
    *,
    username: str = "neo4j",
    password: str | None = None,
    database: str | None = None,
    home: str | Path | None = None,
    driver: Driver | None = None,
) -> "Graph":
    """Connect to a graph.

    Give at most one of `uri` (a Neo4j server, with `username` and `password`), `driver` (your own
    Neo4j driver) and `home` (the directory of a local server). `database` selects a database for
    `uri` or `driver`. Without arguments, the environment variables select the graph.
    """
    if sum(target is not None for target in (uri, home, driver)) > 1:
        raise InputError("give only one of uri, home and driver")
    if driver:
        return Graph(open_database(ExternalDriver(driver, database)))
    if uri:
        return Graph(open_database(Address(uri, username, password, database)))
    return Graph(open_database(LocalServer(home) if home else None))


class Graph:
    """A knowledge graph in Neo4j. Create one with `connect`; threads may share it."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._expansion_store = ExpansionStore(database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. A local server keeps running, and your own driver stays open."""
        self.database.close()

    def load(
        self,
        *sources: EdgeSource,
        languages: Collection[str] = (),
        columns: Sequence[str] = (),
        nodes: NodeFiles = (),
        term_language: str = DEFAULT_LANGUAGE,
        update: bool = False,
        progress: bool = False,
    ) -> LoadReport:
        """Add the new edges of `sources`: files, data frames or NetworkX graphs.

        `languages` keeps the edges with both ends in those languages. `columns` names the columns
        of a table, and `term_language` is the language of its plain terms. `nodes` is a file, or
        several, with the names of ids. With `update`, an existing edge takes the source's weight.
        """
        return load_edges(
            self.database,
            sources,
            ReadOptions(columns, term_language, nodes=nodes),
            languages=as_list(languages),
            update=update,
            progress=progress,
        )

    def run(
        self,
        file: str | Path | None = None,
        *,
        terms: Sequence[str] = (),
        method: str | None = None,
        model: str | None = None,
        **options: Unpack[LoadOptions],
    ) -> RunReport:
        """Load `file`, score it with `method` and `model`, and look up `terms`.

        `file` is a path, "conceptnet", or None for the sample. `options` are those of `load`.
        """
        return run_pipeline(self.database, file, as_list(terms), method, model, **options)

    def score(
        self,
        *,
        around: str | Sequence[str] = (),
        limit: int | None = None,
        retry_failed: bool = False,
        watch: bool = False,
        rescore: bool = False,
        scheme: str | None = None,
        workers: int | None = None,
        ray: str | None = None,
        progress: bool = False,
        **options: Unpack[ScorerOptions],
    ) -> ScoreReport:
        """Score pending edges: all, those `around` the given terms, or about `limit` of them.

        `retry_failed` scores the failed edges instead, and `watch` keeps scoring new edges.
        `options` that differ from the graph's stored scorer are rejected unless `rescore` is set.
        `scheme` converts scores to weights. `workers` is the number of processes, and `ray` the
        address of a Ray cluster to run them on.
        """
        overrides, device_config = parse_options(options)
        requested_scheme = Scheme(scheme) if scheme else None
        session = ScoringSession(
            self.database, overrides, device_config, requested_scheme, limit, workers, ray, progress
        )
        terms = [
            find_term(self.database.read, term, DEFAULT_LANGUAGE).term for term in as_list(around)
        ]
        return score_graph(
            session, around=terms, retry_failed=retry_failed, watch=watch, rescore=rescore
        )

    def reweight(self, scheme: str, *, border: float = 100, clip: float | None = None) -> int:
        """Recompute the weights from the stored scores with `scheme`, without a model.

        `border` is the perplexity that `mod` maps to the median weight, and `clip` is an upper
        bound on perplexities. Returns the number of scored edges.
        """
        return weights.reweight_graph(self.database, Scheme(scheme, border=border, clip=clip))

    def attach(
        self,
        *,
        label: str,
        name: str,
        weight: str,
        relations: Sequence[str] = (),
        language: str = DEFAULT_LANGUAGE,
        source_weight: str | None = None,
        relation_property: str | None = None,
        exclude_property: str | None = None,
        text_property: str | None = None,
        text_node: str | None = None,
    ) -> AttachReport:
        """Use your own nodes that have `label`, with their names in the property `name`.

        Only the edges between them are written to: the property `weight`, and properties that start
        with `lm4kg_`. `relations` restricts the relationship types, `language` is the language of
        the names, and the property `source_weight` holds your own weights.

        `relation_property` holds an edge's relation, and an edge that has `exclude_property` is
        ignored. An edge is checked against its `text_property`, or against the passages linked to
        its ends, which `text_node` gives as `LABEL.PROPERTY`.
        """
        options = Attachment(
            label=label,
            name=name,
            weight=weight,
            relations=tuple(as_list(relations)),
            language=language,
            source_weight=source_weight,
            relation_property=relation_property,
            exclude_property=exclude_property,
            text_property=text_property,
            text_node=text_node,
        )
        return attach_nodes(self.database, options)

    def detach(self) -> DetachReport:
        """Remove all weights, scores and corrections that lm4kg wrote to an attached graph."""
        return detach_nodes(self.database)

    def status(self) -> Status:
        """Return the concept and edge counts, and the stored scorer and scheme."""
        return read_status(self.database)

    def strongest(
        self,
        term: str | Sequence[str],
        *,
        limit: int = 10,
        **options: Unpack[NeighbourOptions],
    ) -> lookups.Neighbours:
        """Return up to `limit` distinct neighbours of `term`, best first.

        For a list of terms, these are the neighbours that they have in common. The `remarks` of
        the result are also logged.
        """
        texts = [term] if isinstance(term, str) else term
        neighbours = _create_neighbour_query(limit, **options).find_neighbours(
            self.database.read, *texts
        )
        log_remarks(neighbours.remarks)
        return neighbours

    def neighbourhood(
        self,
        term: str | Sequence[str],
        *,
        limit: int = 20,
        language: str = DEFAULT_LANGUAGE,
        min_plausibility: float | None = None,
        offensive: bool = False,
    ) -> Neighbourhood:
        """Return the subgraph induced by `term` and its `limit` strongest neighbours.

        `term` may be a list of terms in one `language`. `min_plausibility` filters the edges, and
        `offensive` includes offensive ones.
        """
        query = lookups.NeighbourQuery(
            limit, language, min_plausibility=min_plausibility, offensive=offensive
        )
        return read_neighbourhood(self.database.read, term, query)

    def link(
        self, text: str, *, language: str = DEFAULT_LANGUAGE, nested: bool = False
    ) -> list[Mention]:
        """Return the concepts in `text`, in order; `nested` adds those inside a longer phrase."""
        return self.link_many([text], language=language, nested=nested)[0]

    def link_many(
        self, texts: Iterable[str], *, language: str = DEFAULT_LANGUAGE, nested: bool = False
    ) -> list[list[Mention]]:
        """Return the result of `link` for each of `texts`."""
        return link_texts(self.database.read, texts, language, nested)

    def paths(
        self,
        start: str,
        end: str,
        *,
        limit: int = 5,
        hops: int = 3,
        **options: Unpack[SearchOptions],
    ) -> list[FoundPath]:
        """Return the `limit` best paths of at most `hops` edges from `start` to `end`.

        `start` and `end` are terms or texts.
        """
        finder = PathFinder(self.database.read, strict=True, **options)
        return finder.find_paths(parse_pairs([(start, end)]), limit, hops)[0]

    def paths_many(
        self, pairs: Pairs, *, limit: int = 5, hops: int = 3, **options: Unpack[SearchOptions]
    ) -> list[list[FoundPath]]:
        """Return the result of `paths` for each of `pairs`, a list, data frame or file.

        A text without concepts has no paths.
        """
        return PathFinder(self.database.read, **options).find_paths(parse_pairs(pairs), limit, hops)

    def subgraph(
        self,
        start: str,
        end: str | None = None,
        *,
        nodes: int = 200,
        hops: int = 2,
        **options: Unpack[SearchOptions],
    ) -> TextSubgraph:
        """Return the subgraph between the texts `start` and `end`, or around `start` alone.

        It has at most `nodes` nodes, from paths of at most `hops` edges.
        """
        finder = PathFinder(self.database.read, strict=True, **options)
        return next(finder.find_subgraphs(parse_pairs([(start, end)]), nodes, hops))

    def subgraph_many(
        self, pairs: Pairs, *, nodes: int = 200, hops: int = 2, **options: Unpack[SearchOptions]
    ) -> list[TextSubgraph]:
        """Return the result of `subgraph` for each pair or single text in `pairs`.

        A text without concepts contributes no nodes.
        """
        finder = PathFinder(self.database.read, **options)
        return list(finder.find_subgraphs(parse_pairs(pairs), nodes, hops))

    def expand(
        self, query: str, *, feedback: Sequence[str] = (), **options: Unpack[ExpandOptions]
    ) -> list[Expansion]:
        """Return the expansion terms for `query`, best first.

        `feedback` holds the texts of the top documents for the unexpanded query, best first.
        """
        return self.expand_many([query], feedback=[as_list(feedback)], **options)[0]

    def expand_many(
        self,
        queries: Sequence[str],
        *,
        feedback: Sequence[Sequence[str]] | None = None,
        **options: Unpack[ExpandOptions],
    ) -> list[list[Expansion]]:
        """Return the result of `expand` for each of `queries`, with one list of `feedback` each.

        The candidates for all queries are fetched in one round trip.
        """
        return self._expansion_store.create_expander(**options).expand_queries(
            as_list(queries), feedback
        )

    def add_vocabulary(self, *files: str | Path, progress: bool = False) -> VocabularyReport:
        """Add the documents in `files` to the vocabulary, so that expansions can match them."""
        return self._expansion_store.add_documents([Path(file) for file in files], progress)

    def remove_vocabulary(self) -> bool:
        """Delete the vocabulary, and return whether there was one."""
        return self._expansion_store.remove_vocabulary()

    def never_offer(self, terms: Sequence[str] = (), *, remove: bool = False) -> list[str]:
        """Add `terms` to those that expansion never returns, or `remove` them; return the list."""
        return self._expansion_store.update_term_list("never_offer", as_list(terms), remove)

    def never_expand(self, terms: Sequence[str] = (), *, remove: bool = False) -> list[str]:
        """Add `terms` to those that are never expanded, or `remove` them; return the list."""
        return self._expansion_store.update_term_list("never_expand", as_list(terms), remove)

    def explain(
        self, one: str, other: str, *, language: str = DEFAULT_LANGUAGE
    ) -> list[Explanation]:
        """Return the sentence, scores and weights of each edge between `one` and `other`."""
        return explain_edges(self.database, one, other, language)

    def explain_weight(
        self,
        term: str,
        neighbour: str,
        *,
        language: str = DEFAULT_LANGUAGE,
        min_plausibility: float | None = None,
    ) -> WeightExplanation:
        """Explain the weight that `strongest` gives `neighbour` of `term`, without a model."""
        return explain_term_weight(self.database, term, neighbour, language, min_plausibility)

    def review(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        out: str | Path | None = None,
        score: bool = True,
        progress: bool = False,
        **options: Unpack[ReviewOptions],
    ) -> Review:
        """Return `limit` of the doubted edges that `options` select, from `offset` on.

        `out` is a `.xlsx`, `.csv` or `.tsv` file to write them to, as a sheet for verdicts. `limit`
        defaults to 20, or to 1,000 with `out`. With `score`, up to 10,000 pending edges are scored
        first.
        """
        sheet = Path(out) if out else None
        return review_graph(self.database, options, offset, limit, sheet, score, progress)

    def verify(
        self,
        *,
        limit: int = VERIFY_LIMIT,
        device: str | None = None,
        progress: bool = False,
        **options: Unpack[ReviewOptions],
    ) -> VerifyReport:
        """Score the `limit` least plausible edges again with the larger model, on `device`.

        `options` filter the edges as in `review`. Edges that are already verified do not count.
        """
        return verify_edges(self.database, options, limit, DeviceConfig(device), progress)

    def apply_review(self, file: str | Path) -> verdicts.VerdictReport:
        """Apply all the verdicts in the sheet `file` or, if one is invalid, none."""
        return verdicts.apply_sheet(self.database, Path(file), undo=False)

    def undo_review(self, file: str | Path) -> verdicts.VerdictReport:
        """Undo all the verdicts in the sheet `file`."""
        return verdicts.apply_sheet(self.database, Path(file), undo=True)

    def accept(
        self, start: str, end: str, *, relation: str | None = None, language: str = DEFAULT_LANGUAGE
    ) -> int:
        """Mark the edges from `start` to `end` as true, and leave their weights to the model.

        `relation` restricts this to one relation. Returns the number of statements accepted.
        """
        return verdicts.accept_edges(self.database, start, end, relation, language)

    def pin(
        self,
        start: str,
        end: str,
        *,
        relation: str | None = None,
        weight: float | None = None,
        language: str = DEFAULT_LANGUAGE,
    ) -> int:
        """Fix the weight between `start` and `end`, and return the number of edges changed.

        The pin also applies to edges added later. `relation` restricts it to one relation. `weight`
        defaults to the maximum of the graph's scale.
        """
        weight = corrections.read_max_weight(self.database) if weight is None else weight
        return corrections.correct_weight(self.database, start, end, relation, language, weight)

    def reject(
        self, start: str, end: str, *, relation: str | None = None, language: str = DEFAULT_LANGUAGE
    ) -> int:
        """Give the edges between `start` and `end` weight 0, and exclude them from lookups.

        `relation` restricts this to one relation. Returns the number of edges changed.
        """
        return corrections.correct_weight(self.database, start, end, relation, language, 0.0)

    def unpin(
        self, start: str, end: str, *, relation: str | None = None, language: str = DEFAULT_LANGUAGE
    ) -> int:
        """Undo a verdict, a `pin` or a manual weight between `start` and `end`.

        `relation` restricts this to one relation. Returns the number of edges changed.
        """
        return corrections.correct_weight(self.database, start, end, relation, language, None)

    def cypher(self, query: str, /, **parameters: Any) -> list[Row]:
        """Run `query`, Cypher text or the name of a built-in query, with `parameters`."""
        return run_query(self.database, query, parameters)

    def retrofit(
        self,
        *vectors: str | Path,
        out: str | Path,
        recipe: str = "tuned",
        weights: str = "current",
        relations: Collection[str] = (),
        languages: Collection[str] = (),
        encoder: str | None = DEFAULT_ENCODER,
        store: bool = False,
        device: str | None = None,
        progress: bool = False,
    ) -> "RetrofitReport":
        """Retrofit the word vectors in the files `vectors` to the graph, and write them to `out`.

        Without files, the vectors of `encoder` are used. `recipe` is "tuned" or "numberbatch", and
        `weights` is "current" or the name of a scheme. `relations` and `languages` select the
        edges. With `store`, the vectors are also stored on the concepts.
        """
        from lm4kg.workflows.retrofit import retrofit_vectors

        return retrofit_vectors(
            self.database,
            [Path(file) for file in vectors],
            Path(out),
            recipe=recipe,
            weights=weights,
            relations=relations,
            languages=languages,
            encoder=encoder,
            store=store,
            device=device,
            progress=progress,
        )

    def train(
        self,
        out: str | Path,
        *,
        associations: str | Path | Sequence[str | Path] | None = None,
        exclude: Sequence[str | Path] = (),
        labels: Sequence[str | Path] = (),
        checkpoints: str | Path | None = None,
        device: str | None = None,
        progress: bool = False,
        **options: Unpack[TrainOptions],
    ) -> TrainingReport:
        """Train a scorer on this graph, and write it to `out` for `score(model=...)`."""
        training_options = read_training_options(associations, exclude, labels, **options)
        return train_scorer(
            self.database,
            Path(out),
            training_options,
            checkpoints=Path(checkpoints) if checkpoints else None,
            device=device,
            progress=progress,
        )

    def embed(
        self,
        out: str | Path,
        *,
        model: str = "transe",
        dimensions: int = 200,
        epochs: int = 40,
        seed: int = 0,
        norm: int = 1,
        checkpoint: str | Path | None = None,
        device: str | None = None,
        progress: bool = False,
        **options: Unpack[TripleOptions],
    ) -> "EmbedReport":
        """Train a graph embedding `model`, and write the concept vectors to `out`.

        `model` is "transe", "transh" or "distmult", and `norm` is the norm of the distance of the
        first two. `checkpoint` is a file in which to keep the full model. `options` select the
        triples.
        """
        from lm4kg.vectors.graph_embeddings.triples import EmbeddingConfig
        from lm4kg.workflows.embed import read_triples, train_embeddings

        config = EmbeddingConfig(model, dimensions, epochs, seed, norm)
        triples = read_triples(self.database, **options)
        checkpoint_path = Path(checkpoint) if checkpoint else None
        return train_embeddings(triples, config, Path(out), checkpoint_path, device, progress)

    def add_context(
        self,
        vectors: str | Path,
        *,
        neighbours: int = 10,
        words: int = 50_000,
        progress: bool = False,
    ) -> int:
        """Replace the context edges, and return the number of edges added.

        Each of the `words` most frequent words in the file `vectors` is linked to its `neighbours`
        nearest words.
        """
        from lm4kg.workflows.embed import replace_context_edges

        return replace_context_edges(self.database, Path(vectors), neighbours, words, progress)

    def remove_context(self) -> int:
        """Delete all context edges, and return their number."""
        return remove_context(self.database)

    def export_synonyms(
        self,
        file: str | Path,
        *,
        format: str = "solr",
        queries: str | Path | None = None,
        judgments: str | Path | None = None,
        progress: bool = False,
        **options: Unpack[ExpandOptions],
    ) -> int:
        """Write a synonym file to `file`, and return the number of rules.

        `format` is "solr", "elasticsearch", "opensearch" or "querqy". Only the terms in the query
        log `queries` get rules. Synonyms that harm the BEIR collection `judgments` are omitted.
        """
        from lm4kg.workflows.export_synonyms import export_synonyms

        defaults = ExpandOptions(limit=DEFAULT_LIMIT, min_boost=DEFAULT_MIN_BOOST)
        expander = self._expansion_store.create_expander(**defaults | options)
        query_log, collection = (Path(path) if path else None for path in (queries, judgments))
        return export_synonyms(expander, Path(file), format, query_log, collection, progress)

    def export_neighbours(
        self,
        file: str | Path,
        *,
        top: int | None = None,
        terms: Iterable[str] | str | Path | None = None,
        limit: int = 10,
        progress: bool = False,
        **options: Unpack[NeighbourOptions],
    ) -> NeighbourExportReport:
        """Write the result of `strongest` for many terms to `file`, as JSON lines or SQLite.

        These are the `top` terms by degree, by default 50,000, or else `terms`: a list, or the path
        of a file with one term per line. Each gets up to `limit` neighbours.
        """
        query = _create_neighbour_query(limit, **options)
        return export_neighbours(self.database.read, Path(file), query, terms, top, progress)

    def export_triples(self, folder: str | Path, **options: Unpack[TripleOptions]) -> int:
        """Write the triples that `embed` trains on to `folder`, and return their number.

        The files include weights, and are in the formats of PyKEEN and OpenKE.
        """
        return export_triples(self.database, Path(folder), **options)

    def export_subgraph(
        self,
        file: str | Path,
        pairs: Pairs,
        *,
        nodes: int = 200,
        hops: int = 2,
        progress: bool = False,
        **options: Unpack[SearchOptions],
    ) -> SubgraphReport:
        """Write the result of `subgraph_many` for `pairs` to `file`.

        The suffix selects the format: `.npz`, `.graphml`, `.csv`, `.tsv` or `.jsonl`.
        """
        finder = PathFinder(self.database.read, **options)
        return write_subgraphs(Path(file), finder, pairs, nodes, hops, progress)

    def export(self, file: str | Path, *, min_plausibility: float | None = None) -> int:
        """Write the edges to `file` as a ConceptNet dump, and return their number.

        A suffix `.gz` or `.bz2` compresses the file. `min_plausibility` filters the edges.
        """
        return export_graph(self.database, Path(file), min_plausibility)


def _create_neighbour_query(
    limit: int, relation: str | Sequence[str] | None = None, **options: Any
) -> lookups.NeighbourQuery:
    return lookups.NeighbourQuery(limit, relations=lookups.parse_relations(relation), **options)
