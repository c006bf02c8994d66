"""`auto`: a blend of `nn` and the experts, weighed by cross-validation on the training rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, sort_order
from whirl.errors import quoted
from whirl.support import runtime
from whirl.support.blas import one_blas_thread
from whirl.tasks.classification.blending import blend
from whirl.tasks.classification.experts import Experts, Features
from whirl.tasks.classification.rules import Direct, Disjunction
from whirl.tasks.learning.evidence import matched_examples, strongest, telling_terms
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.model import Learned, Model, ScoringModel, Training, Votes
from whirl.tasks.learning.progress import within
from whirl.tasks.learning.topics import nearness, topics_of

# The weights of `nn` and of each expert, before any row is held out.
_USUAL_ALONE, _USUAL_WITH_BACKGROUND = (1.0, 5.0), (0.0, 1.0, 4.0, 1.0)
# The experts keep a weight for each term and class. The programs cost the same for any number of classes.
_MOST_CLASSES = 1000
_FOLDS = 5
# So many held-out rows settle four weights, so a large training set pays for one fold only.
_ENOUGH_HELD_OUT = 1000


class Auto(ScoringModel):
    name = "auto"

    @classmethod
    def suited_to(cls, training: Training) -> type[Model]:
        if training.classes <= _MOST_CLASSES:
            return cls
        return Disjunction if len(training.background) else Direct

    def learn(self) -> Learned:
        training, background = self.training, self.training.background
        with one_blas_thread():
            topics = background.derived(topics_of) if len(background) else np.zeros((0, 0), np.float32)
            self._experts = experts = Experts(training, topics)
            features, folds = experts.features(training.texts), list(_folds(training))
            weights = np.array(_USUAL_WITH_BACKGROUND if len(background) else _USUAL_ALONE)
            opinions = []
            for done, (kept, held) in enumerate(folds):
                with within(slice(done, done + 1), len(folds) + 1, "learning"):
                    opinions.append(self._held_out_opinions(features, kept, held))
            if folds:
                labels = training.labels[np.concatenate([held for _, held in folds])]
                weights = blend(np.concatenate(opinions, axis=1), labels, weights)
            runtime.current().report("learning", len(folds), len(folds) + 1)
            return experts.learn(features, training.labels) | {"topics": topics, "blend": weights}

    def scores(self, texts: pa.Array) -> Floats:
        features = self._experts.features(texts)
        opinions = [_by_nn(self._nn, texts), *self._experts.opinions(features, self.learned)]
        logits = sum(
            weight * opinion for weight, opinion in zip(self.learned["blend"], opinions, strict=True)
        )
        # Where no expert proved to be of use, the larger class wins the tie.
        scores = softmax(logits + 1e-6 * self.learned["shares"])
        scores[features.is_silent] = 0
        return scores

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        words, grams = (self._telling_terms(kind, texts, votes) for kind in (0, 1))
        parts = {
            "words": words,
            "letters": ["" if word else gram for word, gram in zip(words, grams, strict=True)],
            "example": matched_examples(self.training, votes, self._nn.matcher.direct(texts), most=1),
            "background": self._telling_background(texts, votes),
        }
        return [
            "; ".join(f"{title}: {part}" for title, part in zip(parts, line, strict=True) if part)
            for line in zip(*parts.values(), strict=True)
        ]

    @cached_property
    def _experts(self) -> Experts:
        return Experts(self.training, self.learned["topics"])

    @cached_property
    def _nn(self) -> Direct:
        return Direct(self.training)

    def _held_out_opinions(self, features: Features, kept: Ints, held: Ints) -> Floats:
        training, experts = self.training, self._experts
        kept_texts, held_texts = (training.texts.take(arrow.from_numpy(rows)) for rows in (kept, held))
        nn = Direct(replace(training, texts=kept_texts, labels=training.labels[kept]))
        learned = experts.learn(features.take(kept), training.labels[kept])
        return np.array([_by_nn(nn, held_texts), *experts.opinions(features.take(held), learned)])

    def _telling_terms(self, kind: int, texts: pa.Array, votes: Votes) -> list[str]:
        spaces, learned = self._experts.spaces, self.learned
        start = sum(len(space.terms) for space in spaces[:kind])
        rows = slice(start, start + len(spaces[kind].terms))
        weights = learned["blend"][1] * learned["plain"][rows]
        if "by_terms" in learned:
            weights += learned["blend"][2] * learned["by_terms"][rows]
        terms = [term.replace(" ", "_") for term in spaces[kind].terms]
        return telling_terms(spaces[kind].matrix(texts).weights, weights, terms, votes)

    def _telling_background(self, texts: pa.Array, votes: Votes) -> list[str]:
        """The background text that does most for each vote, by its nearness and its leaning."""
        background, lines = self.training.background, [""] * len(votes.rows)
        if self.learned["blend"][2:].any():
            by_words, by_grams = nearness(texts, background)
            near = (by_words + by_grams)[votes.rows].tocoo()
            leanings = self._experts.leanings(self.learned["by_topics"])
            kept = strongest(near.row, near.data * leanings[near.col, votes.labels[near.row]], 1)
            for vote, text in zip(near.row[kept].tolist(), near.col[kept].tolist(), strict=True):
                lines[vote] = quoted(background.texts[text].as_py())
        return lines


def _folds(training: Training) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from, and those to hold out. A class's only row is never held out."""
    labels = training.labels
    folds = np.empty(len(labels), np.int64)
    folds[sort_order([labels])] = np.arange(len(labels)) % _FOLDS
    folds[training.sizes[labels] == 1] = -1
    for fold in range(_FOLDS):
        if (folds == fold).any() and ((folds >= 0) & (folds < fold)).sum() < _ENOUGH_HELD_OUT:
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _by_nn(nn: Direct, texts: pa.Array) -> Floats:
    votes = nn.vote(texts, nn.training.classes)
    scores = np.zeros((len(texts), nn.training.classes))
    scores[votes.rows, votes.labels] = votes.scores
    return scores
