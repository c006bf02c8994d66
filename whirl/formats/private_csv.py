"""Python's CSV parser, with a limit on a cell's size that is not the host program's."""

import csv
from collections.abc import Iterable
from importlib.util import find_spec, module_from_spec
from typing import Any

MAX_CELL = 100_000_000
# Decoded text never holds a lone surrogate, so this splits nothing, while quotes are still understood.
_NEVER_PRESENT = "\ud800"


def _second_instance() -> Any:
    """The limit is a state of the C module, and each instance of a module has its own."""
    spec = find_spec(csv.reader.__module__)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_CELL)
    return module


_parser = _second_instance()
Error: type[Exception] = _parser.Error


def reader(lines: Iterable[str], separator: str, strict: bool = True) -> Any:
    return _parser.reader(lines, delimiter=separator or _NEVER_PRESENT, strict=strict, skipinitialspace=True)
