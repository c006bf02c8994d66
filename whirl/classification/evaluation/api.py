"""`whirl.evaluate`."""

from collections.abc import Iterable, Sequence
from typing import Any

from whirl.classification.evaluation.comparison import FigureTable, comparison_of
from whirl.classification.evaluation.evaluation import Evaluation, EvaluationOptions
from whirl.classification.evaluation.report import report_of
from whirl.classification.inputs.arguments import more_tables, read_tables, running_on
from whirl.classification.inputs.tables import LABEL, TEXT
from whirl.errors import WhirlError
from whirl.formats.overwriting import refuse_to_overwrite
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import as_count, noting
from whirl.reports.evaluation import write_evaluation_report
from whirl.reports.page import check_page
from whirl.result import Result
from whirl.support.memory import within_memory


class EvaluationResult(FigureTable):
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
) -> EvaluationResult:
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
    options = EvaluationOptions(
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
    with running_on(threads):
        texts = read_tables({"Labeled": labeled, "Test": test} | more_tables(more), text, background)
        sources = [part.source for each in texts.values() for part in getattr(each, "parts", [each])]
        if report is not None:
            check_page(report)
            refuse_to_overwrite(report, (source.path for source in sources if source.path))
        job = Evaluation(texts, options)
        if report is not None:
            write_evaluation_report(report_of(job), report)
        return noting(EvaluationResult(job, threads), *sources)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
