"""The embedding model that a classifier was learned with, and must be applied with."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from whirl.errors import WhirlError, quoted

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model


@dataclass(frozen=True)
class Meaning:
    """`fingerprint` is the hash of the model's files. A function has none."""

    model: "Model"
    fingerprint: str | None

    @classmethod
    def of(cls, model: "Model") -> "Meaning":
        from whirl.similarity.meaning.encoders import encoder_of

        encoder = encoder_of(model)
        name = os.path.abspath(encoder.name) if os.path.isdir(encoder.name) else encoder.name
        return cls(model if callable(model) else name, encoder.fingerprint)

    def checked(self) -> "Model":
        from whirl.similarity.meaning.encoders import encoder_of

        if not encoder_of(self.model).has_fingerprint(self.fingerprint):
            raise WhirlError(
                f"the classifier's model {quoted(str(self.model))} has changed since it learned",
                hint="learn it again",
            )
        return self.model

    def plain(self) -> dict[str, Any]:
        return {"name": None if callable(self.model) else self.model, "fingerprint": self.fingerprint}

    @classmethod
    def from_plain(cls, stored: Mapping[str, Any], function: Any) -> "Meaning":
        return cls(stored["name"] or function, stored["fingerprint"])
