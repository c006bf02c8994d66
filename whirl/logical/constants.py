"""Constants and parameters as values, and as the numbers that cuts and options need."""

import datetime
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from whirl.columns.numbers import Number, read_fraction
from whirl.errors import WhirlError, closest, quoted, suggestion
from whirl.formats.paths import STDIN, is_address
from whirl.logical.plan import Value
from whirl.support.memory import LONGEST_INTEGER
from whirl.syntax import nodes

Given = nodes.Constant | nodes.Parameter

_MOST = 2**62
_TOO_LONG = 10**LONGEST_INTEGER


def blank_to_missing(value: Value) -> Value:
    return None if isinstance(value, str) and not value.strip() else value


def plain_value(value: object, what: str) -> Value:
    """A Python value as a constant. `what` names it in messages."""
    if isinstance(value, str):
        return str(value).encode("utf-8", "replace").decode()
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, numbers.Integral | np.bool_):
        value = int(value)
    if isinstance(value, numbers.Real | Decimal):
        return _number_of(value, what)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "__fspath__"):
        return str(value)
    raise WhirlError(
        f"{what} is a {type(value).__name__}",
        hint="give a text, a number, a date or None; load a list of values as a relation",
    )


def _number_of(value: Any, what: str) -> Number | None:
    if value != value:
        return None
    is_whole = isinstance(value, int) or (isinstance(value, Decimal) and value == value.to_integral_value())
    if not (-_TOO_LONG < value < _TOO_LONG if is_whole else math.isfinite(value)):
        raise WhirlError(f"{what} is too large", hint="for no limit, leave the test out")
    if is_whole:
        return int(value)
    if isinstance(value, Decimal) and float(value):
        return read_fraction(f"{value:f}")
    # A single float stands for the decimal that it prints as.
    return float(str(value) if isinstance(value, np.floating) else value)


@dataclass(frozen=True)
class Constants:
    """`defaults` has, as they were written, those of the `params` that the caller did not give."""

    params: Mapping[str, Value]
    defaults: Mapping[str, nodes.Constant] = field(default_factory=dict)

    @classmethod
    def of(cls, params: Mapping[str, object] | None) -> "Constants":
        if not isinstance(params, (dict, NoneType, Mapping)):
            raise WhirlError('parameters are given by name, as in params={"q": "acme"}')
        return cls(
            {name: plain_value(value, f"the parameter `${name}`") for name, value in (params or {}).items()}
        )

    def with_defaults(self, statements: Iterable[nodes.Statement]) -> "Constants":
        """The last for a name wins, and a file comes after those that it imports."""
        found: dict[str, nodes.Constant] = {}
        for default in (statement for statement in statements if isinstance(statement, nodes.Default)):
            name = default.parameter.name
            if name in found and found[name].span.source is default.span.source:
                raise WhirlError(f"`${name}` has two defaults", default.span)
            found[name] = default.value
        defaults = {name: node for name, node in found.items() if name not in self.params}
        return Constants({name: node.value for name, node in defaults.items()} | dict(self.params), defaults)

    def misspellings(self, statements: Sequence[nodes.Statement]) -> list[str]:
        """Notices. With no default, a misspelt parameter would be an error."""
        if not self.defaults:
            return []
        used = {node.name for node in nodes.parameters_in(tuple(statements))}
        return [
            f"the program has no `${name}`, and `${meant}` keeps its default; did you mean that?"
            for name in self.params
            if name not in used and (meant := closest(name, self.defaults))
        ]

    def path(self, node: Given) -> str:
        """Relative to the file that it is written in. One that the caller gives is the caller's."""
        written = self.defaults.get(node.name, node) if isinstance(node, nodes.Parameter) else node
        path, source = self.text(written, "a path"), written.span.source
        if not path or "\0" in path:
            raise WhirlError("this is not a path", written.span)
        if not source.is_file or path == STDIN or is_address(path) or isinstance(written, nodes.Parameter):
            return path
        return os.path.join(Path(source.name).parent, os.path.expanduser(path))

    def value(self, node: Given) -> Value:
        if isinstance(node, nodes.Constant):
            return node.value
        if node.name not in self.params:
            hint = suggestion(f"${node.name}", [f"${name}" for name in self.params], "parameters")
            how = f'give it with --param {node.name}=..., or params={{"{node.name}": ...}} in Python'
            raise WhirlError(f"the parameter `${node.name}` has no value", node.span, hint or how)
        return self.params[node.name]

    def text(self, node: Given | nodes.Name, what: str) -> str:
        """A bare word is its own text."""
        value = node.name if isinstance(node, nodes.Name) else self.value(node)
        if not isinstance(value, str):
            raise WhirlError(f"{what} is a text, not {_shown(value)}", node.span)
        return value

    def count(self, node: Given | nodes.Name, what: str, least: int = 1, most: int | None = None) -> int:
        value = self._number(node)
        if value is None or value != int(value) or value < least or value > (most or value):
            limits = f"from {least} to {most}" if most else f"of at least {least}"
            raise WhirlError(f"{what} is a whole number {limits}, not {self._given(node)}", node.span)
        return min(int(value), _MOST)

    def share(self, node: Given | nodes.Name, what: str) -> float:
        value = self._number(node)
        if value is None or not 0 <= value <= 1:
            hint = f"for {value:g}%, write {value / 100:g}" if value and 5 <= value <= 100 else None
            raise WhirlError(f"{what} is a number from 0 to 1, not {self._given(node)}", node.span, hint)
        return float(value)

    def _number(self, node: Given | nodes.Name) -> Number | None:
        """Parameters from a command line are texts, so a text may spell the number."""
        value = None if isinstance(node, nodes.Name) else self.value(node)
        if not isinstance(value, str):
            return value
        try:
            return float(value) if math.isfinite(float(value)) else None
        except ValueError:
            return None

    def _given(self, node: Given | nodes.Name) -> str:
        return f"`{node.name}`" if isinstance(node, nodes.Name) else _shown(self.value(node))


def _shown(value: Value) -> str:
    return "null" if value is None else quoted(value) if isinstance(value, str) else str(value)[:60]
