"""What a path says about its file, its files or its server."""

import glob
import os
import re
from pathlib import Path

from whirl.errors import without_passwords

STDIN = "-"
PARQUET_EXTENSIONS = ("parquet", "pq")
StrPath = str | os.PathLike[str]

_WILDCARD = re.compile(r"[*?]|\[.+\]")


def is_gzip_name(path: StrPath) -> bool:
    return os.fsdecode(path).lower().endswith(".gz")


def extension_of(path: StrPath) -> str:
    """The extension that names the format: `csv` for `Firms.CSV.gz`."""
    return os.path.splitext(os.fsdecode(path).lower().removesuffix(".gz"))[1].removeprefix(".")


def shown(path: StrPath) -> str:
    """A path as messages give it."""
    return "standard input" if path == STDIN else f'"{without_passwords(os.fsdecode(path))}"'


def is_address(path: StrPath) -> bool:
    """Of a PostgreSQL database."""
    return os.fsdecode(path).startswith(("postgresql://", "postgres://"))


def absolute(path: str) -> str:
    """What names the same source from any folder, and may be written down."""
    if path == STDIN or is_address(path):
        return without_passwords(path)
    return os.path.abspath(os.path.expanduser(path))


def is_pattern(path: str) -> bool:
    """A file whose own name has a wildcard is that file."""
    return not is_address(path) and bool(_WILDCARD.search(split_pattern(path)[1]))


def split_pattern(path: str) -> tuple[Path, str]:
    """The longest start of the path that exists, and the rest."""
    root = next((start for start in (Path(path), *Path(path).parents) if os.path.exists(start)), Path())
    return root, str(Path(path).relative_to(root))


def files_matching(pattern: str) -> list[Path]:
    """In order of path. Links are followed, and a file that has several names counts once."""
    root, rest = split_pattern(pattern)
    found = sorted(root / name for name in glob.glob(rest, root_dir=root, recursive=True))
    return sorted({file.resolve(): file for file in reversed(found) if os.path.isfile(file)}.values())
