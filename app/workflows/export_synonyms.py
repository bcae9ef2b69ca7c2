"""Export of a synonym file, optionally restricted by a query log and by relevance judgments."""

from collections import defaultdict
from pathlib import Path

from lm4kg.core.files import require_writable
from lm4kg.expansion import synonyms
from lm4kg.expansion.expander import Expander
from lm4kg.expansion.queries import Expansion
from lm4kg.loaders.datasets.benchmarks import RetrievalCollection, read_collection
from lm4kg.loaders.datasets.documents import read_documents


def export_synonyms(
    expander: Expander,
    path: Path,
    format_name: str,
    query_log: Path | None,
    collection_directory: Path | None,
    progress: bool,
) -> int:
    """Write the rules of `expander` to `path` in `format_name`, and return their number.

    Only the terms of `query_log` get rules, and no synonym is kept that harms the judged queries
    in `collection_directory`. `progress` shows a progress bar.
    """
    synonyms.check_format(format_name)
    require_writable(path, inputs=[query_log] if query_log else [])
    collection = read_collection(collection_directory) if collection_directory else None
    queries = None
    if query_log:
        queries = {line for text in read_documents(query_log) for line in text.splitlines()}
    rules = synonyms.find_rules(expander, queries, progress=progress)
    if collection:
        rules = remove_harmful_synonyms(rules, collection)
    synonyms.write_rules(rules, path, format_name)
    return len(rules)


def remove_harmful_synonyms(
    rules: synonyms.Rules, collection: RetrievalCollection
) -> synonyms.Rules:
    """Return `rules` without each synonym that alone lowers MAP or nDCG@10 on `collection`."""
    from lm4kg.eval.retrieval import Bm25Index

    engine, texts = Bm25Index(collection), collection.queries
    query_ids = defaultdict[tuple[str, str], dict[str, None]](dict)
    for query_id, text in texts.items():
        for synonym in synonyms.apply_rules(rules, text):
            query_ids[synonym.source, synonym.term][query_id] = None

    def is_harmless(synonym: Expansion) -> bool:
        if not (ids := list(query_ids[synonym.source, synonym.term])):
            return True
        before, after = (
            engine.compute_metrics([engine.build_query(texts[n], additions) for n in ids], ids)
            for additions in ([], [(synonym.term, synonym.boost)])
        )
        return all(new.sum() >= old.sum() for old, new in zip(before, after, strict=True))

    harmless = {term: list(filter(is_harmless, candidates)) for term, candidates in rules.items()}
    return {term: kept for term, kept in harmless.items() if kept}
