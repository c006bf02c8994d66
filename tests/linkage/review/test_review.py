import os
import re
import signal
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.linkage.tables import ids_for, saved
from tests.shell.conftest import Terminal
from whirl import WhirlError
from whirl.linkage.review.answers import COLUMNS, read_answers
from whirl.linkage.review.answers_file import AnswersFile
from whirl.linkage.review.questions import Question
from whirl.linkage.review.terminal import drawn, require_reviewable

HEADER = "left_id,right_id,same\n"
REVIEWER = str(Path(__file__).with_name("reviewer.py"))


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    opened = []

    def start(*others, columns=80, rows=24, before=(), **variables):
        own = {"TERM": "xterm", "PYTHONUTF8": "1", "PYTHONPATH": str(Path(__file__).parents[3])}
        arguments = [*before, REVIEWER, "answers.csv", *others]
        opened.append(Terminal(arguments, columns, rows, os.environ | own | variables))
        opened[-1].until("q quit")
        return opened[-1]

    yield start
    for each in opened:
        each.child.close(force=True)


def answer(*cells):
    return dict(zip(COLUMNS, cells, strict=True))


def answers():
    return Path("answers.csv").read_text().removeprefix(HEADER)


def test_a_whole_review(start):
    terminal = start()
    assert re.search(r"≠ name +Ann Lee +Anne Lee\n= city +Leeds +Leeds", terminal.text)
    assert terminal.look_of("e Lee", "name") == ("red", True) and terminal.look_of("Lee", "name")[1] is False
    terminal.send("z", "nothing to undo")
    terminal.send("y", "1 answer: 1 yes")
    terminal.send("n", "2 answers: 1 yes, 1 no")
    assert answers() == "a,b,yes\nb,c,no\n"
    terminal.send("\x7f", "undone")
    assert answers() == "a,b,yes\n"
    terminal.send("Y", "2 answers: 2 yes")
    terminal.send("n", "not saved: answers contradict each other")
    terminal.send("u", "south")
    assert r"\x1b[2J [bold]" in terminal.text
    terminal.send("n", "result: 3")
    assert terminal.status() == 0
    assert answers() == "a,b,yes\nb,c,yes\na,c,unsure\n'=d,e,no\n"


@pytest.mark.parametrize(("ending", "status"), [("\x03", 130), (signal.SIGTERM, 143), (signal.SIGKILL, None)])
def test_no_answer_is_lost(start, ending, status):
    terminal = start()
    terminal.send("y", "A. Lee")
    terminal.child.send(ending) if isinstance(ending, str) else terminal.child.kill(ending)
    assert terminal.status() == status
    assert answers() == "a,b,yes\n" and "Traceback" not in terminal.raw
    assert status is None or "\x1b[?1049l" in terminal.raw


def test_keys_pressed_during_the_learning_answer_nothing(start):
    terminal = start()
    Path("slow").touch()
    terminal.send("nn", "learning from 2 answers")
    terminal.send("yy", "yy")
    Path("slow").unlink()
    terminal.until("2 answers: 0 yes")
    Path("slow").touch()
    terminal.send("uy", "learning from 3 answers")
    terminal.child.sendintr()
    assert terminal.status() == 130
    assert answers() == "a,b,no\nb,c,no\na,c,unsure\n'=d,e,yes\n"


def test_a_small_plain_terminal_and_output_to_a_file(start, tmp_path):
    saved(tmp_path, HEADER + "a,b,y\nb,c,y\na,c,y\n", "old.csv")
    redirect = "import os, sys; os.dup2(os.open('out', os.O_WRONLY | os.O_CREAT), 1); os.execv(sys.executable, [sys.executable, *sys.argv[1:]])"  # noqa: E501
    terminal = start("old.csv", columns=38, rows=14, before=["-c", redirect], NO_COLOR="1")
    terminal.until("scroll")
    assert "south" not in terminal.text
    terminal.send("\x1b[6~", "south")
    assert terminal.look_of("uth", "south") == ("default", True)
    terminal.child.send("q")
    assert terminal.status() == 0
    assert Path("out").read_text() == "result: 3\n" and not Path("answers.csv").exists()


@pytest.mark.parametrize("width", [20, 55, 56, 100])
def test_lines_fit_and_keep_what_differs(width):
    lines = [
        ("a long name of a column " * 3, "same " * 900 + "漢字" * 30, "same " * 900 + "END"),
        ("b", "é\n", ""),
    ]
    plain = [re.sub(r"\x1b\[[\d;]*m", "", line) for line in drawn(Question("1", "2", 0.5, lines), width)]
    assert max(map(cell_len, plain)) <= width and len(plain) < 100
    assert "END" in "".join(plain) and r"é\n" in "".join(plain) and "".join(plain).count("漢") == 30


@pytest.mark.parametrize(
    ("content", "added"),
    [
        ('\ufeffleft_id;right_id;same;x\r\na;b;y;"1\n2"', '\r\n"c;";a;no;\r\n'),
        ("sep=,\nnote,Same, right id ,left_id\n,y,b,a\n", ",no,a,c;\n"),
        ("To do\r\rleft_id\tright_id\tsame\t\ra\tb\ty\t\r", "c;\ta\tno\t\r"),
    ],
)
def test_a_file_keeps_all_that_it_holds(tmp_path, content, added):
    file = AnswersFile(path := saved(tmp_path, content))
    line = file.add(answer("c;", "a", "no"))
    assert path.read_bytes().decode() == content + added
    assert read_answers([path], ids_for("a", "b", "c;")).same.tolist() == [True, False]
    file.remove(line)
    assert path.read_bytes().decode().rstrip("\r\n") == content.rstrip("\r\n")


def test_what_another_wrote_meanwhile_stays(tmp_path):
    one, other = AnswersFile(path := saved(tmp_path, "", "new.tsv")), AnswersFile(path)
    line = one.add(answer("1", "2", "yes"))
    other.add(answer("11", "2", "yes"))
    one.remove(line)
    assert path.read_text() == "left_id\tright_id\tsame\n11\t2\tyes\n"
    with pytest.raises(WhirlError, match="changed meanwhile"):
        one.remove(line)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", "cannot add"),
        ("a.csv.gz", "cannot add"),
        ("nowhere/a.csv", "no folder"),
        (None, "needs a file"),
        ("a.csv", "needs a terminal"),
    ],
)
def test_refusals(tmp_path, name, message):
    with pytest.raises(WhirlError, match=message):
        require_reviewable(name and tmp_path / name, ids_for("a", "b"))
