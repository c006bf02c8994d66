"""Gather what the page about an evaluation shows."""

from whirl.classification.evaluation.comparison import TITLES, figure_names
from whirl.classification.evaluation.evaluation import Evaluation
from whirl.classification.evaluation.label_noise import Suspects
from whirl.classification.evaluation.mistakes import Mistakes
from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.reports.evaluation import ClassFigures, Confusion, Coverage, Curve, EvaluationReport, Suspect

_MOST_LINES, _EXAMPLES, _COVERAGE_STEPS = 500, 3, 100


def report_of(job: Evaluation) -> EvaluationReport:
    outcomes, mistakes, suspects = job.outcomes, job.mistakes, job.suspects
    classes = mistakes.by_class()
    return EvaluationReport(
        title=f"Classifying {job.labeled.column.path}",
        headline="; ".join(job.summary(["classes", "mislabeled"])),
        notices=job.notices,
        measure=TITLES[figure_names(outcomes)[0]],
        is_multi_label=job.labeled.sets is not None,
        sizes=list(map(str, outcomes)),
        curves=[
            Curve(str(contender), [found[contender].merits.mean() for found in outcomes.values()])
            for contender in next(iter(outcomes.values()))
        ],
        verdicts=job.summary(["methods"]),
        classes=[ClassFigures(*row) for row in classes[:_MOST_LINES]],
        all_classes=len(classes),
        confusions=_confusions(mistakes),
        all_confusions=len(mistakes.confusions.counts),
        coverage=[Coverage(*row) for row in mistakes.by_coverage(_COVERAGE_STEPS)],
        suspects=_suspects(suspects),
        all_suspects=len(suspects.rows),
    )


def _suspects(suspects: Suspects) -> list[Suspect]:
    rows, labeled = arrow.from_numpy(suspects.rows), suspects.labeled
    *places, texts, labels, suggested = (
        Column(cells[:_MOST_LINES]).texts.to_pylist()
        for cells in [
            *suspects.places().values(),
            labeled.column.texts.take(rows),
            labeled.label.texts.take(rows),
            suspects.suggested,
        ]
    )
    return list(
        map(Suspect, map(": ".join, zip(*places, strict=True)), texts, labels, suggested, suspects.chances)
    )


def _confusions(mistakes: Mistakes) -> list[Confusion]:
    found, confusions = mistakes.confusions, []
    for place, (label, predicted, count, _, share) in enumerate(mistakes.by_confusion()[:_MOST_LINES]):
        rows = found.rows[found.starts[place] :][: min(count, _EXAMPLES)]
        examples = mistakes.texts.take(arrow.from_numpy(rows)).to_pylist()
        confusions.append(Confusion(label, predicted, count, share, examples))
    return confusions
