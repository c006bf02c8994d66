import pytest

from tests.service.serving import FIRMS, served


@pytest.fixture(scope="session")
def firms_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "firms.csv"
    path.write_text(FIRMS, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def firms(firms_file):
    return served(firms_file)
