"""`whirl join` takes its left file a batch at a time."""

import random
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from whirl.formats import delimited
from whirl.linkage.programs import join as join_program
from whirl.linkage.schema import arguments as checks
from whirl.shell.cli import main
from whirl.similarity.tfidf import inverted


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, words = random.Random(1), ["oak", "oaken", "pine", "table", "stable", "desk"]

    def table(count):
        names = [" ".join(rng.sample(words, 2)) for _ in range(count)]
        return {"name": names, "town": rng.choices(words[:3], k=count), "size": rng.choices([1, 2], k=count)}

    lines = (",".join(map(str, row)) + "\n" for row in zip(*table(60).values(), strict=True))
    Path("left.csv").write_text("name,town,size\n" + "".join(lines))
    pq.write_table(pa.table(table(90) | {"day": [date(2024, 1, 2)] * 90}), "right.parquet")


def run(*arguments):
    arguments = ["join", "left.csv", "right.parquet", "--on", "name", *arguments]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def in_small_batches(monkeypatch):
    monkeypatch.setattr(join_program, "_BATCH_ROWS", 20)
    monkeypatch.setattr(checks, "_CHECKED_ROWS", 20)
    monkeypatch.delattr(delimited, "read")


@pytest.mark.parametrize(
    "arguments",
    [[], ["--exact", "town"], ["--exact", "size"], ["--on", "town", "--similarity", "mixed"]],
    ids=str,
)
def test_one_index_serves_every_batch(arguments, monkeypatch):
    whole, built, build = run(*arguments), [], inverted.build_index
    in_small_batches(monkeypatch)
    monkeypatch.setattr(inverted, "build_index", lambda *given: built.append(1) or build(*given))
    batched = run(*arguments)
    assert (batched.stdout, batched.stderr) == (whole.stdout, whole.stderr)
    assert batched.stderr.startswith("60 left rows: 60 matched") and len(built) == 1


@pytest.mark.parametrize("output", [[], ["-o", "out.csv"]])
def test_a_fault_in_the_last_row_leaves_no_output(output, monkeypatch):
    in_small_batches(monkeypatch)
    Path("left.csv").write_text(Path("left.csv").read_text() + "oak,pine,1,extra\n")
    Path("out.csv").write_text("as it was")
    done = run(*output)
    assert (done.exit_code, done.stdout, Path("out.csv").read_text()) == (1, "", "as it was")
    assert "line 62: this row has 4 cells" in done.stderr


def test_dates_are_checked_in_every_batch(monkeypatch):
    in_small_batches(monkeypatch)
    Path("left.csv").write_text("name,day\n" + "oak,2024-01-02\n" * 50 + "oak,01/02/2024\n")
    done = run("--exact", "day")
    assert done.stdout == "" and 'row 51 holds "01/02/2024"' in done.stderr
