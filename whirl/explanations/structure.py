"""An explanation: as data, and as an outline in text or HTML."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property, reduce
from html import escape
from typing import Any, Literal

from whirl.errors import counted, printable
from whirl.similarity.protocols import Weight
from whirl.similarity.registry import COSINES
from whirl.support.memory import within_memory

Reason = Literal[
    "no such row",
    "under the threshold",
    "nothing alike",
    "never a candidate",
    "answered no",
    "kept apart",
    "filtered out",
    "cut by top",
    "partner taken",
    "another value",
]

GROUPED = ("components", "clusters")
_DERIVED = ("noisy-or", "best", "aggregate", *GROUPED)
# Lists show fewer entries in the views below the row that was asked about.
_SHOWN_AT_TOP, _SHOWN_BELOW = 5, 3
_SHOWN_TERMS = 8
_SHOWN_CHARACTERS = 240
_DEEPEST = 12
_MOST_ROWS = 60
_JSON_VERSION = 1


class Tree:
    """It prints as an outline, in text or in a notebook."""

    def _outline(self) -> Branch:
        raise NotImplementedError

    def __str__(self) -> str:
        return _as_text(self._outline())

    def _repr_html_(self) -> str:
        return _as_html(self._outline())

    def to_json(self, depth: int = _DEEPEST) -> str:
        """One line, with every attribute. Rows that lie over `depth` views down have null for derivations."""
        return json.dumps({"version": _JSON_VERSION, **_as_data(self, depth)}, ensure_ascii=False)


@dataclass(frozen=True)
class Explanation(Tree):
    """Row number `row`, from 1, of `relation`, which is "" for a query.

    `how` tells what makes its score: it is "stored"; it is the "noisy-or" of its derivations, or in a
    recursive view the "best" of them; or it is 1, for an "aggregate" of them. A row that a built-in made has
    that one's name, such as "components" or "split". The derivations of a group's row are the pairs that tie
    its node to others of the group.
    """

    relation: str
    row: int
    values: dict[str, Any]
    score: float
    how: str
    _derive: Callable[[], list[Derivation]] = field(default=list, repr=False, compare=False)

    @cached_property
    def derivations(self) -> list[Derivation]:
        """Best first."""
        with within_memory():
            return self._derive()

    def _outline(self) -> Branch:
        return _Outline().row(self)


@dataclass(frozen=True)
class Derivation:
    """Its score is the product of its literals' scores. A fact has no literals."""

    clause: str
    score: float
    _find: Callable[[], list[Match]] = field(default=list, repr=False, compare=False)

    @cached_property
    def literals(self) -> list[Match]:
        with within_memory():
            return self._find()


@dataclass(frozen=True)
class RowMatch:
    """A relation literal. Several `rows` agree on its `columns`, and its score is their noisy-or."""

    literal: str
    score: float
    columns: list[str]
    rows: list[Explanation]


@dataclass(frozen=True)
class TextMatch:
    """A similarity literal. `cosine` is what its `measure` gave, and is the score unless it has a `weight`.

    The contributions in `terms`, largest first, add up to `cosine`. A measure that has no terms tells its
    reasons in the lines of `evidence`. A missing text is None.
    """

    literal: str
    score: float
    left: str | None
    right: str | None
    cosine: float
    weight: float | None
    terms: list[tuple[str, float]]
    measure: str = "words"
    evidence: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ScoreMatch:
    """A `score(e)` literal."""

    literal: str
    score: float


Match = RowMatch | TextMatch | ScoreMatch


@dataclass(frozen=True)
class WhyNot(Tree):
    """Why `relation` has no row with these `values`: a near miss for each of its clauses.

    If it has one after all, that is number `row`, from 1.
    """

    relation: str
    values: dict[str, Any]
    row: int | None
    near_misses: list[NearMiss]

    def _outline(self) -> Branch:
        subject, cells = self.relation or "the answer", f" with {_cells(self.values)}" * bool(self.values)
        if self.row is not None:
            return Branch(None, f"{subject} has a row{cells}: row {self.row}")
        return Branch(None, f"{subject} has no row{cells}", list(map(_near_miss, self.near_misses)))


@dataclass(frozen=True)
class NearMiss:
    """`derivation` is the best that passes all but the `failures`. There is none if a row is lacking."""

    clause: str
    failures: list[Failure]
    derivation: Derivation | None


@dataclass(frozen=True)
class Failure:
    """A literal or a cut, and the `values` that it turned down.

    `gap` is how far the `score` is from the one `needed`, or one side of an order test from the other.
    `rank` is the place that the row has under `top`. `nearest` is the row that it lost to, or the most
    like one that is lacking. `cause` tells why a view lacks that.
    """

    literal: str
    reason: Reason
    values: dict[str, Any]
    score: float | None = None
    needed: float | None = None
    gap: float | None = None
    rank: int | None = None
    nearest: dict[str, Any] = field(default_factory=dict)
    cause: WhyNot | None = None


def _as_data(node: object, depth: int) -> Any:
    if isinstance(node, list | tuple):
        return [_as_data(part, depth) for part in node]
    if isinstance(node, dict):
        return {name: _as_data(part, depth) for name, part in node.items()}
    if not is_dataclass(node):
        is_plain = isinstance(node, str | int | None) or (isinstance(node, float) and math.isfinite(node))
        return node if is_plain else str(node)
    data = {each.name: getattr(node, each.name) for each in fields(node) if each.repr}
    if isinstance(node, Derivation):
        data["literals"] = node.literals
    if isinstance(node, Explanation):
        data["derivations"] = node.derivations if depth >= 0 or node.how not in _DERIVED else None
    return _as_data(data, depth - isinstance(node, Explanation))


@dataclass
class Branch:
    score: float | None
    text: str
    below: list[Branch] = field(default_factory=list)


def _figure(score: float) -> str:
    return f"{score:.6f}" if score >= 0.001 else f"{score:.6g}"


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(value)
    return f'"{value[:_SHOWN_CHARACTERS]}{"…" * (len(value) > _SHOWN_CHARACTERS)}"'


def _cells(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}: {_cell(value)}" for name, value in values.items())


def _noisy_or(scores: Iterable[float]) -> float:
    """Without `1 - s`, which would lose a very small score."""
    return reduce(lambda together, score: together + score * (1 - together), scores, 0.0)


class _Outline:
    """What is left out is summed up, so the figures add up."""

    def __init__(self, opens_views: bool = True) -> None:
        self._opened, self._opens_views = 0, opens_views

    def row(self, row: Explanation, depth: int = 0, columns: Sequence[str] | None = None) -> Branch:
        shown = row.values if columns is None or row.how != "stored" else columns
        cells = _cells({name: row.values[name] for name in shown})
        place = f"{row.relation} row {row.row}".lstrip()
        if row.how in GROUPED or row.how not in ("stored", *_DERIVED):
            place = f"{row.how} of {row.relation or 'a constant'}"
        line = Branch(row.score, f"{place}: {cells}" if cells else place)
        if row.how not in _DERIVED or not self._opens_views:
            return line
        self._opened += 1
        if depth > _DEEPEST or self._opened > _MOST_ROWS:
            line.below = [Branch(None, "its derivations are not shown")]
            return line
        derivations, count = row.derivations, _SHOWN_BELOW if depth else _SHOWN_AT_TOP
        line.below = [
            self.literal(each.literals[0], depth) if row.how in GROUPED else self._derivation(each, depth)
            for each in derivations[:count]
        ]
        if rest := derivations[count:]:
            together = _noisy_or(derivation.score for derivation in rest) if row.how == "noisy-or" else None
            line.below.append(Branch(together, f"{len(rest):,} more{', together' * (together is not None)}"))
        if row.how == "aggregate":
            line.below = [Branch(None, f"aggregates {counted(len(derivations), 'derivation')}", line.below)]
        elif row.how in GROUPED and derivations:
            line.below = [
                Branch(None, f"tied to its group by {counted(len(derivations), 'pair')}", line.below)
            ]
        elif len(derivations) > 1:
            line.below = [
                Branch(None, f"noisy-or, 1 − Π(1 − s), of {len(derivations):,} derivations", line.below)
            ]
        return line

    def _derivation(self, derivation: Derivation, depth: int) -> Branch:
        literals = [self.literal(match, depth) for match in derivation.literals]
        return Branch(
            derivation.score, f"product for {derivation.clause}" if literals else derivation.clause, literals
        )

    def literal(self, match: Match, depth: int) -> Branch:
        if isinstance(match, RowMatch):
            return self._rows(match, depth)
        return _texts(match) if isinstance(match, TextMatch) else Branch(match.score, match.literal)

    def _rows(self, match: RowMatch, depth: int) -> Branch:
        lines = [self.row(row, depth + 1, match.columns) for row in match.rows[:_SHOWN_BELOW]]
        if len(match.rows) == 1:
            return lines[0]
        if rest := match.rows[_SHOWN_BELOW:]:
            lines.append(Branch(_noisy_or(row.score for row in rest), f"{len(rest):,} more, together"))
        return Branch(match.score, f"{match.literal}: noisy-or of {len(match.rows):,} equal rows", lines)


def _texts(match: TextMatch) -> Branch:
    terms = [f"{_cell(term)} {_figure(share)}" for term, share in match.terms[:_SHOWN_TERMS]]
    if rest := match.terms[_SHOWN_TERMS:]:
        terms.append(f"{len(rest):,} more {_figure(sum(share for _, share in rest))}")
    reason, *details = [" + ".join(terms), *match.evidence] if terms else match.evidence or [match.measure]
    below = [Branch(None, detail) for detail in details]
    if match.weight is None:
        return Branch(match.score, f"{match.literal}: {reason}", below)
    weight, name = Weight(match.weight), "cosine" if match.measure in COSINES else match.measure
    if match.left is None or match.right is None:
        return Branch(match.score, f"{match.literal}: {weight.formula(None)}")
    return Branch(
        match.score,
        f"{match.literal}: {weight.formula(name)}",
        [Branch(match.cosine, f"{name}: {reason}", below)],
    )


def _near_miss(miss: NearMiss) -> Branch:
    branches = list(map(_failure, miss.failures))
    if miss.derivation is not None:
        literals = [_Outline(opens_views=False).literal(match, 0) for match in miss.derivation.literals]
        branches.append(Branch(miss.derivation.score, "the nearest derivation", literals))
    return Branch(None, miss.clause, branches)


def _failure(failure: Failure) -> Branch:
    has_rival, facts = failure.reason in ("cut by top", "partner taken"), []
    if failure.reason == "cut by top":
        facts.append("ranked far lower" if failure.rank is None else f"ranked {failure.rank:,}")
    if failure.score is not None and failure.needed is not None:
        tie = f"a tie, which {'the earlier row wins' if has_rival else 'is not enough'}"
        facts.append(f"scores {_figure(failure.score)}")
        facts.append(f"{failure.gap:.6g} short of {failure.needed:.6g}" if failure.gap else tie)
    elif failure.gap is not None:
        facts.append(f"off by {failure.gap:.9g}")
    role = "it lost to" if has_rival else "by" if failure.reason == "kept apart" else "the nearest has"
    details = [("for", failure.values), (role, failure.nearest)]
    below = [Branch(None, f"{words} {_cells(values)}") for words, values in details if values]
    below += [failure.cause._outline()] if failure.cause else []
    return Branch(None, ", ".join([f"{failure.reason}: {failure.literal}", *facts]), below)


def _label(line: Branch) -> str:
    return printable(line.text if line.score is None else f"{_figure(line.score)}  {line.text}")


def _as_text(root: Branch) -> str:
    def branches(line: Branch, margin: str) -> Iterable[str]:
        for child in line.below:
            is_last = child is line.below[-1]
            yield f"{margin}{'└─ ' if is_last else '├─ '}{_label(child)}"
            yield from branches(child, margin + ("   " if is_last else "│  "))

    return "\n".join([_label(root), *branches(root, "")])


def _as_html(root: Branch) -> str:
    def item(line: Branch) -> str:
        score = "" if line.score is None else f"<b>{_figure(line.score)}</b> "
        label = score + escape(printable(line.text))
        if not line.below:
            return f"<div>{label}</div>"
        inside = "".join(map(item, line.below))
        return (
            f'<details open><summary>{label}</summary><div style="margin-left:1.5em">{inside}</div></details>'
        )

    return f'<div class="tex2jax_ignore mathjax_ignore">{item(root)}</div>'
