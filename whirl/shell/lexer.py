"""The Pygments lexer. It colours as the prompt does, by the grammar's own tokens."""

from collections.abc import Iterator
from typing import Any

from pygments import token
from pygments.lexer import Lexer

_TYPES = {
    "": token.Text,
    "keyword": token.Keyword,
    "operator": token.Operator,
    "relation": token.Name.Function,
    "label": token.Name.Attribute,
    "string": token.String,
    "number": token.Number,
    "comment": token.Comment.Single,
    "stray": token.Error,
}


class WhirlLexer(Lexer):  # type: ignore[misc]
    name, aliases, filenames = "WHIRL", ("whirl",), ("*.whirl",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        # Pygments imports every lexer to look for one, so the grammar waits until it is needed.
        from whirl.shell.repl.entries import coloured

        start = 0
        for role, part in coloured(text):
            if part:
                yield start, _TYPES[role], part
            start += len(part)
