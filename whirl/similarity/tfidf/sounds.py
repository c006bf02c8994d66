"""The terms of `~[sound]`."""

from functools import cache


def sounds_of(words: list[str]) -> list[str]:
    """Each word's Metaphone code. One with no code, or with more than the letters a to z, stays as it is.

    >>> sounds_of(["smyth", "b52", "банк"])
    ['SMΘ', 'b52', 'банк']
    """
    from jellyfish import metaphone

    # Metaphone writes `th` as a zero, and `the` must not match the number.
    return [
        (word.isascii() and word.isalpha() and metaphone(word).replace("0", "Θ")) or word for word in words
    ]


@cache
def library_version() -> str:
    from importlib.metadata import version

    return version("jellyfish")
