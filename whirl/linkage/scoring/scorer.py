"""Scores candidates in passes. The first drops the hopeless ones; each later one learns from the last."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, best_first, find, rank_in_run, sort_order
from whirl.columns.memo import lazy
from whirl.linkage.blocking.candidates import SAMPLED_PROBES, Candidates
from whirl.linkage.comparison import PAIRS_PER_TASK, Comparer, Comparisons
from whirl.linkage.peers import summable
from whirl.linkage.scoring.context import context_of
from whirl.linkage.scoring.features import Estimates, Features, Frequencies
from whirl.linkage.scoring.network import Inputs, LogOdds, Scorer, Values
from whirl.linkage.scoring.omissions import Omissions
from whirl.linkage.scoring.rivals import Ranks, Rivals
from whirl.linkage.scoring.statistics import Round, against_decoys, round_of
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.support import runtime
from whirl.support.runtime import parallel_map

# The first pass keeps the pairs with log-odds above this.
_HOPELESS = -6.5
# In a join, a record's best few have a chance with far less: nothing better may be on offer.
_BEST_FEW, _LONG_SHOT = 2, -11
_FRIENDS = 8
# The log-odds of a record's best pair, if it has none.
_NO_PAIR = -20
# The records are in no order, so the first are a sample.
_PILOT = 20_000
_BANDS, _WORTH_A_BAND, _FEW_MATCHES = 10, 0.001, 100
# For each record, so many matches may be among the pairs that blocking had no room for.
_MATCHES_LEFT_OUT = 0.005


class Screened(NamedTuple):
    """The pairs that were kept, with their terms; and the others, with their log-odds."""

    kept: Comparisons
    terms: LogOdds
    rejected: Comparisons
    logs: Values

    @classmethod
    def stacked(cls, parts: Sequence["Screened"]) -> "Screened":
        if len(parts) == 1:
            return parts[0]
        kept, terms, rejected, logs = map(list, zip(*parts, strict=True))
        return cls(
            Comparisons.stacked(kept),
            LogOdds.stacked(terms),
            Comparisons.stacked(rejected),
            np.concatenate(logs),
        )

    def all_pairs(self) -> tuple[Pairs, Values]:
        """With their log-odds."""
        return Pairs.stacked([self.kept.pairs, self.rejected.pairs]), np.append(self.terms.total, self.logs)


class Screen(NamedTuple):
    """The first pass. It reads nothing of other pairs, so it can run anywhere, on any of them."""

    comparer: Comparer
    features: Features
    network: Scorer

    def __call__(self, pairs: Pairs, least: float = _HOPELESS) -> Screened:
        return Screened.stacked(list(self._each(_in_parts(pairs), least)))

    def finds_too_many(self, left_out: Pairs) -> bool:
        """Whether matches are so common among some pairs that there should have been room for them."""
        records = self.comparer.records
        pairs = left_out.take(records.may_match(left_out))
        matches = int((self(pairs).terms.total > 0).sum()) if len(pairs.ones) else 0
        return records.peers.sum(matches) > _MATCHES_LEFT_OUT * min(SAMPLED_PROBES, records.total)

    def while_it_pays(self, candidates: Candidates) -> Screened:
        """Most candidates of a large table share too little to be matches.

        So after a pilot sample they are taken in bands of falling overlap, until one yields next to none.
        """
        peers, bands = self.comparer.records.peers, self._bands(candidates)
        parts, sizes = [*map(_in_parts, bands)], peers.sum(np.array([len(band.ones) for band in bands]))
        found, matches = list[Screened](), 0.0
        with closing(self._each([*chain(*parts)], _HOPELESS)) as outcomes:
            for number, (own, size) in enumerate(zip(parts, sizes, strict=True)):
                more = 0.0
                for screened in islice(outcomes, len(own)):
                    found.append(screened)
                    more += summable(expit(screened.terms.total.astype(np.float64))).sum()
                    runtime.current().report("comparing", len(found), sum(map(len, parts)))
                matches += (more := peers.sum(more))
                # Ties may leave a band with less than its share of the pairs.
                if number and more * sizes.sum() < _WORTH_A_BAND * (matches + _FEW_MATCHES) * size * _BANDS:
                    break
        return Screened.stacked(found)

    def _bands(self, candidates: Candidates) -> list[Pairs]:
        """The pilot comes first. In a join it is all, since each left row's best pair counts."""
        records, (pairs, overlaps, _) = self.comparer.records, candidates
        if records.link_only or records.total <= _PILOT:
            return [pairs]
        is_pilot = records.in_whole(pairs.ones) < _PILOT
        seen = np.sort(np.append(records.peers.joined(overlaps[is_pilot]), np.float32(0)))
        bounds = seen[np.arange(1, _BANDS) * len(seen) // _BANDS]
        bands = np.where(is_pilot, 0, _BANDS - bounds.searchsorted(overlaps)).astype(np.int8)
        return [pairs.take(bands == band) for band in range(1 + _BANDS)]

    def _each(self, parts: list[Pairs], least: float) -> Generator[Screened, None, None]:
        work = partial(self._screened, least=least)
        if len(parts) > 1:
            work(parts[0].take(slice(0)))  # loads the kernels on this thread
        yield from parallel_map(work, parts)

    def _screened(self, pairs: Pairs, least: float) -> Screened:
        comparisons = self.comparer.compare(pairs, with_measures=True)
        terms = self.network(self.features.of(comparisons))
        is_kept = terms.total > least
        rejected = comparisons.without_measures().take(~is_kept)
        return Screened(
            comparisons.take(is_kept).compact(), terms.take(is_kept), rejected, terms.total[~is_kept]
        )


class Passes:
    """The pairs, as the latest pass has left them. `learned` has what each later pass was given.

    In a join, `crowding` has for each target the first pass's log-odds with the nearest other target.
    """

    def __init__(self, screen: Screen, screened: Screened, crowding: Values, decoys: Floats) -> None:
        self.screen, self.screened, self.crowding, self.decoys = screen, screened, crowding, decoys
        self._records = screen.comparer.records
        self.learned: list[Estimates] = []

    @classmethod
    def first(cls, screen: Screen, screened: Screened, neighbours: Pairs) -> "Passes":
        """A join's decoys are the `neighbours` among its targets. One table has its second best pairs."""
        records = screen.comparer.records
        crowding, (pairs, logs) = np.full(len(records), _NO_PAIR, np.float32), screen(neighbours).all_pairs()
        np.maximum.at(crowding, pairs.ones, logs)
        pairs, logs = screened.all_pairs()
        if records.link_only:
            best = Ranks(pairs, len(records), logs, _NO_PAIR).best[: records.probes]
            return cls(screen, screened, crowding, against_decoys(best, crowding[records.targets.start :]))
        (ones, others), count = map(records.in_whole, pairs), min(records.total, _PILOT)
        ones, others, logs = (records.peers.joined(each[ones < count]) for each in (ones, others, logs))
        ranks = Ranks(Pairs(ones, others.clip(max=count)), count + 1, logs, _NO_PAIR)
        return cls(screen, screened, crowding, against_decoys(ranks.best[:count], ranks.second[:count]))

    @lazy
    def _words(self) -> dict[int, scipy.sparse.csr_array]:
        return {place: self._records.fields[place].word_matrix() for place in self.screen.comparer.vectors}

    def add_friends(self) -> None:
        """In one table, the pairs that a third record would join. Those that disagree keep it from that."""
        (kept, terms, _, _), count = self.screened, len(self._records)
        near = _friends_of_friends(kept.pairs, terms.total, count)
        known = find(near, self.screened.all_pairs()[0].keys(count))
        new = Pairs.of(np.delete(near, known[known >= 0]), count)
        if len(new.ones):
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

    def prepare(self, given: Round | Estimates | None = None) -> tuple[Estimates, Callable[[Ints], Inputs]]:
        """Learns what is not `given`. The function gives the next pass's inputs, for some kept pairs."""
        records, (kept, terms, _, _) = self._records, self.screened
        rivals = Rivals(records, kept, terms.total, self.crowding)
        if not isinstance(given, Estimates):
            probabilities = rivals.probabilities
            shares = summable(1 / (1 + rivals.partners * (not records.link_only)))
            omissions = {
                place: Omissions.learned(records, words, kept.pairs, probabilities)
                for place, words in self._words.items()
            }
            if given is None:
                given = round_of(records, kept, probabilities, rivals.partners, terms, self.decoys)
            context = context_of(records, self.screen.features.survey, given)
            entities = Frequencies(records.weighted_value_counts(shares))
            given = Estimates(given, context, shares, entities, omissions)
        return given, partial(self.screen.features.after(given).of, kept, rivals)

    def score(self, network: Scorer, given: Round | Estimates | None = None) -> None:
        (learned, inputs), places = self.prepare(given), np.arange(len(self.screened.kept))
        parts = [places[part] for part in runtime.slices(max(len(places), 1), PAIRS_PER_TASK)]
        self.learned.append(learned)
        if len(parts) > 1:
            network(inputs(places[:0]))  # loads the kernels on this thread
        found = list(runtime.current().map(lambda part: network(inputs(part)), parts))
        self.screened = self.screened._replace(terms=LogOdds.stacked(found))


def _in_parts(pairs: Pairs) -> list[Pairs]:
    """There is always one."""
    return [*map(pairs.take, runtime.slices(max(len(pairs.ones), 1), PAIRS_PER_TASK))]


def _friends_of_friends(pairs: Pairs, logs: Values, count: int) -> Ints:
    places, likely = pairs.take(logs > -1).compact(count)
    ones, others = Pairs.stacked([likely, Pairs(*likely[::-1])])
    order = sort_order([ones, best_first(np.tile(expit(logs[logs > -1].astype(np.float64)), 2)), others])
    order = order[rank_in_run(ones[order]) < _FRIENDS]
    friends = scipy.sparse.csr_array(
        (np.ones(len(order), np.float32), (ones[order], others[order])), (len(places), len(places))
    )
    known_by = (friends + friends.T).tocsr()

    def reached(part: slice) -> Ints:
        found = (known_by[part] @ friends).tocoo()
        new = Pairs(places[part.start + found.row], places[found.col])
        return distinct_keys(new.take(new.ones != new.others).keys(count))

    return distinct_keys(np.concatenate(runtime.in_parts(reached, len(places))))
