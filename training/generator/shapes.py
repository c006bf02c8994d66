"""How many rows each thing has: a number for one table, or one for each side of a join."""

from random import Random

from training.generator.words import shuffled, weighted

Shape = list[tuple[int, ...]]


def tiny_shape(rng: Random, size: int, joined: bool) -> Shape:
    rate = rng.choice((0, 0.3, 0.3, 0.5, 0.5, 0.5, 0.9))
    groups: Shape = [(1, 1), (2, 1), (3, 1), (1, 2)] if joined else [(2,), (3,), (3,), (6,)]
    groups += groups[:1] * 5
    singles: Shape = [(1, 0), (0, 1)] if joined else [(1,)]
    shape: Shape = [] if rate else list(singles)
    while room := size - sum(map(sum, shape)):
        fitting = [group for group in groups if sum(group) <= room]
        matched = fitting and (not shape or rng.random() < rate)
        shape.append(rng.choice(fitting if matched else singles))
    return shape


def mention_shape(rng: Random, size: int) -> Shape:
    """A few things are mentioned very often, as the busiest inventors are among patents."""
    shape: Shape = []
    least, room = rng.choice((1, 1, 2, 5)), size
    while room:
        shape.append((min(int(least * rng.paretovariate(0.75)), max(size // 5, 2), 400, room),))
        room -= shape[-1][0]
    return shuffled(rng, shape)


def dedupe_shape(rng: Random, size: int, largest: int) -> Shape:
    rate = weighted(rng, {0: 8, 0.005: 7, 0.03: 13, 0.1: 18, 0.3: 16, 0.55: 14, 0.8: 12, 1: 12})
    tail = rng.choice(("pairs", "few", "few", "even", "heavy", "heavy"))
    shape: Shape = []
    if largest > 20 and rng.random() < 0.1:
        largest = size
        shape.append((int(size * rng.choice((0.1, 0.2, 0.3, 0.5, 0.9, 1))),))
    usual, room = rng.choice((3, 5, 8, 20)), size - sum(map(sum, shape))
    while room:
        count = 1
        if rng.random() < rate or (rate and not shape):
            count = min(_group(rng, tail, usual), largest, max(size // 4, 2), room)
        shape.append((count,))
        room -= count
    return shuffled(rng, shape)


def _group(rng: Random, tail: str, usual: int) -> int:
    if tail == "heavy":
        return int(2 * rng.paretovariate(1))
    if tail == "even":
        return rng.randint(2, usual)
    return rng.choice((2, 2, 2, 2, 3, 3, 4)) if tail == "few" else 2


def join_shape(rng: Random, size: int, largest: int) -> Shape:
    kind = weighted(rng, {"one to one": 55, "many to one": 30, "many to many": 15})
    share = weighted(rng, {0: 6, 0.05: 9, 0.2: 14, 0.5: 22, 0.8: 20, 0.95: 14, 1: 15})
    # Mostly the right is the list that is searched, and holds each thing once.
    flipped = rng.random() < (0.15 if kind == "many to one" else 0.35)
    if kind == "one to one":
        left = max(2, int(size / (1 + rng.choice((1, 1, 1, 1.5, 2, 4, 10, 30, 100)))))
        matched = int(left * share + rng.random())
        shape: Shape = [
            *[(1, 1)] * matched,
            *[(1, 0)] * (left - matched),
            *[(0, 1)] * (size - left - matched),
        ]
    else:
        shape = _many(rng, size, min(largest, size // 4), share, kind == "many to many")
    return shuffled(rng, [count[::-1] for count in shape] if flipped else shape)


def _many(rng: Random, size: int, largest: int, share: float, both: bool) -> Shape:
    tail, usual = rng.choice(("few", "even", "even", "heavy")), rng.choice((4, 12, 24, 200))
    unsought = rng.choice((0, 0, 0.3, 0.8, 0.95))
    rights = rng.choice(((1, 1, 2, 3), (1, 1, 2, 3), (1, 2, 4, 6, 10))) if both else (1,)
    shape: Shape = [(1, 1)] if share else [(1, 0), (0, 1)]
    room = size - 2
    while room:
        left = min(_group(rng, tail, usual) - 1, largest, room) * (rng.random() >= unsought)
        right = rng.choice(rights) * (not left or rng.random() < share)
        right = min(right, room - left)
        shape.append((left, right))
        room -= left + right
    return shape
