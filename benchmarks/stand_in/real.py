"""Readers for the real ConceptNet data on which the synthetic graph is based."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from lm4kg.core.files import read_lines, require_files
from lm4kg.core.terms import ENGLISH_PREFIX, split_sense

SUBSET = "english-604k.csv.gz"
COMPLETE_ROWS = ("multilingual-29k.csv.gz", "official-sample.csv")
MAX_SENSES = 64


def read_subset(directory: Path) -> Any:
    """Read the English edges in `directory` as a table of relation, start, end and weight."""
    require_files(directory / SUBSET)
    table = csv.read_csv(
        directory / SUBSET,
        csv.ReadOptions(column_names=["uri", "relation", "start", "end", "details"]),
        csv.ParseOptions(delimiter="\t", quote_char=False),
    )
    weights = pc.extract_regex(table["details"], r'"weight": (?P<weight>[^,}]+)')
    return pa.table(
        {
            "relation": pc.utf8_slice_codeunits(table["relation"], len("/r/")),
            "start": pc.utf8_slice_codeunits(table["start"], len(ENGLISH_PREFIX)),
            "end": pc.utf8_slice_codeunits(table["end"], len(ENGLISH_PREFIX)),
            "weight": pc.struct_field(weights, "weight"),
        }
    ).combine_chunks()


class RowPatterns:
    """Complete real rows. Each synthetic row copies the senses, sources and weight of one."""

    def __init__(self, directory: Path) -> None:
        """Read the files of complete rows in `directory`."""
        lines = [line for name in COMPLETE_ROWS for line in read_lines(directory / name)]
        self._rows: dict[tuple[str, bool], list[int]] = defaultdict(list)
        terms: dict[str, set[str]] = defaultdict(set)
        senses, sources, phrases, weights = [], [], [], []
        for index, line in enumerate(lines):
            _, relation, start, end, text = line.split("\t")
            is_english = start.startswith(ENGLISH_PREFIX) and end.startswith(ENGLISH_PREFIX)
            self._rows[relation.removeprefix("/r/"), is_english].append(index)
            for uri in (start, end):
                if uri.startswith("/c/"):
                    language, term = uri.split("/")[2:4]
                    terms[language].add(term)
                senses.append(split_sense(uri)[1] if uri.startswith("/c/") else "")
            details = json.loads(text)
            weights.append(str(details["weight"]))
            phrase = re.search(r"\]\](.*)\[\[", details.get("surfaceText") or "")
            phrases.append(json.dumps(phrase[1], ensure_ascii=False)[1:-1] if phrase else None)
            kept = {key: details[key] for key in ("dataset", "license", "sources")}
            sources.append(json.dumps(kept | {"standIn": True}, ensure_ascii=False)[:-1])
        self.terms = {
            language: sorted(language_terms) for language, language_terms in sorted(terms.items())
        }
        self.sources = pa.array(sources)
        """Each row's JSON, up to its surface text."""
        self.phrases = pa.array(phrases, pa.string())
        """The text between the two terms of each row's surface text, or null."""
        self.weights = pa.array(weights)
        names, counts = np.unique(senses, return_counts=True)
        frequent_senses = {
            "",
            *map(str, names[np.argsort(-counts, kind="stable")[: MAX_SENSES - 1]]),
        }
        ordered = sorted(frequent_senses, key=lambda sense: f"{sense}/," if sense else ",")
        self.suffixes = pa.array([f"/{sense}" if sense else "" for sense in ordered])
        """The URI suffixes of the most frequent senses, in the dump's sort order."""
        sense_indices = [
            ordered.index(sense) if sense in frequent_senses else 0 for sense in senses
        ]
        self.start_sense, self.end_sense = np.array(sense_indices).reshape(-1, 2).T

    def sample_rows(
        self, relation: str, is_english: bool, count: int, rng: np.random.Generator
    ) -> NDArray[np.int64]:
        """Return `count` row indices drawn with `rng`, matching `relation` and `is_english`.

        If no row matches, the language is ignored, and then the relation.
        """
        fallback_keys = ((relation, is_english), (relation, not is_english), ("UsedFor", True))
        rows = next(self._rows[key] for key in fallback_keys if key in self._rows)
        return rng.choice(np.array(rows), count)
