"""Reading and atomic writing of plain or compressed files."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from isal import igzip, isal_zlib
from tqdm import tqdm

from lm4kg.core.errors import InputError

MAX_LINE_LENGTH = 10_000_000
_IsalError = cast(type[Exception], isal_zlib.error)  # its stub declares an instance
READ_ERRORS = (EOFError, OSError, zlib.error, _IsalError, lzma.LZMAError)


def _open_gzip(raw: IO[bytes], mode: str) -> Any:
    """Open `raw` with ISA-L, which reads three times as fast as zlib but writes larger files."""
    if mode == "rb":
        return igzip.open(raw, mode)
    return gzip.open(raw, mode, compresslevel=4)  # a few percent larger than at 9, and far faster


_CODECS: dict[str, Callable[..., Any]] = {
    ".gz": _open_gzip,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_LINES_PER_PROGRESS_UPDATE = 20_000

_EXTRACT_REMEDY = "extract it, and pass the files inside"
_EXPORT_REMEDY = "export its content as UTF-8 text"
_DESCRIPTION_BY_SIGNATURE = {
    rb"\xff\xfe\x00\x00|\x00\x00\xfe\xff": "UTF-32, not UTF-8 text; save it as UTF-8",
    rb"\xff\xfe|\xfe\xff|([\t-~]\x00){4}|(\x00[\t-~]){4}": (
        "UTF-16, not UTF-8 text; save it as UTF-8 (CSV UTF-8)"
    ),
    rb"PK\x03\x04.*(\[Content_Types\]|_rels/|docProps/|xl/|opendocument)|\xd0\xcf\x11\xe0": (
        f"a spreadsheet or an office document; {_EXPORT_REMEDY}"
    ),
    rb"PK\x03\x04.*data\.pkl": f"a PyTorch file; {_EXPORT_REMEDY}",
    rb"\x93NUMPY|PK\x03\x04.*\.npy": f"a NumPy file; {_EXPORT_REMEDY}",
    rb"PK(\x03\x04|\x05\x06)": f"a zip archive; {_EXTRACT_REMEDY}",
    rb".{257}ustar[\x00 ]": f"a tar archive; {_EXTRACT_REMEDY}",
    rb"7z\xbc\xaf": f"a 7-Zip archive; {_EXTRACT_REMEDY}",
    rb"Rar!\x1a": f"a RAR archive; {_EXTRACT_REMEDY}",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard; decompress it",
    rb"\x1f\x8b": "compressed with gzip; add .gz to its name",
    rb"BZh\d1AY&SY": "compressed with bzip2; add .bz2 to its name",
    rb"\xfd7zXZ": "compressed with xz; add .xz to its name",
    rb"PAR1\x15": f"a Parquet file; {_EXPORT_REMEDY}",
    rb"ARROW1\x00": f"an Arrow (Feather) file; {_EXPORT_REMEDY}",
    rb"SQLite format 3\x00": f"an SQLite database; {_EXPORT_REMEDY}",
    rb"\x89HDF": f"an HDF5 file; {_EXPORT_REMEDY}",
    rb"\x80[\x02-\x05]": f"a Python pickle; {_EXPORT_REMEDY}",
    rb"\xba\x16\x4f\x2f": "a fastText model; use its .vec file",
    rb"%PDF-": f"a PDF document; {_EXPORT_REMEDY}",
    rb"\x89PNG|\xff\xd8\xff": "an image; check the path",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file itself with `git lfs pull`",
}


def wrap_codec(raw: IO[bytes], path: Path, mode: str) -> IO[bytes]:
    """Wrap the stream `raw` in the codec that the suffix of `path` names, if any, in `mode`."""
    codec = _CODECS.get(path.suffix.lower())
    return codec(raw, mode) if codec else raw


def strip_compression_suffix(path: Path) -> str:
    """Return the file name of `path` without `.gz`, `.bz2` or `.xz`."""
    return path.stem if path.suffix.lower() in _CODECS else path.name


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix of `path` before any compression suffix, such as `.csv`."""
    return Path(strip_compression_suffix(path)).suffix.lower()


def require_files(*paths: Path) -> None:
    """Raise `InputError` if any of `paths` is missing or is a directory."""
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a directory; pass the files in it")
        if not path.exists():
            raise InputError(f"there is no file {path}; check the path")


def list_files(directory: Path) -> list[Path]:
    """Return the files in `directory`, sorted, except hidden ones."""
    if not directory.is_dir():
        raise InputError(f"there is no directory {directory}; check the path")
    return sorted(p for p in directory.iterdir() if p.is_file() and not p.name.startswith("."))


def create_corrupt_file_error(location: str, error: Exception) -> InputError:
    """Return the `InputError` for a read that failed with `error` at `location`, a file or line."""
    return InputError(
        f"{location}: the file is truncated or corrupt ({error}); get a complete copy and run again"
    )


def read_lines(
    path: Path, *, progress: bool = False, max_line_length: int = MAX_LINE_LENGTH
) -> Iterator[str]:
    """Yield the lines of the UTF-8 file at `path`, decompressing it according to its suffix.

    A binary or corrupt file, or a line of `max_line_length` characters, raises `InputError`.
    `progress` shows a progress bar for a large file.
    """
    require_files(path)
    line_number, progress_bar = 0, None
    with ExitStack() as stack:
        raw = stack.enter_context(path.open("rb"))
        file = cast(io.BufferedReader, wrap_codec(raw, path, "rb"))
        text = stack.enter_context(io.TextIOWrapper(file, encoding="utf-8-sig"))
        try:
            _require_text(path, file.peek(512)[:512])
            while line := text.readline(max_line_length):
                line_number += 1
                if len(line) == max_line_length:
                    raise InputError(
                        f"{path}, line {line_number}: longer than {max_line_length:,} characters"
                    )
                if line_number % _LINES_PER_PROGRESS_UPDATE == 0 and progress and raw.seekable():
                    if progress_bar is None:  # created lazily, as files are opened before use
                        size = path.stat().st_size
                        progress_bar = tqdm(desc=path.name, total=size, unit="B", unit_scale=True)
                        stack.enter_context(progress_bar)
                    progress_bar.update(raw.tell() - progress_bar.n)
                yield line
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 (CSV UTF-8)") from error
        except READ_ERRORS as error:
            raise create_corrupt_file_error(f"{path}, line {line_number + 1}", error) from error
        if progress_bar is not None:
            progress_bar.update(path.stat().st_size - progress_bar.n)


def _require_text(path: Path, first_bytes: bytes) -> None:
    for signature, description in _DESCRIPTION_BY_SIGNATURE.items():
        if re.match(signature, first_bytes, re.DOTALL):
            raise InputError(f"{path} is {description}")


def require_writable(path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` if `path` cannot be written, or is the same file as one of `inputs`.

    Call it before a long computation, so that the result is not lost.
    """
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir() or _is_special_file(path):
        raise InputError(f"cannot write {path}; pass a regular file in an existing directory")
    if path.exists() and any(path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input, and would be overwritten; pass another path")


def _is_special_file(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def create_atomically(path: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` on success, and deleted on failure.

    A `private` file is readable by its owner alone from its creation, as it may hold a graph.
    """
    require_writable(path)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        temporary_path.unlink(missing_ok=True)  # a killed process may have left it, in any mode
        temporary_path.touch(0o600 if private else 0o666, exist_ok=False)
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def open_atomic_binary(path: Path, *, private: bool = True) -> Iterator[IO[bytes]]:
    """Yield a binary stream that replaces `path` atomically, compressed as its suffix says."""
    with (
        create_atomically(path, private=private) as temporary_path,
        temporary_path.open("wb") as raw,
        wrap_codec(raw, path, "wb") as file,
    ):
        yield file


@contextmanager
def open_atomic_text(path: Path, *, private: bool = True) -> Iterator[IO[str]]:
    """Yield a UTF-8 text stream that replaces `path` atomically, compressed as its suffix says."""
    with (
        open_atomic_binary(path, private=private) as file,
        io.TextIOWrapper(file, encoding="utf-8") as text,
    ):
        yield text
