"""Training data and cross-validation for `eval fit-expansion` and `eval fit-register`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product, starmap
from pathlib import Path

from safetensors.numpy import save_file

from lm4kg.core.files import create_atomically
from lm4kg.core.offensive_lexicon import is_slur, load_term_labels
from lm4kg.core.words import get_base_forms, stem_word
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.expansion import GraphThesaurus
from lm4kg.eval import fit_expansion as fit
from lm4kg.eval.retrieval import Bm25Index
from lm4kg.eval.substitutes import label_terms
from lm4kg.expansion import offensive_terms
from lm4kg.expansion.coefficients import Nearness, Ranker
from lm4kg.expansion.encoder import get_encoder
from lm4kg.expansion.expander import Expander
from lm4kg.expansion.substitutes import SHORTLIST_SIZE_PER_SPAN, add_context_features
from lm4kg.loaders.datasets.benchmarks import RetrievalCollection
from lm4kg.loaders.datasets.substitutes import Substitutes, read_substitutes
from lm4kg.workflows.compare_expansion import (
    SystemMetrics,
    add_collection_vocabulary,
    compare_on_collection,
    compare_on_substitutes,
)

_COMMON_WORD_COUNT = 20_000

# A lower threshold adds a little MAP, with terms that a shop would not want to show.
_NEARNESS_GRID = [
    Nearness(slope, threshold=slope / 8, typed_slope=typed_slope)
    for slope, typed_slope in product((1.6, 2.0, 2.4), (1.0, 1.5))
]


def fit_term_classifiers(output_path: Path) -> dict[str, int]:
    """Fit the classifiers of `offensive_terms` into `output_path`, and return the label counts.

    Common words without a label are added with the label `plain`.
    """
    from wordfreq import top_n_list

    labels = load_term_labels()
    labels = labels | {
        word: "plain"
        for word in top_n_list("en", _COMMON_WORD_COUNT)
        if word.isalpha() and labels.keys().isdisjoint([word, *get_base_forms(word)])
        if not is_slur(word)
    }
    vectors = get_encoder().encode_texts(list(labels))
    weights = {
        name: fit.fit_classifier(vectors, list(labels.values()), positive, excluded)
        for name, (positive, excluded) in offensive_terms.CLASSIFIER_LABELS.items()
    }
    with create_atomically(output_path) as temporary_path:
        save_file(weights, temporary_path)
    return dict(Counter(labels.values()))


def fit_ranker(database: Database, rows: Sequence[Substitutes]) -> tuple[Ranker, SystemMetrics]:
    """Return a ranker fitted to all `rows`, and metrics cross-validated by word stem."""
    current, source = GraphThesaurus(database.read), GraphThesaurus(database.read, source=True)
    search_rows = read_substitutes(fit.SEARCH_SUBSTITUTES)
    # Examples with source weights are included so that the ranker also fits unscored graphs.
    examples = [
        *_generate_examples(current, rows, sets_threshold=True),
        *_generate_examples(current, search_rows),
        *_generate_examples(source, [*rows, *search_rows]),
    ]
    stems = [stem_word(row.word) for row in rows]
    held_out = fit.fit_held_out_rankers(stems, examples, SHORTLIST_SIZE_PER_SPAN)
    metrics = compare_on_substitutes(database, rows, list(starmap(Ranker, held_out)))
    return Ranker(*fit.fit_ranker(examples, SHORTLIST_SIZE_PER_SPAN)), metrics


def _generate_examples(
    thesaurus: GraphThesaurus, rows: Sequence[Substitutes], *, sets_threshold: bool = False
) -> Iterator[fit.ExpansionExample]:
    queries = Expander(thesaurus).parse_queries([row.query for row in rows])
    for row, query in zip(rows, queries, strict=True):
        candidates = {
            c.term: c
            for c in chain.from_iterable(query.candidates)
            if c.span.text == row.word and not (c.is_certain or c.span.is_nested)
        }
        in_context = add_context_features(list(candidates.values()))
        terms = [
            fit.LabelledTerm(candidates[candidate.term].features, candidate.features, label)
            for candidate, label in zip(in_context, label_terms(row, list(candidates)), strict=True)
        ]
        yield fit.ExpansionExample(stem_word(row.word), terms, sets_threshold)


def fit_nearness(
    database: Database, ranker: Ranker, collections: Mapping[str, RetrievalCollection]
) -> tuple[Nearness, dict[str, SystemMetrics]]:
    """Return the best `Nearness` for `ranker` on all `collections`, and leave-one-out metrics.

    The criterion is the product of MAP and nDCG@10.
    """
    scores: dict[Nearness, dict[str, float]] = {nearness: {} for nearness in _NEARNESS_GRID}
    systems = {}
    for name, collection in collections.items():
        engine = Bm25Index(collection)
        expander = add_collection_vocabulary(
            Expander(GraphThesaurus(database.read), ranker=ranker), collection
        )
        systems[name] = engine, expander
        inputs = [
            (query, expander.shortlist_candidates(query), expander.find_nearest(query))
            for query in expander.parse_queries(engine.texts)
        ]
        for nearness in _NEARNESS_GRID:
            additions = starmap(replace(expander, nearness=nearness).select_expansions, inputs)
            precisions, ndcgs = engine.compute_metrics(engine.expand_queries(list(additions)))
            scores[nearness][name] = precisions.mean() * ndcgs.mean()
    return fit.select_best_setting(scores), {
        name: compare_on_collection(
            database,
            engine,
            replace(expander, nearness=fit.select_best_setting(scores, held_out=name)),
        )
        for name, (engine, expander) in systems.items()
    }
