"""`%%whirl`, in a real IPython."""

import sys

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import whirl


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    # IPython puts its own namespace there.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.user_ns["firms"] = pd.DataFrame({"name": ["Acme Corp", "Birch & Sons"], "town": ["Ely", "Rye"]})
    shell.run_cell("%load_ext whirl").raise_error()
    yield shell
    InteractiveShell.clear_instance()


def rows(shell, cell):
    done = shell.run_cell(cell)
    done.raise_error()
    return None if done.result is None else [row[:-1] for row in done.result]


def test_a_cell_sees_dataframes_and_parameters(shell):
    shell.run_cell("wanted = 'ACME corporation'")
    assert rows(shell, "%%whirl\n?- firms(name: n), n ~ $wanted.") == [("Acme Corp",)]


@pytest.mark.parametrize(
    "frame", ["polars.DataFrame", "polars.LazyFrame", "pyarrow.table", "pandas.DataFrame"]
)
def test_any_kind_of_dataframe(shell, frame):
    shell.run_cell(f"import pandas, polars, pyarrow; Edge = {frame}({{'a': [1, 2], 'b': [2, 3]}})")
    assert rows(shell, "%%whirl\n?- components(Edge, x, root).") == [(1, 1), (2, 1), (3, 1)]


def test_views_last_and_follow_their_dataframes(shell, monkeypatch):
    assert rows(shell, "%%whirl\nTown(t) ?- firms(town: t).") == [("Ely",), ("Rye",)]
    shell.run_cell("firms.loc[0, 'town'] = 'Hull'")
    assert rows(shell, "%%whirl\n?- Town(t).") == [("Hull",), ("Rye",)]
    with monkeypatch.context() as patch:
        patch.setattr(whirl.Database, "load", lambda *_: pytest.fail("it has not changed"))
        assert len(rows(shell, "%%whirl\n?- Town(t).")) == 2
    shell.run_cell("del firms")
    assert "firms" in str(shell.run_cell("%%whirl\n?- Town(t).").error_in_exec)


def test_an_imported_file_sees_dataframes_and_parameters_too(shell, tmp_path):
    (file := tmp_path / "lib.whirl").write_text('default $town = "Ely". Near(n) ?- firms(n, $town).')
    shell.run_cell("town = 'Rye'")
    assert rows(shell, f'%%whirl\nimport "{file}". ?- Near(n).') == [("Birch & Sons",)]


def test_a_default_stays_for_later_cells(shell):
    rows(shell, "%%whirl\ndefault $k = 1.")
    assert rows(shell, "%%whirl\n?- x = $k.") == [(1,)]
    assert rows(shell, "%%whirl\ndefault $k = 2. ?- x = $k.") == [(2,)]
    shell.run_cell("k = 3")
    assert rows(shell, "%%whirl\n?- x = $k.") == [(3,)]


def test_a_dataframe_that_cannot_be_read_matters_only_as_a_relation(shell):
    shell.user_ns["town"] = pd.DataFrame()
    assert rows(shell, "%%whirl\n?- firms(town: town).") == [("Ely",), ("Rye",)]
    assert "the variable `town`" in str(shell.run_cell("%%whirl\n?- town(x).").error_in_exec)


def test_what_a_cell_defines_hides_a_variable(shell):
    rows(shell, "%%whirl\n?- firms(..).")
    rows(shell, '%%whirl\nfirms(name: "Zed").')
    assert rows(shell, "%%whirl\n?- firms(n).") == [("Zed",)]


def test_an_answer_is_kept_with_its_scores_and_earlier_ones_are_shown(shell, capsys):
    assert rows(shell, '%%whirl found\n?- firms(town: t).\n?- firms(name: n), n ~ "acme".') is None
    assert "Rye" in capsys.readouterr().out
    found = shell.user_ns["found"]
    assert list(shell.run_cell("%%whirl\n?- found(n).").result) == list(found) and found[0][-1] < 1


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%whirl\n?- firms(nmae: n).", "did you mean `name`"),
        ("%%whirl\n?- firms(name: $nothing).", "`$nothing` has no value"),
        ("%%whirl ?- firms(..).\n.", "only the name of a variable"),
        ("%%whirl kept\nA(1).", "no answer to keep"),
    ],
)
def test_a_fault_stops_the_cell_with_a_message_and_no_traceback(shell, capsys, cell, message):
    assert not shell.run_cell(cell).success
    printed = "".join(capsys.readouterr())
    assert message in printed and "Traceback" not in printed
