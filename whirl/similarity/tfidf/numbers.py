"""The marks between digits that `~[mixed]` keeps, since `2.5`, `2-5` and `2/5` are not `25`.

The marks of a longer number, such as a phone's, and those between thousands, only make it easier to read.
"""

import re

from whirl.similarity.folding import normalise, separate

POINT, SLASH, BREAK = ".", "/", "~"
# Normalised text has no capitals, so these carry the marks through `separate`, as letters.
POINT_LETTER, _SLASH, _BREAK = "P", "S", "B"

_END = "(?![0-9]|[.,][0-9])"
_BARE_POINT = re.compile(rf"\.(?<![^\s(].)(?=[0-9]+{_END})")
_DECIMAL_POINT = re.compile(
    rf"""[.,] (?<=[0-9].)
    (?<![0-9][.,][0-9].) (?<![0-9][.,][0-9]{{2}}.)  # not the end of 15.01.24
    (?<![0-9]\.[0-9]{{3}}\.)                        # or of 1.052.01
    (?: (?=[0-9]{{1,2}}{_END})
      | (?<![0-9]{{3}}.) (?=[0-9]{{4,}}{_END})      # 3.1416, but not 555.1234
      | (?<=0.) (?<![0-9]..) (?=[0-9]+{_END})       # 0.125, but not 1.125, which may be thousands
    )""",
    re.VERBOSE,
)
_MARK = r"[^\w\s]"
_SHORT_NUMBERS = re.compile(
    rf"""( [0-9]
    (?<![a-z0-9].) (?<![0-9]{_MARK}.) (?<![a-z][-/\u2010-\u2014].)  # not the end of a code
    (?=[0-9]*{_MARK}[0-9]) (?![0-9]?[.,'][0-9]{{3}})                # with a mark, but not of thousands
    (?:{_MARK}?[0-9]){{1,4}} ) (?!{_MARK}?[0-9])""",
    re.VERBOSE,
)
_ONLY_SLASH = re.compile(r"/(?<!/[0-9]/)(?<!/[0-9]{2}/)(?=[0-9]+$)", re.MULTILINE)


def fold_keeping_numbers(text: str) -> str:
    """As `fold`, and like it with no rule that looks across white space.

    >>> fold_keeping_numbers("2,5mg 2–6 ½ 1,500 555-0123")
    '2.5mg 2~6 1/2 1 500 555 0123'
    """
    parts = _SHORT_NUMBERS.split(with_decimal_points(normalise(text)))
    if len(parts) > 1:
        parts[1::2] = re.sub(_MARK, _BREAK, _ONLY_SLASH.sub(_SLASH, "\n".join(parts[1::2]))).split("\n")
    return separate("".join(parts)).replace(POINT_LETTER, POINT).replace(_SLASH, SLASH).replace(_BREAK, BREAK)


def with_decimal_points(text: str) -> str:
    """Normalised text, with `POINT_LETTER` for each mark that is a decimal point."""
    return _DECIMAL_POINT.sub(POINT_LETTER, _BARE_POINT.sub("0.", text))
