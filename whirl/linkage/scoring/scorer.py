"""Scores candidates in passes. The first drops the hopeless ones; each later one learns from the last."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import expit

from whirl.columns.arrays import Ints, best_first, find, rank_in_run, sort_order
from whirl.linkage.comparison import PAIRS_PER_TASK, Comparer, Comparisons
from whirl.linkage.scoring.context import context_of
from whirl.linkage.scoring.features import Features, Frequencies, Learned
from whirl.linkage.scoring.network import Inputs, Network, Terms, Values
from whirl.linkage.scoring.omissions import Omissions
from whirl.linkage.scoring.rivals import SURE, Rivals
from whirl.linkage.scoring.statistics import Round, round_of
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.support import runtime
from whirl.support.blas import one_blas_thread
from whirl.support.runtime import parallel_map

# The first pass keeps the pairs with log-odds above this.
_HOPELESS = -6.5
# In a join, a record's best few have a chance with far less: nothing better may be on offer.
_BEST_FEW, _LONG_SHOT = 2, -11
_FRIENDS = 8


class Screened(NamedTuple):
    """The pairs that were kept, with their terms; and the others, with their log-odds."""

    kept: Comparisons
    terms: Terms
    rejected: Comparisons
    logs: Values

    @classmethod
    def stacked(cls, parts: Sequence["Screened"]) -> "Screened":
        kept, terms, rejected, logs = map(list, zip(*parts, strict=True))
        return cls(
            Comparisons.stacked(kept),
            Terms.stacked(terms),
            Comparisons.stacked(rejected),
            np.concatenate(logs),
        )


class Screen(NamedTuple):
    """The first pass. It reads nothing of other pairs, so it can run anywhere, on any of them."""

    comparer: Comparer
    features: Features
    network: Network

    def __call__(self, pairs: Pairs, least: float = _HOPELESS, stage: str | None = None) -> Screened:
        work, count = partial(self._screened, least=least), len(pairs.ones)
        if len(parts := runtime.slices(count, PAIRS_PER_TASK)) <= 1:
            return work(pairs)
        found = [work(pairs.take(slice(0)))]  # loads the kernels on this thread
        with one_blas_thread():
            for part, screened in zip(parts, parallel_map(work, [*map(pairs.take, parts)]), strict=True):
                found.append(screened)
                if stage:
                    runtime.current().report(stage, part.stop, count)
        return Screened.stacked(found)

    def _screened(self, pairs: Pairs, least: float) -> Screened:
        comparisons = self.comparer.compare(pairs, with_measures=True)
        terms = self.network(self.features.of(comparisons))
        is_kept = terms.total > least
        rejected = comparisons.without_measures().take(~is_kept)
        return Screened(
            comparisons.take(is_kept).compact(), terms.take(is_kept), rejected, terms.total[~is_kept]
        )

    def crowding(self, neighbours: Pairs) -> Values:
        """For each record, the log-odds of its likeliest pair among these."""
        found, nearest = self(neighbours), np.full(len(self.comparer.records), -SURE, np.float32)
        np.maximum.at(nearest, found.rejected.pairs.ones, found.logs)
        np.maximum.at(nearest, found.kept.pairs.ones, found.terms.total.clip(max=SURE))
        return nearest


class Passes:
    """The pairs, as the latest pass has left them. `learned` has what each later pass was given."""

    def __init__(self, screen: Screen, screened: Screened, crowding: Values) -> None:
        self.screen, self.screened, self.crowding = screen, screened, crowding
        self._records = screen.comparer.records
        self.learned: list[Learned] = []

    def add_friends(self) -> None:
        """In one table, the pairs that a third record would join. Those that disagree keep it from that."""
        (kept, terms, rejected, _), count = self.screened, len(self._records)
        near = _friends_of_friends(kept.pairs, terms.total, count)
        known = find(near, Pairs.stacked([kept.pairs, rejected.pairs]).keys(count))
        new = Pairs.of(np.delete(near, known[known >= 0]), count)
        self.screened = Screened.stacked([self.screened, self.screen(new)])

    def add_long_shots(self) -> None:
        """In a join, the best of the rejected pairs of each record that has kept too few."""
        kept, _, rejected, logs = self.screened
        places = np.flatnonzero(logs > _LONG_SHOT)
        ones = rejected.pairs.ones[places]
        order = sort_order([ones, best_first(expit(logs[places].astype(np.float64)))])
        ranks = (
            rank_in_run(ones[order]) + np.bincount(kept.pairs.ones, minlength=len(self._records))[ones[order]]
        )
        is_added = np.zeros(len(logs), np.bool_)
        is_added[places[order[ranks < _BEST_FEW]]] = True
        rest = self.screened._replace(rejected=rejected.take(~is_added), logs=logs[~is_added])
        self.screened = Screened.stacked([rest, self.screen(rejected.pairs.take(is_added), -np.inf)])

    def prepare(self, given: Round | Learned | None = None) -> Callable[[Ints | slice], Inputs]:
        """What gives the next pass its inputs, for some of the kept pairs. What is not `given` is learned."""
        records, (kept, terms, _, _) = self._records, self.screened
        rivals = Rivals(records, kept, terms.total, self.crowding)
        if not isinstance(given, Learned):
            probabilities, shares = rivals.probabilities, 1 / (1 + rivals.partners * (not records.link_only))
            omissions = {
                place: Omissions(field.word_matrix(), kept.pairs, probabilities)
                for place, field in enumerate(records.fields)
                if place in self.screen.comparer.vectors
            }
            if given is None:
                without = expit((terms.total - terms.shares).astype(np.float64))
                given = round_of(records, kept, probabilities, rivals.partners, without)
            context = context_of(records, self.screen.features.survey, given)
            given = Learned(given, context, shares, Frequencies.of(records, shares), omissions)
        self.learned.append(given)
        return partial(self.screen.features.after(given).of, kept, rivals)

    def score(self, network: Network, given: Round | Learned | None = None) -> None:
        inputs, parts = self.prepare(given), runtime.slices(len(self.screened.kept), PAIRS_PER_TASK)
        if len(parts) <= 1:
            found = [network(inputs(slice(None)))]
        else:
            inputs(slice(0))  # loads the kernels on this thread
            with one_blas_thread():
                found = list(runtime.current().map(lambda part: network(inputs(part)), parts))
        self.screened = self.screened._replace(terms=Terms.stacked(found))


def _friends_of_friends(pairs: Pairs, logs: Values, count: int) -> Ints:
    probabilities = expit(logs[logs > -1].astype(np.float64))
    ones, others = Pairs.stacked([pairs.take(logs > -1), Pairs(*pairs[::-1]).take(logs > -1)])
    order = sort_order([ones, best_first(np.tile(probabilities, 2)), others])
    order = order[rank_in_run(ones[order]) < _FRIENDS]
    friends = scipy.sparse.csr_array(
        (np.ones(len(order), np.float32), (ones[order], others[order])), (count, count)
    )
    found = (friends @ friends + friends.T @ friends).tocoo()
    near = Pairs(found.row.astype(np.int64), found.col.astype(np.int64))
    return distinct_keys(near.keys(count)[found.row != found.col])
