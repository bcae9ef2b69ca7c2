"""Loading of models from the Hub, its cache or a directory. Remote code is never run."""

from pathlib import Path
from typing import Any

import torch

from lm4kg.core.download_errors import describe_exception
from lm4kg.core.errors import ModelError
from lm4kg.core.hub import download_model, download_model_file
from lm4kg.scoring.settings import ENTAILMENT_ENCODER, STATEMENT_ENCODER, TERM_ENCODER

# The commits that the bundled weights use. Pinning them lets a user who has scored also retrofit
# and train offline.
DEFAULT_COMMITS = {
    TERM_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    STATEMENT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ENTAILMENT_ENCODER: "a150876415327c80daeff35ca6f68f5ed8cf5c24",
}


def resolve_revision(name: str, revision: str | None) -> str | None:
    """Return the commit of the model `name` at `revision`, or None for a local directory.

    Without `revision`, this is the pinned default commit, the cached one, or the Hub's latest.
    """
    if Path(name).is_dir():
        return None
    config_path = download_model_file(name, "config.json", revision or DEFAULT_COMMITS.get(name))
    return config_path.parent.name


def load_checkpoint(
    auto_class: Any, kind: str, name: str, revision: str | None = None
) -> tuple[Any, Any]:
    """Load the model `name` at `revision` in float32 with `auto_class`, and its tokenizer.

    Raise `ModelError`, naming the expected `kind`, if a weight or the vocabulary is missing.
    """
    directory = Path(name) if Path(name).is_dir() else download_model(name, revision)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"trust_remote_code": False, "local_files_only": True}
    try:
        model, report = auto_class.from_pretrained(
            directory,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **options,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **options)
    except Exception as error:
        raise ModelError(f"cannot load {name} as a {kind}: {describe_exception(error)}") from error
    # The pooler is unused, and many checkpoints omit it.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ModelError(
            f"{name} is not a {kind}: it has no weights for {missing[0]}; choose another model"
        )
    # Without its files a tokenizer still loads, with only its special tokens.
    filenames = sorted({"tokenizer.json", *tokenizer.vocab_files_names.values()})
    if tokenizer.vocab_files_names and not any((directory / file).exists() for file in filenames):
        raise ModelError(f"{name} has no tokenizer file; expected one of {', '.join(filenames)}")
    return model.eval().requires_grad_(False), tokenizer
