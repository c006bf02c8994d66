"""Draws a pair of rows for the terminal, with what differs marked."""

import re

from rapidfuzz.distance import Indel
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whirl.errors import printable
from whirl.tasks.matching.production.questions import Question

# Bold and underline remain without colour.
_DIFFERENT = "bold underline red"
_TOKENS = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|.", re.DOTALL)
_NARROWEST_TABLE = 56
# Characters kept at each end of a long stretch that both texts have, and of one that they have not.
_SHARED_REACH, _DIFFERENT_REACH = 40, 300
_LONGEST = 20_000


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


def _marked(left: str, right: str) -> tuple[Text, Text]:
    one, other = (_TOKENS.findall(printable(_shortened(text, _LONGEST // 2))) for text in (left, right))
    marked = Text(), Text()
    for change in Indel.opcodes(one, other):
        parts = one[change.src_start : change.src_end], other[change.dest_start : change.dest_end]
        for text, part in zip(marked, map("".join, parts), strict=True):
            if change.tag == "equal":
                text.append(_shortened(part, _SHARED_REACH))
            else:
                text.append(_shortened(part, _DIFFERENT_REACH), _DIFFERENT if left and right else None)
    return marked


def _shortened(text: str, reach: int) -> str:
    return text if len(text) <= 3 * reach else f"{text[:reach]} … {text[-reach:]}"
