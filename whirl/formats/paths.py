"""What a path says about its file."""

import os

STDIN = "-"
StrPath = str | os.PathLike[str]


def is_gzip_name(path: StrPath) -> bool:
    return os.fsdecode(path).lower().endswith(".gz")


def extension_of(path: StrPath) -> str:
    """The extension that names the format: `csv` for `Firms.CSV.gz`."""
    return os.path.splitext(os.fsdecode(path).lower().removesuffix(".gz"))[1].removeprefix(".")


def shown(path: StrPath) -> str:
    """A path as messages give it."""
    return "standard input" if path == STDIN else f'"{os.fsdecode(path)}"'
