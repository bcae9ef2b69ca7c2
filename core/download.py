"""Resumable, atomic HTTP downloads."""

import hashlib
import re
from pathlib import Path

import requests
from filelock import FileLock
from tqdm import tqdm

from lm4kg.core.download_errors import describe_download_error
from lm4kg.core.errors import Lm4kgError


def download_file(
    url: str, target: Path, *, sha256: str | None = None, progress: bool = False
) -> Path:
    """Download `url` to `target` unless that file exists, and return `target`.

    An interrupted download is resumed. If `sha256` is given, a file with another digest is
    discarded. `progress` shows a progress bar.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial_path = target.with_name(target.name + ".part")
    with FileLock(target.with_name(target.name + ".lock")):
        if target.exists():
            return target
        redacted_url = re.sub(r"//[^/]*@", "//", url)
        try:
            _resume_download(url, partial_path, progress)
        except OSError as error:  # includes every exception of `requests`
            cause = describe_download_error(error)
            raise Lm4kgError(f"cannot download {redacted_url}: {cause}") from error
        if sha256 and hashlib.sha256(partial_path.read_bytes()).hexdigest() != sha256:
            partial_path.unlink()
            raise Lm4kgError(
                f"{redacted_url} does not match its checksum and was discarded; run again"
            )
        return partial_path.replace(target)


def _resume_download(url: str, partial_path: Path, progress: bool) -> None:
    offset = partial_path.stat().st_size if partial_path.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    with requests.get(url, headers=headers, stream=True, timeout=120) as response:
        if offset and response.status_code == 416:  # the partial file is from another resource
            partial_path.unlink()
            return _resume_download(url, partial_path, progress)
        response.raise_for_status()
        offset = offset if response.status_code == 206 else 0
        total = offset + int(response.headers.get("Content-Length", 0))
        progress_bar = tqdm(
            desc="Downloading",
            initial=offset,
            total=total,
            unit="B",
            unit_scale=True,
            disable=not progress,
        )
        with progress_bar, partial_path.open("ab" if offset else "wb") as file:
            for block in response.iter_content(1 << 16):
                progress_bar.update(file.write(block))
