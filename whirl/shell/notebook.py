"""`%%whirl`, the cell magic of IPython and Jupyter."""

import sys
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from whirl.database import Database
from whirl.errors import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table
from whirl.result import Result
from whirl.shell.repl.entries import tokens_of


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext whirl` calls."""
    shell.register_magic_function(_Notebook(shell.user_ns).run, "cell", "whirl")


class _Notebook:
    """One database for all cells. `_frames` has what it last loaded from each of the notebook's variables."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables, self._database = variables, Database()
        self._frames: dict[str, object] = {}

    def run(self, line: str, cell: str) -> Result | None:
        """Run the cell as a WHIRL program. `%%whirl NAME` keeps its last answer in that variable.

        The notebook's dataframes are relations, and its other variables are parameters, as `$name`.
        What a cell defines stays for later cells.
        """
        if (target := line.strip()) and not target.isidentifier():
            raise UsageError("%%whirl takes only the name of a variable; start the program on the next line")
        tokens = tokens_of(cell)
        wanted = {token.text[1:] for token in tokens if token.kind == "PARAMETER"} & self._variables.keys()
        try:
            # An earlier cell's view may read a dataframe that this cell does not name.
            for name in {*self._frames, *(token.text for token in tokens if token.kind == "NAME")}:
                self._refresh(name)
            outputs = self._database.run(cell, {name: self._variables[name] for name in wanted})
        except WhirlError as error:
            raise UsageError(str(error)) from None
        for name in outputs.defined:
            self._frames.pop(name, None)
        for notice in outputs.notices:
            print(f"notice: {notice}", file=sys.stderr)
        if target and not outputs:
            raise UsageError(f"the cell has no answer to keep in `{target}`; add a query: `?- R(..)`")
        display(*outputs[:-1])
        if target:
            self._variables[target] = outputs[-1]
        return outputs[-1] if outputs and not target else None

    def _refresh(self, name: str) -> None:
        """A dataframe that has not changed keeps its indexes. What a cell defined hides a variable."""
        value = self._variables.get(name)
        is_frame = any(hasattr(type(value), method) for method in ("__arrow_c_stream__", "collect_schema"))
        if name in self._frames and not is_frame:
            del self._frames[name]
            self._database.drop(name)
        elif is_frame and (name in self._frames or name not in self._database.relations):
            try:
                rows = value if isinstance(value, Result) else read_table(value, ReadOptions())
            except WhirlError as error:
                raise WhirlError(f"the variable `{name}`: {error.message}", hint=error.hint) from None
            if rows != self._frames.get(name):
                self._database.load(name, rows)
                self._frames[name] = rows
