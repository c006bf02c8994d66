"""Read a folder of text files, one row a file."""

import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from whirl.columns.arrow import from_strings
from whirl.errors import WhirlError
from whirl.formats.columns import blanks_to_null
from whirl.formats.notices import Notice
from whirl.formats.options import ReadOptions
from whirl.formats.paths import shown
from whirl.formats.text_files import read_blocks

_SYSTEM_FILES = ("Thumbs.db", "desktop.ini", "__MACOSX")


def read(path: str, options: ReadOptions, notices: list[Notice]) -> pa.Table:
    """The columns `file`, a path within the folder, and `text`, in order of path."""
    files = list(files_in(Path(path)))
    if not files:
        raise WhirlError(f"the folder {shown(path)} holds no files")
    names = [os.fsencode(file.relative_to(path).as_posix()).decode(errors="replace") for file in files]
    texts = [_text_of(file, options.encoding) for file in files]
    return pa.Table.from_arrays([from_strings(names), blanks_to_null(from_strings(texts))], ["file", "text"])


def files_in(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FILES:
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from files_in(entry)


def _text_of(file: Path, encoding: str | None) -> str:
    return "".join(read_blocks(str(file.absolute()), encoding)).replace("\r\n", "\n").rstrip("\n")
