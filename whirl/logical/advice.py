"""Guesses what a rule was meant to say: hints for its errors, and notices for what is legal but suspect."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

from whirl.errors import closest, describe
from whirl.logical.constants import blank_to_missing
from whirl.logical.functions import AGGREGATES
from whirl.logical.relations import relation_literal
from whirl.syntax import nodes

_TYPO_LENGTHS = range(4, 64)
_MOST_OFFERED = 3
_MINUTES_IN_A_DAY = re.compile("^(?!.*%[HI]).*(%[dYy].?%M|%M.?%[dYy])")
_FOREIGN_CONSTANTS = {
    **dict.fromkeys(
        ("true", "false"), 'a column of truth values compares with "true" and "false", or 1 and 0'
    ),
    **dict.fromkeys(("none", "null", "nan"), "test for a missing value with `missing(x)`"),
}


@dataclass
class Advice:
    """`relations` are the body's relation literals, each with the columns that it does not mention."""

    rule: nodes.Rule
    relations: Sequence[tuple[nodes.Call, Sequence[str]]]

    @cached_property
    def _uses(self) -> Counter[str]:
        rule = self.rule
        roots: list[nodes.Expression | None] = [*rule.expressions, *(rule.top.per if rule.top else ())]
        roots += [o.value for node in rule.body if isinstance(node, nodes.Similarity) for o in node.options]
        return Counter(name.name for name in nodes.names_in(*filter(None, roots)))

    @cached_property
    def _singles(self) -> list[nodes.Name]:
        """The variables of relation literals that the rule names only once."""
        names = nodes.names_in(*(call for call, _ in self.relations))
        return [name for name in names if self._uses[name.name] == 1 and not name.name.startswith("_")]

    def unbound(self, name: nodes.Name, variables: Collection[str]) -> str:
        """The hint for a name that nothing binds."""
        if hint := self._as_column(name.name):
            return hint
        if name.name == "score":
            return (
                "every row has its score already; to use one as a value, bind it: `x ~ y as s`, `R(x) as s`"
            )
        if match := closest(name.name, variables):
            return f"did you mean `{match}`?"
        spare = [single.name for single in self._singles if single.name in variables]
        if self.rule.head and name in nodes.names_in(self.rule.head) and 0 < len(spare) <= _MOST_OFFERED:
            return f"did you mean `{'` or `'.join(spare)}`, which is not used elsewhere?"
        return f'bind it in a relation, as in `R({name.name})`; a text needs quotes: "{name.name}"'

    def _as_column(self, name: str) -> str | None:
        for call, columns in self.relations:
            if name.casefold() in (column.casefold().replace(" ", "_") for column in columns):
                return f"to read the column of that name, add `{name}: {name}` to `{call.function.name}(...)`"
        return None

    def notices(
        self, variables: Collection[str], defined: Sequence[tuple[nodes.Name, nodes.Operation]]
    ) -> list[str]:
        """`defined` holds the variables that `=` binds, each with its equation."""
        equations = (self._idle_equation(name, equation, variables) for name, equation in defined)
        read = [name for name in variables if all(name != new.name for new, _ in defined)]
        found = [*self._typos(read), *filter(None, equations), *self._blank_tests(defined)]
        return [*found, *self._hidden_totals(variables), *self._minutes_for_months()]

    def _hidden_totals(self, variables: Collection[str]) -> Iterator[str]:
        """`V(x, n: sum(n)) ?- ... top 3 by n` cuts before it adds up, as the body's `n` comes first."""
        head, top = self.rule.head, self.rule.top
        if head is None or top is None or top.per or len(head.arguments) < 2:
            return
        totals = {
            part.label.name: part.value for part in head.arguments if part.label and _totals(part.value)
        }
        for name in () if _totals(*top.by) else nodes.names_in(*top.by):
            if name.name in totals and name.name in variables:
                message = f"`{name.name}` is the body's variable here, so the cut comes before the aggregate"
                yield describe(
                    message, name.span, f"to rank the groups, write `{totals[name.name].span.text}`"
                )

    def _minutes_for_months(self) -> Iterator[str]:
        head = nodes.children(self.rule.head) if self.rule.head else ()
        for node in nodes.walk(*head, *filterfalse(relation_literal, self.rule.body)):
            if isinstance(node, nodes.Call) and node.function.name == "date":
                for form in nodes.children(node)[1:]:
                    if isinstance(form, nodes.Constant) and _MINUTES_IN_A_DAY.search(str(form.value)):
                        yield describe("`%M` reads minutes", form.span, "the month is `%m`")

    def _typos(self, variables: Collection[str]) -> Iterator[str]:
        offered = set()
        for name in self._singles:
            if hint := _FOREIGN_CONSTANTS.get(name.name.lower()):
                yield describe(f"`{name.name}` is a variable here, and matches any value", name.span, hint)
            elif (
                name.name in variables
                and name.name not in offered
                and (other := _misspelt(name.name, variables))
            ):
                offered.add(other)
                yield describe(
                    f"the variable `{name.name}` is used only once", name.span, f"did you mean `{other}`?"
                )

    def _idle_equation(
        self, name: nodes.Name, equation: nodes.Operation, variables: Collection[str]
    ) -> str | None:
        """An `=` that reads as a filter, but only defines a variable."""
        left, right = equation.operands
        is_single, is_constant = (
            self._uses[name.name] == 1,
            not nodes.names_in(right if name is left else left),
        )
        is_copy = isinstance(left, nodes.Name) and isinstance(right, nodes.Name)
        hint = self._as_column(name.name) if is_constant or (is_single and is_copy) else None
        if is_single and hint is None:
            if name.name.lower() in _FOREIGN_CONSTANTS:
                hint = _FOREIGN_CONSTANTS[name.name.lower()]
            elif other := _misspelt(name.name, variables):
                hint = f"did you mean `{other}`?"
            elif name is right and is_copy:
                hint = f'a text needs quotes: "{name.name}"'
            elif self.rule.head is not None:
                hint = "use it, or remove the equation"
        return hint and describe(
            f"`{name.name}` is a new variable, so this `=` filters nothing", name.span, hint
        )

    def _blank_tests(self, defined: Sequence[tuple[nodes.Name, nodes.Operation]]) -> Iterator[str]:
        """Comparisons with `null` or "", which cannot find the missing values."""
        definitions = {id(equation) for _, equation in defined}
        tests: list[nodes.Expression] = [call for call, _ in self.relations]
        for node in nodes.walk(*self.rule.body):
            if (
                isinstance(node, nodes.Operation)
                and node.operator in ("=", "!=", "in")
                and id(node) not in definitions
            ):
                tests.append(node)
        for side in (side for test in tests for side in nodes.children(test)):
            if isinstance(side, nodes.Constant) and blank_to_missing(side.value) is None:
                hint = "test for a missing value with `missing(x)` or `not missing(x)`"
                yield describe(f"nothing equals {side.span.text}, not even a missing value", side.span, hint)


def _totals(*roots: nodes.Expression) -> bool:
    return any(
        isinstance(node, nodes.Call) and node.function.name in AGGREGATES for node in nodes.walk(*roots)
    )


def _misspelt(name: str, variables: Collection[str]) -> str | None:
    return next((other for other in variables if _is_typo(name, other)), None)


def _is_typo(name: str, other: str) -> bool:
    """One letter swapped, dropped or added. Names that differ at an end, as `name1`, do so on purpose."""
    if name == other or min(len(name), len(other)) not in _TYPO_LENGTHS:
        return False
    if len(name) == len(other):
        swaps = (name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in range(len(name) - 1))
        return name.casefold() == other.casefold() or other in swaps
    short, long = sorted((name, other), key=len)
    return any(long[:at] + long[at + 1 :] == short and long[at].isalpha() for at in range(1, len(long) - 1))
