"""The manifest: one JSON file that lists the relations and views. Replacing it is the commit."""

import json
from collections.abc import Sequence
from typing import Any

from whirl.disk.files import checksum
from whirl.errors import WhirlError

FORMAT = 1

Entry = dict[str, Any]

_APPLICATION = "whirl"


def encode(entries: Sequence[Entry]) -> bytes:
    header = {"application": _APPLICATION, "format": FORMAT, "checksum": signature(entries)}
    return json.dumps({**header, "relations": entries}, indent=1).encode() + b"\n"


def decode(text: bytes, title: str) -> list[Entry]:
    """The format is read first: a later one may define all else differently."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise damaged(title, "its manifest is not JSON") from None
    if not isinstance(document, dict) or document.keys().isdisjoint(["application", "relations"]):
        raise foreign(title)
    version, entries = document.get("format"), document.get("relations")
    if isinstance(version, int) and version > FORMAT:
        raise WhirlError(
            f"the database {title} has format {version}, newer than the {FORMAT} that this WHIRL reads",
            hint="upgrade WHIRL to open it",
        )
    is_sound = (document.get("application"), version) == (_APPLICATION, FORMAT)
    if not (is_sound and isinstance(entries, list) and document.get("checksum") == signature(entries)):
        raise damaged(title, "its manifest does not match its checksum")
    return entries


def signature(value: object) -> str:
    """It ignores the file's spacing, and tells 1 from 1.0, which `==` does not."""
    return checksum(json.dumps(value, separators=(",", ":"), sort_keys=True).encode())


def digests(entries: Sequence[Entry]) -> set[str]:
    """The data files that the entries use."""
    return {entry["data"]["checksum"] for entry in entries if "data" in entry}


def damaged(title: str, cause: str, hint: str = "restore the folder from a copy") -> WhirlError:
    return WhirlError(f"the database {title} is damaged: {cause}", hint=hint)


def foreign(title: str) -> WhirlError:
    return WhirlError(
        f"{title} is not a WHIRL database, and holds other files",
        hint="for a new database, name a folder that is empty or does not exist yet",
    )
