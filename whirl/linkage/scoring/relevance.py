"""Finds the fields that say nothing of the thing, such as an owner or free notes.

Such a field agrees only by chance, even in the pairs that the other fields speak for. So does the date of
a payment, which is what tells two of them apart, and a small table shows nothing either way. A trained
classifier therefore weighs the statistics against the field's kind and header.
"""

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Mask
from whirl.linkage.blocking.candidates import Blocker
from whirl.linkage.comparison import Comparer
from whirl.linkage.kinds.base import EQUAL
from whirl.linkage.records import Field, Records
from whirl.linkage.scoring.context import context_of, is_named_as_aside
from whirl.linkage.scoring.network import WEIGHTS_FILE, Network, Values, networks_in
from whirl.linkage.scoring.statistics import AGREES, Survey, counts_of, samples_of, survey_of, usual_shares

# A field that is wrongly kept does less harm than one that is wrongly dropped.
_SURE = 0.8
_PROBES = 2000
# A field that is equal in more of the random pairs than this is a category.
_COARSE = 0.02
# A header alone proves nothing: an owner may be what the rows are about.
_FEWEST_PAIRS = 5


def unrelated_fields(records: Records) -> Mask:
    """Only a category, or a field whose header says so, can be spared.

    A title also agrees in few of the pairs that share a journal and an issue, and is what tells them apart.
    """
    is_aside = np.array([is_named_as_aside(field.name) for field in records.fields])
    if not is_aside.any() and len(records) >= _PROBES and not any(map(_may_be_coarse, records.fields)):
        return is_aside
    survey = _survey(records)
    is_coarse = np.array([u[EQUAL] for u, _ in survey.levels]) > _COARSE
    found = classified(_features(records, survey), networks_in(WEIGHTS_FILE)[0])
    return np.asarray(found & (is_aside | is_coarse) & (survey.support >= _FEWEST_PAIRS))


def _may_be_coarse(field: Field) -> bool:
    """A look at its values may spare the survey. Some that differ count as equal there, hence the margin."""
    counts = np.bincount(field.codes[field.codes >= 0]).astype(np.float64)
    return bool(counts @ counts >= _COARSE / 2 * counts.sum() ** 2)


def classified(features: Values, classifier: Network) -> Mask:
    """Whether each field is unrelated. Never all are."""
    found = expit(classifier.of_fields(features)[:, 0]) > _SURE
    return np.asarray(found & ~found.all())


def relevance_features(records: Records) -> Values:
    """A row for each field."""
    return _features(records, _survey(records))


def _survey(records: Records) -> Survey:
    return survey_of(Comparer(records), samples_of(records, Blocker(records).sample(_PROBES)))


def _features(records: Records, survey: Survey) -> Values:
    rows = []
    for field, (u, m), support in zip(records.fields, survey.levels, survey.support, strict=True):
        counts, row = counts_of(m, support, usual_shares(field.kind)[0]), []
        for values in (field.kind.likenesses, field.kind.likenesses >= AGREES, field.kind.likenesses == 1):
            chance = u @ values
            excess, variance = counts @ values - support * chance, support * (u @ (values - chance) ** 2)
            row += [np.arcsinh(excess / np.sqrt(variance + 0.5)) / 2, excess / (support * (1 - chance) + 2)]
        rows.append([*row, np.log1p(survey.support.max().clip(max=1000)) / 4, 2 / len(records.fields)])
    return np.hstack([context_of(records, survey).fields, np.array(rows, np.float32)])
