"""How the contenders compare: as a table, and in words."""

import math

import numpy as np

from whirl.columns import arrow
from whirl.tasks.classification.experiment import Contender, Outcome, Outcomes
from whirl.tasks.classification.measures import paired_p_value
from whirl.tasks.evaluation.figures import Figures, figures_of

BASELINE = Contender("nn", False)


def comparison_of(outcomes: Outcomes) -> Figures:
    """A line for each size and contender, with its means over the trials, and its gain on `nn`."""
    lines = [(size, *line) for size, by_contender in outcomes.items() for line in by_contender.items()]
    sizes, contenders, found = zip(*lines, strict=True)
    gains, p_values = np.array([_against(outcome, outcomes[size][BASELINE]) for size, _, outcome in lines]).T
    pooled = "all" if any(each.part for each in contenders) else "yes"
    return figures_of(
        {
            "per_class" if sizes[0].per_class else "percent": np.array([size.amount for size in sizes]),
            "examples": np.array([round(np.mean(outcome.examples)) for outcome in found]),
            "method": arrow.from_strings([each.method for each in contenders]),
            "background": arrow.from_strings(
                [each.part or (pooled if each.has_background else "no") for each in contenders]
            ),
            "accuracy": np.array([outcome.accuracies.mean() for outcome in found]),
            "macro_f1": np.array([outcome.macro_f1s.mean() for outcome in found]),
            "gain": np.where([each == BASELINE for each in contenders], np.nan, gains),
            "p_value": p_values,
        }
    )


def verdicts(outcomes: Outcomes) -> list[str]:
    """For each size, the best contender, and what each background does for the best one that has it."""
    lines = []
    for size, found in outcomes.items():
        ranked = sorted(found, key=lambda contender: -found[contender].accuracies.mean())
        clauses = [f"{size}: {ranked[0]} is best, at {found[ranked[0]].accuracies.mean():.1%}"]
        alone = next(found[contender] for contender in ranked if not contender.has_background)
        parts = dict.fromkeys(contender.part for contender in ranked if contender.has_background)
        for part in parts:
            helped = next(found[each] for each in ranked if each.has_background and each.part == part)
            name = part or ("their union" if len(parts) > 1 else "the background")
            clauses.append(_effect(name, helped, alone))
        lines.append("; ".join(clauses))
    return lines


def _effect(name: str, helped: Outcome, alone: Outcome) -> str:
    gain, p_value = _against(helped, alone)
    return f"{name} makes {100 * gain:+.1f} points" + ("" if math.isnan(p_value) else f" (p = {p_value:.2g})")


def _against(outcome: Outcome, baseline: Outcome) -> tuple[float, float]:
    # Rounding keeps the noise of arithmetic from showing as a gain, or as -0.
    gain = round(float((outcome.accuracies - baseline.accuracies).mean()), 12) + 0.0
    return gain, paired_p_value(outcome.accuracies, baseline.accuracies)
