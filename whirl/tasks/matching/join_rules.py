"""The rules behind a join."""

from dataclasses import dataclass
from functools import cached_property

from whirl.tasks.matching.criteria import Criteria, Pairing
from whirl.tasks.programs import Side, call, key_of, rule

NEAR, REPEAT = "Near", "Repeat"


@dataclass(frozen=True, eq=False)
class JoinRules:
    """`count` right rows are kept for each left row."""

    criteria: Criteria
    count: int
    least: float
    one_to_one: bool

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        return Side(self.criteria.left.names, "i", "a"), Side(self.criteria.right.names, "j", "b")

    @cached_property
    def scores(self) -> list[str]:
        """A variable for each compared column's score, if there are several."""
        return [f"s{number + 1}" for number in range(len(self.criteria.scored))]

    @cached_property
    def tiers(self) -> dict[str, list[Pairing]]:
        """The searches, each with the columns in which its rows are identical. An earlier one wins a tie."""
        whole = {"Identical": list(self.criteria.compared)} if self.scores else {}
        return whole | {"Same": [self.criteria.first], NEAR: []}

    def pair(self, relation: str, *more: str, partner: str = "j") -> str:
        return call(relation, ["i", partner, *self.scores, *more])

    def search(self, tier: str) -> str:
        criteria, (one, other) = self.criteria, self.sides
        similarities = criteria.similarities(one, other)
        if self.scores:
            similarities = [f"{each} as {name}" for each, name in zip(similarities, self.scores, strict=True)]
        key = key_of if len(self.tiers[tier]) > 1 else "text({})".format
        body = [
            one.literal("Left", criteria.left_columns),
            other.literal("Right", criteria.right_columns),
            *([f"not {REPEAT}(j)"] if self.one_to_one else []),
            *criteria.equalities(one, other),
            *(
                f"{key(one.variable(left))} = {key(other.variable(right))}"
                for left, right in self.tiers[tier]
            ),
            *similarities,
        ]
        least = f" min {self.least}" if self.least else ""
        return rule(self.pair(tier), body, f"top {self.count} per i{least}")

    @property
    def text(self) -> str:
        """They define `Pair`, of row numbers."""
        searches = [self.search(NEAR), self._options]
        if not self.one_to_one:
            best = f"{self.pair('Pair')} ?- {self.pair('Option', '_')} top {self.count} per i."
            return "\n\n".join(searches) + f"\n{best}"
        candidates = ["Left(@row: i)", "Copy(j, k)", self.pair("Best", "same", partner="k")]
        settling = [
            f"{self.pair('Best', 'same')} ?- {self.pair('Option', 'same')} top {self.count} per i.",
            rule(self.pair("Candidate"), candidates, "top all by same"),
            f"{self.pair('Pair')} ?- {call('one_to_one', ['Candidate', 'i', 'j', *self.scores])}.",
        ]
        return "\n\n".join([self._copies, *searches, "\n".join(settling)])

    @property
    def _options(self) -> str:
        tiers = list(self.tiers)
        lines = ["# Of rows that tie, an identical one comes first.", *map(self.search, tiers[:-1])]
        for place, tier in enumerate(tiers):
            unseen = [f"not {earlier}(i: i, j: j)" for earlier in tiers[:place]]
            head = self.pair("Option", f"same: {len(tiers) - 1 - place}")
            lines.append(f"{head} ?- {' ∧ '.join([self.pair(tier), *unseen])}.")
        return "\n".join(lines)

    @property
    def _likeness(self) -> tuple[list[str], str]:
        """The values in which the copies of a right row are equal, and the literals that bind them."""
        other, used = self.sides[1], self.criteria.right_columns
        keys, row = [key_of(cell) for cell in other.variables(used)], other.literal("Right", used)
        if self.criteria.right.stored is not None:
            return [*keys, "worth"], f"{row} as worth"
        return keys, row

    @property
    def _copies(self) -> str:
        keys, row = self._likeness
        names = [f"key{number + 1}" for number in range(len(keys))]
        equal = [f"{name} = {key}" for name, key in zip(names, keys, strict=True)]
        return "\n".join(
            [
                "# The copies of a right row are one candidate, which can be taken once for each.",
                f"{call('First', ['k: min(j)', *keys])} ?- {row}.",
                rule("Copy(j, first: min(k))", [row, call("First", ["k", *names]), *equal]),
                f"{REPEAT}(j) ?- Copy(j, k) ∧ j > k.",
            ]
        )
