"""What cannot be trusted is refused, and left as it is."""

import pytest

import whirl
from tests.disk.helpers import SEARCH, contents, files_in, firms, flip, rewrite, state_of


@pytest.fixture
def data_file(folder):
    database = whirl.Database(folder)
    database.load("Firm", firms(30))
    [path] = files_in(folder / "data")
    database.run("Other(1).")
    database.query(SEARCH)
    return path


def refused(folder, message, act=whirl.Database):
    before = contents(folder)
    with pytest.raises(whirl.WhirlError, match=message):
        act(folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: flip(path, 0),
        lambda path: flip(path, path.read_bytes().index(b"acme")),
        lambda path: flip(path, -8),
        lambda path: rewrite(path, path.read_bytes()[:200]),
        lambda path: rewrite(path, b""),
        lambda path: path.unlink(),
    ],
)
def test_damaged_data_is_refused_until_it_is_restored(folder, data_file, damage):
    sound, state = data_file.read_bytes(), state_of(whirl.Database(folder))
    damage(data_file)
    database, message = whirl.Database(folder), f"is damaged: data/{data_file.name}, which holds Firm"
    refused(folder, message, lambda _: database.query(SEARCH))
    refused(folder, message, lambda _: database.append("Firm", firms(1)))
    assert list(database.query("?- Other(x)")) == [(1, 1.0)]
    data_file.write_bytes(sound)
    assert state_of(database) == state


@pytest.mark.parametrize("mend", [lambda db: db.load("Firm", firms(30)), lambda db: db.drop("Firm")])
def test_a_damaged_relation_can_be_loaded_again_or_dropped(folder, data_file, mend):
    flip(data_file, 500)
    database = whirl.Database(folder)
    mend(database)
    assert state_of(database) == state_of(whirl.Database(folder))


def test_damage_anywhere_in_the_manifest_is_seen(folder, data_file):
    manifest, state = folder / "manifest.json", state_of(whirl.Database(folder))
    sound = manifest.read_bytes()
    for at in range(0, len(sound), 3):
        for text in (sound[: min(at, len(sound) - 2)], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]):
            manifest.write_bytes(text)
            with pytest.raises(whirl.WhirlError, match="is damaged"):
                whirl.Database(folder)
    manifest.write_bytes(sound.replace(b"\n", b"\r\n"))
    assert state_of(whirl.Database(folder)) == state


def test_a_missing_manifest_is_not_made_anew(folder, data_file):
    (folder / "manifest.json").unlink()
    refused(folder, r"is damaged: manifest\.json is missing")


def test_a_newer_format_is_refused_even_by_a_database_that_is_open(folder, data_file):
    database = whirl.Database(folder)
    (folder / "manifest.json").write_text('{"application": "whirl", "format": 2}')
    refused(folder, "has format 2, newer than the 1")
    refused(folder, "has format 2", lambda _: database.run("R(1)."))
    refused(folder, "has format 2", lambda _: database.load("R", {"x": [1]}))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("thesis.txt", "words"),
        ("data/firms.csv", "name"),
        ("manifest.json", '{"name": "An app", "format": 3}'),
    ],
)
def test_another_folder_is_refused(folder, name, text):
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_text(text)
    refused(folder, "is not a WHIRL database")


def test_what_cannot_be_a_folder_is_refused(tmp_path):
    (tmp_path / "firms.csv").write_text("name")
    refused(tmp_path, "is a file, but a database is a folder", lambda _: whirl.Database(_ / "firms.csv"))
    refused(tmp_path, "Not a directory", lambda _: whirl.Database(_ / "firms.csv" / "db"))
    for path in ("", 4, "a\0"):
        with pytest.raises(whirl.WhirlError, match="the path of its folder"):
            whirl.Database(path)
