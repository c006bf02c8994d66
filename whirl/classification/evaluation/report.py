"""Gather what the page about an evaluation shows."""

import re
from collections.abc import Sequence

from whirl.classification.evaluation.comparison import TITLES, figure_names
from whirl.classification.evaluation.evaluation import Evaluation
from whirl.classification.evaluation.experiment import Contender
from whirl.classification.evaluation.label_noise import Suspects
from whirl.classification.evaluation.mistakes import Mistakes
from whirl.classification.inputs.tables import Labeled, PooledTexts, Texts
from whirl.columns import arrow
from whirl.columns.column import Column
from whirl.reports.evaluation import ClassFigures, Confusion, Coverage, Curve, EvaluationReport, Suspect

_MOST_LINES, _EXAMPLES, _COVERAGE_STEPS = 500, 3, 100
_ID_NAME = r"(?i:(^|[\W_])(id|key|uu?id|guid|ref|no|number|file))$|[a-z](Id|ID)$"
GLOSSARY = {
    "auto": "The default of classify: several learners, weighed by how well each predicts held-out rows.",
    "nn": "Nearest neighbours: the most similar labeled texts vote. It is the baseline.",
    "bg": "Labeled texts vote if a background text resembles both them and the text.",
    "dis": "The votes of nn and bg together.",
    "1nn": "The label of the one most similar text.",
    "knn-sum": "The label with the greatest sum of similarities among the nearest texts.",
    "knn-vote": "The commonest label among the nearest texts.",
    "nb": "Naive Bayes: how often each label's texts use each word.",
    "svm": "A linear support vector machine: it learns a weight for each word and label.",
    "tcfp": "Each word votes for the labels whose texts weigh it most.",
    "em": "Naive Bayes that also learns from the background, by expectation maximisation.",
    "background": "The method also reads the unlabeled texts of --background.",
    "meaning": "The method also reads each text's embedding by a pretrained model.",
}


def report_of(job: Evaluation) -> EvaluationReport:
    outcomes, mistakes, suspects = job.outcomes, job.mistakes, job.suspects
    classes, contenders = mistakes.by_class(), list(next(iter(outcomes.values())))
    naming, places = _places(suspects)
    return EvaluationReport(
        title=f"Classifying {job.labeled.column.path}",
        headline="; ".join(job.summary(["classes", "mislabeled"])),
        notices=job.notices,
        measure=TITLES[figure_names(outcomes)[0]],
        is_multi_label=job.labeled.sets is not None,
        sizes=list(map(str, outcomes)),
        curves=[
            Curve(str(contender), [found[contender].merits.mean() for found in outcomes.values()])
            for contender in contenders
        ],
        glossary=_glossary(contenders),
        verdicts=job.summary(["methods"]),
        classes=[ClassFigures(*row) for row in classes[:_MOST_LINES]],
        all_classes=len(classes),
        confusions=_confusions(mistakes),
        all_confusions=len(mistakes.confusions.counts),
        coverage=[Coverage(*row) for row in mistakes.by_coverage(_COVERAGE_STEPS)],
        naming=naming,
        suspects=_suspects(suspects, places),
        all_suspects=len(suspects.rows),
    )


def _glossary(contenders: Sequence[Contender]) -> dict[str, str]:
    terms = (term for contender in contenders for term in str(contender).split(" + "))
    return {term: GLOSSARY[term] for term in terms if term in GLOSSARY}


def _places(suspects: Suspects) -> tuple[str, list[str]]:
    """A heading, and each suspect's id or else row number; after its file, if there are several."""
    labeled = suspects.labeled
    parts = labeled.column.parts if isinstance(labeled.column, PooledTexts) else [labeled.column]
    keys = {part.path: (part.source, _key_of(part, labeled)) for part in parts}
    found = {name: cells[:_MOST_LINES].to_pylist() for name, cells in suspects.places().items()}
    names, places = [table.names[key] for table, key in keys.values() if key is not None], []
    for path, row in zip(found.get("file", [*keys] * _MOST_LINES), found["row"], strict=False):
        table, key = keys[path]
        number = f"row {row}" if names else str(row)
        place = number if key is None else table.column(key).texts[row - 1].as_py()
        places.append(f"{path}: {place}" if len(parts) > 1 else place)
    return names[0] if names else "Row", places


def _key_of(texts: Texts, labeled: Labeled) -> int | None:
    """The first column that is named as an id is, and has a different value in every row."""
    table = texts.source
    for at, name in enumerate(table.names):
        is_named = at not in texts.columns and name != labeled.label.name and re.search(_ID_NAME, name)
        if is_named and (column := table.column(at)).present.all() and column.is_key:
            return at
    return None


def _suspects(suspects: Suspects, places: Sequence[str]) -> list[Suspect]:
    rows, labeled = arrow.from_numpy(suspects.rows), suspects.labeled
    texts, labels, suggested = (
        Column(cells[:_MOST_LINES]).texts.to_pylist()
        for cells in [labeled.column.texts.take(rows), labeled.label.texts.take(rows), suspects.suggested]
    )
    return list(map(Suspect, places, texts, labels, suggested, suspects.chances))


def _confusions(mistakes: Mistakes) -> list[Confusion]:
    found, confusions = mistakes.confusions, []
    for place, (label, predicted, count, _, share) in enumerate(mistakes.by_confusion()[:_MOST_LINES]):
        rows = found.rows[found.starts[place] :][: min(count, _EXAMPLES)]
        examples = mistakes.texts.take(arrow.from_numpy(rows)).to_pylist()
        confusions.append(Confusion(label, predicted, count, share, examples))
    return confusions
