"""Where a command's results go: a file, a pipe or the terminal."""

import io
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import click

from whirl.errors import WhirlError, printable
from whirl.formats.overwriting import refuse_to_lose_answers, refuse_to_overwrite
from whirl.formats.paths import StrPath, shown
from whirl.formats.writing import (
    check_destination,
    format_named_by,
    write_file,
    write_stream,
)
from whirl.shell.progress import ProgressBar

if TYPE_CHECKING:
    import pyarrow as pa

    from whirl.explanations.structure import Tree
    from whirl.result import Result

_GLANCE_ROWS = 50
_ASKED_ROWS = 1000
_EXPLAINED_ON_SCREEN = 10


class Destination:
    """What `-o` and `--format` ask for. Make it before the work, so that a bad choice fails at once.

    `label` is as for `refuse_to_overwrite`.
    """

    def __init__(
        self,
        path: str | None,
        format: str | None,
        inputs: Iterable[StrPath | None] = (),
        label: str | None = "label",
    ) -> None:
        self._label = label
        self.path = None if path == "-" else path
        self._table_rows = _ASKED_ROWS if format == "table" else _GLANCE_ROWS
        if self.path is None:
            self.format = format or ("table" if sys.stdout.isatty() else "csv")
            return
        if format == "table":
            raise click.UsageError("--format table is for the screen: leave it out with -o")
        if format and format_named_by(self.path) not in (None, format):
            raise click.UsageError(f"--format {format} contradicts the name {printable(shown(self.path))}")
        with as_wrong_usage():
            self.format = check_destination(self.path, format)
        self.protect(filter(None, inputs))

    def protect(self, inputs: Iterable[StrPath]) -> None:
        """Refuse to write over any of these, or over typed labels."""
        if self.path is not None:
            with as_wrong_usage():
                refuse_to_overwrite(self.path, inputs, self._label)

    def refuse_as(self, flag: str, path: str) -> None:
        """For an option that names another file to write."""
        files = (os.path.realpath(os.path.expanduser(each)) for each in (path, self.path or ""))
        if self.path is not None and len(set(files)) == 1:
            raise click.UsageError(f"{flag} and -o name the same file")

    def _protect_from_query(self, path: str, columns: list[str]) -> None:
        if self._label is None:
            refuse_to_lose_answers(path, own=columns[:-1])

    def send(self, results: Sequence["Result"], progress: ProgressBar, scores: Collection[str] = ()) -> None:
        """Write the results in order; a file takes one. Plans always go to standard output."""
        for number, result in enumerate(results):
            if number and self.path is None and self.format != "jsonl":
                print()
            if result.plan is not None:
                print(result.plan.rstrip("\n"))
            elif self.path is not None:
                self._protect_from_query(self.path, result.batches().schema.names)
                write_result(result, self.path, progress, self.format, scores)
            elif self.format == "table":
                from whirl.shell.table import show_table

                show_table(result, self._table_rows, scores)
            else:
                sys.stdout.flush()
                write_stream(result.batches(), standard_output(), self.format, scores=scores)
        sys.stdout.flush()

    def stream(
        self,
        whole: Callable[[], "Result"],
        batches: Callable[[], "pa.RecordBatchReader"],
        progress: ProgressBar,
        scores: Collection[str] = (),
    ) -> None:
        """Only the table needs the whole answer, to count it. Any other output is written batch by batch."""
        if self.format == "table":
            with progress:
                result = whole()
            self.send([result], progress, scores)
            return
        with progress:
            reader = batches()
            if self.path is not None:
                self._protect_from_query(self.path, reader.schema.names)
                write_file(reader, self.path, self.format, scores=scores)
                return
            if sys.stdout.isatty():
                progress.stop(patience=None)
            write_stream(reader, standard_output(), self.format, scores=scores)
            sys.stdout.flush()


class _Terminal(io.RawIOBase):
    """Spells out control characters, but for the tabs and line ends that lay out text formats."""

    def write(self, whole_lines: Any) -> int:
        lines = bytes(whole_lines).decode().split("\n")
        spelled = ("\t".join(map(printable, line.split("\t"))) for line in lines)
        sys.stdout.buffer.write("\n".join(spelled).encode())
        return len(whole_lines)


def standard_output() -> BinaryIO:
    """For CSV, TSV and JSON Lines. A pipe or a file gets the values as they are."""
    return cast(BinaryIO, _Terminal()) if sys.stdout.isatty() else sys.stdout.buffer


def write_result(
    result: "Result",
    path: str,
    progress: ProgressBar,
    format: str | None = None,
    scores: Collection[str] = (),
) -> None:
    import pyarrow as pa

    from whirl.support.runtime import Runtime

    reader = result.batches()

    def reported() -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in reader:
            progress("writing", done, len(result))
            done += len(batch)
            yield batch

    with progress, Runtime(result._threads).active():
        write_file(pa.RecordBatchReader.from_batches(reader.schema, reported()), path, format, scores=scores)


def wants_json(format: str | None, output: str | None) -> bool:
    """Of a command that explains. With `-o`, the format is that of the file, which gets the rows."""
    if output not in (None, "-"):
        return False
    if format not in (None, "jsonl"):
        raise click.UsageError(
            "--why prints text, or JSON with --format jsonl, as does --why-not; for rows, add -o"
        )
    return format == "jsonl"


def show_explanation(explanation: "Tree", as_json: bool) -> None:
    from whirl.shell.screen import show_plain

    if as_json:
        sys.stdout.flush()
        standard_output().write(f"{explanation.to_json()}\n".encode())
    else:
        show_plain(str(explanation))
        print()


def show_why(results: Sequence["Result"], as_json: bool) -> list[str]:
    """Print the rows' explanations, and return a notice for each result that has more."""
    notices = []
    for result in (result for result in results if result.plan is None):
        count = min(len(result), _EXPLAINED_ON_SCREEN) if sys.stdout.isatty() else len(result)
        for row in range(count):
            show_explanation(result.why(row), as_json)
        if count < len(result):
            notices.append(
                f"explained the first {count} of {len(result):,} rows; a pipe gets all, as in `| less`"
            )
    return notices


@contextmanager
def as_wrong_usage() -> Iterator[None]:
    try:
        yield
    except WhirlError as error:
        raise click.UsageError(str(error)) from None
