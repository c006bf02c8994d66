"""Writes users' text into a program so that it stays text."""


def quote(text: str) -> str:
    """A string literal, which also serves as a column's label.

    >>> print(quote('the "best" name'))
    "the ""best"" name"
    """
    return '"' + text.replace('"', '""') + '"'
