"""`nn`, `bg` and `dis`: the methods that are WHIRL programs, fall-backs and all."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.tasks.learning.evidence import matched_examples
from whirl.tasks.learning.matches import Matcher
from whirl.tasks.learning.model import MAJORITY, Model, Votes


class RuleModel(Model):
    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.training)

    def vote(self, texts: pa.Array, top: int) -> Votes:
        rows, (labels, steps), scores = self.matcher.ask(texts, self.matcher.programs.votes(self.name))
        encoded = pc.dictionary_encode(steps)
        sources = np.array(encoded.dictionary.to_pylist(), np.str_)[arrow.to_numpy(encoded.indices)]
        votes = Votes(rows, arrow.to_numpy(labels), np.where(sources == MAJORITY, 0, scores), sources)
        return votes.best(top)


class Direct(RuleModel):
    name = "nn"

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return matched_examples(self.training, votes, self.matcher.direct(texts))


class Bridged(RuleModel):
    name = "bg"

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        bridged, direct = self.matcher.bridged(texts), self.matcher.direct(texts)
        fell_back = ~np.isin(direct.rows, bridged.rows)
        return matched_examples(self.training, votes, bridged, direct.take(fell_back))


class Disjunction(RuleModel):
    name = "dis"

    def why(self, texts: pa.Array, votes: Votes) -> list[str]:
        return matched_examples(self.training, votes, self.matcher.direct(texts), self.matcher.bridged(texts))
