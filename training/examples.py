"""Takes a labelled table through the matcher's passes, and samples what the next network would read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from training.labelled import Labelled
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.jobs.inputs import Input
from whirl.linkage.blocking.candidates import Blocker
from whirl.linkage.comparison import SIMILARITY, Comparer
from whirl.linkage.records import Records, Stack, normalize
from whirl.linkage.schema.fields import SAMPLE_ROWS, Schema
from whirl.linkage.scoring.features import Features
from whirl.linkage.scoring.network import Inputs, Network
from whirl.linkage.scoring.relevance import classified, relevance_features
from whirl.linkage.scoring.scorer import Passes
from whirl.linkage.scoring.statistics import samples_of, survey_of
from whirl.linkage.settings import MatchSettings
from whirl.linkage.tables import Pairs

_COMPARED = 4000


class Examples(NamedTuple):
    """Pairs of one table. `rows` has each active field of each pair, and `of_rows` says which it is."""

    rows: NDArray[np.float16]
    of_rows: Ints
    counts: Ints
    fields: NDArray[np.float32]
    table: NDArray[np.float32]
    rivals: NDArray[np.float32]
    labels: NDArray[np.bool_]
    weights: Floats


class Unscreened(NamedTuple):
    """A table with all its fields: what the classifier reads of each, and whether each is `unrelated`."""

    table: Labelled
    stack: Stack
    features: NDArray[np.float32]
    unrelated: Mask

    @classmethod
    def of(cls, table: Labelled) -> "Unscreened":
        schema = schema_of(table)
        labels = np.array([schema.left.names[each.left[0]] in table.unrelated for each in schema.fields])
        return cls(table, schema.stack(), relevance_features(normalize(schema.stack(SAMPLE_ROWS))), labels)

    def screened(self, classifier: Network) -> "Exercise":
        stack, is_kept = self.stack, ~classified(self.features, classifier)
        kept = {name: [*compress(getattr(stack, name), is_kept)] for name in ("names", "kinds", "columns")}
        return Exercise(self.table, normalize(replace(stack, **kept)))  # type: ignore[arg-type]


@dataclass
class Exercise:
    """A table's records, and its passes so far."""

    table: Labelled
    records: Records
    passes: Passes | None = None

    def rows_of(self, pairs: Pairs) -> tuple[Ints, Ints]:
        """A row for each record; in a join, the left and then the right."""
        firsts = np.zeros(len(self.records) + 1, np.int64)
        for of_rows in self.records.of_rows:
            firsts[of_rows[::-1]] = np.arange(len(of_rows))[::-1]
        ones, others = pairs[:: -1 if self.records.probing == 1 else 1]
        return firsts[ones], firsts[others]

    def first_examples(self, count: int) -> Examples:
        comparer, candidates = Comparer(self.records), Blocker(self.records).candidates().pairs
        features = Features.first(self.records, survey_of(comparer, samples_of(self.records, candidates)))
        is_match = self.table.same(*self.rows_of(candidates))
        places, weights = _drawn(np.where(is_match, 1, 0.2), _COMPARED)
        compared = comparer.compare(candidates.take(places), with_measures=True)
        interest = np.where(
            is_match[places], 1, 0.02 + compared.measures(SIMILARITY).astype(np.float64).mean(0) ** 2
        )
        return self._sampled(
            compared.pairs, lambda some: features.of(compared, None, some), interest, weights, count
        )

    def later_examples(self, count: int) -> Examples:
        """Mostly of the pairs that the pass before had wrong, or was unsure of."""
        assert self.passes is not None
        (_, inputs), (kept, terms, _, _) = self.passes.prepare(), self.passes.screened
        errors = np.abs(self.table.same(*self.rows_of(kept.pairs)) - expit(terms.total.astype(np.float64)))
        return self._sampled(kept.pairs, inputs, np.sqrt(errors) + 0.03, np.ones(len(kept)), count)

    def _sampled(
        self, pairs: Pairs, inputs: Callable[[Ints], Inputs], interest: Floats, weights: Floats, count: int
    ) -> Examples:
        rows = self.rows_of(pairs)
        labels, is_known = self.table.same(*rows), self.table.known(*rows)
        # Easy pairs are thinned even in a small table, since they take as long to learn from as hard ones.
        places, more = _drawn(interest * is_known, min(count, 30 + 3 * float(interest @ is_known)))
        found, weights = inputs(places), weights[places] * more
        active = found.active.T
        return Examples(
            found.pairs.transpose(2, 0, 1)[active].astype(np.float16),
            active.nonzero()[1],
            active.sum(1),
            found.fields,
            found.table,
            found.rivals.T,
            labels[places],
            weights / max(weights.mean() if len(weights) else 1, 1) ** 0.9,
        )


def schema_of(table: Labelled) -> Schema:
    """As `dedupe` or `join` would first see it, with the unrelated columns still in."""
    tables = [Input.read("Table", each) for each in table.tables]
    return Schema.of(tables[0], tables[-1], MatchSettings(link_only=len(tables) == 2))


def _drawn(interest: Floats, count: float) -> tuple[Ints, Floats]:
    """About so many places, each as likely as its interest; and how many each then stands for."""
    chances = np.minimum(interest * count / max(interest.sum(), 1e-9), 1)
    places = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    return places, 1 / chances[places]
