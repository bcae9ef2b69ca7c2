"""Persistence of the user's vocabulary and term lists, as blobs in the database."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lm4kg.core.errors import InputError
from lm4kg.core.files import require_files
from lm4kg.core.terms import DEFAULT_LANGUAGE
from lm4kg.cypher.connection.database import Database
from lm4kg.cypher.retrieval.expansion import GraphThesaurus
from lm4kg.cypher.scores import blobs
from lm4kg.expansion.document_index import DocumentIndex
from lm4kg.expansion.encoder import quantize_vectors
from lm4kg.expansion.expander import DEFAULT_MIN_BOOST, Expander
from lm4kg.expansion.vocabulary import Vocabulary
from lm4kg.expansion.words import split_words, stem_term
from lm4kg.loaders.datasets.documents import read_documents
from lm4kg.vectors.table import normalize_rows

if TYPE_CHECKING:
    from lm4kg.expansion.corpus_statistics import CorpusStatistics

TermListName = Literal["never_offer", "never_expand"]

_VOCABULARY_BLOBS = ("counts", "vocabulary", "documents")
_INT8_FIELDS = ("meanings", "usages")  # Unit vectors, which tolerate int8 quantization.


@dataclass(frozen=True)
class VocabularyReport:
    """The size of the vocabulary after documents were added."""

    added: int
    """The number of new documents."""
    documents: int
    words: int
    phrases: int


class ExpansionStore:
    """Reads and writes the blobs. It caches them by digest, so a running server sees changes."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: dict[str, tuple[list[str | None], Any]] = {}
        self._cache_lock = threading.Lock()

    def create_expander(
        self,
        *,
        limit: int = 10,
        min_boost: float = DEFAULT_MIN_BOOST,
        language: str = DEFAULT_LANGUAGE,
        source: bool = False,
        context: bool = False,
        offensive: bool = False,
        min_plausibility: float | None = None,
    ) -> Expander:
        """Return an expander with the stored vocabulary and lists; see `ExpandOptions`."""
        digests = blobs.read_digests(self._database.read)

        def load_blobs[T](parse: Callable[..., T], name: str, *other_names: str) -> T | None:
            if name not in digests:
                return None
            names = [name, *other_names]
            with self._cache_lock:
                if self._cache.get(name, ([],))[0] != (key := list(map(digests.get, names))):
                    self._cache[name] = key, parse(*(self._read_blob(n, digests) for n in names))
                parsed: T = self._cache[name][1]
                return parsed

        is_english = language == "en"
        vocabulary = (
            load_blobs(_parse_vocabulary, "vocabulary", "documents") if is_english else None
        )
        return Expander(
            GraphThesaurus(self._database.read, language, source, context, min_plausibility),
            limit,
            offensive,
            vocabulary,
            never_offer=load_blobs(_parse_term_keys, "never_offer") or frozenset(),
            never_expand=load_blobs(_parse_term_keys, "never_expand") or frozenset(),
            min_boost=min_boost,
        )

    def _read_blob(self, name: str, digests: Mapping[str, str]) -> bytes:
        """Return the blob `name`, which is empty if `digests` lacks it."""
        return blobs.read_blob(self._database.read, name, digests[name]) if name in digests else b""

    def add_documents(self, paths: Sequence[Path], progress: bool) -> VocabularyReport:
        """Add the documents in `paths` to the vocabulary, writing only after all are read."""
        from lm4kg.expansion.corpus_statistics import CorpusStatistics

        require_files(*paths)
        digests = blobs.read_digests(self._database.read)
        previous = CorpusStatistics(
            **_deserialize_fields(self._read_blob("counts", digests)),
            index=DocumentIndex(**_deserialize_fields(self._read_blob("documents", digests))),
        )
        texts = (text for path in paths for text in read_documents(path, progress=progress))
        statistics = previous.add_documents(texts, progress=progress)
        if not statistics.keys:
            raise InputError(f"the documents have no words; check {', '.join(map(str, paths))}")
        vocabulary = statistics.build_vocabulary()
        if statistics is not previous:
            contents = {
                "counts": _serialize_fields(statistics),
                "vocabulary": _serialize_fields(vocabulary),
                "documents": _serialize_fields(statistics.index),
            }
            blobs.replace_blobs(self._database, contents, digests)
        is_bigram = np.array([" " in key for key in statistics.keys])
        return VocabularyReport(
            added=len(statistics.digests) - len(previous.digests),
            documents=vocabulary.documents,
            words=int((~is_bigram).sum()),
            phrases=int((is_bigram & vocabulary.whole).sum()),
        )

    def remove_vocabulary(self) -> bool:
        """Delete the vocabulary, and return whether there was one."""
        digests = blobs.read_digests(self._database.read)
        blobs.replace_blobs(self._database, dict.fromkeys(_VOCABULARY_BLOBS, b""), digests)
        return "vocabulary" in digests

    def update_term_list(self, name: TermListName, terms: Sequence[str], remove: bool) -> list[str]:
        """Add `terms` to the list `name`, or delete them if `remove`, and return the new list."""
        digests = blobs.read_digests(self._database.read)
        previous = self._read_blob(name, digests).decode().splitlines()
        normalized = {" ".join(split_words(term)) for term in terms}
        combined = set(previous) - normalized if remove else normalized.union(previous)
        updated = sorted(filter(stem_term, combined))
        if updated != previous:
            blobs.replace_blobs(self._database, {name: "\n".join(updated).encode()}, digests)
        return updated


def _parse_term_keys(content: bytes) -> frozenset[str]:
    return frozenset(map(stem_term, content.decode().split("\n")))


def _parse_vocabulary(content: bytes, index_content: bytes) -> Vocabulary:
    index = DocumentIndex(**_deserialize_fields(index_content))
    return Vocabulary(**_deserialize_fields(content), index=index)


def _serialize_fields(record: "CorpusStatistics | Vocabulary | DocumentIndex") -> bytes:
    """Serialize the fields of `record` as an `.npz` file without pickled objects."""
    arrays = {}
    for name in record.__dataclass_fields__:
        value = getattr(record, name)
        if isinstance(value, DocumentIndex):
            continue
        if isinstance(value, list):
            value = np.frombuffer("\n".join(value).encode(), np.uint8)
        elif name in _INT8_FIELDS:
            value = quantize_vectors(value)
        elif name == "usage_means":
            value = value.astype(np.float16)
        arrays[name] = value
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def _deserialize_fields(content: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    arrays = np.load(io.BytesIO(content), allow_pickle=False) if content else {}
    for name, array in arrays.items():
        if array.dtype == np.uint8:
            fields[name] = array.tobytes().decode().split("\n")
        elif name in _INT8_FIELDS:
            fields[name] = normalize_rows(array.astype(np.float32))
        else:
            fields[name] = array if array.ndim else array.item()
    return fields
