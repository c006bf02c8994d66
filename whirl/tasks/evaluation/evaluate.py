"""Evaluate classifiers from Python."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from whirl.errors import WhirlError
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import as_count, noting
from whirl.reports.evaluation import write_evaluation_report
from whirl.reports.page import check_page
from whirl.result import Result
from whirl.support.memory import within_memory
from whirl.tasks.evaluation.comparison import comparison_of
from whirl.tasks.evaluation.evaluation import Evaluation, Plan
from whirl.tasks.evaluation.figures import Figures
from whirl.tasks.evaluation.reporting import report_of
from whirl.tasks.learning.arguments import read_tables, running_on
from whirl.tasks.learning.tables import LABEL, MORE, TEXT


class Evaluated(Figures):
    """A row for each training size and method. `summary` names the best at each size.

    `classes`, `confusions`, `coverage` and `mislabeled` are worked out when they are first read.
    """

    def __init__(self, job: Evaluation, threads: int | None) -> None:
        comparison = comparison_of(job.outcomes)
        super().__init__(comparison._relation, comparison._last)
        self.notices, self.summary = job.notices, "\n".join(job.summary(["methods"]))
        self._job: Evaluation | None = job
        self._most_threads = threads

    @property
    def classes(self) -> Result:
        return self._table("classes")

    @property
    def confusions(self) -> Result:
        return self._table("confusions")

    @property
    def coverage(self) -> Result:
        return self._table("coverage")

    @property
    def mislabeled(self) -> Result:
        return self._table("mislabeled")

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_job": None}

    @within_memory()
    def _table(self, name: str) -> Result:
        if self._job is None:
            raise WhirlError("an unpickled evaluation has only its own rows", hint=f"pickle its `{name}` too")
        with running_on(self._most_threads):
            return self._job.table(name)


@within_memory()
def evaluate(
    labeled: object,
    test: object = None,
    *,
    text: str | Sequence[str] = TEXT,
    label: str = LABEL,
    multi_label: str | None = None,
    more: Sequence[object] = (),
    background: object = None,
    compare_backgrounds: bool = False,
    method: str | Sequence[str] = (),
    k: int = 30,
    meaning: object = False,
    percent: int | Sequence[int] = (),
    per_class: int | Sequence[int] = (),
    folds: int = 5,
    words: int | None = None,
    seed: int | None = 0,
    report: StrPath | None = None,
    threads: int | None = None,
) -> Evaluated:
    """Compare classifiers on the rows of `labeled`: by cross-validation, or on the rows of `test`.

    Args:
        labeled, test: Dataframes, or anything else that `Database.load` takes.
        text, label, multi_label, more, background, k, meaning: As for `classify`.
        compare_backgrounds: Try each of a list of backgrounds by itself, as well as all together.
        method: One or several, to compare with "nn". The first is the one whose errors are shown.
        percent: Shares of the training rows to learn from. By default 20, 40, 60, 80 and 100.
        per_class: Or numbers of examples for each class.
        folds: With `test`, the number of random draws of the training rows.
        words: Cut the labeled texts to so many words.
        seed: For the shuffle. With None there is none, and row i is in fold i mod `folds`.
        report: Also write everything as a page, to this .html file.
        threads: By default, all cores.

    >>> tickets = {"text": ["late parcel", "wrong invoice"] * 5, "label": ["post", "bill"] * 5}
    >>> evaluate(tickets, method="nn", percent=100).classes[0]
    ('post', 5, 5, 1.0, 1.0, 1.0)
    """
    plan = Plan(
        label,
        multi_label,
        _listed(method),
        as_count(k, "k"),
        meaning,
        compare_backgrounds,
        [as_count(each, "percent") for each in _listed(percent)],
        [as_count(each, "per_class") for each in _listed(per_class)],
        as_count(folds, "folds"),
        seed,
        None if words is None else as_count(words, "words"),
    )
    _check(plan)
    tables = {"Labeled": labeled, "Test": test}
    tables |= {
        f"{MORE}{number}": each
        for number, each in enumerate(more if isinstance(more, list | tuple) else [more], 1)
    }
    with running_on(threads):
        texts = read_tables(tables, text, background)
        sources = [part.source for each in texts.values() for part in getattr(each, "parts", [each])]
        if report is not None:
            check_page(report)
            refuse_to_overwrite(report, (source.path for source in sources if source.path))
        job = Evaluation(texts, plan)
        if report is not None:
            write_evaluation_report(report_of(job), report)
        return noting(Evaluated(job, threads), *sources)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _check(plan: Plan) -> None:
    if plan.percentages and plan.per_class:
        raise WhirlError("give `percent` or `per_class`, not both")
    if max(plan.percentages, default=0) > 100:
        raise WhirlError(f"`percent` is at most 100, not {max(plan.percentages)}")
    if plan.folds < 2:
        raise WhirlError("`folds` is at least 2")
    if plan.seed is not None and not (isinstance(plan.seed, Integral) and plan.seed >= 0):
        raise WhirlError(f"`seed` is a whole number from 0 up, or None, not {plan.seed!r}")
