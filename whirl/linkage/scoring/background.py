"""The statistics of a fitted table, by which a few records are scored as if they stood in it."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Floats, Ints
from whirl.linkage.comparison import Comparer
from whirl.linkage.kinds.values import Directory
from whirl.linkage.lexicon import frequencies_of, lexicon_of
from whirl.linkage.records import Records
from whirl.linkage.scoring.context import Context, context_of
from whirl.linkage.scoring.features import Estimates, Features, Frequencies
from whirl.linkage.scoring.network import Values, networks
from whirl.linkage.scoring.scorer import Passes, Screen
from whirl.linkage.scoring.statistics import Survey
from whirl.linkage.tables import Pairs
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import tokenise
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts, weigh


class TermCounts(NamedTuple):
    """How many of the `documents` have each term. One more 0 follows, for any other term."""

    directory: Directory
    counts: Ints
    documents: int

    @classmethod
    def of(cls, terms: pa.Array, counts: Ints, documents: int) -> Self:
        return cls(Directory.of(terms), np.append(counts, 0), documents)

    def vectors(self, texts: pa.Array) -> WeightedTexts:
        tokens = tokenise(texts, options := TermOptions(mixed=True))
        counts = self.counts[self.directory.find(tokens.terms)]
        return weigh(texts, Vocabulary(options, tokens.terms, counts, self.documents), tokens)


@dataclass(frozen=True, eq=False)
class Background:
    """`contexts` are the first pass's: within one table, and between two."""

    survey: Survey
    contexts: tuple[Context, Context]
    words: TermCounts
    grams: dict[int, TermCounts]
    values: list[Directory]
    frequencies: Frequencies
    learned: list[Estimates]
    crowding: Values
    decoys: Floats

    @classmethod
    def of(cls, passes: Passes) -> Self:
        comparer, features, _ = passes.screen
        records, survey = comparer.records, features.survey
        vocabularies = {at: vectors.vocabulary for at, vectors in comparer.vectors.items()}
        return cls(
            survey,
            (features.context, context_of(records, survey, link_only=True)),
            TermCounts.of(records.words, frequencies_of(records), len(records)),
            {
                at: TermCounts.of(own.terms, own.frequencies, own.documents)
                for at, own in vocabularies.items()
            },
            [Directory.of(field.values.texts) for field in records.fields],
            features.frequencies,
            [
                each._replace(omissions={at: replace(own, words=None) for at, own in each.omissions.items()})
                for each in passes.learned
            ],
            passes.crowding,
            passes.decoys,
        )


class Sampled:
    """Some `records`, which are the `origins` among the fitted table's. A new one has -1."""

    def __init__(self, background: Background, records: Records, origins: Ints) -> None:
        self._background, self._records, self._origins = background, records, origins
        fields, words = records.fields, background.words
        self._words = words.directory.find(records.words)
        self._values = [
            np.append(known.find(field.values.texts), -1)
            for known, field in zip(background.values, fields, strict=True)
        ]
        self._new = Frequencies(records.weighted_value_counts((origins < 0).astype(np.float64)))
        comparer = Comparer(
            records,
            lexicon_of(records, words.counts[self._words], words.documents),
            {at: grams.vectors(fields[at].values.texts) for at, grams in background.grams.items()},
        )
        frequencies = background.frequencies.with_new(self._new, self._values)
        features = Features(records, background.survey, background.contexts[records.link_only], frequencies)
        self.screen = Screen(comparer, features, networks()[0])

    def first_pass(self, pairs: Pairs, keeps_all: bool = False) -> Passes:
        known, background = self._origins[self._origins >= 0], self._background
        crowding = np.full(len(self._origins), background.crowding[known].mean() if len(known) else 0)
        crowding[self._origins >= 0] = background.crowding[known]
        screened = self.screen(pairs, -np.inf) if keeps_all else self.screen(pairs)
        return Passes(self.screen, screened, crowding.astype(np.float32), background.decoys)

    def all_passes(self, pairs: Pairs) -> Passes:
        passes, records, is_known = self.first_pass(pairs), self._records, self._origins >= 0
        if records.link_only:
            passes.add_long_shots()
        for network, learned in zip(networks()[1:], self._background.learned, strict=True):
            if not len(passes.screened.kept):
                break
            if not records.link_only:
                passes.add_friends()
            omissions = {
                at: own.for_others(records.fields[at].word_matrix(), self._words)
                for at, own in learned.omissions.items()
            }
            shares = np.ones(len(records))
            shares[is_known] = learned.shares[self._origins[is_known]]
            entities = learned.entities.with_new(self._new, self._values)
            passes.score(network, Estimates(learned.round, learned.context, shares, entities, omissions))
        return passes
