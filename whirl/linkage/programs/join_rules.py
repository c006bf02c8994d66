"""The rules behind a join."""

from dataclasses import dataclass
from functools import cached_property

from whirl.jobs.programs import call, key_of, rule
from whirl.linkage.programs.scorer import ANSWER, Scorer
from whirl.linkage.schema.arguments import Pairing

NEAR, REPEAT = "Near", "Repeat"


@dataclass(frozen=True, eq=False)
class JoinRules:
    """`count` right rows are kept for each left row."""

    scorer: Scorer
    count: int
    least: float
    one_to_one: bool

    @cached_property
    def scores(self) -> list[str]:
        """A variable for each compared column's score, if there are several."""
        return [f"s{number + 1}" for number in range(len(self.scorer.factors))]

    @cached_property
    def tiers(self) -> dict[str, list[Pairing]]:
        """The searches, each with the columns in which its rows are identical. An earlier one wins a tie."""
        fields = self.scorer.schema.fields if self.scores else []
        first, *compared = (Pairing(each.left[0], each.right[0]) for each in (self.scorer.naming, *fields))
        return ({"Identical": compared} if compared else {}) | {"Same": [first], NEAR: []}

    def pair(self, relation: str, *more: str, partner: str = "j") -> str:
        return call(relation, ["i", partner, *self.scores, *more])

    def search(self, tier: str) -> str:
        scorer, (one, other) = self.scorer, self.scorer.sides
        similarities = scorer.similarities()
        if self.scores:
            similarities = [f"{each} as {name}" for each, name in zip(similarities, self.scores, strict=True)]
        key = key_of if len(self.tiers[tier]) > 1 else "text({})".format
        body = [
            scorer.row(0),
            scorer.row(1),
            *([f"not {REPEAT}(j)"] if self.one_to_one else []),
            *scorer.equalities(),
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
            answered = [f'Pair(i, j) ?- {ANSWER}(i, j, "yes").'] if self.scorer.has_labels else []
            return "\n".join(["\n\n".join(searches), best, *answered])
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
    def _copies(self) -> str:
        scorer, row, rules = self.scorer, self.scorer.row(1), []
        keys = [key_of(cell) for cell in scorer.sides[1].variables(scorer.columns(1))]
        if scorer.schema.right.stored is not None:
            keys, row = [*keys, "worth"], f"{row} as worth"
        if scorer.has_labels:
            keys, row = [*keys, "own"], f"{row} ∧ Own(j, own)"
            rules = [
                "# A row that was answered for is no copy of another.",
                f"Own(j, own: j) ?- {ANSWER}(_, j, _).",
                f"Own(j, 0) ?- Right(@row: j) ∧ not {ANSWER}(_, j, _).",
            ]
        names = [f"key{number + 1}" for number in range(len(keys))]
        equal = [f"{name} = {key}" for name, key in zip(names, keys, strict=True)]
        return "\n".join(
            [
                *rules,
                "# The copies of a right row are one candidate, which can be taken once for each.",
                f"{call('First', ['k: min(j)', *keys])} ?- {row}.",
                rule("Copy(j, first: min(k))", [row, call("First", ["k", *names]), *equal]),
                f"{REPEAT}(j) ?- Copy(j, k) ∧ j > k.",
            ]
        )
