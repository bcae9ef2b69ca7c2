"""The association method's pipeline: build queries, run the model, apply the heads."""

from lm4kg.core.arrays import Floats
from lm4kg.core.edges import Edges
from lm4kg.scoring.methods.association.heads import compute_scores
from lm4kg.scoring.methods.association.masked_lm import (
    MaskedLmFeatures,
    MaskedLmQueries,
    orient_symmetric_edges,
)
from lm4kg.scoring.methods.masked.model import MaskedModel
from lm4kg.scoring.methods.protocol import PreparedEdges, ScoreDetails


class AssociationModel(MaskedModel):
    """A masked language model with the association method's heads."""

    def prepare_batch(self, edges: Edges) -> PreparedEdges[MaskedLmQueries]:
        """Verbalize and tokenize `edges`, and build their queries."""
        edges, swapped = orient_symmetric_edges(edges)
        verbalized = self.verbalize_edges(edges)
        if verbalized.inputs is None:
            return PreparedEdges(verbalized.sentence, verbalized.failure, None)
        valid_rows = [row for row, failure in enumerate(verbalized.failure) if not failure]
        queries = MaskedLmQueries.from_edges(
            edges.take(valid_rows), swapped[valid_rows], verbalized.inputs, self.engine
        )
        return PreparedEdges(verbalized.sentence, verbalized.failure, queries)

    def score_batch(self, inputs: MaskedLmQueries) -> Floats:
        """Return the three rows of scores for `inputs`."""
        return compute_scores(MaskedLmFeatures.from_queries(inputs, self.engine), self.settings)

    def explain_edges(self, edges: Edges) -> list[ScoreDetails]:
        """Return the word probabilities of `edges`, in the orientation that is scored."""
        return super().explain_edges(orient_symmetric_edges(edges)[0])
