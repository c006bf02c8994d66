"""Sentence embeddings. `meaning` names the model as users do, and is False where there is none.

The encoders are imported late, since most runs use none.
"""

import os
from typing import Any

import numpy as np
import pyarrow as pa

from whirl.columns.arrays import Singles
from whirl.errors import WhirlError, quoted
from whirl.syntax.quoting import quote


def embeddings_of(texts: pa.Array, meaning: Any) -> Singles:
    """Unit vectors. With no model, they have no columns."""
    if not meaning:
        return np.zeros((len(texts), 0), np.float32)
    from whirl.similarity.meaning.encoders import embed

    return embed(texts, meaning)


def measure_of(meaning: Any) -> str:
    """What stands in `~[...]` to compare texts by this model."""
    from whirl.similarity.meaning.encoders import name_of

    return f"meaning, model={quote(name_of(meaning))}"


def identity_of(meaning: Any) -> tuple[Any, str | None]:
    """A name that finds the model from any folder, and the hash of its files. A function stays itself."""
    if not meaning or callable(meaning):
        return meaning, None
    from whirl.similarity.meaning.encoders import encoder_of

    encoder = encoder_of(meaning)
    return os.path.abspath(encoder.name) if os.path.isdir(encoder.name) else encoder.name, encoder.fingerprint


def require_unchanged(meaning: Any, fingerprint: str | None) -> None:
    from whirl.similarity.meaning.encoders import encoder_of

    if not encoder_of(meaning).has_fingerprint(fingerprint):
        raise WhirlError(
            f"the classifier's model {quoted(str(meaning))} has changed since it learned",
            hint="learn it again",
        )
