"""`--review`, from the command to its output."""

import csv
import os
import signal
from pathlib import Path

import pytest

from tests.linkage.invented import orders
from tests.linkage.running import written
from tests.shell.conftest import Terminal


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written("orders.csv", orders()[0][:150])
    opened = []

    def start(command):
        own = {"TERM": "xterm", "PYTHONUTF8": "1", "PYTHONPATH": str(Path(__file__).parents[3])}
        arguments = ["-m", "whirl", *command.split(), "--review", "--answers", "answers.csv", "-o", "out.csv"]
        opened.append(Terminal(arguments, 120, 30, os.environ | own))
        opened[-1].until("q quit")
        return opened[-1]

    yield start
    for each in opened:
        each.child.close(force=True)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_review_outlives_ctrl_c_and_a_kill_and_its_answers_are_obeyed(start):
    Path("answers.csv").touch()
    terminal = start("dedupe orders.csv")
    terminal.send("n", "1 answer: 0 yes")
    terminal.send("z", "undone")
    for count in range(1, 12):
        terminal.child.send("y" if count == 1 else "n")
        terminal.until(lambda text, count=count: text.startswith(f"{count} answer") and "the same?" in text)
    terminal.child.sendintr()
    assert terminal.status() == 130 and "learning from 10 answers" in terminal.raw
    assert "Traceback" not in terminal.raw and len(rows_of("answers.csv")) == 11

    terminal = start("dedupe orders.csv")
    terminal.send("u", "12 answers: 1 yes, 10 no, 1 unsure")
    terminal.child.kill(signal.SIGKILL)
    terminal.status()
    assert sorted(os.listdir()) == ["answers.csv", "orders.csv"]

    terminal = start("dedupe orders.csv")
    terminal.send("n", "13 answers")
    terminal.child.send("q")
    assert terminal.status() == 0 and "12 answers: 1 yes, 11 no" in terminal.text
    answers, groups = rows_of("answers.csv"), {row["id"]: row["group"] for row in rows_of("out.csv")}
    assert len({(answer["left_id"], answer["right_id"]) for answer in answers}) == 13
    for answer in answers:
        is_together = groups[answer["left_id"]] == groups[answer["right_id"]]
        assert answer["same"] in ("unsure", "yes" if is_together else "no")


def test_a_one_to_one_review_refuses_a_second_partner_at_once(start):
    written("left.csv", [{"id": "a", "firm": "Oxbow Glass"}])
    written("right.csv", [{"id": at, "firm": f"Oxbow Glass {end}"} for at, end in enumerate(["Co", "Works"])])
    terminal = start("join left.csv right.csv --id id --one-to-one")
    terminal.send("y", "1 answer: 1 yes")
    terminal.send("y", "not saved: answers contradict one-to-one")
    terminal.child.send("n")
    assert terminal.status() == 0
    assert [row["right.id"] for row in rows_of("out.csv")] == [rows_of("answers.csv")[0]["right_id"]]


def test_a_review_of_numbered_rows_keeps_their_cells(start):
    rows = [{"firm": firm} for firm in ("=Oxbow Glass", "=Oxbow Glass Co", "Tern Shipping")]
    written("firms.csv", rows)
    terminal = start("dedupe firms.csv")
    terminal.child.send("n")
    terminal.until(lambda text: Path("answers.csv").exists())
    terminal.child.send("q")
    terminal.status()
    [answer] = rows_of("answers.csv")
    assert (answer["left.firm"], answer["right.firm"]) == ("'=Oxbow Glass", "'=Oxbow Glass Co")
