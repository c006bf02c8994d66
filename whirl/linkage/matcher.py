"""Runs the stages on a stacked table, and holds what they found: the probability of every pair of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, find
from whirl.kernels.search.scores import round_scores
from whirl.linkage.blocking.candidates import Blocker
from whirl.linkage.clustering.constraints import NO_LABELS, Constraints, Labels, Nodes
from whirl.linkage.clustering.dendrogram import Dendrogram, cluster, constrained_clustering
from whirl.linkage.comparison import Comparer
from whirl.linkage.kinds.base import EQUAL
from whirl.linkage.records import Records, Stack, normalize
from whirl.linkage.scoring.correction import Posterior, posterior
from whirl.linkage.scoring.features import Features
from whirl.linkage.scoring.model import Model
from whirl.linkage.scoring.network import WEIGHTS_FILE, Scorer, networks
from whirl.linkage.scoring.scorer import Passes, Screen, Screened
from whirl.linkage.scoring.scores import Scores
from whirl.linkage.scoring.statistics import Survey, samples_of, survey_of
from whirl.linkage.tables import Matches, Pairs
from whirl.support import allocators, runtime

if TYPE_CHECKING:
    from whirl.linkage.scoring.meaning import Meanings

# Beside labels, only a "yes" scores 1.
_SUREST = 0.999999


def fit(
    stack: Stack, model: Model | None = None, meaning: str | None = None, weights: Path = WEIGHTS_FILE
) -> "Matcher":
    """With a `model`, only the rarity of values is learned from these rows. `meaning` names an encoder."""
    records, (first, *later) = normalize(stack, None if model is None else model.probing), networks(weights)
    embedder = meanings = None
    if meaning is not None or (model is not None and model.meaning is not None):
        from whirl.linkage.scoring.meaning import embedder_for, meanings_of

        embedder = embedder_for(meaning, model)
        meanings = meanings_of(embedder.name, records, stack.columns)
    given = model or Model(records.probing, None, [])
    passes = first_pass(records, first, given.survey, None if meanings is None else meanings.candidates)
    return later_passes(passes, later, replace(given, meaning=embedder), meanings, is_learning=model is None)


def first_pass(
    records: Records, network: Scorer, survey: Survey | None = None, also: Ints | None = None
) -> Passes:
    """The pairs with the keys `also` are kept, whatever they score."""
    blocker, comparer = Blocker(records), Comparer(records)
    for candidates in blocker.ever_more():
        surveyed = survey or survey_of(comparer, samples_of(records, candidates.pairs))
        screen = Screen(comparer, Features.first(records, surveyed), network)
        if not screen.finds_too_many(candidates.left_out):
            break
    neighbours = blocker.neighbours()
    del blocker
    if also is None:
        screened = screen.while_it_pays(candidates)
    else:
        rest = candidates.take(find(also, candidates.pairs.keys(len(records))) < 0)
        screened = Screened.stacked(
            [screen.while_it_pays(rest), screen(Pairs.of(also, len(records)), -np.inf)]
        )
    passes = Passes.first(screen, screened, neighbours)
    if records.link_only:
        passes.add_long_shots()
    return passes


def later_passes(
    passes: Passes, later: Sequence[Scorer], given: Model, meanings: "Meanings | None", is_learning: bool
) -> "Matcher":
    for number, network in enumerate(later):
        runtime.current().report("scoring", number, len(later))
        before = passes.screened.terms.total
        allocators.release_before(len(before))
        if not passes.screen.comparer.records.link_only:
            passes.add_friends()
        passes.score(network, given.rounds[number] if given.rounds else None)
    scores = Scores.of(passes, meanings, before)
    # The measures are most of a large table's memory, and no later step reads them.
    passes.screened = passes.screened._replace(kept=passes.screened.kept.without_measures())
    allocators.release_before(len(before))
    rounds = [learned.round for learned in passes.learned]
    found = replace(given, survey=passes.screen.features.survey, rounds=rounds)
    return Matcher(found, passes, scores, is_learning)


@dataclass(eq=False)
class Matcher:
    """The `scores` were reached without labels. The `model` may correct them, and `labels` overrule both."""

    model: Model
    passes: Passes
    scores: Scores
    is_learning: bool
    labels: Labels = NO_LABELS

    def with_evidence(self, given: Matches) -> "Matcher":
        """Scored pairs of rows count as one more field."""
        return replace(self, scores=self.scores.with_evidence(given))

    def with_labels(self, labels: Labels) -> "Matcher":
        """It obeys them; and learns from them, unless its model was given."""
        if not len(labels.same):
            return self
        obedient = replace(self, labels=labels)
        if self.is_learning:
            obedient.model = replace(self.model, correction=obedient.posterior.coefficients)
        return obedient

    @property
    def records(self) -> Records:
        return self.scores.records

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes.of(self.records, self.labels)

    @property
    def matches(self) -> Matches:
        """Of nodes."""
        return Matches(Pairs.of(self._known[0], len(self.nodes)), self._known[1])

    @property
    def row_matches(self) -> Matches:
        """Of each node's first row."""
        pairs, probabilities = self.matches
        return Matches(Pairs(*self.nodes.rows_of(pairs)), probabilities)

    def score(self, left: Ints, right: Ints) -> Floats:
        """Of rows. Within one table, it is the score of their groups."""
        ones, others = self.nodes.pairs(left, right)
        scores, known = np.zeros(len(left)), np.flatnonzero((ones >= 0) & (others >= 0))
        ones, others = ones[known], others[known]
        if self.records.link_only:
            scores[known] = self.alone(Pairs(ones, others))
        else:
            scores[known], differ = (
                np.where(left[known] == right[known], 1.0, self.copies[ones]),
                ones != others,
            )
            scores[known[differ]] = self.dendrogram.score(ones[differ], others[differ])
        return round_scores(scores)

    def alone(self, pairs: Pairs) -> Floats:
        """The probability of each pair of nodes, before any are grouped."""
        keys, probabilities = self._known
        places = find(keys, pairs.keys(len(self.nodes)))
        return np.where(places < 0, 0, probabilities[places] if len(keys) else 0)

    def groups(self, threshold: float) -> Ints:
        """Of one table: a label for each row."""
        of_rows = self.nodes.of_rows[0]
        is_grouped = np.append(self.copies >= threshold, False)[of_rows]
        labels = np.append(self.dendrogram.groups(threshold), 0)[of_rows]
        return np.where(is_grouped, labels, len(self.nodes) + np.arange(len(of_rows)))

    @cached_property
    def dendrogram(self) -> Dendrogram:
        (pairs, probabilities), exclusive = self.matches, self.records.exclusive
        if not len(self.labels.same):
            return cluster(self.matches, len(self.nodes), exclusive, self.records.numbers)
        # A row that an answer names keeps its copies, however sure its other matches are.
        are_copies = self.nodes.records[pairs.ones] == self.nodes.records[pairs.others]
        probabilities = np.where(are_copies & (probabilities >= _SUREST), 1, probabilities)
        exclusive = None if exclusive is None else np.append(exclusive, 0)[self.nodes.records]
        return constrained_clustering(
            Matches(pairs, probabilities), len(self.nodes), self.constraints, exclusive
        )

    @cached_property
    def copies(self) -> Floats:
        """For each node, that two rows which have it are one thing."""
        return np.asarray(
            np.maximum(np.append(self._sameness, 0)[self.nodes.records], self.dendrogram.closest)
        )

    @cached_property
    def posterior(self) -> Posterior:
        """What the labels teach. Those about blank rows or copies teach nothing."""
        records, labels = self.records, self.labels
        pairs = Pairs(records.of_rows[0][labels.left], records.of_rows[1][labels.right])
        useful = np.flatnonzero((np.minimum(*pairs) >= 0) & (pairs.ones != pairs.others))
        examples = self.scores.examples(Pairs(*np.sort(pairs.take(useful), 0)))
        kinds = [field.kind for field in records.fields]
        return posterior(kinds, examples, labels.same[useful], self.scores.anchors)

    @cached_property
    def constraints(self) -> Constraints:
        pairs = self.nodes.pairs(self.labels.left, self.labels.right)
        return Constraints(pairs, self.labels.same, len(self.nodes), self.records.link_only)

    @cached_property
    def _sameness(self) -> Floats:
        """Copies of a record are surely one thing, unless it is mostly blank."""
        records = self.records
        own, usual = np.zeros(len(records)), 0.0
        survey = self.passes.screen.features.survey
        for field, (u, _), (filled, *_) in zip(records.fields, survey.levels, survey.columns, strict=True):
            is_given, weight = field.codes >= 0, max(-np.log(u[EQUAL]), 0.1)
            own, usual = own + weight * is_given, usual + weight * filled
        return np.asarray(expit(np.maximum(own - np.log(records.size), 20 * (own / max(usual, 1e-9) - 0.6))))

    @cached_property
    def _known(self) -> tuple[Ints, Floats]:
        """Pairs of nodes by their keys, ascending, and their probabilities."""
        matches, count = self.scores.matches(self.model.correction), len(self.nodes)
        if len(self.labels.same):
            matches = self.nodes.spread(matches, self._sameness * (not self.records.link_only))
        keys, probabilities = matches.pairs.keys(count), matches.probabilities
        if len(self.labels.same):
            answered, firsts = np.unique(self.constraints.pairs.keys(count), return_index=True)
            free = ~np.isin(keys, answered)
            keys = np.append(keys[free], answered)
            probabilities = np.append(probabilities[free].clip(max=_SUREST), self.labels.same[firsts])
        order = np.argsort(keys)
        return keys[order], probabilities[order]
