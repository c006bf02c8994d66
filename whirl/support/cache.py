"""The per-user folder that holds compiled kernels and parser tables."""

import os
from functools import cache
from pathlib import Path


@cache
def cache_folder() -> Path | None:
    """The folder, or None where it cannot be written: then every process compiles afresh."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("WHIRL_CACHE_DIR") or Path(base, "whirl"))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
