"""The value of an expression and the truth of a filter, for one assignment of the variables."""

import operator

from tests.oracle.choices import chosen
from tests.oracle.functions import FUNCTIONS, TESTS, arithmetic, random, split
from tests.oracle.scores import ALLOWANCE, rounded
from tests.oracle.values import alike, as_number, as_text, cell, equal, exact
from whirl.syntax.nodes import Call, Constant, Name, Operation, Parameter, children

# Among the values of the variables: the number of the row that each relation literal has.
ROWS = "@rows"
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def is_call(node, *names):
    return isinstance(node, Call) and node.function.name in names


def is_constant(node):
    return isinstance(node, Constant | Parameter)


class Scope:
    """What a clause knows of its variables before it has any row."""

    def __init__(self, params):
        self.params = params
        self.columns = {}  # variable: the first column that binds it
        self.definitions = {}  # variable: the expression that `=` binds it to, in an order that can run
        self.scores = set()  # the variables that `as` binds

    def constant(self, node):
        return self.params[node.name] if isinstance(node, Parameter) else node.value

    def options(self, options):
        """Options by name. A bare word is its own value, and an option with no value is None."""
        written = {option.name.name: option.value for option in options}
        return {
            name: value.name if isinstance(value, Name) else value and self.constant(value)
            for name, value in written.items()
        }

    def resolved(self, node):
        while isinstance(node, Name) and node.name in self.definitions:
            node = self.definitions[node.name]
        return node

    def variable_of(self, node):
        """The variable of a literal that an expression merely copies, if there is one."""
        node = self.resolved(node)
        return node.name if isinstance(node, Name) else None

    def variables_read(self, node):
        """The variables of literals that an expression is computed from."""
        node = self.resolved(node)
        if isinstance(node, Name):
            return [node.name]
        return [name for child in children(node) for name in self.variables_read(child)]

    def column_of(self, node):
        return self.columns.get(self.variable_of(node))

    def orders_by_number(self, node):
        column = self.column_of(node)
        return column is not None and column.all_numbers

    def value(self, node, values):
        if isinstance(node, Name):
            return (
                values[node.name] if node.name in values else self.value(self.definitions[node.name], values)
            )
        if isinstance(node, Call) and node in values:
            # An aggregate, among the values of a group.
            return values[node]
        if is_constant(node):
            return cell(self.constant(node))
        if is_call(node, "random"):
            return random(self.constant(*children(node)), *values[ROWS])
        if is_call(node, "if"):
            test, *branches = children(node)
            return chosen(self, node, [self.holds(test, values), *(self.value(b, values) for b in branches)])
        return self.apply(node, [self._operand(child, values) for child in children(node)])

    def _operand(self, node, values):
        # A blank string that is written out, as in replace(x, " ", ""), stays what it is.
        return self.constant(node) if is_constant(node) else self.value(node, values)

    def apply(self, node, operands):
        if is_call(node, "coalesce"):
            return chosen(self, node, operands)
        if is_call(node, "concat"):
            return cell("".join(as_text(operand) for operand in operands if operand is not None))
        if None in operands:
            return None
        if is_call(node, "score"):
            return rounded(as_number(operands[0]))
        if isinstance(node, Operation):
            return arithmetic(node.operator, *operands)
        return cell(FUNCTIONS[node.function.name](*operands))

    def holds(self, node, values):
        if is_call(node, "missing"):
            return self.value(node.arguments[0].value, values) is None
        if is_call(node, "split"):
            text, separator, part = children(node)
            parts = split(self.value(text, values), self.constant(separator))
            return any(
                getattr(part, "name", "") == "_" or equal(each, self.value(part, values)) for each in parts
            )
        if isinstance(node, Call):
            operands = [self._operand(child, values) for child in children(node)]
            return None not in operands and TESTS[node.function.name](*operands)
        if node.operator in _COMPARISONS:
            return self._compare(node.operator, *node.operands, values)
        if node.operator == "in":
            return any(self._compare("=", node.operands[0], member, values) for member in node.operands[1:])
        truths = [self.holds(operand, values) for operand in node.operands]
        return {"and": all(truths), "or": any(truths), "not": not truths[0]}[node.operator]

    def _compare(self, sign, left_node, right_node, values):
        sides = (left_node, right_node)
        left, right = (self.value(side, values) for side in sides)
        if left is None or right is None:
            return sign == "!="
        if any(is_call(self.resolved(side), "text") for side in sides):
            left, right = as_text(left), as_text(right)
        elif sign not in ("=", "!=") and self._both_spell_numbers(sides, (left, right)):
            left, right = as_number(left), as_number(right)
        left, right = alike(left, right)
        if sign == ">=" and self._is_score(left_node) and is_constant(right_node):
            right -= exact(ALLOWANCE)
        if sign == "<=" and self._is_score(right_node) and is_constant(left_node):
            left -= exact(ALLOWANCE)
        return _COMPARISONS[sign](left, right)

    def _is_score(self, node):
        return self.variable_of(node) in self.scores or is_call(self.resolved(node), "score")

    def _both_spell_numbers(self, sides, pair):
        return any(map(self.orders_by_number, sides)) and all(
            self.orders_by_number(side) or (is_constant(side) and as_number(value) is not None)
            for side, value in zip(sides, pair, strict=True)
        )
