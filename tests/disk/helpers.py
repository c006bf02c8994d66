import random
from dataclasses import replace

import whirl

SEARCH = "?- Firm(name: n) ∧ n ~[chars] 'acme papr mills' top 5"
BUILDING = ("weighing Firm", "indexing")

_WORDS = [
    "acme",
    "paper",
    "mills",
    "north",
    "river",
    "glass",
    "works",
    "holding",
    "café",
    "tern",
    "harbor",
    "oxbow",
    "ltd",
    "inc",
]


def firms(count, seed=0):
    """With equal names, equal rows and blanks."""
    draw = random.Random(seed)
    return {
        "id": [draw.randrange(count) for _ in range(count)],
        "name": [" ".join(draw.sample(_WORDS, draw.randrange(4))) for _ in range(count)],
        "city": [draw.choice(["Hull", "Leeds", "York", None]) for _ in range(count)],
    }


class Watched(whirl.Database):
    """It notes the stages of its work, which show whether an index was built."""

    def __init__(self, path=None, **tuning):
        self.stages = []
        super().__init__(path, threads=1, progress=lambda stage, *_: self.stages.append(stage))
        self._tuning = replace(self._tuning, **tuning)

    @property
    def built(self):
        return [stage for stage in self.stages if stage.startswith(BUILDING)]


def state_of(database):
    return {name: list(database.query(f"?- {name}(@row: i, ..)")) for name in database.relations}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files_in(folder)}


def files_in(folder, pattern="*"):
    return sorted(path for path in folder.rglob(pattern) if path.is_file())


def flip(path, at):
    damaged = bytearray(path.read_bytes())
    damaged[at] ^= 1
    rewrite(path, damaged)


def rewrite(path, data):
    """As a new file: this process may still map the old one."""
    path.unlink()
    path.write_bytes(data)
