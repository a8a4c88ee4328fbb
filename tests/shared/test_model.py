import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from synapsed import InvalidRequest, Settings, Unavailable, load_embedder
from synapsed_shared.model_files import find_model


def test_vectors_have_unit_length_and_keep_their_order(embedder):
    texts = ["a kitten " * 400, "the stock market fell", "a small cat", "shares dropped"]
    vectors = embedder.embed(texts)
    assert vectors.shape == (4, 384)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert list((vectors @ vectors.T - np.eye(4)).argmax(axis=1)) == [2, 3, 0, 1]


@pytest.mark.parametrize(
    "layout", ["Xenova/all-MiniLM-L6-v2/onnx/model_quantized.onnx", "model.onnx"]
)
def test_a_model_folder_needs_no_network(tmp_path, embedder, layout):
    files = find_model(Settings())
    (tmp_path / layout).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(files.weights, tmp_path / layout)
    shutil.copy(files.tokenizer, tmp_path / layout.rpartition("onnx/")[0])

    copy = load_embedder(Settings.load(model_dir=tmp_path, no_remote_model=True))
    assert copy.name == embedder.name


def test_a_model_with_no_int8_weights_comes_through_a_plain_mirror(tmp_path, embedder):
    class Mirror(SimpleHTTPRequestHandler):
        def end_headers(self):
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
            super().end_headers()

    files, served = find_model(Settings()), tmp_path / "team/model/resolve/main"
    (served / "onnx").mkdir(parents=True)
    shutil.copy(files.weights, served / "onnx/model.onnx")
    shutil.copy(files.tokenizer, served)
    with HTTPServer(("127.0.0.1", 0), lambda *a: Mirror(*a, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "SYNAPSE_"))}
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        environment |= {"HF_HOME": str(tmp_path / "cache"), "SYNAPSE_EMBEDDING_MODEL": "team/model"}
        script = "import synapsed; print(synapsed.load_embedder().name)"
        try:
            name = subprocess.check_output([sys.executable, "-c", script], env=environment)
        finally:
            server.shutdown()
    assert name.decode().strip() == embedder.name


def test_a_missing_model_is_not_downloaded_when_that_is_forbidden(tmp_path):
    with pytest.raises(Unavailable, match="--allow-remote-model"):
        load_embedder(Settings.load(model_dir=tmp_path))
    forbidden = {"SYNAPSE_NO_REMOTE_MODEL": "1", "SYNAPSE_ALLOW_REMOTE_MODEL": "1"}
    with pytest.raises(Unavailable, match="downloads are off"):
        load_embedder(Settings.load(forbidden, model_dir=tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("embedder")
def test_loading_the_model_reports_to_nobody(tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    script = (
        "import json, os, synapsed; synapsed.load_embedder().embed(['x']);"
        "from huggingface_hub import constants;"
        "flags = [constants.HF_HUB_DISABLE_TELEMETRY, os.environ['ORT_DISABLE_TELEMETRY']];"
        "print(json.dumps(flags))"
    )
    environment = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and "XDG" not in k}
    environment |= {"HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert json.loads(output) == [True, "1"]
    assert list(tmp_path.iterdir()) == [], "onnxruntime keeps a device id when its telemetry is on"


def test_settings_are_read_as_people_type_them_and_pass_to_children():
    typed = {"SYNAPSE_NO_REMOTE_MODEL": "Yes ", "SYNAPSE_EXCLUDE": "a/, *.b,", "SYNAPSE_PORT": ""}
    settings = Settings.load(typed | {"SYNAPSE_SSE_HOST": "::1", "SYNAPSE_DB_PATH": "~/s.db"})
    assert (settings.no_remote_model, settings.exclude) == (True, ("a/", "*.b"))
    assert (settings.host, settings.port) == ("::1", 8765)
    assert settings.db_path == os.path.realpath(os.path.expanduser("~/s.db"))
    assert Settings.load(settings.as_environment()) == settings
    with pytest.raises(InvalidRequest, match="SYNAPSE_PORT cannot be '99999'"):
        Settings.load({"SYNAPSE_PORT": "99999"})


@pytest.mark.usefixtures("embedder")
@pytest.mark.parametrize("seconds", [0.1, 0.25, 0.4])
def test_a_process_may_end_while_the_model_loads(seconds):
    script = (
        "import time; from synapsed import Settings; from synapsed_shared.model import Model;"
        f"Model(Settings()).start(); time.sleep({seconds})"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
