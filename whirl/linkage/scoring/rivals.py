"""How a pair stands among the other pairs of its two records, by the pass before."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.search.blocking import share_neighbours
from whirl.linkage.blocking.terms import sparse_of
from whirl.linkage.clustering.dendrogram import cluster
from whirl.linkage.comparison import COSINE, Comparisons, log1p
from whirl.linkage.peers import summable
from whirl.linkage.records import Records
from whirl.linkage.scoring.network import Values
from whirl.linkage.tables import Matches, Pairs

# Log-odds beyond this say nothing more.
SURE = 10.0


class Ranks:
    """Each record's two best values among its pairs."""

    def __init__(self, pairs: Pairs, count: int, values: Values, worst: float) -> None:
        self._pairs, self._values = pairs, values
        self.best, second = np.full((2, count), worst, np.float32)
        for side in pairs:
            np.maximum.at(self.best, side, values)
        leaders = np.zeros(count)
        for side in pairs:
            leads = values == self.best[side]
            leaders += np.bincount(side[leads], minlength=count)
            np.maximum.at(second, side, np.where(leads, np.float32(worst), values))
        self._two_best = np.column_stack([self.best, np.where(leaders > 1, self.best, second)])
        self.second = self._two_best[:, 1]

    def leads(self, places: Ints | slice = slice(None)) -> list[Values]:
        """How far each pair is ahead of the best other pair of either record."""
        values, sides = self._values[places], self._pairs.take(places)
        return [values - self._two_best.take(2 * side + (values == self.best.take(side))) for side in sides]


class Rivals:
    """`crowding` has, for each target of a join, the log-odds of the nearest other target."""

    def __init__(self, records: Records, comparisons: Comparisons, logs: Values, crowding: Values) -> None:
        # In a large table, most records are in no pair.
        places, self._pairs = comparisons.pairs.compact(len(records))
        self._records, count = records, len(places)
        self._logs, self._crowding = logs.clip(-SURE, SURE), crowding[places].clip(-SURE, SURE)
        self.probabilities: Floats = summable(expit(logs.astype(np.float64)))
        self._partners = np.add(*(np.bincount(side, self.probabilities, count) for side in self._pairs))
        self.partners = np.zeros(len(records))
        self.partners[places] = self._partners
        self._ranks = Ranks(self._pairs, count, logs.clip(-SURE), -SURE)
        cosines = comparisons.measures(COSINE)
        self._by_field = records.map_fields(lambda at, _: Ranks(self._pairs, count, cosines[at], 0))
        if not records.link_only:
            matches = Matches(self._pairs, self.probabilities)
            pairs, likely = matches.take(self.probabilities > 0.05)
            links = scipy.sparse.csr_array((likely.astype(np.float32), pairs), (count, count))
            self._links = sparse_of((links + links.T).sorted_indices())
            exclusive = None if records.exclusive is None else records.exclusive[places]
            self._dendrogram = cluster(matches, count, exclusive, records.in_whole(places))
            groups = self._dendrogram.groups(0.5)
            self._sizes = np.bincount(groups)[groups]

    def leads_in(self, field: int, places: Ints | slice) -> list[NDArray[Any]]:
        return self._by_side(self._by_field[field].leads(places))

    def at(self, places: Ints | slice) -> Values:
        pairs, logs, own = self._pairs.take(places), self._logs[places], self.probabilities[places]
        rivals = [(self._partners[side] - own).clip(0) for side in pairs]
        leads = self._by_side([np.arcsinh(lead) / 3 for lead in self._ranks.leads(places)])
        found = [logs / SURE, own, *leads, *self._by_side([log1p(each) for each in rivals])]
        crowding, shared = np.zeros((2, len(logs))), np.zeros((8, len(logs)))
        if self._records.link_only:
            crowding[:] = (
                self._crowding[pairs.others] / SURE,
                np.tanh((logs - self._crowding[pairs.others]) / 4),
            )
        else:
            common = np.zeros((2, len(logs)), np.float32)
            ones, others = map(np.ascontiguousarray, pairs)
            share_neighbours(self._links, ones, others, common)
            shared[:3] = (
                common[1],
                log1p((np.minimum(*rivals) - common[0]).clip(0)),
                self._dendrogram.score(*pairs),
            )
            shared[3:5] = self._by_side([common[0] / (each + 0.5) for each in rivals])
            shared[5:7] = self._by_side([np.log(self._sizes[side]).clip(max=6) / 4 for side in pairs])
            shared[7] = log1p(common[0])
        return np.array([*found, *crowding, *shared], np.float32)

    def _by_side(self, both: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """The left's and then the right's. Within one table, the lesser and then the greater."""
        if self._records.link_only:
            return both[:: -1 if self._records.probing == 1 else 1]
        return [np.minimum(*both), np.maximum(*both)]
