"""Prints a clause's plan, and for `explain analyze` what each operator did."""

from dataclasses import dataclass, field

from whirl.errors import printable
from whirl.executor.clauses import ClauseRun
from whirl.executor.context import ClauseContext, Work
from whirl.logical.plan import NO_TABLE, Apply, Cell
from whirl.planner.plan import Checks, Join, Scan, Step


@dataclass
class _Printer:
    run: ClauseRun
    analyze: bool
    lines: list[str] = field(default_factory=list)

    def operator(
        self, depth: int, title: str, work: Work, estimate: float | None = None, counts: bool = True
    ) -> None:
        figures = (
            []
            if estimate is None
            else [f"estimated {estimate:,.0f}" if estimate < 1e15 else f"estimated {estimate:.0e}"]
        )
        if self.analyze:
            figures += [f"rows {work.rows:,}"] if counts else []
            figures += [f"postings read {work.postings:,}"] if work.postings else []
            figures += [f"candidates {work.candidates:,}"] if work.candidates else []
            figures += [f"pairs scored {work.pairs:,}"] if work.pairs else []
            figures.append(f"{work.seconds * 1000:,.1f} ms")
        self.note(depth, f"{title}  [{', '.join(figures)}]" if figures else title)

    def note(self, depth: int, text: str) -> None:
        self.lines.append("  " * depth + printable(text))

    def source(self, depth: int, source: Scan | Join) -> None:
        if isinstance(source, Join):
            self.source(depth, source.root)
            for step in source.steps:
                self.step(depth, step)
        elif source.atom is not None:
            atom = self.run.clause.atoms[source.atom]
            title = f"scan {atom.span.in_one_line}" if atom.table != NO_TABLE else "one row"
            self.operator(depth, title, self.run.context.work[source], source.estimate)
            if source.atom in self.run.context.seeded:
                self.note(depth + 1, "recursion seeded by a filter")
            self.checks(depth + 1, source.checks)

    def step(self, depth: int, step: Step) -> None:
        title = "lookup join" if self.run.plan.is_lookup else "join" if step.keys else "cross product"
        if step.indexed:
            is_range = self.run.context.conditions[step.indexed[0]].containment is None
            title = "range join" if is_range else "substring join"
        if step.is_ranked:
            title += ", in the order of `by`"
        if step.similarity is not None:
            title = f"search {self.similarity(step.similarity)}, {step.strategy}"
        self.operator(depth, title, self.run.context.work[step], step.estimate)
        for key in step.keys:
            self.note(depth + 1, f"key {self.condition(key)}")
        for index in step.indexed:
            self.note(depth + 1, f"index for {self.condition(index)}")
        for index in step.together[1:] if step.second is None else [step.second]:
            self.note(depth + 1, f"inside the search {self.similarity(index)}")
        if step.order is not None:
            self.note(depth + 1, f"inside the search {self.condition(step.order)}")
        if step.parent is not None:
            self.note(depth + 1, "searched ahead, to guide the steps before it")
        self.source(depth + 1, step.source)
        self.checks(depth + 1, step.checks)

    def checks(self, depth: int, checks: Checks) -> None:
        for index in checks.early:
            self.note(depth, f"filter {self.condition(index)}")
        for index in checks.similarities:
            self.note(depth, f"score {self.similarity(index)}")
        for index in checks.late:
            self.note(depth, f"filter {self.condition(index)}")
        for index in checks.factors:
            self.note(depth, f"multiply by {self.condition(index)}")

    def similarity(self, index: int) -> str:
        return self.run.clause.similarities[index].span.in_one_line

    def condition(self, index: int) -> str:
        return condition_text(self.run.context, index)


def condition_text(context: ClauseContext, index: int) -> str:
    condition = context.clause.conditions[index]
    if not isinstance(condition, Apply):
        return f"not {condition.span.in_one_line}"
    first = condition.operands[0]
    if isinstance(first, Cell) and first.span == condition.span:
        # A constant or a repeated variable in a relation literal.
        return f"{context.compiler.value(first).values.label} = {condition.span.in_one_line}"
    return condition.span.in_one_line


def describe_plan(run: ClauseRun, rows: int | None) -> str:
    """The operators in the order in which they act. `rows` is the answer's size, if it was run."""
    printer, clause, work = _Printer(run, rows is not None), run.clause, run.context.work
    if clause.similarities:
        printer.operator(0, "weigh", work["weigh"], counts=False)
    for scorer in run.context.scorers:
        printer.note(1, f"{scorer.similarity.span.in_one_line}: {scorer.space.describe()}")
    printer.source(0, run.plan)
    if clause.cut.text:
        printer.operator(
            0, f"cut {' '.join(clause.cut.text.split())}{' (default)' * clause.cut.is_default}", work["cut"]
        )
    work["project"].rows = work["groups"].rows if clause.group_cut else rows or 0
    verb = "aggregate" if clause.aggregates else "project"
    printer.operator(0, f"{verb} {', '.join(clause.names)}".rstrip(), work["project"])
    if clause.group_cut:
        title = f"cut the groups, {' '.join(clause.group_cut.text.split())}"
        printer.operator(0, title, Work(rows=rows or 0))
    return "\n".join(printer.lines)
