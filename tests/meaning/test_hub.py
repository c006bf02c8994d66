"""Downloading, with the Hub's real client, from a small hub on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import whirl
from whirl import WhirlError
from whirl.classification.features.embeddings import require_unchanged
from whirl.similarity.meaning.encoders import embed, encoder_of

from .test_encoders import in_new_process

COMMIT = "c0" * 20
WEIGHTS = "tables/words.bin"
FETCH = "import huggingface_hub\nfor file in {}: huggingface_hub.hf_hub_download('some/model', file)\n".format
EMBED = "print(embed(['b a'], 'some/model').tolist())"
# With the model's own pooling, which takes the first token.
RIGHT = "[[0.0, 1.0]]\n"
# Written out, so that its bytes stay the same under any version of the library.
TOKENIZER = """{"pre_tokenizer": {"type": "Whitespace"},
"model": {"type": "WordLevel", "vocab": {"a": 0, "b": 1}, "unk_token": "a"}}"""


def message(*fields):
    """Protobuf, from pairs of a field's number and its value."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    return b"".join(field(*pair) for pair in fields)


def model_files():
    """The graph looks up each token in a table, which is in a file of its own."""

    def port(name, kind):
        return message((1, name), (2, message((1, message((1, kind))))))

    table = message(
        (1, 2), (1, 2), (2, 1), (8, "table"), (13, message((1, "location"), (2, WEIGHTS))), (14, 1)
    )
    node = message((1, "table"), (1, "input_ids"), (2, "states"), (4, "Gather"))
    graph = message((1, node), (2, "lookup"), (5, table), (11, port("input_ids", 7)), (12, port("states", 1)))
    note = message((1, "location"), (2, "a note, and no file"))
    return {
        "onnx/model.onnx": message((1, 8), (7, graph), (8, message((2, 13))), (14, note)),
        f"onnx/{WEIGHTS}": np.eye(2, dtype="<f4").tobytes(),
        "tokenizer.json": TOKENIZER.encode(),
        "1_Pooling/config.json": b'{"pooling_mode_cls_token": true}',
        "model.safetensors": b"not needed",
    }


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        files, path = self.server.files, self.path.partition("?")[0]
        self.server.requests.append(path)
        body, status, fault = files.get(path.split("/", 5)[-1]), 200, None
        if "/tree/" in path:
            listed = [{"type": "file", "path": file, "size": 1, "oid": "0"} for file in files]
            body = json.dumps(listed).encode()
        elif self.server.refusal is None and body is None:
            body, status, fault = b"", 404, "EntryNotFound"
        # A gated model's files are listed to anyone.
        if self.server.refusal == "RepoNotFound" or (self.server.refusal and "/tree/" not in path):
            body, status, fault = b"", 401, self.server.refusal
        self.send_response(status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", len(body))
        if fault:
            self.send_header("X-Error-Code", fault)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, vector_cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.requests, server.refusal = model_files(), [], None
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
            "WHIRL_CACHE_DIR": str(vector_cache),
        }
        server.run = lambda code, **others: in_new_process(code, **variables | others)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once_with_its_weights(hub):
    first = hub.run(EMBED)
    assert first.stdout == RIGHT, first.stderr
    assert "downloading the model some/model (0 MB), once" in first.stderr
    assert not any("safetensors" in path for path in hub.requests)
    hub.requests.clear()
    second = hub.run(EMBED)
    assert (second.stdout, second.stderr, hub.requests) == (RIGHT, "", [])


@pytest.mark.parametrize("others", [[], ["tokenizer.json"], ["tokenizer.json", f"onnx/{WEIGHTS}"]])
def test_what_another_program_left_out_is_fetched(hub, others):
    assert hub.run(FETCH(["onnx/model.onnx", *others]) + EMBED).stdout == RIGHT


def test_offline_a_model_that_can_run_is_used_and_its_gaps_are_named(hub):
    hub.run(FETCH(["onnx/model.onnx", "tokenizer.json", "1_Pooling/config.json"]))
    assert "cannot download the model" in hub.run(EMBED, HF_HUB_OFFLINE="1").stderr
    hub.run(FETCH([f"onnx/{WEIGHTS}"]))
    outcome = hub.run(EMBED, HF_HUB_OFFLINE="1")
    assert outcome.stdout == RIGHT and "lacks tokenizer_config.json, modules.json" in outcome.stderr


@pytest.mark.parametrize("refusal", ["GatedRepo", "RepoNotFound"])
def test_a_gated_or_private_model_needs_a_token(hub, refusal):
    hub.refusal = refusal
    assert "set HF_TOKEN" in hub.run(EMBED).stderr.splitlines()[-1]


def write_model(folder):
    for name, content in model_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def test_what_the_first_release_saved_still_knows_its_model(tmp_path):
    """Its fingerprint left out weights under any name but model.onnx_data and model.onnx.data."""
    write_model(folder := tmp_path / "model")
    tables, path, saved = (
        ({"name": ["a b", "b"]},) * 2,
        tmp_path / "m.json",
        "30773c5dc2a050b42d5d7a3767e2ce15",
    )
    expected = list(whirl.join(*tables, meaning=folder, min=0, save_model=path))
    assert encoder_of(folder).fingerprint in path.read_text()
    path.write_text(path.read_text().replace(encoder_of(folder).fingerprint, saved))
    assert list(whirl.join(*tables, min=0, model=path)) == expected
    require_unchanged(folder, saved)
    (folder / "1_Pooling/config.json").write_text("{}")
    with pytest.raises(WhirlError, match="made with other files"):
        whirl.join(*tables, model=path)
    with pytest.raises(WhirlError, match="has changed since it learned"):
        require_unchanged(folder, saved)


def test_a_folder_is_known_by_its_weights_too(tmp_path):
    write_model(tmp_path)
    weights, before = tmp_path / "onnx" / WEIGHTS, encoder_of(tmp_path).fingerprint
    assert embed(["b"], tmp_path).tolist() == [[0, 1]]
    weights.write_bytes(np.array([0, 1, 1, 0, 0], "<f4").tobytes())
    assert encoder_of(tmp_path).fingerprint != before
    assert embed(["b"], tmp_path).tolist() == [[1, 0]]
    weights.unlink()
    with pytest.raises(WhirlError, match=f'lacks "onnx/{WEIGHTS}"'):
        embed(["b"], tmp_path)
