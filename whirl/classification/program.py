"""The whole program that classifies as `nn`, `bg` or `dis` does."""

from whirl.classification.features.neighbours import NeighbourRules
from whirl.classification.inputs.tables import JoinedTexts, Labeled, PooledTexts, Texts
from whirl.classification.learners.rules import RuleLearner, voting_program
from whirl.classification.methods import method_named
from whirl.errors import WhirlError
from whirl.jobs.programs import Side, call, fresh_names, labelled, rule
from whirl.syntax.quoting import quote


def program_for(
    train: Labeled, test: Texts, background: Texts | None, method: str, k: int, top: int, least: float
) -> str:
    """It gives the same labels, best first."""
    chosen = method_named(method, background is not None)
    if not issubclass(chosen.learner, RuleLearner):
        raise WhirlError(f"`{method}` is not a WHIRL program", hint="`nn`, `bg` and `dis` are")
    background = background if chosen.background != "unused" else None
    backgrounds = background.parts if isinstance(background, PooledTexts) else [background]
    if any(isinstance(texts, JoinedTexts) for texts in (train.column, test, *backgrounds)):
        raise WhirlError("a program is shown for one column of texts in each file, not for several")
    cleaning, examples = _training_literal(train)
    neighbours = NeighbourRules(
        k,
        _literal("Test", "i", {test.name: "x"}),
        examples,
        _literal("Background", "n", {background.name: "b"}) if background else "",
    )
    side, names = Side(test.source.names, "i", "a"), test.source.names
    row, *added = fresh_names(["row", "predicted", "source"], names)
    variables = ["i", *side.variables(range(len(names))), "label", "source"]
    head = call("Classified", labelled(dict(zip([row, *names, *added], variables, strict=True))))
    cuts = f"top {min(top, len(train.classes))} per i" + (f" min {least}" if least else "")
    body = ["Vote(i, label, source)", side.literal("Test"), *(['source != "majority"'] if least else [])]
    rules = "\n\n".join([*cleaning, voting_program(neighbours, method), rule(head, body, cuts)])
    loads = (texts.statement(rules) for texts in (train.column, test, background) if texts)
    return "\n".join([*loads, "", rules, ""])


def _training_literal(train: Labeled) -> tuple[list[str], str]:
    """Rows with no label must leave the statistics too, and a computed column has its own."""
    literal = _literal("Train", "j", {train.column.name: "y", train.label.name: "label"})
    label = "trim(label)" if train.was_trimmed else "label"
    for spelling, first in train.respelled.items():
        label = call("replace", [label, quote(spelling), quote(first)])
    if label == "label" and not train.label.cells.null_count:
        return [], literal
    head = f"Labeled(j, text: text(y), label: {label})"
    return [rule(head, [literal, "not missing(label)"])], "Labeled(j, y, label)"


def _literal(relation: str, row: str, variables: dict[str, str]) -> str:
    return call(relation, [f"@row: {row}", *labelled(variables)])
