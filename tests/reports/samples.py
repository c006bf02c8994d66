"""Reports to draw, and text that looks like markup."""

from dataclasses import replace

from whirl.reports.matching import DoubtfulGroup, MatchingReport, MatchWeight, Pair, PairColumn

MARKUP = [
    "<script>alert(1)</script>",
    '</script><img src="missing.png" onerror="alert(2)">',
    '"><svg onload=alert(3)>',
    "<!--<script>",
    "{{ 7 * 7 }} &amp; ${7 * 7}",
    "</title></style><h1>'",
]


def pair(left_id, right_id, probability):
    lines = [
        PairColumn("name", "Jon Bramblewick", "BRAMBLEWICK John", "a typo apart", 6.25),
        PairColumn("street", "4 Kiln Lane", "18 Forge Road", "different", -4.4),
        PairColumn("town", "", "Leeds", "blank", None),
    ]
    return Pair(left_id, right_id, probability, lines, {"starting odds": -9.0, "in all": 3.5})


def dedupe_report(**changes):
    levels = [MatchWeight("equal", 10.7, 0.43, 0.0002), MatchWeight("different", -4.0, 0.06, 0.97)]
    members = [(id, ["Jon Bramblewick", "4 Kiln Lane"], 0.9) for id in ("C7", "C8", "C9")]
    report = MatchingReport(
        title="Duplicates in customers.csv",
        headline="2,000 rows in 1,550 groups",
        task="dedupe",
        threshold=0.5,
        figures=[{"pairs": 2000 - 10 * step, "groups": 1500 + step} for step in range(101)],
        histogram=[90_000, 400, 70, 12, 0, 1, 9, 30, 150, 1200],
        columns=[("name", "name", levels), ("street", "address", levels)],
        pairs=[pair("C1", "C2", 0.5), pair("C3", "C4", 0.42), pair("C5", "C6", 0.7)],
        ignored={"id": "a key"},
        groups=[DoubtfulGroup("12", 5, members, pair("C7", "C9", 0.55))],
        cell_names=["name", "street"],
        answers=[("C20", "C21", "no")],
        records=[{"names": [], "rows": []}] * 2,
    )
    return replace(report, **changes)
