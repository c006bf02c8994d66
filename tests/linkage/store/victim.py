"""Kills a run at each step of its commit in turn: `python -m tests.linkage.store.victim START OUT`."""

import os
import sys
from pathlib import Path

import whirl
from tests.disk.victim import main
from whirl.linkage.store import api

NEW = {"id": "C13", "name": "Quillon Tool Hire", "street": "18 Forge Road", "town": "Sheffield"}
RUNS = {
    "add": lambda path: whirl.resolve({"crm": [NEW]}, path, threads=1),
    "remove": lambda path: whirl.resolve(db=path, remove=[{"id": "C2"}], threads=1),
}


def worked_out_once(make=api.Run):
    """Nothing is written until a run has been worked out, so all the victims can share one."""
    runs = []
    return lambda *arguments: runs[0] if runs else runs.append(make(*arguments)) or runs[0]


if __name__ == "__main__":
    os.fsync = lambda descriptor: None
    start, out = map(Path, sys.argv[1:3])
    for name, change in RUNS.items():
        api.Run = worked_out_once()
        if main(start, out / name, change):
            sys.exit(1)
