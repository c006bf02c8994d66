"""Kills a change at each of its steps in turn: `python -m tests.disk.victim START OUT`.

OUT/CHANGE/n is a copy of the folder START, as SIGKILL left it after n steps. Each victim is a fork, so that
the imports are paid for once.
"""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import whirl
from tests.disk.helpers import SEARCH, firms

WORD_SEARCH = SEARCH.replace("chars", "words")
CHANGES = {
    "create": lambda path: whirl.Database(path).load("Firm", firms(20)),
    "append": lambda path: whirl.Database(path).append("Firm", firms(400, seed=1)),
    "run": lambda path: whirl.Database(path).run("Firm(name: 'acme'). Other(2). V(x) ?- Other(x). V(3)."),
    "drop": lambda path: whirl.Database(path).drop("Other"),
    "index": lambda path: whirl.Database(path, threads=1).query(WORD_SEARCH),
}
_STEPS = {"mkdir", "open", "writelines", "flush", "replace", "unlink", "rmdir"}


def die_at(step):
    """A step is the return of a call that may change the disk, so this visits every state between them."""
    steps = itertools.count()

    def watch(frame, event, function):
        if (
            event == "c_return"
            and function.__name__ in _STEPS
            and function is not os.open
            and next(steps) == step
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def main(start, out, change):
    def copy(name):
        return shutil.copytree(start, out / name) if start.exists() else out / name

    change(copy("whole"))
    for step in itertools.count():
        folder = copy(str(step))
        if not (child := os.fork()):
            die_at(step)
            change(folder)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            return status


if __name__ == "__main__":
    # A killed process loses nothing that it has handed to the system, so waiting for the disk adds nothing.
    os.fsync = lambda descriptor: None
    start, out = map(Path, sys.argv[1:3])
    sys.exit(
        any(
            main(out / "none" if name == "create" else start, out / name, change)
            for name, change in CHANGES.items()
        )
    )
