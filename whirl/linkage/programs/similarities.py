"""Reads `--similarity`: the options of `~`, for all compared columns or for one."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from whirl.errors import Source, WhirlError, counted, quoted
from whirl.jobs.inputs import Input
from whirl.linkage.settings import DEFAULT_SIMILARITY, Similarities
from whirl.logical.clauses import bind_rule
from whirl.logical.constants import Constants
from whirl.similarity import registry
from whirl.similarity.protocols import Measure, OperandKind, Typed
from whirl.syntax import nodes
from whirl.syntax.parser import parse
from whirl.syntax.quoting import quote

# A task sets these itself.
_OWN_OPTIONS = ("idf", "weight")
# A shell takes away quotes, so these two values need none. A quoted text is matched only to be passed over.
_UNQUOTED = re.compile(r"""("[^"]*"|'[^']*')|\b(near|synonyms)\s*=\s*([^"',\s][^,]*)""")
_HINT = (
    "give mixed, words, chars, sound, edit, jaro or near=DISTANCE; the first four may add "
    'stop="WORDS" or synonyms=FILE; for one column, write COLUMN:OPTIONS'
)


def by_column(given: Similarities, is_column: Callable[[str], bool]) -> Iterator[tuple[str | None, str]]:
    """Each entry's column, or None if it is for all, and its options. A name may itself hold a colon."""
    entries: object = list(given.items()) if isinstance(given, Mapping) else given
    for entry in entries if isinstance(entries, list | tuple) else [entries]:
        match entry:
            case (str(column), str(options)):
                yield column, options
            case str():
                cuts = [(entry[: at.start()], entry[at.end() :]) for at in re.finditer(":", entry)]
                # If no column fits, the text before a colon is still meant for one, unless it is an option.
                guess = cuts[0] if cuts and "=" not in cuts[0][0] else (None, entry)
                yield next((cut for cut in reversed(cuts) if is_column(cut[0])), guess)
            case _:
                raise WhirlError(f"{quoted(str(entry))} is not a similarity", hint=_HINT)


@dataclass
class Measures:
    """Checks options, and gathers the files of `synonyms` that they name."""

    synonyms: dict[str, Input] = field(default_factory=dict)

    def checked(self, similarity: str) -> str:
        """The options, written afresh from their parse so that nothing else can come with them."""
        options = _parsed(similarity)
        if any(option.name.name == "learned" for option in options):
            hint = "write --learn; in Python, `learn=True`"
            raise WhirlError("the learned matcher compares whole rows, so it is no `similarity`", hint=hint)
        written = [self._written(option) for option in options]
        has_kind = any(option.name.name not in ("stop", "synonyms") for option in options)
        checked = ", ".join(written if has_kind else [DEFAULT_SIMILARITY, *written])
        _measure_of(checked)
        return checked

    def _written(self, option: nodes.Option) -> str:
        match option.name.name, option.value:
            case "synonyms", nodes.Constant(value=str(path)):
                return f"synonyms={self._read(path).relation}"
            case name, nodes.Constant(value=str(words)):
                return f"{name}={quote(words)}"
            case name, value:
                return name if value is None else f"{name}={value.span.text}"

    def _read(self, path: str) -> Input:
        if path not in self.synonyms:
            table = Input.read(f"Synonyms{len(self.synonyms) + 1 if self.synonyms else ''}", path)
            if len(table.names) < 2:
                message = f"synonyms are pairs, but {table.title} has {counted(len(table.names), 'column')}"
                raise WhirlError(message, hint="give it a header, then two spellings on each row")
            self.synonyms[path] = table
        return self.synonyms[path]


def takes_statistics(options: str) -> bool:
    return "idf" in _measure_of(options).options


def operand_kind(options: str) -> OperandKind | None:
    """What the cells must be, unless any text will do."""
    measure = _measure_of(options)
    return measure.operand_kind if isinstance(measure, Typed) else None


def _measure_of(options: str) -> Measure:
    [rule] = parse(Source(f"?- T(a, _) ∧ a ~[{options}] a"))
    assert isinstance(rule, nodes.Rule)
    schemas = dict.fromkeys(["T", *re.findall(r"Synonyms\d*", options)], ("one", "other"))
    try:
        return bind_rule(rule, schemas, Constants({})).similarities[0].measure
    except WhirlError as error:
        # The user has not seen this program, so a place in it would explain nothing.
        raise WhirlError(error.message, hint=error.hint) from None


def _parsed(similarity: str) -> tuple[nodes.Option, ...]:
    wrong = WhirlError(f"{quoted(similarity)} is not a similarity", hint=_HINT)
    spelled = _UNQUOTED.sub(lambda found: found[1] or f"{found[2]}={quote(found[3].strip())}", similarity)
    text = f"?- a ~[{spelled}] b"
    try:
        statements = parse(Source(text))
    except WhirlError:
        raise wrong from None
    match statements:
        case [nodes.Rule(body=[nodes.Similarity() as node])] if node.right.span.start == len(text) - 1:
            names = [option.name.name for option in node.options]
            measures = [registry.measure_named(name) for name in names if name in registry.names()]
            known = {*registry.names(), "stem", "stop", "synonyms", *(o for m in measures for o in m.options)}
            if known.difference(_OWN_OPTIONS).issuperset(names) and not any(
                isinstance(option.value, nodes.Parameter) for option in node.options
            ):
                return node.options
    raise wrong
