"""A file cache of perplexities, so that experiments never write to the graph."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edge
from lm4kg.core.files import open_atomic_binary
from lm4kg.core.subgraph import Subgraph
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerSettings

log = logging.getLogger(__name__)

_ROW_DTYPE = np.dtype([("edge", "<u8"), ("perplexity", "<f8")])


def compute_cache_key(settings: ScorerSettings) -> str:
    """Return a key that changes with `settings` and with the files of a local model."""
    directory = Path(settings.model)
    files = sorted(path for path in directory.glob("*") if path.is_file())
    digest = hashlib.sha256(replace(settings, coefficients=None, round=0).to_json().encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{directory.name}-{digest.hexdigest()[:16]}"


@dataclass(frozen=True)
class PerplexityCache:
    """A directory with one file per scorer. An interrupted run resumes from its last batch."""

    directory: Path
    hardware: DeviceConfig
    progress: bool = False

    def get_perplexities(self, scorer: ScorerSettings, graph: Subgraph) -> Floats:
        """Return the perplexity from `scorer` of each edge of `graph`, or NaN if unscorable."""
        self.directory.mkdir(parents=True, exist_ok=True)
        path = self.directory / f"{compute_cache_key(scorer)}.npy"
        cached: dict[int, float] = dict(np.load(path).tolist()) if path.exists() else {}
        edges = [
            Edge(graph.relations[relation], graph.uris[start], graph.uris[end])
            for relation, start, end in zip(graph.relation, graph.start, graph.end, strict=True)
        ]
        edge_hashes = [_hash_edge(edge) for edge in edges]
        if missing := {
            n: edge for n, edge in zip(edge_hashes, edges, strict=True) if n not in cached
        }:
            log.info("Scoring %d edges with %s, into %s", len(missing), scorer.model, path)
            unscored = iter(missing)
            batches = Scorer(scorer, self.hardware).iter_scored_batches(
                [*missing.values()], progress=self.progress
            )
            for _, scores in batches:
                cached |= {next(unscored): value for value in scores["perplexity"].tolist()}
                with open_atomic_binary(path) as file:
                    np.save(file, np.array(list(cached.items()), _ROW_DTYPE))
        return np.array([cached[edge_hash] for edge_hash in edge_hashes])


def _hash_edge(edge: Edge) -> int:
    return int.from_bytes(hashlib.sha256("\t".join(edge[:3]).encode()).digest()[:8])
