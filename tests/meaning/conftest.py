import json

import pytest

from whirl.similarity.meaning import cache, hub
from whirl.similarity.meaning.network import OnnxModel


@pytest.fixture(autouse=True)
def vector_cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    folder.mkdir()
    monkeypatch.setattr(cache, "cache_folder", lambda: folder)
    return folder


@pytest.fixture
def embedded(monkeypatch):
    """The texts that a real model has been run on."""
    texts, batches = [], OnnxModel.batches
    monkeypatch.setattr(OnnxModel, "batches", lambda self, given: texts.extend(given) or batches(self, given))
    return texts


@pytest.fixture
def model_folder(tmp_path):
    """Makes a folder with the default model, and with these settings."""

    def make(settings=(), name="model"):
        source, folder = hub.folder_of(hub.DEFAULT_MODEL), tmp_path / name
        (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
        for file, link in (("onnx/model.onnx", "model.onnx"), ("tokenizer.json", "tokenizer.json")):
            if not (folder / link).exists():
                (folder / link).symlink_to(source / file)
        for file, value in dict(settings).items():
            (folder / file).write_text(json.dumps(value))
        return folder

    return make
