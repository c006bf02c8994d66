"""Names a kernel by the source that goes into it."""

import re
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

# A test holds the kernels to this one way of importing each other.
_IMPORT = re.compile(rb"from whirl\.kernels\.(\w+) import")
# No kernel imports these, but they have a part in each.
_BUILDERS = ("dispatchers", "intrinsics")


def origin_of(function: Callable[..., Any]) -> Hashable | None:
    """None if files do not tell. Ask at import, as an upgrade may replace them before the first call."""
    code = function.__code__
    try:
        digests = [_digest_of(Path(code.co_filename)), *(_digest_of(_file_of(name)) for name in _BUILDERS)]
    except OSError:
        return None
    # What a closure has captured is in no file.
    return None if code.co_freevars else (function.__module__, code.co_firstlineno, *digests)


@cache
def _file_of(module: str) -> Path:
    return Path(__file__).with_name(f"{module}.py")


@cache
def _digest_of(source: Path) -> str:
    """Of a module and of all the kernel modules that it imports, directly or not."""
    text = source.read_bytes()
    imported = [_file_of(name.decode()) for name in _IMPORT.findall(text)]
    return xxhash.xxh3_128_hexdigest(text + "".join(map(_digest_of, imported)).encode())
