"""Join, search and classify messy text: Datalog with a similarity literal."""

from importlib import import_module
from typing import TYPE_CHECKING

from whirl.errors import WhirlError
from whirl.support.version import __version__ as __version__

if TYPE_CHECKING:
    from whirl.classification.api import classify
    from whirl.classification.estimators import TitleWordClassifier, WhirlClassifier
    from whirl.classification.evaluation.api import evaluate
    from whirl.database import Database
    from whirl.explanations.structure import Explanation
    from whirl.linkage.api import dedupe, join
    from whirl.linkage.kinds.base import Kind, Level
    from whirl.linkage.kinds.custom import register_kind
    from whirl.linkage.store.api import resolve
    from whirl.result import Result
    from whirl.similarity.registry import register_encoder, register_measure

__all__ = [
    "Database",
    "Explanation",
    "Kind",
    "Level",
    "Result",
    "TitleWordClassifier",
    "WhirlClassifier",
    "WhirlError",
    "classify",
    "dedupe",
    "evaluate",
    "join",
    "register_encoder",
    "register_kind",
    "register_measure",
    "resolve",
]

# Imported on first use, so that `whirl --help` loads neither Arrow nor Numba.
_HOMES = {
    "Database": "whirl.database",
    "Explanation": "whirl.explanations.structure",
    "Kind": "whirl.linkage.kinds.base",
    "Level": "whirl.linkage.kinds.base",
    "Result": "whirl.result",
    "TitleWordClassifier": "whirl.classification.estimators",
    "WhirlClassifier": "whirl.classification.estimators",
    "classify": "whirl.classification.api",
    "dedupe": "whirl.linkage.api",
    "evaluate": "whirl.classification.evaluation.api",
    "join": "whirl.linkage.api",
    "load_ipython_extension": "whirl.shell.notebook",
    "register_encoder": "whirl.similarity.registry",
    "register_kind": "whirl.linkage.kinds.custom",
    "register_measure": "whirl.similarity.registry",
    "resolve": "whirl.linkage.store.api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'whirl' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
