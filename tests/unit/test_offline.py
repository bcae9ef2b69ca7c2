"""Model caching and download errors, against a hub that the tests serve on loopback."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import constants

from lm4kg.core.download import download_file
from lm4kg.core.errors import Lm4kgError, ModelError
from lm4kg.core.hub import download_model
from lm4kg.expansion import encoder as onnx
from lm4kg.graph import DEFAULT_ENCODER
from lm4kg.scoring.encoders.checkpoints import load_checkpoint, resolve_revision
from lm4kg.scoring.encoders.engine import MaskedLmEngine
from lm4kg.scoring.encoders.model_cache import release_models
from lm4kg.scoring.encoders.term_vectors import load_term_encoder
from lm4kg.scoring.resolution import create_settings
from lm4kg.scoring.scorer import Scorer
from lm4kg.scoring.settings import DeviceConfig, ScorerOverrides
from lm4kg.scoring.verbalization.corrector import GrammarCorrector

NAME, COMMIT = "someone/model", "c0ffee" + "0" * 34


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        file = self.server.directory / self.path.rpartition("/")[2]
        if failure := self.server.failures.get(file.name):
            status, error_code = failure
            self.send_response(status)
            self.send_header("X-Error-Code", error_code)
            self.end_headers()
            return b""
        exists = "/resolve/" in self.path and file.is_file()
        content = file.read_bytes() if exists else b""
        self.send_response(200 if exists else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", "" if exists else "EntryNotFound")
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return b"" if file.name == self.server.dropped else content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def start_hub(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def start_hub(directory, *, cache=None, dropped=None, failures=None):
        server.failures = failures or {}
        server.directory, server.dropped, server.requests = Path(directory), dropped, []
        address = f"http://127.0.0.1:{server.server_port}"
        files = "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + files)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda _: None)  # between the hub client's retries
        if cache:
            monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        return server

    yield start_hub
    server.shutdown()
    server.server_close()


def test_masked_model_is_downloaded_once(start_hub, tiny_model_path, tmp_path):
    hub = start_hub(tiny_model_path, cache=tmp_path)
    MaskedLmEngine(NAME, revision=resolve_revision(NAME, None))
    assert hub.requests
    hub.requests.clear()
    assert resolve_revision(NAME, None) == COMMIT
    MaskedLmEngine(NAME, revision=COMMIT)
    MaskedLmEngine(NAME)
    assert not hub.requests


def test_cached_corrector_sends_no_request(start_hub, tiny_model_path, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model_path)
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=len(tokenizer), **sizes)
    for part in tokenizer, transformers.T5ForConditionalGeneration(config):
        part.save_pretrained(tmp_path / "model")
    hub = start_hub(tmp_path / "model", cache=tmp_path / "cache")
    GrammarCorrector(NAME, "cpu")
    hub.requests.clear()
    GrammarCorrector(NAME, "cpu")
    assert not hub.requests


@pytest.mark.slow
def test_cached_default_models_send_no_request(start_hub, tmp_path):
    def load_default_models():
        release_models()
        Scorer(create_settings(ScorerOverrides(), DeviceConfig()), DeviceConfig())
        onnx.OnnxEncoder()
        load_term_encoder(DEFAULT_ENCODER, None)

    load_default_models()
    hub = start_hub(tmp_path)
    load_default_models()
    assert not hub.requests


def load_masked_model(name=NAME):
    return load_checkpoint(transformers.AutoModelForMaskedLM, "model", name)


def assert_loads_same_model(directory):
    model, tokenizer = load_masked_model()
    expected_model, expected_tokenizer = load_masked_model(str(directory))
    assert tokenizer.get_vocab() == expected_tokenizer.get_vocab()
    torch.testing.assert_close(model.state_dict(), expected_model.state_dict())


MODEL_FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


@pytest.mark.parametrize("dropped", MODEL_FILES)
def test_dropped_download_is_reported_and_a_retry_completes_it(
    start_hub, tiny_model_path, tmp_path, dropped
):
    hub = start_hub(tiny_model_path, cache=tmp_path, dropped=dropped)
    with pytest.raises(ModelError, match=f"^cannot download {dropped} of {NAME}: .* dropped"):
        load_masked_model()
    hub.dropped = None
    assert_loads_same_model(tiny_model_path)


@pytest.mark.parametrize("filename", MODEL_FILES)
@pytest.mark.parametrize(
    ("status", "error_code", "expected"),
    [
        (401, "", "HTTP 401.* HF_TOKEN"),
        (401, "GatedRepo", "HTTP 401; the model is gated"),
        (403, "", "HTTP 403 Forbidden; the server or a proxy denies access"),
        (429, "", "HTTP 429 Too Many Requests; the server's rate limit"),
        (503, "", "HTTP 503 Service Unavailable; run again later"),
    ],
)
def test_http_error_is_named_and_a_retry_completes_the_download(
    start_hub, tiny_model_path, tmp_path, filename, status, error_code, expected
):
    hub = start_hub(tiny_model_path, cache=tmp_path, failures={filename: (status, error_code)})
    with pytest.raises(ModelError, match=f"^cannot download {filename} of {NAME}: {expected}"):
        load_masked_model()
    hub.failures = {}
    assert_loads_same_model(tiny_model_path)


@pytest.mark.parametrize(
    ("error_code", "expected"),
    [
        ("RepoNotFound", "does not exist.* check the name"),
        ("RevisionNotFound", "has no revision 'v2'"),
        ("EntryNotFound", "has no such file"),
    ],
)
def test_http_404_error_names_what_is_missing(
    start_hub, tiny_model_path, tmp_path, error_code, expected
):
    start_hub(tiny_model_path, cache=tmp_path, failures={"config.json": (404, error_code)})
    with pytest.raises(ModelError, match=f"HTTP 404; .*{expected}"):
        resolve_revision(NAME, "v2")


def test_refused_connection_is_named(start_hub, tiny_model_path, tmp_path, monkeypatch):
    start_hub(tiny_model_path, cache=tmp_path)
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed_socket.getsockname()[1]}/"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        with pytest.raises(ModelError, match=r"connection failed .*refused.* check the network"):
            load_masked_model()


def test_client_exception_is_named(start_hub, tiny_model_path, tmp_path, monkeypatch):
    def raise_overflow(*_, **__):
        raise OverflowError("timeout is too large")

    start_hub(tiny_model_path, cache=tmp_path)
    monkeypatch.setattr("huggingface_hub.file_download.get_hf_file_metadata", raise_overflow)
    with pytest.raises(ModelError, match=f"of {NAME}: OverflowError: timeout is too large$"):
        load_masked_model()


def test_download_ignores_huge_timeouts_and_imports_no_torch(start_hub, tiny_model_path, tmp_path):
    hub = start_hub(tiny_model_path)
    environment = os.environ | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_ETAG_TIMEOUT": str(10**12),
        "HF_HUB_DOWNLOAD_TIMEOUT": str(10**12),
    }
    program = (
        f"import sys; from lm4kg.core.hub import download_model; download_model({NAME!r}, None); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert list(tmp_path.glob(f"*/snapshots/{COMMIT}/model.safetensors"))


def test_sharded_weights_are_downloaded_once(start_hub, tiny_model_path, tmp_path):
    model, tokenizer = load_masked_model(tiny_model_path)
    model.save_pretrained(tmp_path / "hub", max_shard_size="40KB")
    tokenizer.save_pretrained(tmp_path / "hub")
    hub = start_hub(tmp_path / "hub", cache=tmp_path / "cache")
    assert len(list(download_model(NAME, None).glob("model-*.safetensors"))) > 1
    hub.requests.clear()
    assert_loads_same_model(tiny_model_path)
    assert not hub.requests


def test_model_without_a_vocabulary_is_rejected(tiny_model_path, tmp_path):
    ignore = shutil.ignore_patterns("tokenizer.json", "vocab.txt")
    directory = shutil.copytree(tiny_model_path, tmp_path / "model", ignore=ignore)
    with pytest.raises(ModelError, match=r"has no tokenizer file; expected one of tokenizer\.json"):
        load_masked_model(str(directory))


def test_expansion_encoder_reports_download_errors(start_hub, tiny_model_path, tmp_path):
    start_hub(tiny_model_path, cache=tmp_path, failures={"tokenizer.json": (429, "")})
    with pytest.raises(ModelError, match=f"of {onnx.MODEL}: HTTP 429"):
        onnx.OnnxEncoder()


@pytest.mark.parametrize(
    ("status", "expected"),
    [(401, "credentials"), (403, "denies access"), (404, "check the name"), (429, "rate limit")],
)
def test_file_download_error_names_the_status_and_hides_the_password(
    start_hub, tmp_path, status, expected
):
    hub = start_hub(tmp_path, failures={"a.jar": (status, "")})
    location = f"127.0.0.1:{hub.server_port}/a.jar"
    message = f"^cannot download http://{location}: HTTP {status} .*{expected}"
    with pytest.raises(Lm4kgError, match=message):
        download_file(f"http://user:password@{location}", tmp_path / "a.jar")
