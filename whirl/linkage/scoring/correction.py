"""Learns from a few answers: a Bayesian logistic regression on top of what was learned without them.

Sixty answers cannot fit a free model, so several hypotheses of the table compete, each a prior on the
coefficients: that the label-free odds are right, nearly right or far off; or that one field decides alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from whirl.columns.arrays import Floats, Mask
from whirl.linkage.comparison import Comparisons
from whirl.linkage.kinds.base import Kind

Traits = NDArray[np.float32]

# The columns of `traits_of`. A likeness for each field follows them.
CONSTANT, ODDS, LIKENESSES = range(3)
_SUREST = 14
# Each hypothesis's prior weight, and its spreads: of the constant, of the odds' slope, and of a likeness.
_NEAR_HYPOTHESES = ((0.5, 0.25, 0.05, 0.3), (0.2, 0.6, 0.15, 1.0), (0.03, 1.0, 0.3, 3.0))
# That some field decides alone. Then each coefficient has one of these means and spreads.
_ALONE_SHARE, _KEPT_POWER = 0.06, 10
_ALONE_CONSTANT, _ALONE_ODDS, _ALONE, _BESIDE = (-1.0, 1.5), (0.1, 0.1), (12.0, 3.0), (0.0, 1.0)
# The share of answers that are wrong. It keeps one from overturning a hypothesis.
_LABEL_NOISE = 0.02
# People also answer just where the result is wrong, which says little of the other pairs. Each of these is a
# prior weight, and the share of the answers that are such corrections.
_CORRECTIONS = ((0.2, 0.25), (0.4, 0.5), (0.6, 0.75), (0.6, 0.97))
# A step changes no answer's log-odds by more than this.
_STEPS, _LONGEST_STEP = 60, 4.0


class Hypothesis(NamedTuple):
    """A normal distribution over the coefficients, and the log of the hypothesis's probability."""

    log_share: float
    mean: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    hypotheses: list[Hypothesis]

    @property
    def shares(self) -> Floats:
        return np.asarray(softmax([hypothesis.log_share for hypothesis in self.hypotheses]))

    @property
    def chance_of_corrections(self) -> float:
        """That nearly all the answers are such. It is the last hypothesis."""
        return float(self.shares[-1])

    @property
    def coefficients(self) -> Floats:
        """The likelier hypotheses count for more than their share, since a little of a wild one does harm."""
        shares = softmax([2 * hypothesis.log_share for hypothesis in self.hypotheses])
        return np.asarray(shares @ [hypothesis.mean for hypothesis in self.hypotheses])

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Rows of coefficients that may be the true ones."""
        chosen = np.searchsorted(self.shares.cumsum()[:-1], (np.arange(count) + 0.5) / count)
        hypotheses = (self.hypotheses[place] for place in chosen)
        return np.array(
            [random.multivariate_normal(each.mean, each.covariance, method="cholesky") for each in hypotheses]
        )


def traits_of(comparisons: Comparisons, logs: NDArray[np.floating]) -> Traits:
    """A row for each pair, whose label-free log-odds are `logs`. A blank field has 0."""
    likenesses = [
        (field.kind.likenesses - 0.5).astype(np.float32)[levels]
        for field, levels in zip(comparisons.fields, comparisons.levels, strict=True)
    ]
    return np.array([np.ones(len(logs)), logs.clip(-_SUREST, _SUREST), *likenesses], np.float32).T


def posterior(kinds: Sequence[Kind], traits: Traits, same: Mask, anchors: Traits) -> Posterior:
    """`anchors` are pairs that were clear without answers. A hypothesis near the odds must keep them so."""
    signed = (traits * np.where(same, 1, -1)[:, None]).astype(np.float64)
    clear = (anchors * np.sign(anchors[:, [ODDS]])).astype(np.float64)
    near = [
        _updated(prior, clear)._replace(log_share=prior.log_share) for prior in _near_hypotheses(len(kinds))
    ]
    hypotheses = [
        _updated(prior, signed) for prior in (*near, *_alone_hypotheses(kinds, anchors[anchors[:, ODDS] > 0]))
    ]
    is_surprise = signed[:, ODDS] < 0
    for share, rate in _CORRECTIONS:
        fits = rate * is_surprise + (1 - rate) * expit(signed[:, ODDS]).clip(_LABEL_NOISE)
        hypotheses.append(near[0]._replace(log_share=np.log(share) + np.log(fits).sum()))
    return Posterior(hypotheses)


def overturned_by(correction: Floats | None) -> int | None:
    """The field that now decides, if the label-free odds have lost most of their say."""
    if correction is None or correction[ODDS] > 0.5:
        return None
    return int(correction[LIKENESSES:].argmax())


def _near_hypotheses(fields: int) -> Iterator[Hypothesis]:
    for share, constant, odds, likeness in _NEAR_HYPOTHESES:
        spreads = np.array([constant, odds, *[likeness] * fields])
        yield Hypothesis(np.log(share), np.eye(len(spreads))[ODDS], np.diag(spreads**2))


def _alone_hypotheses(kinds: Sequence[Kind], matches: Traits) -> Iterator[Hypothesis]:
    """Each is as likely as its field agrees in the clear `matches`."""
    able = [place for place, kind in enumerate(kinds) if kind.identifies]
    for place in able:
        terms = [_ALONE_CONSTANT, _ALONE_ODDS, *[_BESIDE] * len(kinds)]
        terms[LIKENESSES + place] = _ALONE
        mean, spreads = np.array(terms).T
        kept = ((matches[:, LIKENESSES + place] > 0).sum() + 1) / (len(matches) + 1)
        yield Hypothesis(np.log(_ALONE_SHARE / len(able) * kept**_KEPT_POWER), mean, np.diag(spreads**2))


def _updated(prior: Hypothesis, signed: Floats) -> Hypothesis:
    """Laplace's approximation, from traits that are `signed` by their answers. Wrong ones count little."""
    mean, precision = prior.mean.copy(), np.linalg.inv(prior.covariance)
    for step in range(_STEPS):
        fits = expit(signed @ mean)
        # At first all count in full, or answers that all surprise the prior would all be taken for wrong.
        trust = 1 if step < _STEPS // 2 else fits / (fits + _LABEL_NOISE)
        curvature = precision + (signed.T * trust * fits * (1 - fits)) @ signed
        move = np.linalg.solve(curvature, signed.T @ (trust * (1 - fits)) - precision @ (mean - prior.mean))
        mean += move / max(np.abs(signed @ move).max(initial=0) / _LONGEST_STEP, 1)
    moved = mean - prior.mean
    fit = (
        np.log(_LABEL_NOISE + (1 - 2 * _LABEL_NOISE) * expit(signed @ mean)).sum()
        - moved @ precision @ moved / 2
    )
    volume = (np.linalg.slogdet(precision)[1] - np.linalg.slogdet(curvature)[1]) / 2
    return Hypothesis(prior.log_share + fit + volume, mean, np.linalg.inv(curvature))
