import shutil

import pytest

import whirl
from tests.linkage.store.helpers import HALVES, people


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    rows = [*people()[0], *({"id": f"h{at}", **half} for at, half in enumerate(HALVES))]
    whirl.resolve({"crm": rows}, folder)
    return folder


@pytest.fixture
def store(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(first_run, tmp_path / "store")
