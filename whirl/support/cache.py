"""The per-user folder that holds compiled kernels and parser tables."""

import os
from functools import cache
from pathlib import Path


@cache
def cache_folder() -> Path | None:
    """The folder, which may be read-only. Without one, every process compiles afresh."""
    try:
        named = os.environ.get("WHIRL_CACHE_DIR")
        folder = Path(named or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "whirl"))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder.absolute()
    except (OSError, RuntimeError):  # The second is for a user who has no home.
        return None
