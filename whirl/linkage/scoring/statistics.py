"""What a table shows of its fields, without labels. It holds for similar rows too, so it is saved."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from whirl.columns import arrow
from whirl.columns.arrays import Floats, Singles, offsets_of, sort_order
from whirl.linkage.comparison import Comparer, Comparisons, Levels
from whirl.linkage.kinds.base import BLANK, DIFFERENT, EQUAL, Kind
from whirl.linkage.kinds.values import Directory
from whirl.linkage.peers import Peers, summable
from whirl.linkage.records import Field, Records
from whirl.linkage.scoring.network import LogOdds
from whirl.linkage.tables import Pairs

# A level at least so alike counts as agreement.
AGREES = 0.7
_RANDOM_PAIRS, _EQUAL_PAIRS, _CANDIDATES = 30_000, 1000, 5000
# How many pairs it takes to outweigh what is usual for a kind.
_USUAL_PAIRS = 5
_LANDMARKS, _QUANTILES = np.array([-9, -6, -3, 0, 4]), np.array([0.3, 0.6, 0.85])
DECOY_FIGURES = 2 * len(_LANDMARKS) + len(_QUANTILES)


class Survey(NamedTuple):
    """From samples of pairs, before any is scored. So nothing in it can confirm a wrong guess.

    For each field, `levels` has two shares of each level: among random pairs (u), and among the pairs that
    the other fields speak for. `support` is how many of those there are. `columns` has the share of the
    records that fill the field, of its values that are distinct and that recur, and their mean length.
    `implied[0, g, f]` is how often f agrees where g is equal; `implied[1]`, where the rest disagrees as well.
    """

    levels: list[Floats]
    support: Floats
    columns: Floats
    implied: Floats


class Round(NamedTuple):
    """From one pass over the pairs.

    For each field, `levels` has three shares of each level: among the matches (m), among those that are
    matches without that field, and among the candidates that are none. `support` has the numbers of the
    first two. `partners` has, for either side, the share of records with a partner and how many those have;
    and last the share of the matches that are in doubt. `against_decoys` gives the `decoys`.
    """

    levels: list[Floats]
    support: Floats
    partners: Floats
    decoys: Floats


def samples_of(records: Records, candidates: Pairs) -> list[Pairs]:
    """What a survey compares: random pairs, for each field some that are equal in it, and some candidates."""
    peers, draw = records.peers, np.random.default_rng(0)
    probes, targets = peers.sum(records.probes), peers.sum(len(records.targets))
    size = min(_RANDOM_PAIRS, probes * targets)
    ones, others = (draw.integers(max(count, 1), size=size) for count in (probes, targets))
    equal = records.map_fields(partial(_equal_in, records, records.value_counts))
    samples = [Pairs(ones, records.targets.start + others), *equal]
    some = Pairs(*(peers.spaced(side, _CANDIDATES) for side in candidates))
    return [*(pairs.take(pairs.ones != pairs.others) for pairs in samples), some]


def survey_of(comparer: Comparer, samples: list[Pairs]) -> Survey:
    records, compared = comparer.records, comparer.compare(Pairs.stacked(samples))
    fields, ends = records.fields, offsets_of(np.array([len(pairs.ones) for pairs in samples]))
    trust = records.total / (records.total + 50)
    u = [
        trust * _shares(_counts(field, levels[: ends[1]]), usual_shares(field.kind)[1], 1)
        + (1 - trust) * usual_shares(field.kind)[1]
        for field, levels in zip(fields, compared.levels, strict=True)
    ]
    alike = compared.take(slice(ends[1], None))
    alike = alike.take(np.unique(alike.pairs.keys(len(records)), return_index=True)[1])
    surprises = np.array(
        [
            surprisal(field.kind, own)[levels]
            for field, own, levels in zip(fields, u, alike.levels, strict=True)
        ]
    )
    # That a pair is no coincidence, by each field's others.
    votes = 1 / (1 + np.exp((np.log(records.size) + 2 - (surprises.sum(0) - surprises)).clip(-30, 30))) ** 2
    m = [
        _shares(_counts(field, levels, own), usual_shares(field.kind)[0])
        for field, levels, own in zip(fields, alike.levels, votes, strict=True)
    ]
    implied = [
        _implied(fields, compared.levels[:, ends[at] : ends[at + 1]], m, u, at - 1)
        for at in range(1, len(fields) + 1)
    ]
    return Survey(
        [np.array(both) for both in zip(u, m, strict=True)],
        (votes * (alike.levels != BLANK)).sum(1),
        np.array(records.map_fields(partial(_described, records, records.value_counts))),
        np.stack(implied, 1),
    )


def round_of(
    records: Records,
    comparisons: Comparisons,
    probabilities: Floats,
    partners: Floats,
    terms: LogOdds,
    decoys: Floats,
) -> Round:
    """Each record has so many `partners`."""
    pairs, peers = comparisons.pairs, records.peers
    # A large group has very many pairs, and would otherwise speak for the whole table.
    weights = 1 / np.maximum(partners[pairs.ones], partners[pairs.others]).clip(1)
    # Many doubtful pairs would otherwise teach that a match is what they are.
    votes, against = summable(probabilities**2 * weights), summable(1 - probabilities)
    logs = terms.total

    def learn(place: int, peers: Peers) -> tuple[Floats, Floats]:
        field, without = records.fields[place], expit((logs - terms.shares[place]).astype(np.float64))
        (m, u), all_votes = usual_shares(field.kind), (votes, summable(without**2 * weights), against)
        counts = peers.sum(np.array([_counts(field, comparisons.levels[place], each) for each in all_votes]))
        return np.array(list(map(_shares, counts, (m, m, u)))), counts[:2].sum(1)

    levels, support = zip(*records.map_fields(learn), strict=True)
    sides, found = [partners[: records.probes], partners[records.targets.start :]], []
    for side in map(summable, sides[:: -1 if records.probing == 1 else 1]):
        count, matched, links = peers.sum(np.array([len(side), side.clip(max=1).sum(), side.sum()]))
        found += [(matched + 1) / (count + 2), (links + 1) / (matched + 1)]
    doubtful, matches = peers.sum(summable(np.array([probabilities * against, probabilities])).sum(1))
    return Round(
        list(levels), np.array(support), np.array([*found, (doubtful + 0.5) / (matches + 2)]), decoys
    )


def against_decoys(best: NDArray[np.float32], decoys: NDArray[np.float32]) -> Floats:
    """Compares the log-odds of each probe's `best` pair with those of `decoys`, which show what chance gives.

    If hardly any probe fares as badly as the usual decoy, hardly any lacks a partner, however weak its best
    pair is. Gives the shares of either that pass some log-odds; and the share of the probes that lack a
    partner, as Storey estimates it, at three quantiles of the decoys.
    """
    passing = [((own[:, None] > _LANDMARKS).sum(0) + 1) / (len(own) + 2) for own in (best, decoys)]
    # Ties count half, since records with no candidate all have the same log-odds.
    ordered, best = np.sort(np.append(decoys, 0)), np.sort(best)
    ranks = (ordered.searchsorted(best) + ordered.searchsorted(best, "right")) / (2 * len(ordered))
    lacking = ((ranks[:, None] < _QUANTILES).sum(0) + 2 * _QUANTILES) / ((len(best) + 4) * _QUANTILES)
    return np.concatenate([*passing, lacking.clip(max=1.5)])


def counts_of(shares: Floats, support: float, usual: Floats) -> Floats:
    """How many pairs had each level, before what is `usual` was added to make the `shares`."""
    counts = (shares * (support + _USUAL_PAIRS) - _USUAL_PAIRS * usual).clip(0)
    counts[BLANK] = 0
    return counts


def usual_shares(kind: Kind) -> tuple[Floats, Floats]:
    """Each level's m and u, before anything is learned."""
    m = np.array([level.m for level in kind.all_levels], np.float64)
    m *= (1 - kind.constancy) / m.sum()
    m[EQUAL] = kind.constancy
    u = np.array([level.u or 1 for level in kind.all_levels], np.float64) * kind.chance
    u[DIFFERENT + 1 :] = u[DIFFERENT + 1 :].clip(1e-6, 0.3 / len(u))
    u[BLANK] = u[DIFFERENT] = 0
    u[DIFFERENT] = 1 - u.sum()
    return m, u


def surprisal(kind: Kind, u: Floats) -> Floats:
    """For each level, how unlikely it is that a random pair is at least as alike, in nats."""
    found: Floats = -np.log(((kind.likenesses >= kind.likenesses[:, None]) @ u).clip(1e-9, 1))
    found[BLANK] = 0
    return found


def _counts(field: Field, levels: NDArray[np.int8], votes: Floats | None = None) -> Floats:
    """Of the pairs that are not blank."""
    counts = np.bincount(levels, votes, len(field.kind.all_levels)).astype(np.float64)
    counts[BLANK] = 0
    return counts


def _shares(counts: Floats, usual: Floats, strength: float = _USUAL_PAIRS) -> Floats:
    found = counts + strength * usual
    found[BLANK] = 0
    return np.asarray(found / found.sum())


def _equal_in(records: Records, value_counts: list[Singles], place: int, peers: Peers) -> Pairs:
    """Random pairs. The records are in no order, so the first will do."""
    field, start, first = records.fields[place], records.targets.start, peers.before(len(records))
    counts = value_counts[place][records.target_side]
    seen = field.codes[: min(records.probes, max(50 * _EQUAL_PAIRS - first, 0))]
    probes = np.flatnonzero(counts[seen] > (not records.link_only))[:_EQUAL_PAIRS]
    texts = peers.head(field.values.texts.take(arrow.from_numpy(seen[probes])), _EQUAL_PAIRS)
    wanted = seen[probes] if peers.count == 1 else Directory.of(field.values.texts).find(texts)
    is_wanted = np.zeros(len(counts), np.bool_)
    is_wanted[wanted[wanted >= 0]] = True
    members = start + np.flatnonzero(is_wanted[field.codes[start:]])
    members = members[sort_order([field.codes[members]])]
    starts, ends = (np.searchsorted(field.codes[members], wanted, side) for side in ("left", "right"))
    sizes = np.array(peers.gather(ends - starts))
    drawn = starts + np.random.default_rng(0).integers(sizes.sum(0)) - sizes[: peers.rank].sum(0)
    others, is_here = np.zeros(len(drawn), np.int64), (drawn >= starts) & (drawn < ends)
    others[is_here] = first + members[drawn[is_here]]
    return Pairs(peers.head(first + probes, _EQUAL_PAIRS), peers.sum(others))


def _implied(fields: list[Field], levels: Levels, m: list[Floats], u: list[Floats], equal: int) -> Floats:
    """From pairs that are `equal` in one field."""
    weights = [np.log(one.clip(1e-9) / other.clip(1e-9)).clip(max=0) for one, other in zip(m, u, strict=True)]
    against, found = (
        np.array([own[row] for own, row in zip(weights, levels, strict=True)]),
        np.zeros((2, len(fields))),
    )
    for place, (field, own) in enumerate(zip(fields, levels, strict=True)):
        is_agreement, is_given = field.kind.likenesses >= AGREES, own != BLANK
        doubts = (1 - np.exp((against.sum(0) - against[place]) / 3)) ** 2
        for row, votes in enumerate((np.ones(len(own)), doubts)):
            chance = u[place][is_agreement].sum()
            found[row, place] = (votes @ is_agreement[own] + 2 * chance) / (votes @ is_given + 2)
    found[:, equal] = 0
    return found


def _described(records: Records, value_counts: list[Singles], place: int, peers: Peers) -> list[float]:
    field, own = records.fields[place], records.fields[place].codes[records.own]
    codes, probing = own[own >= 0], own[: records.probes][own[: records.probes] >= 0]
    counts = value_counts[place][records.target_side]
    sums = [len(codes), len(probing), np.count_nonzero(counts[probing] > (not records.link_only))]
    sums += [
        np.count_nonzero(peers.is_first(field.values.texts)),
        np.diff(field.values.spellings.starts)[codes].sum(),
    ]
    filled, probes, recurring, distinct, letters = peers.sum(np.array(sums))
    most = max(filled, 1)
    return [filled / max(records.total, 1), distinct / most, recurring / max(probes, 1), letters / most]
