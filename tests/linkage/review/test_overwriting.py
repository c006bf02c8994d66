"""No command writes over what somebody typed, and each writes over its own output."""

import gzip
from pathlib import Path

import pyarrow as pa
import pytest

from tests.linkage.running import run
from whirl.formats.writing import write_file

FILES = {
    "train.csv": "text,label\nhorse saddle,horse\nhorse stud,horse\ndog kennel,dog\ndog lead,dog\n",
    "test.csv": "text\nsaddle soap\nkennel club\n",
    "known.csv": "text,label\nsaddle soap,horse\n=kennel club,dog\n",
    "query.whirl": 'load T from "train.csv". ?- T(text, label).',
    "said.whirl": 'load T from "train.csv". ?- T(left_id, same).',
    "counts.whirl": 'load T from "train.csv". ?- T(text, predicted) ∧ T(text, label).',
    "saving.whirl": 'load T from "train.csv". V(left_id, same) ?- T(left_id, same). save V to "out.csv".',
}
COMMANDS = [
    "run query.whirl",
    "run said.whirl",
    "run counts.whirl",
    "classify train.csv known.csv --method nn",
    "classify train.csv test.csv --method nn --ask 2",
    "classify train.csv known.csv --method nn --ask 2",
    "bootstrap known.csv --title saddle --title kennel",
    "dedupe train.csv --on text",
    "dedupe train.csv --ask 2",
    "join train.csv test.csv --on text",
]
TYPED = [
    b"left_id,right_id,same\n1,2,yes\n",
    b"Left ID;Right ID;Same;left.text;right.text;score\r\n1;2;;a;b;0,5\r\n1;3;n;a;c;0,5\r\n",
    b"text,predicted,team,score\na,x,,0.5\nb,x,y,0.5\n",
    b"text,label,predicted,score\nsaddle soap,dog,horse,0.5\n",
    b"text,predicted,source,score,corrected\na,x,knn,0.5,y\n",
    b"text,label\nhay net,horse\n",
    b"id,entity\n1,oxbow\n",
    "text,predicted,label,score\ncafé,x,y,0.5\n".encode("cp1252"),
    "text\tpredicted\tlabel\tscore\ncafé\tx\ty\t0.5\n".encode("utf-16"),
    b"left_id,right_id,same\n" + b"1000000,2000000,\n" * 300_000 + b"1,2,yes\n",
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")


def is_refused(command, path):
    before = Path(path).read_bytes()
    outcome = run(*command.split(), path)
    return outcome.exit_code and "holds answers" in outcome.stderr and Path(path).read_bytes() == before


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_writes_over_its_own_output(command):
    for _ in range(2):
        outcome = run(*command.split(), "-o", "out.csv")
        assert outcome.exit_code == 0, outcome.stderr


@pytest.mark.parametrize(
    "command",
    [
        *(f"{command} -o" for command in COMMANDS),
        "evaluate train.csv -o",
        "classify train.csv --save-model",
        "dedupe train.csv --save-model",
    ],
)
def test_no_command_writes_over_answers(command):
    Path("out.csv").write_bytes(TYPED[0])
    assert is_refused(command, "out.csv")


@pytest.mark.parametrize("content", TYPED, ids=range(len(TYPED)))
def test_what_counts_as_typed(content):
    Path("out.csv").write_bytes(content)
    assert is_refused("classify train.csv known.csv --ask 2 -o", "out.csv")


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.jsonl", "out.tsv.gz"])
def test_every_format(name):
    sheet = pa.table({"text": ["a"], "predicted": ["x"], "label": ["y"], "score": [0.5]})
    write_file(sheet.to_reader(), name)
    assert is_refused("run query.whirl -o", name)


def test_a_label_column_with_another_name():
    Path("out.csv.gz").write_bytes(gzip.compress(b"text,team,predicted,score\na,y,x,0.5\n"))
    assert is_refused("classify train.csv test.csv --label team --ask 2 -o", "out.csv.gz")


def test_save_is_guarded_too():
    assert [run("run", "saving.whirl").exit_code for _ in range(2)] == [0, 0]
    Path("out.csv").write_bytes(TYPED[0])
    assert "holds answers" in run("run", "saving.whirl").stderr
