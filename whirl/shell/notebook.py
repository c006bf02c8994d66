"""`%%whirl`, the cell magic of IPython and Jupyter."""

import sys
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from whirl.database import Database
from whirl.errors import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table
from whirl.logical.constants import Constants
from whirl.logical.plan import Value
from whirl.result import Outputs, Result
from whirl.shell.program import Program
from whirl.shell.repl.entries import tokens_of
from whirl.syntax import nodes


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext whirl` calls."""
    shell.register_magic_function(_Notebook(shell.user_ns).run, "cell", "whirl")


class _Notebook:
    """One database for all cells. `_frames` has what it last loaded from each of the notebook's variables."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables, self._database = variables, Database()
        self._frames: dict[str, object] = {}
        self._defaults: dict[str, Value] = {}

    def run(self, line: str, cell: str) -> Result | None:
        """Run the cell as a WHIRL program. `%%whirl NAME` keeps its last answer in that variable.

        The notebook's dataframes are relations, and its other variables are parameters, as `$name`.
        What a cell defines stays for later cells.
        """
        if (target := line.strip()) and not target.isidentifier():
            raise UsageError("%%whirl takes only the name of a variable; start the program on the next line")
        try:
            outputs = self._outputs(cell)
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

    def _outputs(self, cell: str) -> Outputs:
        statements = Program(cell, {}).statements
        own = Constants({}).with_defaults(statements).params
        known = {name: value for name, value in self._defaults.items() if name not in own} | self._variables
        wanted = {each.name for each in nodes.parameters_in(tuple(statements))} & known.keys()
        tokens = (
            token for text in {each.span.source.text for each in statements} for token in tokens_of(text)
        )
        unreadable: dict[str, WhirlError] = {}
        # An earlier cell's view may read a dataframe that this cell does not name.
        for name in {*self._frames, *(token.text for token in tokens if token.kind == "NAME")}:
            try:
                self._refresh(name)
            except WhirlError as error:
                # To the program, the name may be only a variable's or a column's.
                unreadable[name] = WhirlError(f"the variable `{name}`: {error.message}", hint=error.hint)
                self._forget(name)
        try:
            outputs = self._database.run(cell, {name: known[name] for name in wanted})
        except WhirlError as error:
            raise unreadable.get(error.span.text if error.span else "", error) from None
        self._defaults |= own
        return outputs

    def _forget(self, name: str) -> None:
        if self._frames.pop(name, None) is not None:
            self._database.drop(name)

    def _refresh(self, name: str) -> None:
        """A dataframe that has not changed keeps its indexes. What a cell defined hides a variable."""
        value = self._variables.get(name)
        is_frame = any(hasattr(type(value), method) for method in ("__arrow_c_stream__", "collect_schema"))
        if not is_frame:
            self._forget(name)
        elif name in self._frames or name not in self._database.relations:
            rows = value if isinstance(value, Result) else read_table(value, ReadOptions())
            if rows != self._frames.get(name):
                self._database.load(name, rows)
                self._frames[name] = rows
