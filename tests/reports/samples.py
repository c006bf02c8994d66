"""Reports to draw, and text that looks like markup."""

from dataclasses import replace

from whirl.reports import matching as page

MARKUP = [
    "<script>alert(1)</script>",
    '</script><img src="missing.png" onerror="alert(2)">',
    '"><svg onload=alert(3)>',
    "<!--<script>",
    "{{ 7 * 7 }} &amp; ${7 * 7}",
    "</title></style><h1>'",
]
ROWS = {
    "C1": ("Jon Bramblewick", "4 Kiln Lane", None),
    "C2": ("BRAMBLEWICK John", "18 Forge Road", "Leeds"),
    **{f"C{number}": (f"Zoë Tern{number}", "9 Weir Walk", "York") for number in range(3, 25)},
}
DOUBTFUL = [("C1", "C2", 0.5), ("C3", "C4", 0.42), ("C5", "C6", 0.7)]
GROUP = [f"C{number}" for number in range(7, 22)]


def sample_report(
    rows=ROWS,
    doubtful=DOUBTFUL,
    group=GROUP,
    answers=(("C22", "C23", "no"),),
    is_join=False,
    is_numbered=False,
    names=("name", "street", "town"),
    **changes,
):
    """Two columns are compared. The group is represented by its first row, and is weakest at its last."""
    at = {id: place for place, id in enumerate(rows)}
    members = [[at[group[0]], at[id]] for id in group]
    asked = [[at[left], at[right]] for left, right, _ in doubtful]
    pairs, count = asked + members[1:], len(asked + members[1:])
    kept = [0, 1, 2] * is_numbered
    table = page.HeldRows("c.csv", names, kept, [*at.values()], [*rows], [*zip(*rows.values(), strict=True)])
    contents = page.Contents(
        digest=str(hash((*rows.items(), is_join))),
        tables=[table] * (1 + is_join),
        lines=[page.ComparedLine(([at], [at]), ["a typo apart", "different"] * (at < 2)) for at in range(3)],
        pairs=page.HeldPairs(
            pairs,
            [score for *_, score in doubtful] + [0.55] * len(members[1:]),
            [[0] * count, [1] * count],
            [[6.2] * count, [-4.4] * count],
            {"starting odds": [-9.0] * count, "in all": [3.5] * count},
            dict.fromkeys(["hasBlank", "isCopy", "isUnseen", "isOutdone"], [0] * count),
        ),
        groups=page.HeldGroups(
            members, ["12"] * len(group), [0.9] * len(group), members[-1:], bool(group), []
        ),
        doubtful=asked,
        answers=[([at[left], at[right]], same) for left, right, same in answers],
    )
    levels = [page.MatchWeight("equal", 10.7, 0.43, 0.0002), page.MatchWeight("different", -4.0, 0.06, 0.97)]
    report = page.MatchingReport(
        title="Duplicates in customers.csv",
        headline="2,000 rows in 1,550 groups",
        threshold=0.5,
        figures=[{"pairs": 2000 - 10 * at, "merged": 500 - at, "groups": 1500 + at} for at in range(101)],
        histogram=[90_000, 400, 70, 12, 0, 1, 9, 30, 150, 1200],
        columns=[("name", "name", levels), ("street", "address", levels)],
        ignored={"id": "a key"},
        contents=contents,
    )
    return replace(report, **changes)


def of_texts(*pairs, **changes):
    """Each pair of texts is in doubt, as the first column of two rows."""
    rows = {
        f"{side}{at}": (text, "", "")
        for at, pair in enumerate(pairs)
        for side, text in zip("LR", pair, strict=True)
    }
    doubtful = [(f"L{at}", f"R{at}", 0.5) for at in range(len(pairs))]
    return sample_report(rows, doubtful, group=(), answers=(), **changes)
