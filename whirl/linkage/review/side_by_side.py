"""Draws a pair of rows for the terminal, with what differs marked."""

from functools import lru_cache

from rich.console import Console
from rich.table import Table
from rich.text import Text

from whirl.errors import printable
from whirl.linkage.review.questions import Question
from whirl.reports.differences import differences

# Bold and underline remain without colour.
_DIFFERENT = "bold underline red"
_NARROWEST_TABLE = 56
# Characters kept at each end of a long stretch that both texts have, and of a very long text.
_SHARED_REACH, _TEXT_REACH = 40, 2000


def drawn(question: Question, width: int) -> list[str]:
    """Lines with ANSI styles. A column has `=` before it if its texts are equal, and `≠` if they differ."""
    console = Console(width=width, force_terminal=True, color_system="standard", legacy_windows=False)
    one, other = (Text(printable(key), "dim") for key in (question.left_id, question.right_id))
    rows = [(" ", Text("id", "dim"), one, other)]
    for name, left, right in question.lines:
        if left or right:
            sign = "=" if left == right else "≠" if left and right else " "
            rows.append((sign, Text(printable(name)), *_marked(left, right)))
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(width=1)
    if width >= _NARROWEST_TABLE:
        table.add_column(overflow="fold", width=min(max(row[1].cell_len for row in rows), width // 5))
        table.add_column(overflow="fold", ratio=1)
        table.add_column(overflow="fold", ratio=1)
        for row in rows:
            table.add_row(*row)
    else:
        table.add_column(overflow="fold", ratio=1)
        for sign, *cells in rows:
            for mark, cell in zip((sign, "<", ">"), cells, strict=True):
                table.add_row(mark, cell)
    with console.capture() as captured:
        console.print(table)
    return captured.get().rstrip("\n").split("\n")


@lru_cache(256)
def _marked(left: str, right: str) -> tuple[Text, Text]:
    marked = Text(), Text()
    texts = (printable(_shortened(text, _TEXT_REACH)) for text in (left, right))
    for text, pieces in zip(marked, differences(*texts), strict=True):
        for part, differs in pieces:
            text.append(part if differs else _shortened(part, _SHARED_REACH), _DIFFERENT if differs else None)
    return marked


def _shortened(text: str, reach: int) -> str:
    return text if len(text) <= 3 * reach else f"{text[:reach]} … {text[-reach:]}"
