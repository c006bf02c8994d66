"""Choose the texts whose labels would teach the most."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, rank_in_run
from whirl.support import runtime
from whirl.tasks.classification.calibration import LIKELY
from whirl.tasks.classification.trained import Titled, Trained

_CELLS_AT_ONCE = 2**22
# Each earlier question about the same two classes counts as this much more of a margin.
_REPETITION = 0.05


def worth_asking(classifier: Trained | Titled, texts: pa.Array, count: int) -> Ints:
    """Rows, most wanted first: those that are closest to a tie, spread over the pairs of classes that tie.

    None is blank, or has the text of an example or of an earlier row.
    """
    # An apostrophe may have kept a spreadsheet from taking the text for a formula.
    plain = pc.utf8_ltrim(texts, "'")
    is_new = arrow.validity(texts)
    if isinstance(classifier, Trained):
        is_new = is_new & ~arrow.to_numpy(
            pc.is_in(plain, pc.utf8_ltrim(classifier.model.training.texts, "'"))
        )
    rows = np.flatnonzero(is_new)
    codes = pc.dictionary_encode(plain.take(arrow.from_numpy(rows))).indices
    rows = rows[np.unique(arrow.to_numpy(codes), return_index=True)[1]]
    margins, rivals = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
    for part in runtime.slices(len(rows), max(_CELLS_AT_ONCE // len(classifier.classes), 1)):
        margins[part], rivals[part] = _closest_calls(classifier, texts.take(arrow.from_numpy(rows[part])))
    order = np.lexsort([margins, rivals])
    margins[order] += _REPETITION * rank_in_run(rivals[order])
    return rows[np.argsort(margins, kind="stable")[:count]]


def _closest_calls(classifier: Trained | Titled, texts: pa.Array) -> tuple[Floats, Ints]:
    """Each text's smallest margin, and a number for the classes that it lies between."""
    classes = len(classifier.classes)
    scores = classifier.vote(texts, classes, calibrated=True).table(len(texts), classes)
    if classifier.is_multi_label or classes == 1:
        margins = 2 * np.abs(scores - LIKELY)
        return margins.min(axis=1), margins.argmin(axis=1)
    best = np.sort(np.argpartition(scores, -2, axis=1)[:, -2:], axis=1)
    one, other = np.take_along_axis(scores, best, axis=1).T
    return np.abs(one - other), best[:, 0] * classes + best[:, 1]
