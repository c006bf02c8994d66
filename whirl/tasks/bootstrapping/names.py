"""Read a label's name as the words that it was made from."""

import re
from collections.abc import Callable


def worded(name: str, is_word: Callable[[str], bool]) -> str:
    """With spaces for underscores, and at the capitals inside anything that is not a word as it stands.

    >>> worded("ATMSupport for_PCs, topUp2Failed by PayPal", {"PayPal"}.__contains__)
    'ATM Support for PCs, top Up 2 Failed by PayPal'
    """

    def parted(match: re.Match[str]) -> str:
        run = match[0]
        shape = "".join("A" if letter.isupper() else "0" if letter.isdigit() else "a" for letter in run)
        if not re.search("aA|AAaa", shape.replace("0", "")) or is_word(run):
            return run
        return " ".join(run[slice(*part.span())] for part in re.finditer("A+(?=Aaa)|A*a+|A+|0+", shape))

    return re.sub(r"\w+", parted, name.replace("_", " "))
