"""How the contenders compare: as a table of figures, and in words."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from scipy.stats import ttest_rel

from whirl.classification.evaluation.experiment import Outcome, OutcomesBySize
from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints
from whirl.columns.relation import Relation
from whirl.result import Result

# The columns that are printed as scores are, besides each table's last.
FRACTIONS = ["accuracy", "micro_f1", "macro_f1", "gain", "precision", "recall", "coverage"]
TITLES = {"accuracy": "Accuracy", "micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}


class FigureTable(Result):
    """Its last column is no score, and has a name of its own."""

    def __init__(self, relation: Relation, last: str) -> None:
        super().__init__(relation)
        self._last = last

    def head(self, count: int = 10) -> "FigureTable":
        return FigureTable(super().head(count)._relation, self._last)

    @property
    def columns(self) -> list[str]:
        return [*super().columns[:-1], self._last]

    def batches(self) -> pa.RecordBatchReader:
        return super().batches().read_all().rename_columns(self.columns).to_reader()


def figures_of(columns: Mapping[str, pa.Array | Floats | Ints]) -> FigureTable:
    """NaN is blank. The last column is a NumPy array."""
    *names, last = columns
    arrays = [
        arrow.from_numpy(values, ~np.isnan(values)) if isinstance(values, np.ndarray) else values
        for values in map(columns.get, names)
    ]
    scores = np.array(columns[last], np.float64)
    return FigureTable(Result.of(pa.Table.from_arrays(arrays, names), scores)._relation, last)


def figure_names(outcomes: OutcomesBySize) -> list[str]:
    return next([*outcome.figures] for found in outcomes.values() for outcome in found.values())


def comparison_of(outcomes: OutcomesBySize) -> FigureTable:
    """A line for each size and contender, with its means over the trials, and its gain on the first."""
    lines = [(size, *line) for size, by_contender in outcomes.items() for line in by_contender.items()]
    sizes, contenders, found = zip(*lines, strict=True)
    baseline = contenders[0]
    gains, p_values = np.array([_against(outcome, outcomes[size][baseline]) for size, _, outcome in lines]).T
    pooled = "all" if any(each.part for each in contenders) else "yes"
    columns = {
        "per_class" if sizes[0].per_class else "percent": np.array([size.amount for size in sizes]),
        "examples": np.array([round(np.mean(outcome.examples)) for outcome in found]),
        "method": arrow.from_strings([each.method for each in contenders]),
        "background": arrow.from_strings(
            [each.part or (pooled if each.has_background else "no") for each in contenders]
        ),
    }
    if any(each.has_meaning for each in contenders):
        columns["meaning"] = arrow.from_strings(["yes" if each.has_meaning else "no" for each in contenders])
    for name in figure_names(outcomes):
        columns[name] = np.array([outcome.figures[name].mean() for outcome in found])
    columns["gain"] = np.where([each == baseline for each in contenders], np.nan, gains)
    return figures_of(columns | {"p_value": p_values})


def verdicts(outcomes: OutcomesBySize) -> list[str]:
    """For each size, the best contender; and for each help, the best with it against the best without."""
    lines, unit = [], "" if (first := figure_names(outcomes)[0]) == "accuracy" else f" {TITLES[first]}"
    for size, found in outcomes.items():
        ranked = sorted(found, key=lambda contender: -found[contender].merits.mean())
        clauses = [f"{size}: {ranked[0]} is best, at {found[ranked[0]].merits.mean():.1%}{unit}"]
        alone = next(found[each] for each in ranked if not each.has_background)
        parts = dict.fromkeys(each.part for each in found if each.has_background)
        for part in parts:
            helped = next(found[each] for each in ranked if each.has_background and each.part == part)
            name = part or ("their union" if len(parts) > 1 else "the background")
            clauses.append(_effect(name, helped, alone))
        if meant := [found[each] for each in ranked if each.has_meaning]:
            clauses.append(
                _effect("meaning", meant[0], next(found[each] for each in ranked if not each.has_meaning))
            )
        lines.append("; ".join(clauses))
    return lines


def paired_p_value(one: Floats, other: Floats) -> float:
    """Of a two-sided paired t-test. NaN where the differences do not vary, so that it is not defined."""
    return math.nan if np.ptp(one - other) < 1e-12 else float(ttest_rel(one, other).pvalue)


def _effect(name: str, helped: Outcome, alone: Outcome) -> str:
    gain, p_value = _against(helped, alone)
    return f"{name} makes {100 * gain:+.1f} points" + ("" if math.isnan(p_value) else f" (p = {p_value:.2g})")


def _against(outcome: Outcome, baseline: Outcome) -> tuple[float, float]:
    # Rounding keeps the noise of arithmetic from showing as a gain, or as -0.
    gain = round(float((outcome.merits - baseline.merits).mean()), 12) + 0.0
    return gain, paired_p_value(outcome.merits, baseline.merits)
