"""`auto`: a stack of base learners, weighed by cross-validation on the examples."""

from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from scipy.special import expit, softmax

from whirl.classification.features.embeddings import measure_of
from whirl.classification.features.neighbours import NeighbourSearch
from whirl.classification.features.terms import Parameters
from whirl.classification.features.wording import wording_of
from whirl.classification.inputs.training import Training
from whirl.classification.learners.base import HeldOut, Learner, ScoringLearner, Votes, folds
from whirl.classification.learners.by_background import ByBackground
from whirl.classification.learners.by_meaning import ByMeaning
from whirl.classification.learners.by_wording import MERGED, ByWording, merge_into_wording
from whirl.classification.learners.evidence import matched_examples, telling_words
from whirl.classification.learners.rules import Direct, Disjunction
from whirl.classification.learners.stacking import BaseLearners, Matrices, stacking_weights
from whirl.classification.progress import within
from whirl.classification.weak_supervision.self_training import ByTitles, SelfTraining
from whirl.columns.arrays import Floats, Ints, Mask
from whirl.support import runtime
from whirl.support.blas import one_blas_thread

StackWeights = dict[str, float]

# The base learners keep a weight for each term and class. The programs cost the same for any number.
_MOST_CLASSES = 1000
# With fewer examples a class, self-training from the titles does better. So it does if a class has none.
_EXAMPLES_BESIDE_TITLES = 5


class Auto(ScoringLearner):
    name = "auto"
    is_calibrated = True
    by_text = frozenset({"places", "held_rows", "held_scores", "held_fits"})

    @classmethod
    def suited_to(cls, training: Training) -> type[Learner]:
        if training.sets is not None:
            return MultiLabel
        if training.titles and (training.sizes.mean() < _EXAMPLES_BESIDE_TITLES or 0 in training.sizes):
            return SelfTraining
        if training.class_count <= _MOST_CLASSES or training.settings.meaning or training.titles:
            return cls
        return Disjunction if len(training.background) else Direct

    @property
    def needs_texts(self) -> bool:
        return "neighbours" in self._weights

    def learn(self) -> Parameters:
        """Cross-validate the base learners to weigh them, then fit them on all the examples."""
        indicators = self.training.indicators
        # The base learners hold this dict, and read from it what they have prepared.
        self.learned = {}
        with one_blas_thread():
            for learners in self._base_learners:
                self.learned |= learners.prepare()
            features = self._features(self.training.texts)
            rows, values, familiarity = self._cross_validated(features, indicators)
            weights = self._stacked(values, indicators[rows])
            self.learned |= self._fitted(features, indicators)
        scores, typicality = self._combined(values, weights, familiarity, _is_silent(features)[rows])
        merge_into_wording(self.learned, weights)
        # Saved models know the stacking weights by this name.
        self.learned["blend"] = np.array(list(weights.values()))
        return self.learned | {"held_rows": rows, "held_scores": scores, "held_fits": typicality}

    def held_out(self) -> HeldOut:
        return HeldOut(self.learned["held_rows"], self.learned["held_scores"], self.learned["held_fits"])

    def scores(self, texts: pa.Array) -> Floats:
        return self._scores_and_typicality(texts)[0]

    def typicality(self, texts: pa.Array) -> Floats:
        return np.concatenate(
            [self._scores_and_typicality(texts[batch])[1] for batch in self.batches(len(texts))]
        )

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        training, learned, weights = self.training, self.learned, self._weights
        terms = len(learned["wording"]) - 1
        by_term = sum(
            weights[name] * learned[name][:terms] for name in ("wording", "topics") if name in weights
        )
        parts = {
            "words": telling_words(texts, votes, partial(wording_of, learned=learned), np.asarray(by_term))
        }
        if training.has_texts:
            parts["example"] = matched_examples(training, votes, self._search.direct(texts), most=1)
            if meaning := training.settings.meaning:
                near = self._search.direct(texts, measure_of(meaning))
                parts["meaning"] = matched_examples(training, votes, near, most=1)
            if weights.get("topics") or weights.get("em"):
                parts["background"] = ByBackground(training, learned).why(texts, votes, learned)
        return [
            "; ".join(f"{title}: {part}" for title, part in zip(parts, line, strict=True) if part)
            for line in zip(*parts.values(), strict=True)
        ]

    @cached_property
    def _base_learners(self) -> list[BaseLearners]:
        training = self.training
        uses: list[tuple[type[BaseLearners], object]] = [
            (ByWording, True),
            (ByBackground, len(training.background)),
            (ByMeaning, training.settings.meaning),
            (ByTitles, training.titles),
        ]
        return [kind(training, self.learned) for kind, is_used in uses if is_used]

    @cached_property
    def _search(self) -> NeighbourSearch:
        return NeighbourSearch(self.training, self.training.settings.k)

    @property
    def _defaults(self) -> StackWeights:
        return {name: weight for each in self._base_learners for name, weight in each.default_weights.items()}

    @cached_property
    def _weights(self) -> StackWeights:
        names = [name for name in self._defaults if name not in MERGED]
        return dict(zip(names, self.learned["blend"].tolist(), strict=True))

    def _features(self, texts: pa.Array) -> Matrices:
        return {name: part for each in self._base_learners for name, part in each.features(texts).items()}

    def _fitted(self, features: Matrices, indicators: Mask) -> Parameters:
        parts = (each.learn(features, indicators) for each in self._base_learners)
        return {name: learned for part in parts for name, learned in part.items()}

    def _decision_values(self, features: Matrices, learned: Parameters) -> Matrices:
        parts = (each.decision_values(features, learned) for each in self._base_learners)
        return {name: values for part in parts for name, values in part.items()}

    def _cross_validated(self, features: Matrices, indicators: Mask) -> tuple[Ints, Matrices, Floats]:
        """Examples, with their decision values and familiarity when they were held out."""
        splits, rows, familiarity = folds(self.training), [np.arange(0)], [np.zeros(0)]
        values = [dict.fromkeys(self._defaults, np.zeros((0, self.training.class_count)))]
        for done, (kept, held) in enumerate(splits):
            with within(slice(done, done + 1), len(splits) + 1, "learning"):
                learned, unseen = self._fitted(_take(features, kept), indicators[kept]), _take(features, held)
                rows.append(held)
                values.append(self._decision_values(unseen, learned))
                familiarity.append(_familiarity(unseen, learned))
        runtime.current().report("learning", len(splits), len(splits) + 1)
        joined = {name: np.concatenate([fold[name] for fold in values]) for name in self._defaults}
        return np.concatenate(rows), joined, np.concatenate(familiarity)

    def _stacked(self, values: Matrices, indicators: Mask) -> StackWeights:
        choices, labels = self._as_choices(np.array(list(values.values())), indicators)
        weights = stacking_weights(choices, labels, np.array(list(self._defaults.values())))
        return dict(zip(self._defaults, weights.tolist(), strict=True))

    def _as_choices(self, values: Floats, indicators: Mask) -> tuple[Floats, Ints]:
        """The values by learner, choice and option; and each choice's right option."""
        return values, indicators.argmax(axis=1)

    def _probabilities(self, logits: Floats) -> Floats:
        # Where no base learner proved to be of use, the larger class wins the tie.
        probabilities: Floats = softmax(
            logits + 1e-6 * self.training.sizes / len(self.training.labels), axis=1
        )
        return probabilities

    def _scores_and_typicality(self, texts: pa.Array) -> tuple[Floats, Floats]:
        features = self._features(texts)
        values = self._decision_values(features, self.learned)
        familiarity = _familiarity(features, self.learned)
        return self._combined(values, self._weights, familiarity, _is_silent(features))

    def _combined(
        self, values: Matrices, weights: StackWeights, familiarity: Floats, is_silent: Mask
    ) -> tuple[Floats, Floats]:
        """A softmax must favour some class. The best logit also shows when every class was refused."""
        logits = np.asarray(sum(weight * values[name] for name, weight in weights.items()))
        by_terms = sum(weights.get(name, 0) for name in ("wording", "words", "topics", *MERGED))
        scores, typicality = self._probabilities(logits), logits.max(axis=1) + by_terms * familiarity
        scores[is_silent], typicality[is_silent] = 0, -np.inf
        return scores, typicality


class MultiLabel(Auto):
    """Each label is a choice of its own, between no and yes. Two constant learners raise and lower all."""

    @property
    def _defaults(self) -> StackWeights:
        return super()._defaults | {"yes": 0.0, "no": 0.0}

    def _decision_values(self, features: Matrices, learned: Parameters) -> Matrices:
        values = super()._decision_values(features, learned)
        ones = np.ones_like(values["wording"])
        return values | {"yes": ones, "no": -ones}

    def _as_choices(self, values: Floats, indicators: Mask) -> tuple[Floats, Ints]:
        for_yes = values.reshape(len(values), -1)
        return np.stack([np.zeros_like(for_yes), for_yes], axis=2), indicators.ravel().astype(np.int64)

    def _probabilities(self, logits: Floats) -> Floats:
        probabilities: Floats = expit(logits)
        return probabilities


def _take(features: Matrices, rows: Ints) -> Matrices:
    return {name: part[rows] for name, part in features.items()}


def _familiarity(features: Matrices, learned: Parameters) -> Floats:
    """The length, from 0 to 1, of that part of each text's wording of which something was learned."""
    familiarity: Floats = np.sqrt(features["wording"].power(2) @ learned["wording"][:-1].any(axis=1))
    return familiarity


def _is_silent(features: Matrices) -> Mask:
    """Whether nothing at all is known of each text."""
    return np.asarray(sum(abs(part).sum(axis=1) for part in features.values()) == 0)
