"""Finds the formula's groups without listing all their links, which grow as the square of a common name.

As in Afforest, a few cheap links first form most of each large group. A row then searches only for partners
in a larger group than its own, and not at all if no text like its first is in one.
"""

from collections.abc import Sequence

from whirl.jobs.programs import call, rule
from whirl.linkage.programs.scorer import PairScorer


def spanning_rules(scorer: PairScorer, compared: Sequence[int], tests: Sequence[str], cut: str) -> list[str]:
    """Rules for `Match(i, j)`: enough of the rows of `First` that pass the `tests` to connect all that do.

    The tests are symmetric. The first reads only the first of the `compared` columns, and fails on a blank.
    """
    one, other = scorer.sides
    ours, theirs = (side.variables(scorer.columns(0)) for side in scorer.sides)
    name, *further = map(one.variable, compared)
    first, partner = call("First", ["i", *ours]), other.variable(compared[0])
    blanks = " + ".join(f"if(missing({cell}), 1, 0)" for cell in further)
    rules = [
        f"Hub(i, {name}) ?- {first} top 1 per {name} by {blanks}.",
        f"Tried(i, j) ?- {first} ∧ Hub(j, {name}).",
    ]
    for cell in further:
        rules += [
            f"Hub_{cell}(j: min(i), {name}, {cell}) ?- {first}.",
            f"Tried(i, j) ?- {first} ∧ Hub_{cell}(j, {name}, {cell}) ∧ j < i.",
        ]
    ranked, higher = call("Ranked", ["i", "rank", *ours]), call("Ranked", ["j", "higher", *theirs])
    return [
        *rules,
        "Near(i, i) ?- First(j: i).",
        rule("Near(i, j)", ["Tried(i, j)", first, call("First", ["j", *theirs]), "i != j", *tests], cut),
        "Mass(root, rows: count()) ?- components(Near, _, root) top all by rows asc.",
        f"{ranked} ?- {first} ∧ components(Near, i, root) ∧ Mass(@row: rank, root, _).",
        f"Highest({name}, most: max(rank)) ?- {ranked}.",
        f"Reach({name}, most: max(rank)) ?- Highest({name}, _) ∧ Highest({partner}, rank) ∧ {tests[0]}.",
        f"{call('Open', ['i', 'rank', *ours])} ?- {ranked} ∧ Reach({name}, most) ∧ rank < most.",
        rule("Match(i, j)", [call("Open", ["i", "rank", *ours]), higher, "rank < higher", *tests], cut),
        "Match(i, j) ?- Near(i, j) ∧ i != j.",
    ]
