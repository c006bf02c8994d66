"""`if` and `coalesce`, whose branches become one kind whichever of them is taken."""

from datetime import date

from tests.oracle.values import as_date, as_number, as_text, cell
from whirl.syntax.nodes import Call, Constant, Name, Operation, Parameter, children

_GIVE_TEXT = ("text", "lower", "trim", "substr", "replace", "concat", "extract", "digits")
_READERS = {"number": as_number, "date": as_date, "text": as_text, None: as_text}


def _kind(value):
    return "text" if isinstance(value, str) else "date" if isinstance(value, date) else "number"


def kind_of(scope, node):
    """None for `null`, and for a column that holds nothing."""
    node = scope.resolved(node)
    if isinstance(node, Name):
        cells = scope.columns[node.name].cells if node.name in scope.columns else [1.0]
        return next((_kind(value) for value in cells if value is not None), None)
    if isinstance(node, Constant | Parameter):
        return None if cell(scope.constant(node)) is None else _kind(scope.constant(node))
    if isinstance(node, Operation):
        return (
            "date" if sorted(kind_of(scope, side) == "date" for side in node.operands) == [0, 1] else "number"
        )
    name = node.function.name
    if name in ("if", "coalesce", "min", "max"):
        return _common_kind(scope, children(node)[name == "if" :])
    return "text" if name in _GIVE_TEXT else "date" if name == "date" else "number"


def _common_kind(scope, branches):
    kinds = {kind_of(scope, branch) for branch in branches} - {None}
    if len(kinds) <= 1:
        return next(iter(kinds), None)
    others = kinds - {"text"}
    if len(others) > 1 or any(_stays_text(scope, branch, *others) for branch in branches):
        return "text"
    return others.pop()


def _stays_text(scope, node, beside):
    node = scope.resolved(node)
    if isinstance(node, Constant) and kind_of(scope, node) == "text":
        return as_number(node.value) is None if beside == "number" else not node.value[:4].isdigit()
    return isinstance(node, Call) and node.function.name == "text"


def chosen(scope, node, operands):
    """For `if`, the first operand is the truth of its condition."""
    values = [cell(operand) for operand in operands]
    if node.function.name == "if":
        value = values[1] if values[0] else values[2]
    else:
        value = next((value for value in values if value is not None), None)
    return _READERS[kind_of(scope, node)](value)
