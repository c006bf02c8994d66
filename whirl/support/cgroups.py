"""The limits on memory and processor time that Linux sets on a container, a service or a batch job."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# Version 2 has one hierarchy, whose controller has no name.
_UNIFIED = ""


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    for controller, name in ((_UNIFIED, "memory.max"), ("memory", "memory.limit_in_bytes")):
        for folder in _folders(root, controller):
            # A group with no limit has no such file, or the word `max` in it.
            with suppress(OSError, ValueError):
                yield int((folder / name).read_text())


def core_limits(root: Path = Path("/")) -> Iterator[float]:
    """How many cores each quota would keep busy."""
    for controller, names in ((_UNIFIED, ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"])):
        for folder in _folders(root, controller):
            with suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                # Version 1 writes -1 for no quota.
                if quota > 0 and period > 0:
                    yield quota / period


def _folders(root: Path, controller: str) -> list[Path]:
    """Those of this process's group and of each one above it. A container may see only some of them."""
    own = PurePosixPath()
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
    return [root / "sys/fs/cgroup" / controller / group for group in (own, *own.parents)]
