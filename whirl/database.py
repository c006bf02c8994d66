"""The embedding API."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from whirl.errors import Source, WhirlError, quoted, suggestion
from whirl.executor.catalog import Catalog
from whirl.interpreter import Interpreter, load_relation
from whirl.logical.constants import Constants
from whirl.logical.views import View, require_free_name
from whirl.result import Outputs, Result
from whirl.runtime import Progress, Runtime, Tuning, available_cores
from whirl.syntax.parser import is_name

Params = Mapping[str, object] | None


@dataclass(frozen=True, slots=True)
class RelationInfo:
    """A stored relation has `rows`; a view has `definition`, the text of its rules."""

    name: str
    columns: list[str]
    rows: int | None
    definition: str | None


class Database:
    """Relations and views, with the indexes that queries build over them. Threads may share one.

    `threads` defaults to all cores. `progress(stage, done, total)` is called during long work;
    `total` is 0 where it is not known.
    """

    def __init__(self, *, threads: int | None = None, progress: Progress | None = None) -> None:
        if threads is not None and (not isinstance(threads, int) or threads < 1):
            raise WhirlError(f"`threads` is a whole number of at least 1, not {threads!r}")
        self._threads, self._progress = threads or available_cores(), progress
        self._tuning = Tuning()
        self._catalog = Catalog()
        self._writing = threading.RLock()

    def load(self, name: str, source: object, **options: object) -> None:
        """Store a file, a folder, a dataframe, a dict of lists, a list of dicts or a result as `name`.

        The options are those of the `load` statement.
        """
        if not isinstance(name, str) or not is_name(name):
            hint = "use letters, digits and underscores, starting with a letter, and no reserved word"
            raise WhirlError(f"{quoted(str(name))} cannot be a relation's name", hint=hint)
        require_free_name(name)
        with self._runtime().active():
            relation = load_relation(name, source, options)
        with self._writing:
            self._catalog = self._catalog.changed({name: relation})

    def query(self, text: str, params: Params = None) -> Result:
        """The last output of a program. Its loads, facts and rules end with the call."""
        outputs = self._interpret(text, params, None)[1]
        if not outputs:
            raise WhirlError("this has no query or rule to answer", hint="`run` keeps loads and facts")
        return outputs[-1]

    def run(self, text: str, params: Params = None, *, path: str | os.PathLike[str] | None = None) -> Outputs:
        """All the outputs of a program. What it defines is kept, unless it fails.

        `path` is the file that the text came from: messages name it, and its paths are relative to it.
        """
        with self._writing:
            self._catalog, outputs = self._interpret(text, params, path)
        return outputs

    def drop(self, name: str) -> None:
        """Forget a relation or a view. Views that read it fail until it is defined again."""
        with self._writing:
            if name not in self._catalog.definitions:
                hint = suggestion(str(name), self._catalog.definitions, "relations")
                raise WhirlError(f"there is no relation `{name}`", hint=hint)
            self._catalog = self._catalog.changed({name: None})

    @property
    def relations(self) -> dict[str, RelationInfo]:
        return {
            name: RelationInfo(
                name, list(found.names), None, "\n".join(f"{r.span.text}." for r in found.rules)
            )
            if isinstance(found, View)
            else RelationInfo(name, list(found.names), len(found), None)
            for name, found in self._catalog.definitions.items()
        }

    def _runtime(self) -> Runtime:
        return Runtime(self._threads, self._progress, self._tuning)

    def _interpret(
        self, text: str, params: Params, path: str | os.PathLike[str] | None
    ) -> tuple[Catalog, Outputs]:
        if not isinstance(text, str):
            raise WhirlError(f"a program is a text, not a {type(text).__name__}")
        interpreter = Interpreter(
            self._catalog, Constants.of(params), None if path is None else Path(path).parent
        )
        with self._runtime().active():
            outputs = interpreter.run(Source(text) if path is None else Source(text, os.fspath(path)))
        return interpreter.catalog, outputs
