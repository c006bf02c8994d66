"""Gather what the page about an evaluation shows."""

from whirl.columns import arrow
from whirl.reports.evaluation import (
    ClassFigures,
    Confusion,
    Coverage,
    Curve,
    EvaluationReport,
    Suspect,
)
from whirl.tasks.evaluation.evaluation import Evaluation, Suspects, name_of
from whirl.tasks.evaluation.mistakes import Mistakes

_MOST_LINES, _EXAMPLES, _COVERAGE_STEPS = 500, 3, 100


def report_of(job: Evaluation) -> EvaluationReport:
    outcomes, mistakes, suspects = job.outcomes, job.mistakes, job.suspects
    rows, suggested, chances = Suspects._make(values[:_MOST_LINES] for values in suspects)
    texts, labels, suggestions = (
        values.take(arrow.from_numpy(places)).to_pylist()
        for values, places in [
            (job.labeled.texts, rows),
            (job.names, job.labeled.labels[rows]),
            (job.names, suggested),
        ]
    )
    classes = mistakes.by_class()
    return EvaluationReport(
        title=f"Classifying {name_of(job.labeled.column)}",
        headline="; ".join(job.summary(["classes", "mislabeled"])),
        notices=job.notices,
        sizes=list(map(str, outcomes)),
        curves=[
            Curve(str(contender), [found[contender].accuracies.mean() for found in outcomes.values()])
            for contender in outcomes[job.sizes[0]]
        ],
        verdicts=job.summary(["methods"]),
        classes=[ClassFigures(*row) for row in classes[:_MOST_LINES]],
        all_classes=len(classes),
        confusions=_confusions(mistakes),
        all_confusions=len(mistakes.confusions.counts),
        coverage=[Coverage(*row) for row in mistakes.by_coverage(_COVERAGE_STEPS)],
        suspects=list(map(Suspect, job.row_numbers(rows), texts, labels, suggestions, chances)),
        all_suspects=len(suspects.rows),
    )


def _confusions(mistakes: Mistakes) -> list[Confusion]:
    found, confusions = mistakes.confusions, []
    for place, (label, predicted, count, _, share) in enumerate(mistakes.by_confusion()[:_MOST_LINES]):
        rows = found.rows[found.starts[place] :][: min(count, _EXAMPLES)]
        examples = mistakes.texts.take(arrow.from_numpy(rows)).to_pylist()
        confusions.append(Confusion(label, predicted, count, share, examples))
    return confusions
