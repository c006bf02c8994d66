"""Names the code that makes indexes. One made by other code is rebuilt, so none is ever migrated."""

import sys
import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
import Stemmer

from whirl.disk.files import checksum

_FRONT_ENDS = ("shell", "tasks")


def fingerprint_of(package: Path) -> str:
    sources = sorted(
        path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in _FRONT_ENDS
    )
    libraries = (np.__version__, pa.__version__, Stemmer.version(), unicodedata.unidata_version)
    setting = repr((*libraries, sys.byteorder))
    return checksum(setting.encode(), *(path.read_bytes() for path in sources))[:16]


# Taken on import: an upgrade may replace the sources under a process that goes on running the old ones.
FINGERPRINT = fingerprint_of(Path(__file__).parents[1])
