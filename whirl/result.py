"""The answer to a query."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
import pyarrow as pa

from whirl.columns import arrow, frames
from whirl.columns.arrays import Floats
from whirl.columns.relation import Relation, arrays_of, find_column
from whirl.errors import WhirlError, counted, printable
from whirl.explanations.structure import Explanation, WhyNot
from whirl.formats.batching import batches_of
from whirl.logical.constants import blank_to_missing, plain_value
from whirl.logical.plan import Clause, Literal, Value
from whirl.similarity.tfidf.options import TermOptions
from whirl.support import runtime
from whirl.support.memory import out_of_memory, within_memory

if TYPE_CHECKING:
    import pandas
    import polars

Row = tuple[Any, ...]

_NO_ORIGIN = "only the rows of a query or a view can be explained"
_SHOWN_ROWS = 10
_SHOWN_CHARACTERS = 60


class Origin(NamedTuple):
    """The clauses that made a result, what explains each of its rows, and what explains one that it lacks."""

    clauses: Callable[[], Sequence[Clause]]
    explain: Callable[[int], Explanation]
    why_not: Callable[[Mapping[int, Value]], WhyNot] | None = None


class Result:
    """Rows, best first. Each is a tuple of the values of `columns`, the last of which is the score.

    `notices` holds what a careful user would want to know, such as a default cut that was reached.
    The result of `explain` has the text in `plan`, and its lines as rows.
    """

    def __init__(
        self,
        relation: Relation,
        notices: Iterable[str] = (),
        plan: str | None = None,
        origin: Callable[[], Origin] | None = None,
        *,
        threads: int | None = None,
    ) -> None:
        self._relation, self._origin = relation, origin
        self.notices = list(dict.fromkeys(notices))
        self.plan = plan
        self._threads = threads or runtime.current().threads

    @classmethod
    def of(cls, table: pa.Table, scores: Floats, notices: Iterable[str] = ()) -> "Result":
        """A result from a table that has no score column. A score of NaN shows as blank."""
        return cls(Relation.stored("", table.column_names, arrays_of(table), scores), notices)

    @property
    def columns(self) -> list[str]:
        return [*self._relation.names, self._relation.score_name]

    def __deepcopy__(self, memo: dict[int, object]) -> "Result":
        """The rows never change, so a copy shares them."""
        twin = copy(self)
        twin.notices = list(self.notices)
        return twin

    def __copy__(self) -> "Result":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The rows alone, without the tables that they came from. So an unpickled result cannot say why."""
        return {**self.__dict__, "_relation": self.to_arrow(), "_origin": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        *arrays, scores = arrays_of(table := state["_relation"])
        known = np.where(arrow.validity(scores), arrow.to_numpy(scores), np.nan)
        self.__dict__.update(state, _relation=Relation.stored("", table.column_names[:-1], arrays, known))

    def __len__(self) -> int:
        return len(self._relation)

    def __iter__(self) -> Iterator[Row]:
        # `within_memory` would cost a short answer a third as much again.
        try:
            yield from self._relation.tuples()
        except MemoryError:
            raise out_of_memory() from None

    @overload
    def __getitem__(self, place: int) -> Row: ...
    @overload
    def __getitem__(self, place: slice) -> list[Row]: ...
    @within_memory()
    def __getitem__(self, place: int | slice) -> Row | list[Row]:
        if isinstance(place, slice):
            return list(self._relation.take(np.arange(*place.indices(len(self)))).tuples())
        return next(self._relation.take(np.array([range(len(self))[place]])).tuples())

    def head(self, count: int = _SHOWN_ROWS) -> "Result":
        """The first rows."""
        return Result(
            self._relation.take(np.arange(min(count, len(self)))), self.notices, self.plan, self._origin
        )

    @within_memory()
    def why(self, place: int) -> Explanation:
        """How row `self[place]` got its score."""
        if self._origin is None:
            raise WhirlError(_NO_ORIGIN)
        if not isinstance(place, int | np.integer) or not -len(self) <= place < len(self):
            raise WhirlError(
                f"there is no row {place!r} in a result of {counted(len(self), 'row')}",
                hint="rows count from 0",
            )
        return self._origin().explain(int(place) % len(self))

    @within_memory()
    def why_not(self, /, *values: Any, **named: Any) -> WhyNot:
        """What kept out a row with these values: of its first columns, or of any by name."""
        return self._why_not([*enumerate(values), *named.items()])

    def _why_not(self, cells: Sequence[tuple[int | str, object]]) -> WhyNot:
        if self._origin is None or (why_not := self._origin().why_not) is None:
            raise WhirlError(_NO_ORIGIN)
        names = self._relation.names
        expected: dict[int, Value] = {}
        for column, value in cells:
            place = column if isinstance(column, int) else find_column("the result", names, column)
            if place >= len(names) or place in expected:
                raise WhirlError(f"give at most one value for each of the columns: {', '.join(names)}")
            expected[place] = blank_to_missing(plain_value(value, f"the value for `{names[place]}`"))
        return why_not(expected)

    @property
    def _compared(self) -> list[tuple[int | str, int | str, TermOptions]]:
        """The similarities whose two sides are shown: each is a column's position, or a constant."""
        compared = []
        for clause in self._origin().clauses() if self._origin else ():
            shown: dict[object, int | str] = {output: place for place, output in enumerate(clause.outputs)}
            for similarity in clause.similarities:
                sides = (similarity.left, similarity.right)
                shown |= {side: str(side.value or "") for side in sides if isinstance(side, Literal)}
                if all(side in shown for side in sides):
                    # Mixed terms will do to mark what is alike under a measure that has no terms.
                    terms = getattr(similarity.measure, "terms", TermOptions(mixed=True))
                    compared.append((shown[sides[0]], shown[sides[1]], terms))
        return list(dict.fromkeys(compared))

    def batches(self) -> pa.RecordBatchReader:
        """The rows as a stream, which needs little memory however long it is."""
        reader = batches_of(self._relation, self._threads)

        def guarded() -> Iterator[pa.RecordBatch]:
            with within_memory():
                yield from reader

        return pa.RecordBatchReader.from_batches(reader.schema, guarded())

    @within_memory()
    def to_arrow(self) -> pa.Table:
        return self.batches().read_all()

    @within_memory()
    def to_pandas(self) -> "pandas.DataFrame":
        frame: pandas.DataFrame = frames.to_pandas(self.to_arrow())
        return frame

    @within_memory()
    def to_polars(self) -> "polars.DataFrame":
        frame: polars.DataFrame = frames.to_polars(self.to_arrow())
        return frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        if self.plan is not None:
            return self.plan
        rows = self._glance()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, f"({self._size()})"])

    def _repr_html_(self) -> str:
        if self.plan is not None:
            return f"<pre>{escape(self.plan)}</pre>"
        header, *rows = self._glance()
        body = "".join(_html_row("td", row) for row in rows)
        notes = "".join(f"<pre>{escape(notice)}</pre>" for notice in self.notices)
        # The class keeps a notebook from reading dollar signs in the cells as mathematics.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{_html_row("th", header)}</thead>'
        return f"{table}<tbody>{body}</tbody></table><p>{self._size()}</p>{notes}"

    def _glance(self) -> list[list[str]]:
        rows = [[*row[:-1], row[-1] and f"{row[-1]:.6g}"] for row in self[:_SHOWN_ROWS]]
        return [[_shortened(cell) for cell in row] for row in (self.columns, *rows)]

    def _size(self) -> str:
        return f"first {_SHOWN_ROWS} of " * (len(self) > _SHOWN_ROWS) + counted(len(self), "row")


def _shortened(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return printable(text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…")


def _html_row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


class Outputs(list[Result]):
    """The results of one input, with all its notices, the names it defined, and those of them it replaced."""

    def __init__(
        self,
        results: Iterable[Result],
        notices: Iterable[str],
        defined: Iterable[str],
        replaced: Iterable[str],
    ) -> None:
        super().__init__(results)
        self.notices = list(dict.fromkeys(notices))
        self.defined = list(defined)
        self.replaced = list(replaced)
