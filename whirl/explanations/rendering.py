"""An explanation as an outline, in text or in HTML. What is left out is summed up, so the figures add up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from html import escape

from whirl.errors import counted, printable
from whirl.explanations.structure import Derivation, Explanation, Match, RowMatch, TextMatch
from whirl.similarity.registry import COSINES
from whirl.similarity.transforms import Weight

# Lists show fewer entries in the views below the row that was asked about.
_SHOWN_AT_TOP, _SHOWN_BELOW = 5, 3
_SHOWN_TERMS = 8
_SHOWN_CHARACTERS = 240
_DEEPEST = 12
_MOST_ROWS = 60


@dataclass
class _Line:
    score: float | None
    text: str
    below: list["_Line"] = field(default_factory=list)


def _figure(score: float) -> str:
    return f"{score:.6f}" if score >= 0.001 else f"{score:.6g}"


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "null" if value is None else str(value)
    return f'"{value[:_SHOWN_CHARACTERS]}{"…" * (len(value) > _SHOWN_CHARACTERS)}"'


def _noisy_or(scores: Iterable[float]) -> float:
    """Without `1 - s`, which would lose a very small score."""
    return reduce(lambda together, score: together + score * (1 - together), scores, 0.0)


class _Outline:
    def __init__(self) -> None:
        self._opened = 0

    def row(self, row: Explanation, depth: int = 0, columns: Sequence[str] | None = None) -> _Line:
        shown = row.values if columns is None or row.how != "stored" else columns
        cells = ", ".join(f"{name}: {_cell(row.values[name])}" for name in shown)
        place = (
            f"{row.relation} row {row.row}".lstrip()
            if row.how != "components"
            else f"components of {row.relation}"
        )
        line = _Line(row.score, f"{place}: {cells}" if cells else place)
        if row.how in ("stored", "components"):
            return line
        self._opened += 1
        if depth > _DEEPEST or self._opened > _MOST_ROWS:
            line.below = [_Line(None, "its derivations are not shown")]
            return line
        derivations, count = row.derivations, _SHOWN_BELOW if depth else _SHOWN_AT_TOP
        line.below = [self._derivation(derivation, depth) for derivation in derivations[:count]]
        if rest := derivations[count:]:
            together = _noisy_or(derivation.score for derivation in rest) if row.how == "noisy-or" else None
            line.below.append(_Line(together, f"{len(rest):,} more{', together' * (together is not None)}"))
        if row.how == "aggregate":
            line.below = [_Line(None, f"aggregates {counted(len(derivations), 'derivation')}", line.below)]
        elif len(derivations) > 1:
            line.below = [
                _Line(None, f"noisy-or, 1 − Π(1 − s), of {len(derivations):,} derivations", line.below)
            ]
        return line

    def _derivation(self, derivation: Derivation, depth: int) -> _Line:
        literals = [self._literal(match, depth) for match in derivation.literals]
        return _Line(
            derivation.score, f"product for {derivation.clause}" if literals else derivation.clause, literals
        )

    def _literal(self, match: Match, depth: int) -> _Line:
        if isinstance(match, RowMatch):
            return self._rows(match, depth)
        return _texts(match) if isinstance(match, TextMatch) else _Line(match.score, match.literal)

    def _rows(self, match: RowMatch, depth: int) -> _Line:
        lines = [self.row(row, depth + 1, match.columns) for row in match.rows[:_SHOWN_BELOW]]
        if len(match.rows) == 1:
            return lines[0]
        if rest := match.rows[_SHOWN_BELOW:]:
            lines.append(_Line(_noisy_or(row.score for row in rest), f"{len(rest):,} more, together"))
        return _Line(match.score, f"{match.literal}: noisy-or of {len(match.rows):,} equal rows", lines)


def _texts(match: TextMatch) -> _Line:
    terms = [f"{_cell(term)} {_figure(share)}" for term, share in match.terms[:_SHOWN_TERMS]]
    if rest := match.terms[_SHOWN_TERMS:]:
        terms.append(f"{len(rest):,} more {_figure(sum(share for _, share in rest))}")
    reason, *details = [" + ".join(terms), *match.evidence] if terms else match.evidence or [match.measure]
    below = [_Line(None, detail) for detail in details]
    if match.weight is None:
        return _Line(match.score, f"{match.literal}: {reason}", below)
    weight, name = Weight(match.weight), "cosine" if match.measure in COSINES else match.measure
    if match.left is None or match.right is None:
        return _Line(match.score, f"{match.literal}: {weight.formula(None)}")
    return _Line(
        match.score,
        f"{match.literal}: {weight.formula(name)}",
        [_Line(match.cosine, f"{name}: {reason}", below)],
    )


def _label(line: _Line) -> str:
    return printable(line.text if line.score is None else f"{_figure(line.score)}  {line.text}")


def as_text(explanation: Explanation) -> str:
    def branches(line: _Line, margin: str) -> Iterable[str]:
        for child in line.below:
            is_last = child is line.below[-1]
            yield f"{margin}{'└─ ' if is_last else '├─ '}{_label(child)}"
            yield from branches(child, margin + ("   " if is_last else "│  "))

    root = _Outline().row(explanation)
    return "\n".join([_label(root), *branches(root, "")])


def as_html(explanation: Explanation) -> str:
    def item(line: _Line) -> str:
        score = "" if line.score is None else f"<b>{_figure(line.score)}</b> "
        label = score + escape(printable(line.text))
        if not line.below:
            return f"<div>{label}</div>"
        inside = "".join(map(item, line.below))
        return (
            f'<details open><summary>{label}</summary><div style="margin-left:1.5em">{inside}</div></details>'
        )

    return f'<div class="tex2jax_ignore mathjax_ignore">{item(_Outline().row(explanation))}</div>'
