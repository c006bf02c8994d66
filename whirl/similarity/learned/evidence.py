"""What each agreement is worth, after Fellegi and Sunter: the log of how much likelier it is in a match."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from whirl.columns.arrays import Floats, offsets_of, sort_order
from whirl.similarity.learned.candidates import Pairs
from whirl.similarity.learned.comparing import Compared, Comparer
from whirl.similarity.learned.kinds import Kind
from whirl.similarity.learned.levels import BLANK, CONFLICTS, DIFFERENT, EQUAL, LEVELS
from whirl.similarity.learned.lexicon import IMAGINED_RECORDS
from whirl.similarity.learned.records import Field, Records
from whirl.support import runtime

Worths = NDArray[np.float32]

_PAIRS_PER_TASK = 2**16
_RANDOM_PAIRS, _AGREEING_PAIRS = 60_000, 1500
# How many pairs it takes to outweigh what is usual for a kind.
_USUAL_MATCHES, _USUAL_AGREEING = 30, 30
# A level at least so alike counts as agreement, where fields are checked for saying the same thing.
AGREES = 0.7
# Neighbours are far commoner among candidates than among random pairs.
_CHANCE_OF_CONFLICT = 0.3
_USUAL_TOGETHER, _STRAY_MATCHES = 0.3, 0.2
_USUAL_PARTNERS = 0.5
# Beliefs count to this power. Many doubtful pairs would otherwise teach that a match is what they are.
_SURENESS = 4


@dataclass(frozen=True, eq=False)
class Samples:
    """Random pairs; and for each field, random pairs that are equal in it."""

    random: Compared
    agreeing: list[Compared]

    @classmethod
    def of(cls, comparer: Comparer) -> "Samples":
        records, draw = comparer.records, np.random.default_rng(0)
        first = 0 if records.is_one_table else records.probes
        size = min(_RANDOM_PAIRS, records.probes * (records.count - first))
        pairs = [
            Pairs(
                draw.integers(max(records.probes, 1), size=size),
                first + draw.integers(max(records.count - first, 1), size=size),
            )
        ]
        pairs += [_agreeing(field, records, draw) for field in records.fields]
        pairs = [each.take(np.flatnonzero(each.ones != each.others)) for each in pairs]
        compared = comparer.compare(Pairs(*map(np.concatenate, zip(*pairs, strict=True))))
        ends = offsets_of(np.array([len(each.ones) for each in pairs]))
        random, *agreeing = (compared.take(slice(*ends[at : at + 2])) for at in range(len(pairs)))
        return cls(random, agreeing)


def _agreeing(field: Field, records: Records, draw: np.random.Generator) -> Pairs:
    ones = draw.permutation(records.probes)[:_AGREEING_PAIRS]
    first = 0 if records.is_one_table else records.probes
    members = first + sort_order([field.codes[first:]])
    codes, wanted = field.codes[members], field.codes[ones]
    starts, ends = (np.searchsorted(codes, wanted, side) for side in ("left", "right"))
    has = (wanted >= 0) & (ends > starts)
    return Pairs(ones[has], members[draw.integers(starts[has], ends[has])])


@dataclass(frozen=True, eq=False)
class FieldWeights:
    """Each level's share among matches and among other pairs; and how many things have each value."""

    field: Field
    among_matches: Floats
    among_others: Floats
    holders: NDArray[np.float32]
    things: float

    @cached_property
    def worths(self) -> Floats:
        """Of each level, before a value's rarity counts. Being more alike is never worth less."""
        worths: Floats = np.log(self.among_matches / self.among_others)
        worths[DIFFERENT] = min(worths[DIFFERENT], 0)
        return np.minimum(worths, max(worths[EQUAL], 0)) if self.field.numbers is None else worths

    @property
    def potential(self) -> float:
        """What it usually adds to a match."""
        return float(
            max(self.worths[EQUAL], 0) * (self.field.codes >= 0).sum() / max(len(self.field.codes), 1)
        )

    @cached_property
    def likenesses(self) -> Floats:
        return np.array([level.likeness for level in LEVELS[self.field.kind.comparison]])

    def within(self, field: Field, holders: NDArray[np.float32]) -> "FieldWeights":
        """The same, for a few records of the table that have codes of their own."""
        other = replace(self, field=field, holders=holders)
        other.__dict__.update(worths=self.worths, likenesses=self.likenesses)
        return other

    def equality(self, pairs: Pairs, shares: NDArray[np.float32]) -> Worths:
        """What agreeing on the commoner of each pair's values is worth. A pair's own records don't count."""
        one, other = (self.field.codes[side] for side in pairs)
        rivals = np.maximum(
            self.holders[one] - shares[pairs.ones], self.holders[other] - shares[pairs.others]
        )
        rivals = (rivals - shares[pairs.others] * (one == other)).clip(0)
        usual = (
            IMAGINED_RECORDS * self.field.kind.chance * IMAGINED_RECORDS / (IMAGINED_RECORDS + self.things)
        )
        unseen = min(1.0, self.things * self.among_others[EQUAL])
        chance = (rivals + usual + unseen) / (self.things + IMAGINED_RECORDS)
        worths: Worths = np.log(self.among_matches[EQUAL] / chance).clip(0).astype(np.float32)
        return worths


@dataclass(frozen=True, eq=False)
class Rates:
    """What `Weights` has learned that holds for other rows too. `partners` is how many a record has."""

    among_matches: list[Floats]
    among_others: list[Floats]
    ceilings: Floats
    partners: float


@dataclass(frozen=True, eq=False)
class Weights:
    """`shares[r]` is the part of a thing that record r is believed to be: a half, if it has one duplicate.

    `ceilings[f, g]` is the most that agreeing in field g adds, once the stronger field f agrees. `prior`
    is the log of the odds that a random pair is a match.
    """

    fields: list[FieldWeights]
    shares: NDArray[np.float32]
    ceilings: Floats
    partners: float
    prior: float

    @classmethod
    def of(cls, records: Records, rates: Rates, beliefs: "Beliefs | None") -> "Weights":
        """How rare each value is comes from these records."""
        shares, fields = _shares(records, beliefs), []
        for field, matches, others in zip(
            records.fields, rates.among_matches, rates.among_others, strict=True
        ):
            holders = np.bincount(field.codes + 1, shares, len(field.values) + 1)
            things = float(holders[1:].sum())
            fields.append(
                FieldWeights(field, matches, others, np.roll(holders, -1).astype(np.float32), things)
            )
        prior = float(np.log(rates.partners / records.size))
        return cls(fields, shares, rates.ceilings, rates.partners, prior)

    @property
    def rates(self) -> Rates:
        matches = [each.among_matches for each in self.fields]
        return Rates(matches, [each.among_others for each in self.fields], self.ceilings, self.partners)

    def log_odds(self, compared: Compared) -> Worths:
        def total(part: slice) -> Worths:
            own = compared.take(part)
            return np.asarray(self.together(own, self.separately(own)).sum(0) + np.float32(self.prior))

        totals = runtime.current().map(total, runtime.slices(len(compared), _PAIRS_PER_TASK))
        return np.concatenate([np.empty(0, np.float32), *totals])

    def separately(self, compared: Compared) -> Worths:
        """Each field's evidence for each pair, as if the fields had nothing to do with each other."""
        found = np.empty(compared.levels.shape, np.float32)
        for place, (weights, levels) in enumerate(zip(self.fields, compared.levels, strict=True)):
            found[place] = weights.worths[levels]
            alike = np.flatnonzero((found[place] > 0) | (levels == EQUAL))
            equality = weights.equality(compared.pairs.take(alike), self.shares)
            is_equal = levels[alike] == EQUAL
            found[place, alike] = np.where(is_equal, equality, np.minimum(found[place, alike], equality))
        return found

    def together(self, compared: Compared, separate: Worths) -> Worths:
        """The same, counting once what several fields say."""
        found = separate.copy()
        for strong, weights in enumerate(self.fields):
            agrees = (weights.likenesses >= AGREES)[compared.levels[strong]]
            for weak in np.flatnonzero(np.isfinite(self.ceilings[strong])):
                np.minimum(found[weak], self.ceilings[strong, weak], out=found[weak], where=agrees)
        return found


class Beliefs:
    """The probability that each of some pairs is a match. Any other pair is none."""

    def __init__(self, compared: Compared, probabilities: Floats, count: int) -> None:
        self.compared, self.probabilities, self._count = compared, probabilities, count
        likely = np.flatnonzero(probabilities > 0.01)
        keys = compared.pairs.take(likely).keys(count)
        order = np.argsort(keys)
        self._keys, self._sorted = (
            np.append(keys[order], count**2),
            np.append(probabilities[likely][order], 0),
        )
        self.totals = sum(np.bincount(side, probabilities, count) for side in compared.pairs)

    @property
    def matches(self) -> float:
        """How many pairs are likelier than not."""
        return float(self.probabilities[self.probabilities > 0.5].sum())

    def about(self, pairs: Pairs) -> Floats:
        keys = pairs.keys(self._count)
        places = np.searchsorted(self._keys, keys)
        return np.where(self._keys[places] == keys, self._sorted[places], 0)


def learn_weights(records: Records, samples: Samples, beliefs: Beliefs | None) -> Weights:
    """With no beliefs, matches are taken to be as usual for each kind of field."""
    shares = _shares(records, beliefs)

    def doubt(sample: Compared) -> Floats:
        return np.ones(len(sample)) if beliefs is None else 1 - beliefs.about(sample.pairs)

    partners = _USUAL_PARTNERS
    if beliefs is not None:
        partners = (beliefs.matches * (1 + records.is_one_table) + _USUAL_MATCHES * partners) / (
            records.probes + _USUAL_MATCHES
        )
    random_doubt, rates = doubt(samples.random), Rates([], [], np.empty(0), partners)
    if beliefs is not None:
        likely = np.flatnonzero(beliefs.probabilities > 0.3)
        # A large group has very many pairs, and would otherwise speak for the whole table.
        votes = beliefs.probabilities[likely] ** _SURENESS * np.minimum(
            2 * shares[beliefs.compared.pairs.ones[likely]], 1
        )
    for place, field in enumerate(records.fields):
        matches, others = _usual(field)
        seen = _shares_of(samples.random.levels[place], random_doubt, others, 1.0)
        trust = (records.count / (records.count + IMAGINED_RECORDS)) ** 2
        others = trust * seen + (1 - trust) * others
        if (conflict := CONFLICTS.get(field.kind.comparison)) is not None:
            others[conflict] = max(others[conflict], _CHANCE_OF_CONFLICT)
        if beliefs is not None:
            matches = _shares_of(beliefs.compared.levels[place, likely], votes, matches, _USUAL_MATCHES)
            unlike = [DIFFERENT] if conflict is None else [DIFFERENT, conflict]
            matches[unlike] = matches[unlike].clip(max=field.kind.most_different)
        matches[BLANK] = others[BLANK] = 1
        rates.among_matches.append(matches)
        rates.among_others.append(others)
    weights = Weights.of(records, rates, beliefs)
    doubts = [doubt(sample) for sample in samples.agreeing]
    return replace(weights, ceilings=_ceilings(weights.fields, samples, doubts))


def _shares(records: Records, beliefs: Beliefs | None) -> NDArray[np.float32]:
    totals = np.zeros(records.count) if beliefs is None else np.asarray(beliefs.totals)
    return (1 / (1 + totals)).astype(np.float32)


def _usual(field: Field) -> tuple[Floats, Floats]:
    kind, levels = field.kind, LEVELS[field.kind.comparison]
    matches = np.array([level.among_matches for level in levels], np.float64)
    matches *= (1 - kind.constancy) / matches.sum()
    matches[EQUAL] = kind.constancy
    others = np.array([level.among_others for level in levels], np.float64) * kind.chance
    others[DIFFERENT + 1 :] = others[DIFFERENT + 1 :].clip(1e-6, 0.3 / len(levels))
    others[DIFFERENT] = 1 - others.sum()
    return matches, others


def _shares_of(levels: NDArray[np.int8], votes: Floats, usual: Floats, strength: float) -> Floats:
    """Of the pairs that are not blank."""
    counts = np.bincount(levels, votes, len(usual)) + strength * usual
    counts[BLANK] = 0
    found: Floats = counts / counts.sum()
    return found


def _ceilings(fields: list[FieldWeights], samples: Samples, doubts: list[Floats]) -> Floats:
    """From how often different things that agree in one field agree in another: a postcode, and its town."""
    ceilings = np.full((len(fields), len(fields)), np.inf)
    order = np.argsort([weights.among_others[EQUAL] for weights in fields], kind="stable").tolist()
    for rank, strong in enumerate(order):
        levels = samples.agreeing[strong].levels
        against = np.array([each.worths[row].clip(max=0) for each, row in zip(fields, levels, strict=True)])
        for weak in order[rank + 1 :]:
            weights, kinds = fields[weak], (fields[strong].field.kind, fields[weak].field.kind)
            if not _may_imply(*kinds):
                continue
            # Only the other fields can tell that a pair is no match.
            doubt = doubts[strong] * (1 - np.exp((against.sum(0) - against[weak]) / 4)) ** 2
            is_agreement, is_given = weights.likenesses >= AGREES, levels[weak] != BLANK
            alone = float(weights.among_others[is_agreement].sum())
            usual = max(alone, _USUAL_TOGETHER * _share_a_home(*kinds))
            # Some matches always look like others, so those count only where they are many.
            strength = _USUAL_AGREEING + _STRAY_MATCHES * is_given.sum()
            chance = (doubt @ is_agreement[levels[weak]] + strength * usual) / (doubt @ is_given + strength)
            if chance > 2 * alone + 0.1:
                ceilings[strong, weak] = max(np.log(weights.among_matches[is_agreement].sum() / chance), 0)
    return ceilings


def _share_a_home(*kinds: Kind) -> bool:
    return all(kind.role == "where" or kind.name == "phone" for kind in kinds)


def _may_imply(strong: Kind, weak: Kind) -> bool:
    """Nothing that different people share decides their given names, or their dates of birth."""
    if strong.role in ("given", "who", "when"):
        return weak.name == "category" or (strong.role == "who" and weak.role == "where")
    return weak.role in ("where", "what") or weak.name in ("phone", "surname") or strong.name == "email"
