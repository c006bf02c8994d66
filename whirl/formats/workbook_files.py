"""Open a workbook as a spreadsheet would: by what the file holds, whatever its name says."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from python_calamine import CalamineError, CalamineWorkbook

from whirl.errors import WhirlError
from whirl.formats.paths import shown

Read = TypeVar("Read")

_ZIP, _COMPOUND = b"PK", b"\xd0\xcf\x11\xe0"
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_workbook(path: str, read: Callable[[CalamineWorkbook], Read]) -> Read:
    try:
        with CalamineWorkbook.from_path(path) as book:
            return read(book)
    except CalamineError as error:
        fault = WhirlError(f"cannot read {shown(path)} as a workbook: {error}")
    data = Path(path).read_bytes()
    if not data.startswith((_ZIP, _COMPOUND)):
        raise _text_in_disguise(data[:1024], path) or fault
    try:
        stream = _zipped_again(data) if data.startswith(_ZIP) else io.BytesIO(data)
        with CalamineWorkbook.from_filelike(stream) as book:
            return read(book)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise fault from None


def _zipped_again(data: bytes) -> io.BytesIO:
    """Calamine refuses an archive whose entries' times disagree with its directory. Excel does not care."""
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in dict.fromkeys(old.namelist()):
            with old.open(name) as source, new.open(name, "w") as target:
                shutil.copyfileobj(source, target)
    stream.seek(0)
    return stream


def _text_in_disguise(start: bytes, path: str) -> WhirlError | None:
    """Many programs export text under a workbook's name, so that a spreadsheet opens it."""
    if b"\0" in start and not start.startswith(_WIDE_MARKS):
        return None
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
        return WhirlError(
            f"{shown(path)} is HTML or XML text, not a workbook",
            hint="open it in a spreadsheet, and save it as .xlsx or .csv",
        )
    return WhirlError(
        f"{shown(path)} is text, not a workbook",
        hint=f"rename it to {shown(Path(path).with_suffix('.csv').name)}, and load that",
    )
