"""A trained classifier with its classes: what is applied, pickled and saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats
from whirl.errors import WhirlError
from whirl.formats.paths import StrPath, shown
from whirl.similarity import folding
from whirl.similarity.tfidf.options import MAKER
from whirl.support.version import __version__
from whirl.tasks.classification.calibration import Calibration
from whirl.tasks.classification.methods import METHODS, method_named
from whirl.tasks.learning.corpus import Corpus
from whirl.tasks.learning.meaning import Meaning
from whirl.tasks.learning.model import Model, Training, Votes
from whirl.tasks.learning.saved import as_damage, read_model, save_model
from whirl.tasks.learning.tables import Labeled, Pooled, Texts, background_notices

if TYPE_CHECKING:
    from whirl.tasks.bootstrapping.model import Bootstrapped

# Raise it with any change to what a method keeps in `Model.learned`. A model that has its texts then learns
# again. One that lacks them cannot, so what it holds must stay readable.
_REVISION = 2


@dataclass(eq=False)
class Trained:
    """It learned from examples. `columns` held their texts."""

    model: Model
    classes: pa.Array
    columns: Sequence[str]
    known_calibration: Calibration | None = None
    notices: list[str] = field(default_factory=list)

    @classmethod
    def on(
        cls, examples: Labeled, background: Texts | None, method: str, k: int, meaning: object
    ) -> "Trained":
        chosen = method_named(method, background is not None)
        is_used = chosen.background != "unused"
        notices = [*examples.notices, *background_notices(background, is_used)]
        model = chosen.train(examples.training(background if is_used else None, k, meaning))
        if model.name != method:
            notices.append(f"`{method}` leaves {len(examples.classes):,} classes to `{model.name}`")
        texts = examples.column.parts[0] if isinstance(examples.column, Pooled) else examples.column
        columns = [texts.source.names[column] for column in texts.columns]
        return cls(model, examples.classes, columns, notices=notices)

    @property
    def is_multi_label(self) -> bool:
        return self.model.training.sets is not None

    @property
    def calibration(self) -> Calibration:
        if self.known_calibration is None:
            self.known_calibration = Calibration.of(self.model)
        return self.known_calibration

    def vote(self, texts: pa.Array, top: int, calibrated: bool = False) -> Votes:
        """Calibration changes the scores alone."""
        if not calibrated or self.model.is_calibrated:
            return self.model.vote(texts, top)
        votes = self.model.vote(texts, len(self.classes))
        chances = self.calibration.probabilities(votes.table(len(texts), len(self.classes)))
        return votes._replace(scores=chances[votes.rows, votes.labels]).best(top)

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return self.model.why(texts, votes)

    def save(self, path: StrPath, include_texts: bool) -> None:
        meaning = self.model.training.meaning
        if callable(meaning):
            raise WhirlError(
                "a classifier whose `meaning` is a function cannot be saved",
                hint="give a model's name or folder instead",
            )
        if self.model.needs_texts and not include_texts:
            method = "`auto` with both meaning and a background" if meaning else f"`{self.model.name}`"
            raise WhirlError(
                f"{method} cannot work without the texts that it learned from, so it was not saved",
                hint="put them in the file with `--include-texts`, in Python `include_texts=True`",
            )
        self.calibration  # noqa: B018  So that applying the file never has to train.
        state = self.plain(include_texts)
        if meaning:
            state["meaning"] = Meaning.of(meaning).model
        save_model(path, "examples", self.classes, self.columns, state)

    def plain(self, include_texts: bool) -> dict[str, Any]:
        """Only built-in and NumPy values, so that any later version can read them."""
        training, learned, calibration = self.model.training, self.model.learned, self.known_calibration
        if not include_texts:
            training = training.without_texts()
            learned = {name: part for name, part in learned.items() if name not in self.model.by_text}
        return {
            "version": _version(),
            "fingerprint": _fingerprint(training.meaning),
            "method": self.model.name,
            "texts": training.texts.to_pylist(),
            "labels": training.labels,
            "background": training.background.texts.to_pylist(),
            "k": training.k,
            "meaning": training.meaning,
            "names": None if training.names is None else training.names.to_pylist(),
            "sets": training.sets,
            "learned": learned,
            "calibration": calibration and calibration._asdict(),
        }

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any], classes: pa.Array, columns: Sequence[str]) -> "Trained":
        texts, background = arrow.from_strings(stored["texts"]), arrow.from_strings(stored["background"])
        names = arrow.from_strings(stored["names"]) if stored.get("names") else None
        meaning, sets = stored.get("meaning", False), stored.get("sets")
        training = Training(texts, stored["labels"], Corpus(background), stored["k"], meaning, names, sets)
        if (len(training.labels), training.classes) != (len(texts), len(classes)):
            raise ValueError("the labels do not go with the texts and the classes")
        method = METHODS[stored["method"]].model.suited_to(training)
        if not training.has_texts:
            if meaning:
                Meaning(meaning, stored["fingerprint"]).checked()
        elif (stored["version"], stored.get("fingerprint")) != (_version(), _fingerprint(meaning)):
            notice = "another version of WHIRL or of its embeddings saved this model, so it learned again"
            return cls(method(training), classes, columns, notices=[f"{notice} from the texts that it holds"])
        calibration = stored["calibration"] and Calibration(**stored["calibration"])
        return cls(method(training, stored["learned"]), classes, columns, calibration)


@dataclass(eq=False)
class Titled:
    """It was saved by `whirl bootstrap`, so it has no examples."""

    model: "Bootstrapped"
    classes: pa.Array
    columns: Sequence[str]
    notices: list[str] = field(default_factory=list)
    is_multi_label = False

    def vote(self, texts: pa.Array, top: int, calibrated: bool = False) -> Votes:
        shares: Floats = self.model.completed(np.zeros((1, len(self.classes))))[0]
        return Votes.of(self.model.scores(texts), top, "titles").completed(len(texts), shares)

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return self.model.why(texts.take(arrow.from_numpy(votes.rows)), votes.labels)


def load(path: StrPath) -> Trained | Titled:
    kind, classes, columns, state = read_model(path)
    loaded: Trained | Titled
    with as_damage(path):
        if kind == "titles":
            from whirl.tasks.bootstrapping.model import Bootstrapped

            loaded = Titled(Bootstrapped.from_plain(state), classes, columns)
        elif kind == "examples" and state["method"] in METHODS:
            loaded = Trained.from_plain(state, classes, columns)
        else:
            raise WhirlError(f"{shown(path)} was saved by a later version of WHIRL", hint="upgrade WHIRL")
        # Parts that do not fit together fail here, before any output.
        loaded.vote(arrow.from_strings(["text"]), 1)
    return loaded


def _version() -> str:
    return f"{__version__}.{_REVISION}, folding {folding.REVISION}, terms {MAKER.version}"


def _fingerprint(meaning: Any) -> str | None:
    return Meaning.of(meaning).fingerprint if meaning else None
