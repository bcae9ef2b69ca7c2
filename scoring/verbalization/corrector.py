"""Grammar correction with a sequence-to-sequence model from the Hugging Face Hub."""

import re
from collections.abc import Sequence
from itertools import batched

import torch
from transformers import AutoModelForSeq2SeqLM

from lm4kg.scoring.encoders.checkpoints import load_checkpoint
from lm4kg.scoring.verbalization.sentences import Sentence

_MAX_PASSES = 3
_BATCH_SIZE = 64
_MAX_CHARACTERS = 300  # longer sentences are not corrected


class GrammarCorrector:
    """Corrects the grammar of verbalized edges."""

    def __init__(self, name: str, device: torch.device) -> None:
        """Load the model `name` onto `device`.

        `name` may be `MODEL|PREFIX` for a model that expects a prompt prefix such as `grammar: `.
        """
        model, _, self._prefix = name.partition("|")
        self._model, self._tokenizer = load_checkpoint(
            AutoModelForSeq2SeqLM, "sequence-to-sequence model", model
        )
        self._model.to(device)

    def correct_sentences(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Correct each of `sentences` until it stops changing, in at most three passes."""
        result = list(sentences)
        pending = [i for i, sentence in enumerate(result) if len(sentence.text) <= _MAX_CHARACTERS]
        for _ in range(_MAX_PASSES):
            previous = {i: result[i] for i in pending}
            texts = self._generate_corrections([sentence.text for sentence in previous.values()])
            for (i, sentence), text in zip(previous.items(), texts, strict=True):
                result[i] = replace_text(sentence, text)
            pending = [i for i in pending if result[i] != previous[i]]
        return result

    @torch.inference_mode()
    def _generate_corrections(self, texts: list[str]) -> list[str]:
        corrections: list[str] = []
        for batch in batched(texts, _BATCH_SIZE):
            prompts = [self._prefix + text for text in batch]
            inputs = self._tokenizer(prompts, padding=True, return_tensors="pt")
            max_new_tokens = inputs["input_ids"].shape[1] + 16
            output = self._model.generate(
                **inputs.to(self._model.device),
                do_sample=False,
                num_beams=1,
                max_new_tokens=max_new_tokens,
            )
            corrections += self._tokenizer.batch_decode(output, skip_special_tokens=True)
        return corrections


def replace_text(sentence: Sentence, text: str) -> Sentence:
    """Return `sentence` with the new `text` and updated term spans.

    If `text` does not contain both terms in their original order, `sentence` is returned unchanged.
    """
    spans = sorted([sentence.start, sentence.end])
    first, second = (re.escape(sentence.text[begin:end]) for begin, end in spans)
    text = text.strip()
    match = re.search(rf"(?<!\w)({first})(?!\w).*(?<!\w)({second})(?!\w)", text, re.IGNORECASE)
    if not match:
        return sentence
    new_spans = [match.span(1), match.span(2)]
    return Sentence(text, *(new_spans if spans[0] == sentence.start else new_spans[::-1]))
