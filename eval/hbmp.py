"""HBMP (Talman, Yli-Jyrä and Tiedemann 2019): three BiLSTMs, each max-pooled, and a classifier."""

import torch
from torch import Tensor, nn


class Hbmp(nn.Module):
    """A natural language inference model that classifies pairs of sentences."""

    def __init__(
        self, embeddings: Tensor, hidden_size: int, classifier_size: int, *, frozen: bool
    ) -> None:
        """Build LSTMs of `hidden_size` and a classifier of `classifier_size` over `embeddings`.

        With `frozen`, the embeddings are not trained.
        """
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(embeddings, freeze=frozen, padding_idx=0)
        self.layers = nn.ModuleList(
            nn.LSTM(embeddings.shape[1], hidden_size, bidirectional=True) for _ in range(3)
        )
        self.classifier = nn.Sequential(
            *(nn.Linear(4 * 6 * hidden_size, classifier_size), nn.LeakyReLU(), nn.Dropout(0.1)),
            *(nn.Linear(classifier_size, classifier_size), nn.LeakyReLU(), nn.Dropout(0.1)),
            nn.Linear(classifier_size, 3),
        )

    def encode_sentences(self, sentences: Tensor) -> Tensor:
        """Return one vector for each of `sentences`, of shape [position, sentence].

        Each LSTM reads the embeddings, starting from the previous LSTM's final state.
        """
        words, state, pooled = self.embedding(sentences), None, []
        padding = (sentences == 0)[..., None]
        for layer in self.layers:
            outputs, state = layer(words, state)
            pooled.append(outputs.masked_fill(padding, -1).amax(0))
        return torch.cat(pooled, 1)

    def forward(self, premises: Tensor, hypotheses: Tensor) -> Tensor:
        """Return the three class logits for each pair of `premises` and `hypotheses`."""
        u, v = self.encode_sentences(premises), self.encode_sentences(hypotheses)
        logits: Tensor = self.classifier(torch.cat([u, v, (u - v).abs(), u * v], 1))
        return logits
