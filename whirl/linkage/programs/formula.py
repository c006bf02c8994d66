"""The formula: a product of one similarity for each column, with fixed weights. It reads `--similarity`."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Ints, all_ones, group
from whirl.database import Database
from whirl.errors import Source, WhirlError, counted, quoted
from whirl.jobs.inputs import Input, as_share
from whirl.jobs.programs import answers, call, key_of, rule
from whirl.linkage.programs.scorer import PairScorer
from whirl.linkage.programs.spanning import spanning_rules
from whirl.linkage.schema.arguments import Pairing, require_kind
from whirl.linkage.schema.fields import Schema
from whirl.linkage.settings import DEFAULT_SIMILARITY, MatchSettings, Similarities
from whirl.logical.clauses import bind_rule
from whirl.logical.constants import Constants
from whirl.logical.plan import ALLOWANCE
from whirl.similarity import registry
from whirl.similarity.protocols import Measure, Typed
from whirl.support.runtime import Progress
from whirl.syntax import nodes
from whirl.syntax.parser import parse
from whirl.syntax.quoting import quote

# However many further columns there are, blanks in all of them leave about 0.85 of a score, and
# disagreement about 0.7. So the default threshold of `dedupe` forgives the first, and not the second.
_SHARED_WEIGHT = 0.3
# Beside meaning, the first column's terms have this weight, so that texts which share none can match.
_TERMS_WEIGHT = 0.8
# Unrelated dates and addresses still share a few common terms.
_ALIKE = 0.2
# Where the mean row shares its first text with so many, not all links are listed.
_MANY_NAMESAKES = 64
# A task sets these itself.
_OWN_OPTIONS = ("idf", "weight")
# A shell takes away quotes, so these two values need none. A quoted text is matched only to be passed over.
_UNQUOTED = re.compile(r"""("[^"]*"|'[^']*')|\b(near|synonyms)\s*=\s*([^"',\s][^,]*)""")
_HINT = (
    "give mixed, words, chars, sound, edit, jaro or near=DISTANCE; the first four may add "
    'stop="WORDS" or synonyms=FILE; for one column, write COLUMN:OPTIONS'
)


class FormulaScorer(PairScorer):
    """A weight of None makes a column necessary: rows with no term in common there are no match."""

    unscored = "its text shares no term with the representative of its group"

    def __init__(self, schema: Schema, settings: MatchSettings, progress: Progress | None = None) -> None:
        super().__init__(schema, settings, progress)
        if not schema.fields:
            raise WhirlError("`on` names no column", hint="give the column whose texts are to be compared")
        left, right = schema.left, schema.right
        self._first, *further = (Pairing(*field.left, *field.right) for field in schema.fields)
        self.weights: dict[Pairing, float | None] = {self._first: None}
        self.weights |= {pairing: round(_SHARED_WEIGHT / len(further), 4) for pairing in further}
        for name, weight in (settings.weights or {}).items():
            self.weights |= dict.fromkeys(self._named(name, "a weight"), as_share(weight, "a weight"))
        measures, shared, own = _SimilarityOptions(), DEFAULT_SIMILARITY, dict[Pairing, str]()
        given = () if settings.similarity is None else settings.similarity
        for column, options in _by_column(given, lambda name: left.has(name) or right.has(name)):
            if column is None:
                shared = measures.checked(options)
            else:
                own |= dict.fromkeys(self._named(column, "a similarity"), measures.checked(options))
        self._options = dict.fromkeys(self.weights, shared) | own
        for pairing, options in self._options.items():
            if isinstance(measure := _measure_of(options), Typed) and measure.operand_kind:
                require_kind(left, pairing.left, measure.operand_kind)
                require_kind(right, pairing.right, measure.operand_kind)
        self.inputs += measures.synonyms.values()
        if further:
            self.factors = [field.name for field in schema.fields] + (["meaning"] if self.meaning else [])

    def similarities(self) -> list[str]:
        """One for each compared column, and then any by meaning."""
        (_, weight), *further = self.weights.items()
        by_terms, *by_meaning = self.to_representative(weight)
        return [by_terms, *(self._similar(*each) for each in further), *by_meaning]

    def to_representative(self, weight: float | None = None) -> list[str]:
        if self.meaning is None:
            return [self._similar(self._first, weight)]
        options = f"meaning, model={quote(self.meaning)}" + ("" if weight is None else f", weight={weight}")
        lesser = round(_TERMS_WEIGHT * (1 if weight is None else weight), 4)
        one, other = self._cells(self._first)
        return [self._similar(self._first, lesser), f"{one} ~[{options}] {other}"]

    def links(self, is_shown: bool) -> list[str]:
        least, (first, *further) = self.settings.threshold, self.similarities()
        firsts = call("First", ["j", *self.sides[1].variables(self.columns(1))])
        rows = [self.row(0), firsts, "j < i", *self.equalities()]
        body = [*rows, f"{first} >= {least}", *further]
        head = call("First", ["j: min(i)", *self.sides[0].variables(self.columns(0))])
        copies = [
            "# Rows are compared with the first of each set of copies, so that n copies take n links.",
            f"{head} ?- {self.row(0)}.",
        ]
        if list(self.weights.values()) == [None] and not further:
            return [*copies, rule("Link(i, j)", body)]
        cells = list(map(self._cells, self.weights))
        if self.weights[self._first] is None:
            filled = f"{self._similar(self._first)} > 0"
        else:
            filled = f"not ({' ∧ '.join(f'missing({one})' for one, _ in cells)})"
        cut = f"top all min {least}" if further else ""
        matches = [rule("Match(i, j)", body, cut)]
        if not is_shown and self._is_worth_spanning:
            tests = [f"{first} >= {least}", *further, *self.equalities()]
            matches = spanning_rules(self, [pairing.left for pairing in self.weights], tests, cut)
        return [
            *copies,
            *matches,
            "# Identical rows match, even if blanks hold their score down.",
            rule(
                "Match(i, j)", [*rows, *(f"{key_of(one)} = {key_of(other)}" for one, other in cells), filled]
            ),
            "Link(i, j) ?- Match(i, j).",
        ]

    @property
    def _is_worth_spanning(self) -> bool:
        """Cosines of a column with itself are symmetric, unless rows have scores of their own."""
        table, weight = self.schema.left, self.weights[self._first]
        copies = np.bincount(table.column(self._first.left).codes + 1)[1:]
        return bool(
            copies @ copies >= _MANY_NAMESAKES * table.count
            and len(self.weights) > 1
            and self.meaning is None
            and (weight is None or 1 - weight / 2 < self.settings.threshold - 2 * ALLOWANCE)
            and all("idf" in _measure_of(options).options for options in self._options.values())
            and all(left == right for left, right in (*self.weights, *self.schema.exact))
            and (table.stored is None or all_ones(table.stored.scores))
        )

    def warnings(self, database: Database, groups: Ints, scores: Floats) -> list[str]:
        """Links chain; and a column with a weight is only evidence, so rows are linked in spite of it."""
        table, half, notices = self.schema.left, self.settings.threshold / 2, []
        if strays := int((scores[table.column(self._first.left).present] < half).sum()):
            notices.append(
                f"chains of links put {counted(strays, 'row')} in a group whose representative scores under "
                f"{half:g}; a higher `min`, or more columns, will break them"
            )
        for pairing, weight in self.weights.items():
            if weight and len(found := self._disagreeing(database, pairing, groups)):
                notices.append(
                    f"the rows of {counted(len(found), 'group')} wholly disagree on "
                    f"{quoted(table.names[pairing.left])}, first those of group {found[0] + 1}; "
                    "a higher weight or `min` will part them"
                )
        return notices

    def _disagreeing(self, database: Database, pairing: Pairing, groups: Ints) -> Ints:
        """The groups in which a cell is unlike the first that is filled."""
        cells = self.schema.left.column(pairing.left)
        rows = np.flatnonzero(cells.present & (np.bincount(groups)[groups] > 1))
        labels, firsts = group([groups[rows]], len(rows))
        samples = rows[firsts[labels]]
        differs = cells.codes[rows] != cells.codes[samples]
        rows, samples = rows[differs], samples[differs]
        if len(rows):
            numbers = [arrow.from_numpy(rows + 1), arrow.from_numpy(samples + 1)]
            database.load("Compared", pa.Table.from_arrays(numbers, ["i", "j"]))
            literals = [side.literal("Table", [pairing.left]) for side in self.sides]
            body = ["Compared(i, j)", *literals, f"{self._similar(pairing)} >= {_ALIKE}"]
            rows = np.setdiff1d(rows, answers(database, rule("Alike(i)", body))[0].rows)
        return np.unique(groups[rows])

    def _similar(self, pairing: Pairing, weight: float | None = None) -> str:
        """Any statistics come from the right."""
        (one, other), options = self._cells(pairing), [self._options[pairing]]
        options += [f"idf={other}"] if "idf" in _measure_of(options[0]).options else []
        options += [] if weight is None else [f"weight={weight}"]
        return f"{one} ~[{', '.join(options)}] {other}"

    def _cells(self, pairing: Pairing) -> tuple[str, str]:
        return self.sides[0].variable(pairing.left), self.sides[1].variable(pairing.right)

    def _named(self, name: str, what: str) -> list[Pairing]:
        """The compared columns of that name in the left table, or else in the right."""
        for side, table in enumerate((self.schema.left, self.schema.right)):
            found = [each for each in self.weights if table.has(str(name)) and each[side] == table.find(name)]
            if found:
                return found
        compared = ", ".join(field.name for field in self.schema.fields)
        hint = f"the compared columns are {compared}"
        raise WhirlError(f"{quoted(str(name))} has {what}, but is not compared", hint=hint)


def _by_column(given: Similarities, is_column: Callable[[str], bool]) -> Iterator[tuple[str | None, str]]:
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
class _SimilarityOptions:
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
