"""`nn`, `bg` and `dis`, of Zelikovitz and Hirsh: the methods that are WHIRL programs, fall-backs and all."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.classification.features.neighbours import NeighbourRules, NeighbourSearch
from whirl.classification.learners.base import MAJORITY, Learner, Votes
from whirl.classification.learners.evidence import matched_examples
from whirl.columns import arrow


def voting_program(rules: NeighbourRules, method: str) -> str:
    """Rules for `Vote(i, label, source)`, which has at least one row for each test row."""
    if method == "nn":
        steps = {"Nn": [rules.direct("Nn(i, label)")]}
    elif method == "bg":
        steps = {"Bg": [rules.bridged("Bg(i, label)")], "Nn": [rules.direct("Nn(i, label)", "not Bg(i, _)")]}
    else:
        steps = {"Dis": [rules.direct("Dis(i, label)"), rules.bridged("Dis(i, label)")]}
    undecided = " ∧ ".join(f"not {step}(i, _)" for step in steps)
    last = [
        f"Size(label, rows: count()) ?- {rules.train}.",
        "Majority(label) ?- Size(label, rows) top 1 by rows.",
        "",
        *(f'Vote(i, label, source: "{step.lower()}") ?- {step}(i, label).' for step in steps),
        f'Vote(i, label, source: "majority") ?- Test(@row: i) ∧ Majority(label) ∧ {undecided}.',
    ]
    return "\n\n".join([*(clause for clauses in steps.values() for clause in clauses), "\n".join(last)])


class RuleLearner(Learner):
    @cached_property
    def search(self) -> NeighbourSearch:
        return NeighbourSearch(self.training, self.training.settings.k)

    def vote(self, texts: pa.Array, top: int) -> Votes:
        rows, (labels, steps), scores = self.search.ask(texts, voting_program(self.search.rules, self.name))
        encoded = pc.dictionary_encode(steps)
        sources = np.array(encoded.dictionary.to_pylist(), np.str_)[arrow.to_numpy(encoded.indices)]
        votes = Votes(rows, arrow.to_numpy(labels), np.where(sources == MAJORITY, 0, scores), sources)
        return votes.best(top)


class Direct(RuleLearner):
    name = "nn"

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return matched_examples(self.training, votes, self.search.direct(texts))


class Bridged(RuleLearner):
    name = "bg"

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        bridged, direct = self.search.bridged(texts), self.search.direct(texts)
        fell_back = ~np.isin(direct.rows, bridged.rows)
        return matched_examples(self.training, votes, bridged, direct.take(fell_back))


class Disjunction(RuleLearner):
    name = "dis"

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return matched_examples(self.training, votes, self.search.direct(texts), self.search.bridged(texts))
