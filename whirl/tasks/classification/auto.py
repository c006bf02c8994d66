"""`auto`: a blend of experts, weighed by cross-validation on the training rows."""

from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, Mask
from whirl.errors import quoted
from whirl.support import runtime
from whirl.support.blas import one_blas_thread
from whirl.tasks.classification.blending import blend
from whirl.tasks.classification.experts import ByBackground, ByWording, Experts, Features
from whirl.tasks.classification.meanings import ByMeaning
from whirl.tasks.classification.rules import Direct, Disjunction
from whirl.tasks.classification.wording import wording_of
from whirl.tasks.learning.evidence import matched_examples, strongest, telling_words
from whirl.tasks.learning.held_out import folds
from whirl.tasks.learning.linear import softmax
from whirl.tasks.learning.matches import Matcher
from whirl.tasks.learning.model import Learned, Model, ScoringModel, Training, Votes
from whirl.tasks.learning.progress import within
from whirl.tasks.learning.topics import nearness

# The experts keep a weight for each term and class. The programs cost the same for any number of classes.
_MOST_CLASSES = 1000


class Auto(ScoringModel):
    name = "auto"
    is_calibrated = True
    by_text = frozenset({"places", "held_rows", "held_scores", "held_fits"})

    @classmethod
    def suited_to(cls, training: Training) -> type[Model]:
        if training.sets is not None:
            return MultiLabel
        if training.classes <= _MOST_CLASSES or training.meaning:
            return cls
        return Disjunction if len(training.background) else Direct

    @property
    def needs_texts(self) -> bool:
        return "neighbours" in self._usual

    def learn(self) -> Learned:
        training, members = self.training, self.training.members
        with one_blas_thread():
            self.learned = {}
            features = self._features(training.texts)
            rows, opinions, familiarity = self._held_out(features, members)
            self.learned["blend"] = self._blend(opinions, members[rows])
            self.learned |= self._taught(features, members)
        scores, fits = self._judged(opinions, familiarity, _is_silent(features)[rows])
        return self.learned | {"held_rows": rows, "held_scores": scores, "held_fits": fits}

    def scores(self, texts: pa.Array) -> Floats:
        return self._scores_and_fits(texts)[0]

    def fits(self, texts: pa.Array) -> Floats:
        return np.concatenate([self._scores_and_fits(texts[batch])[1] for batch in self.batches(len(texts))])

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        weight, wording = self._weights, partial(wording_of, learned=self.learned)
        terms = len(self.learned["wording"]) - 1
        weights = sum(
            weight[name] * self.learned[name][:terms] for name in ("wording", "topics") if name in weight
        )
        parts = {"words": telling_words(texts, votes, wording, np.asarray(weights))}
        if self.training.has_texts:
            parts |= self._telling_texts(texts, votes)
        return [
            "; ".join(f"{title}: {part}" for title, part in zip(parts, line, strict=True) if part)
            for line in zip(*parts.values(), strict=True)
        ]

    def _telling_texts(self, texts: pa.Array, votes: Votes) -> dict[str, list[str]]:
        parts = {"example": matched_examples(self.training, votes, self._matcher.direct(texts), most=1)}
        if self._by_meaning:
            parts["meaning"] = matched_examples(self.training, votes, self._by_meaning.nearest(texts), most=1)
        if self._by_background and (self._weights["topics"] or self._weights.get("em")):
            parts["background"] = self._telling_background(texts, votes, self._by_background)
        return parts

    def _held_out(self, features: Features, members: Mask) -> tuple[Ints, Floats, Floats]:
        """Training rows, with their opinions and familiarity when they were held out."""
        splits, rows, familiarity = list(folds(self.training)), [np.arange(0)], [np.zeros(0)]
        opinions = [np.zeros((len(self._usual), 0, self.training.classes))]
        for done, (kept, held) in enumerate(splits):
            with within(slice(done, done + 1), len(splits) + 1, "learning"):
                learned, unseen = self._taught(_take(features, kept), members[kept]), _take(features, held)
                rows.append(held)
                opinions.append(self._opinions(unseen, learned))
                familiarity.append(_familiarity(unseen, learned))
        runtime.current().report("learning", len(splits), len(splits) + 1)
        return np.concatenate(rows), np.concatenate(opinions, axis=1), np.concatenate(familiarity)

    def _blend(self, opinions: Floats, members: Mask) -> Floats:
        return blend(opinions, members.argmax(axis=1), np.array(list(self._usual.values())))

    def _probabilities(self, logits: Floats) -> Floats:
        # Where no expert proved to be of use, the larger class wins the tie.
        return softmax(logits + 1e-6 * self.training.sizes / len(self.training.labels))

    @cached_property
    def _by_wording(self) -> ByWording:
        return ByWording(self.training, self.learned)

    @cached_property
    def _by_background(self) -> ByBackground | None:
        return ByBackground(self.training, self.learned) if len(self.training.background) else None

    @cached_property
    def _by_meaning(self) -> ByMeaning | None:
        return ByMeaning(self.training, self.learned) if self.training.meaning else None

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.training)

    @property
    def _experts(self) -> list[Experts]:
        return [experts for experts in (self._by_wording, self._by_background, self._by_meaning) if experts]

    @property
    def _usual(self) -> dict[str, float]:
        return {name: weight for experts in self._experts for name, weight in experts.usual.items()}

    @property
    def _weights(self) -> dict[str, float]:
        return dict(zip(self._usual, self.learned["blend"].tolist(), strict=False))

    def _features(self, texts: pa.Array) -> Features:
        return {name: part for experts in self._experts for name, part in experts.features(texts).items()}

    def _taught(self, features: Features, members: Mask) -> Learned:
        return {name: part for each in self._experts for name, part in each.learn(features, members).items()}

    def _opinions(self, features: Features, learned: Learned) -> Floats:
        """By expert, text and class."""
        found = {
            name: part for each in self._experts for name, part in each.opinions(features, learned).items()
        }
        return np.array([found[name] for name in self._usual])

    def _scores_and_fits(self, texts: pa.Array) -> tuple[Floats, Floats]:
        features = self._features(texts)
        opinions = self._opinions(features, self.learned)
        return self._judged(opinions, _familiarity(features, self.learned), _is_silent(features))

    def _judged(self, opinions: Floats, familiarity: Floats, is_silent: Mask) -> tuple[Floats, Floats]:
        """A softmax must favour some class. The best logit also shows when every class was refused."""
        logits = np.tensordot(self.learned["blend"][: len(opinions)], opinions, 1)
        by_terms = sum(self._weights.get(name, 0) for name in ("wording", "words", "topics"))
        scores, fits = self._probabilities(logits), logits.max(axis=1) + by_terms * familiarity
        scores[is_silent], fits[is_silent] = 0, -np.inf
        return scores, fits

    def _telling_background(self, texts: pa.Array, votes: Votes, experts: ByBackground) -> list[str]:
        """The background text that does most for each vote, by its nearness and its leaning."""
        background, lines = self.training.background, [""] * len(votes.rows)
        near, leanings = nearness(texts, background)[votes.rows].tocoo(), experts.leanings(self.learned)
        kept = strongest(near.row, near.data * leanings[near.col, votes.labels[near.row]], 1)
        for vote, text in zip(near.row[kept].tolist(), near.col[kept].tolist(), strict=True):
            lines[vote] = quoted(background.texts[text].as_py())
        return lines


class MultiLabel(Auto):
    """Each label is a question of its own. The blend ends in two more weights, which raise and lower all."""

    def _blend(self, opinions: Floats, members: Mask) -> Floats:
        cells = opinions.reshape(len(opinions), -1)
        for_yes = np.vstack([cells, np.ones(members.size), -np.ones(members.size)])
        both = np.stack([np.zeros_like(for_yes), for_yes], axis=2)
        return blend(both, members.ravel().astype(np.int64), np.array([*self._usual.values(), 0, 0]))

    def _probabilities(self, logits: Floats) -> Floats:
        probabilities: Floats = expit(logits + self.learned["blend"][-2] - self.learned["blend"][-1])
        return probabilities


def _take(features: Features, rows: Ints) -> Features:
    return {name: part[rows] for name, part in features.items()}


def _familiarity(features: Features, learned: Learned) -> Floats:
    """The length, from 0 to 1, of that part of each text's wording of which something was learned."""
    familiarity: Floats = np.sqrt(features["wording"].power(2) @ learned["wording"][:-1].any(axis=1))
    return familiarity


def _is_silent(features: Features) -> Mask:
    """Whether nothing at all is known of each text."""
    return np.asarray(sum(abs(part).sum(axis=1) for part in features.values()) == 0)
