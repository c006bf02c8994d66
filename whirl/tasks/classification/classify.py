"""Label each row of one table from the labeled rows of another."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import rank_in_run
from whirl.errors import WhirlError
from whirl.logical.plan import ALLOWANCE
from whirl.result import Result
from whirl.syntax.quoting import quote
from whirl.tasks.classification.methods import method_named
from whirl.tasks.classification.rules import RuleModel
from whirl.tasks.learning.model import Votes
from whirl.tasks.learning.programs import Programs
from whirl.tasks.learning.tables import Labeled, Texts, background_notices
from whirl.tasks.matching.tally import Tally
from whirl.tasks.programs import Side, call, fresh_names, labelled, rule

_ADDED = ["predicted", "source"]


@dataclass(eq=False)
class Classification:
    """One run. `tally`, `sources` and `unsure` sum up each row's best label, once `result` has been made."""

    train: Labeled
    test: Texts
    background: Texts | None
    method: str
    k: int
    top: int = 1
    least: float = 0.0
    why: bool = False
    tally: Tally = field(default_factory=Tally)
    sources: dict[str, int] = field(default_factory=dict)
    unsure: int = 0

    def __post_init__(self) -> None:
        self._method = method_named(self.method, self.background is not None)
        self._top = min(self.top, len(self.train.classes))

    def result(self) -> Result:
        """Every test row, in order: a line for each of its labels that is sure enough, or a blank one."""
        is_used, texts = self._method.background != "unused", self.test.texts
        notices = [*self.train.notices, *background_notices(self.background, is_used)]
        model = self._method.train(self.train.training(self.background, self.k))
        if model.name != self.method:
            notices.append(f"`{self.method}` leaves {len(self.train.classes):,} classes to `{model.name}`")
        votes = model.vote(texts, self._top)
        is_best, is_sure = rank_in_run(votes.rows) == 0, votes.scores >= self.least - ALLOWANCE
        # The majority's label rests on nothing, so it is unsure at any `min`.
        is_sure &= (votes.scores > 0) | (not self.least)
        self._sum_up(votes.take(is_best), int((is_best & ~is_sure).sum()))
        votes, is_sure = votes.take(is_best | is_sure), is_sure[is_best | is_sure]
        sources, numbers = np.unique(votes.sources, return_inverse=True)
        columns = [
            *self.test.source.table.take(arrow.from_numpy(votes.rows)).columns,
            self.train.classes.take(arrow.from_numpy(votes.labels, is_sure)),
            arrow.from_strings(sources.tolist()).take(arrow.from_numpy(numbers)),
        ]
        if self.why:
            columns.append(arrow.from_strings([line or None for line in model.why(texts, votes)]))
        names = self.test.source.names
        names += fresh_names([*_ADDED, "why"] if self.why else _ADDED, names)
        return Result.of(pa.Table.from_arrays(columns, names), votes.scores, notices)

    @property
    def program(self) -> str:
        """A whole program that gives the same labels, best first."""
        if not issubclass(self._method.model, RuleModel):
            raise WhirlError(f"`{self.method}` is not a WHIRL program", hint="`nn`, `bg` and `dis` are")
        test, background = self.test, self.background if self._method.background != "unused" else None
        cleaning, train = self._training_literal()
        programs = Programs(
            self.k,
            _literal("Test", "i", {test.name: "x"}),
            train,
            _literal("Background", "n", {background.name: "b"}) if background else "",
        )
        side, names = Side(test.source.names, "i", "a"), test.source.names
        row, *added = fresh_names(["row", *_ADDED], names)
        variables = ["i", *side.variables(range(len(names))), "label", "source"]
        head = call("Classified", labelled(dict(zip([row, *names, *added], variables, strict=True))))
        cuts = f"top {self._top} per i" + (f" min {self.least}" if self.least else "")
        body = ["Vote(i, label, source)", side.literal("Test"), *['source != "majority"'] * bool(self.least)]
        rules = "\n\n".join([*cleaning, programs.votes(self.method), rule(head, body, cuts)])
        loads = (texts.statement(rules) for texts in (self.train.column, test, background) if texts)
        return "\n".join([*loads, "", rules, ""])

    def _training_literal(self) -> tuple[list[str], str]:
        """Rows with no label must leave the statistics too, and a computed column has its own."""
        train = self.train
        literal = _literal("Train", "j", {train.column.name: "y", train.label.name: "label"})
        label = "trim(label)" if train.was_trimmed else "label"
        for spelling, first in train.respelled.items():
            label = call("replace", [label, quote(spelling), quote(first)])
        if label == "label" and not train.label.cells.null_count:
            return [], literal
        head = f"Labeled(j, text: text(y), label: {label})"
        return [rule(head, [literal, "not missing(label)"])], "Labeled(j, y, label)"

    def _sum_up(self, best: Votes, unsure: int) -> None:
        self.tally.add(best.scores)
        sources, counts = np.unique(best.sources, return_counts=True)
        self.sources, self.unsure = dict(zip(sources.tolist(), counts.tolist(), strict=True)), unsure


def _literal(relation: str, row: str, variables: dict[str, str]) -> str:
    return call(relation, [f"@row: {row}", *labelled(variables)])
