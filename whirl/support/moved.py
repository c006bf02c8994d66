"""Keeps the import paths of earlier releases working, for programs and for pickles."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


def _within(old: str, new: str, modules: str) -> dict[str, str]:
    return {f"{old}.{module}".lstrip("."): f"{new}.{module}" for module in modules.split()}


# Relative to `whirl`.
MOVED = {
    **_within("", "columns", "arrays arrow"),
    **_within("", "support", "allocators cache memory runtime"),
    **_within("", "catalog", "appending store"),
    **_within("storage", "columns", "column memo numbers relation times"),
    **_within("text", "similarity.tfidf", "mixed options terms weights"),
    **_within("executor", "executor.search", "links seeding steps"),
    **_within("tasks", "tasks.matching", "criteria dedupe join matched tally"),
    **_within(
        "tasks.classification",
        "tasks.learning",
        "arguments bayes corpus evidence linear matches matrices model programs progress tables topics",
    ),
    "executor.catalog": "catalog.catalog",
    "index.build": "similarity.tfidf.postings",
    "index.search": "similarity.tfidf.searcher",
    "interpreter": "session.interpreter",
    "tasks.bootstrapping.paper": "tasks.bootstrapping.ko_seo",
    "tasks.classification.ridge": "tasks.bootstrapping.ridge",
    "text.folding": "similarity.folding",
}
_EMPTIED = ("index", "storage", "text")


class MovedModules:
    """A finder and loader for `sys.meta_path`. It answers only for WHIRL's own old names."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "whirl" or (old not in MOVED and old not in _EMPTIED):
            return None
        return ModuleSpec(name, self, is_package=old in _EMPTIED)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever stands in `sys.modules` once this returns."""
        if new := MOVED.get(module.__name__.removeprefix("whirl.")):
            sys.modules[module.__name__] = import_module(f"whirl.{new}")
