"""Files that may hold a copy of the graph are readable by their owner alone."""

import os
import stat

import pytest

from lm4kg.core.files import create_atomically, open_atomic_text
from lm4kg.scoring.training.checkpoints import CheckpointDirectory
from lm4kg.scoring.weight_files import add_to_cache, get_cached_path, is_cached


@pytest.fixture(autouse=True)
def permissive_umask():
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_file_is_private_from_its_creation_even_if_it_replaces_a_public_one(write_file):
    path = write_file("old")
    write_file("left by a killed process", f".{path.name}.{os.getpid()}.part")
    with create_atomically(path) as temporary_path:
        assert get_mode(temporary_path) == 0o600
        temporary_path.write_text("new")
    assert (get_mode(path), path.read_text()) == (0o600, "new")


def test_file_that_is_not_private_follows_the_umask(tmp_path):
    with open_atomic_text(tmp_path / "synonyms.txt", private=False) as file:
        file.write("sofa, couch")
    assert get_mode(tmp_path / "synonyms.txt") == 0o644


def test_checkpoints_are_private(tmp_path):
    CheckpointDirectory(directory := tmp_path / "checkpoints").write("examples", ["Tim Cook"])
    assert (get_mode(directory), get_mode(directory / "examples.pt")) == (0o700, 0o600)


def test_weight_cache_is_private_even_if_an_older_version_created_it(tmp_path, monkeypatch):
    monkeypatch.setenv("LM4KG_CACHE", str(tmp_path))
    path = get_cached_path(digest := add_to_cache(b"weights"))
    assert (get_mode(path.parent), get_mode(path)) == (0o700, 0o600)
    path.parent.chmod(0o755)
    assert is_cached(digest)
    assert get_mode(path.parent) == 0o700
