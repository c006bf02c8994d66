"""Explains a line of a join or a dedupe, by scoring its two rows again."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from whirl.columns.arrays import Ints
from whirl.database import Database
from whirl.explanations.structure import Derivation
from whirl.tasks.inputs import Input


@dataclass(frozen=True, eq=False)
class Reasons:
    """`body` scores row `i` against row `j`, and line n is about the positions `left[n]` and `right[n]`.

    `otherwise` says why a line has no score, or one of 0; it may also have -1 in `right`. A database
    that has `fitted` a matcher to the tables spares learning it again.
    """

    tables: list[Input]
    body: list[str]
    left: Ints
    right: Ints
    otherwise: str
    threads: int | None
    fitted: Database | None = None

    def __call__(self, line: int) -> list[Derivation]:
        rows = [f"i = {self.left[line] + 1}", f"j = {self.right[line] + 1}"]
        found = self._database.query(f"?- {' ∧ '.join([*self.body, *rows])} top all.")
        if not len(found):
            return [Derivation(self.otherwise, 0.0)]
        clause = re.sub(r"\n +", " ", " ∧ ".join(self.body))
        return [replace(each, clause=clause) for each in found.why(0).derivations]

    @cached_property
    def _database(self) -> Database:
        """Made on demand, so that a result does not hold on to the indexes of its search."""
        if self.fitted is not None:
            return self.fitted
        database = Database(threads=self.threads)
        for table in self.tables:
            database.load(table.relation, table.source)
        return database
