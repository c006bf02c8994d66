"""Label the rows of a table from titles alone, and sum up what was found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.errors import WhirlError, counted
from whirl.jobs.programs import fresh_names
from whirl.result import Result
from whirl.tasks.bootstrapping.method import Method
from whirl.tasks.bootstrapping.model import Bootstrapped, Findings, bootstrap
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.learning.tables import Texts

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model


@dataclass(frozen=True, eq=False)
class Labeling:
    """`result` has every row of the table, in order. `counts` says how many went to each category."""

    result: Result
    model: Bootstrapped
    findings: Findings
    counts: list[int]


def label_rows(
    documents: Texts, test: Texts, titles: Titles, method: Method, meaning: "Model | None", why: bool
) -> Labeling:
    if documents.texts.null_count == len(documents.texts):
        cause = f"no text in its column `{documents.name}`" if len(documents.texts) else "no rows"
        raise WhirlError(f"{documents.title} has {cause}")
    model, findings = bootstrap(documents.texts, titles, method, meaning)
    scores = model.scores(test.texts)
    categories, best = model.completed(scores).argmax(axis=1), scores.max(axis=1)
    notices = list(findings.notices)
    if guessed := int((best == 0).sum()):
        notices.append(
            f"{counted(guessed, 'row')} with no known word got the commonest label, and a score of 0"
        )
    labels = arrow.from_strings(list(map(str, titles.labels))).take(arrow.from_numpy(categories))
    table, names = test.source.table, test.source.names
    added = {"predicted": labels}
    if why:
        added["why"] = arrow.from_strings(model.why(test.texts, categories))
    table = pa.Table.from_arrays(
        [*table.columns, *added.values()], [*names, *fresh_names(list(added), names)]
    )
    counts = np.bincount(categories, minlength=len(titles.labels)).tolist()
    return Labeling(Result.of(table, best, notices), model, findings, counts)
