"""Model downloads from the Hugging Face Hub. A file in the hub's cache needs no request.

transformers never downloads: it treats a failed request for weights or a vocabulary as a missing
file, and then reports the wrong cause or builds an empty tokenizer.
"""

import json
from pathlib import Path

from lm4kg.core.download_errors import describe_download_error, get_http_status, iterate_causes
from lm4kg.core.errors import ModelError

# The hub's client passes its timeouts to poll(), which overflows at 2**31 milliseconds.
_MAX_TIMEOUT_SECONDS = 86_400

_AUXILIARY_FILES = (
    "generation_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "merges.txt",
    "bpe.codes",
    "source.spm",
    "target.spm",
)
_VOCABULARY_FILES = (
    "vocab.txt",
    "vocab.json",
    "spiece.model",
    "spm.model",
    "sentencepiece.bpe.model",
    "sentencepiece.model",
    "tokenizer.model",
    "tokenizer.json",
)
_UNSHARDED_FILE = "model.safetensors"
_SHARD_INDEX_FILE = "model.safetensors.index.json"
_WEIGHT_FILES = (_UNSHARDED_FILE, _SHARD_INDEX_FILE)


def cap_hub_timeouts() -> None:
    """Limit `HF_HUB_ETAG_TIMEOUT` and `HF_HUB_DOWNLOAD_TIMEOUT` to one day in this process."""
    from huggingface_hub import constants

    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, name, min(getattr(constants, name), _MAX_TIMEOUT_SECONDS))


def download_model_file(model: str, filename: str, revision: str | None) -> Path:
    """Return the cache path of `filename` of `model` at `revision`, downloading it if necessary.

    The hub's cache has one directory for each commit, named by its hash.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cap_hub_timeouts()
    try:
        cached = try_to_load_from_cache(model, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(model, filename, revision=revision))
    except Exception as error:
        cause = _describe_hub_error(error, revision)
        raise ModelError(f"cannot download {filename} of {model}: {cause}") from error


def download_model(model: str, revision: str | None) -> Path:
    """Return the cache directory with the config, tokenizer and safetensors weights of `model`.

    A `revision` of None means the cached commit, or the latest if none is cached.
    """
    directory = download_model_file(model, "config.json", revision).parent
    commit = directory.name

    def has_any_file(filenames: tuple[str, ...]) -> bool:
        return any((directory / filename).exists() for filename in filenames)

    # Weights are downloaded last, so an interrupted download never looks complete.
    if not (has_any_file(_VOCABULARY_FILES) and has_any_file(_WEIGHT_FILES)):
        for filename in (*_AUXILIARY_FILES, *_VOCABULARY_FILES, *_WEIGHT_FILES):
            _download_optional_file(model, filename, commit)
    if (directory / _SHARD_INDEX_FILE).exists() and not (directory / _UNSHARDED_FILE).exists():
        shard_by_tensor = json.loads((directory / _SHARD_INDEX_FILE).read_bytes())["weight_map"]
        for shard in sorted(set(shard_by_tensor.values())):
            download_model_file(model, shard, commit)
    return directory


def _download_optional_file(model: str, filename: str, commit: str) -> None:
    from huggingface_hub import try_to_load_from_cache

    # The cache also records the files that a commit does not have.
    if try_to_load_from_cache(model, filename, revision=commit) is None:
        try:
            download_model_file(model, filename, commit)
        except ModelError as error:
            if get_http_status(error) != 404:
                raise


def _describe_hub_error(error: Exception, revision: str | None) -> str:
    from huggingface_hub import errors

    status = get_http_status(error)
    for cause in iterate_causes(error):
        match cause:
            case errors.HFValidationError():
                return "it is neither a directory nor a valid model name; check the name"
            case errors.OfflineModeIsEnabled():
                return "it is not in the cache, and HF_HUB_OFFLINE is set"
            case errors.GatedRepoError():
                return f"HTTP {status}; the model is gated: request access to it and set HF_TOKEN"
            case errors.RevisionNotFoundError():
                return f"HTTP {status}; the model has no revision {revision!r}"
            case errors.RemoteEntryNotFoundError():
                return f"HTTP {status}; the model has no such file"
            # Without a token, the hub answers 401 for a private model and an unknown name alike.
            case errors.RepositoryNotFoundError():
                return (
                    f"HTTP {status}; the model is private or does not exist: "
                    "set HF_TOKEN to a token with access, or check the name"
                )
    description = describe_download_error(error)
    return f"{description}: check HF_TOKEN" if status == 401 else description
