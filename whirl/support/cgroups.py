"""The memory limits that Linux sets on a container, a service or a batch job."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# By a hierarchy's controller, of which version 2 names none: where it is mounted, and the file of the limit.
_HIERARCHIES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """Those of this process's group and of each one above it. A container may see only some of them."""
    groups = dict.fromkeys(_HIERARCHIES, "/")
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), path)
    for controller, (mount, name) in _HIERARCHIES.items():
        own = PurePosixPath(groups[controller].lstrip("/"))
        for group in (own, *own.parents):
            # A group with no limit has no such file, or the word `max` in it.
            with suppress(OSError, ValueError):
                yield int((root / mount / group / name).read_text())
