"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lm4kg.core.languages import normalize_language
from lm4kg.scoring.methods import METHODS

if TYPE_CHECKING:
    from lm4kg.eval.perplexity_cache import PerplexityCache

Method = Annotated[str | None, Option(help=f"One of {', '.join(METHODS)}. By default the first.")]
Model = Annotated[
    str | None,
    Option(help="lm4kg-large, a file from `train`, or a masked model's hub name or directory."),
]
Revision = Annotated[str | None, Option(help="The model's branch, tag or commit on the hub.")]
Grammar = Annotated[
    str | None, Option(help="rules (the default), off, or a correction model: NAME or NAME|PREFIX.")
]
Masking = Annotated[
    str | None,
    Option(help="For perplexity: word (the paper's, the default), or piece (minicons')."),
]
Templates = Annotated[
    Path | None, Option(help="A table of relation and template; overrides the built-in ones.")
]
Device = Annotated[
    str | None, Option(help="cuda, cuda:N, mps or cpu. By default the fastest available.")
]
Precision = Annotated[str, Option(help="auto, float32, bfloat16, float16, or on a CPU int8.")]
Relation = Annotated[str | None, Option(help="Only edges of this relation.")]
Languages = Annotated[
    list[str] | None,
    Option("--language", "--languages", help="Keep edges with both ends in these, such as en,fr."),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--columns",
        help="What each column holds, as in start,relation,end,weight; `-` skips one. "
        "Or by header: start=drug,end=disease.",
    ),
]
NodeFiles = Annotated[
    list[Path] | None,
    Option("--nodes", help="A table of names for the ids in the edge file. May be repeated."),
]
TermLanguage = Annotated[str, Option(help="The language of a table's plain terms.")]
MinPlausibility = Annotated[
    float | None, Option(help="Only pinned edges, and those scored at least this plausible.")
]
Relations = Annotated[
    list[str] | None, Option("--relation", "--relations", help="Only these, such as IsA,Synonym.")
]
Encoder = Annotated[
    str, Option(help="A sentence encoder whose vectors are added to the files', or `none`.")
]
Dimensions = Annotated[int, Option(help="The number of dimensions of a vector.")]
Epochs = Annotated[int, Option(help="Passes over the triples.")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, help="The same seed gives the same result.")]
Norm = Annotated[
    int,
    Option(help="The norm of the TransE and TransH distance. 2 converges faster; 1 scores higher."),
]
Negative = Annotated[bool, Option(help="Keep Antonym, DistinctFrom and the Not relations.")]
Context = Annotated[bool, Option("--context", help="Use the context edges too.")]
Offensive = Annotated[
    bool, Option("--offensive", help="Include slurs, obscenities and demeaning associations.")
]
CacheDirectory = Annotated[
    Path | None,
    Option("--passes", help="The directory of cached scores. By default in LM4KG_CACHE."),
]


def split_values(options: list[str] | None) -> list[str]:
    """Split each of the repeated `options` at commas, and return the non-empty values."""
    return [part.strip() for option in options or () for part in option.split(",") if part.strip()]


def parse_languages(options: list[str] | None) -> list[str]:
    """Return the normalized language codes in `options`, separated by commas or spaces."""
    return [normalize_language(text) for text in " ".join(split_values(options)).split()]


def parse_encoder(option: str) -> str | None:
    """Return the encoder name in `option`, or None if it is `none`."""
    return None if option.lower() == "none" else option


def create_perplexity_cache(directory: Path | None, device: str | None) -> "PerplexityCache":
    """Return a perplexity cache that scores on `device`, in `directory` or the default cache."""
    from lm4kg.core.cache import get_cache_directory
    from lm4kg.eval.perplexity_cache import PerplexityCache
    from lm4kg.scoring.settings import DeviceConfig

    return PerplexityCache(
        directory or get_cache_directory() / "passes", DeviceConfig(device), progress=True
    )
