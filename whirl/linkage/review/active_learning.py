"""Chooses the pairs whose answers would help most. An answer helps twice: it teaches, and it is obeyed."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, Mask, best_first, group, sort_order
from whirl.linkage.matcher import Matcher
from whirl.linkage.tables import Pairs

_INFORMATIVE_SHARE, _MOST_INFORMATIVE = 0.5, 40
_CONTROL_SHARE, _MOST_CONTROLS, _CONTROL_ODDS, _SETTLED = 0.3, 3, 1.5, 0.05
# A pair is not worth a question if it would put right less than so many pairs.
_LEAST_GAIN = 0.03
_DRAWS, _FEW_DRAWS, _SAMPLE, _POOL = 128, 32, 50_000, 1500
# Merges whose scores fall between two of these are weighed by the groups at the higher.
_STEPS = (0.01, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.999, 1.0)


def questions(matcher: Matcher, count: int, passed: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """Left and right rows. No pair is among those `passed` over, or follows from the answers so far."""
    nodes = matcher.nodes
    informative = _most_informative(
        matcher, min(int(count * _INFORMATIVE_SHARE + 0.5), _MOST_INFORMATIVE), passed
    )
    controls = _controls(matcher, min(int(count * _CONTROL_SHARE + 0.5), _MOST_CONTROLS), passed)
    room = count + len(informative.ones) + len(controls.ones)
    offers = informative, controls, doubtful(matcher, room, passed), _least_sure(matcher, 2 * room, passed)
    pairs = Pairs.stacked(offers)
    return nodes.rows_of(pairs.take(group([pairs.keys(len(nodes))], len(pairs.ones)).firsts[:count]))


def doubtful(matcher: Matcher, count: int, passed: tuple[Ints, Ints]) -> Pairs:
    """The pairs of nodes on which most of the result hangs, with the most doubt. Each merge has one."""
    places = np.flatnonzero(_are_open(matcher, matcher.matches.pairs, passed))
    places = places[sort_order([best_first(matcher.matches.probabilities[places])])]
    stakes = _choices if matcher.records.link_only else _merges
    found = list(stakes(matcher, matcher.matches.pairs.take(places), matcher.matches.probabilities[places]))
    chosen, values = map(np.concatenate, zip(*found, strict=True))
    return matcher.matches.pairs.take(places[chosen[np.argsort(-values, kind="stable")[:count]]])


def _controls(matcher: Matcher, count: int, passed: tuple[Ints, Ints]) -> Pairs:
    """Likely matches, or else the unlikeliest. Answers that all surprise would pass for corrections."""
    logs = matcher.scores.logs
    places = np.lexsort([logs, logs <= _CONTROL_ODDS])[:_SAMPLE]
    pairs = matcher.scores.comparisons.pairs.take(places)
    is_needed = matcher.posterior.chance_of_corrections > _SETTLED
    return pairs.take(np.flatnonzero(_are_open(matcher, pairs, passed) & is_needed)[:count])


def _least_sure(matcher: Matcher, count: int, passed: tuple[Ints, Ints]) -> Pairs:
    """For when there are too few merges to ask about."""
    pairs = matcher.scores.comparisons.pairs
    places = np.flatnonzero(_are_open(matcher, pairs, passed))
    sureness = np.abs(matcher.alone(pairs.take(places)) - 0.5) - 1e-9 * matcher.scores.logs[places]
    return pairs.take(places[np.argsort(sureness, kind="stable")[:count]])


def _merges(matcher: Matcher, pairs: Pairs, probabilities: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The likeliest pair of each merge, and about how many pairs of rows its answer will put right."""
    dendrogram, of_rows = matcher.dendrogram, matcher.nodes.of_rows[0]
    scores = dendrogram.score(*pairs)
    for low, high in pairwise((0.0, *_STEPS)):
        places = np.flatnonzero((scores >= low) & (scores < high))
        groups = dendrogram.groups(high)
        sizes = np.bincount(groups[of_rows[of_rows >= 0]], minlength=len(groups))
        sides = np.sort([groups[side] for side in pairs.take(places)], 0)
        firsts = group(list(sides), len(places)).firsts
        own = np.maximum(scores[places[firsts]], probabilities[places[firsts]] * _STEPS[0])
        yield places[firsts], np.minimum(own, 1 - own) * sizes[sides[:, firsts]].prod(0)


def _choices(matcher: Matcher, pairs: Pairs, probabilities: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The best partner of each left node that has no "yes"."""
    nodes, labels = matcher.nodes, matcher.labels
    lefts = nodes.by_side(pairs).ones
    firsts = group([lefts], len(lefts)).firsts
    firsts = firsts[~np.isin(lefts[firsts], nodes.of_rows[0][labels.left[labels.same]])]
    yield firsts, np.minimum(probabilities[firsts], 1 - probabilities[firsts])


def _most_informative(matcher: Matcher, count: int, passed: tuple[Ints, Ints]) -> Pairs:
    """Each in turn is the pair whose answer would tell most about the others, given those before it."""
    scores, random = matcher.scores, np.random.default_rng(len(matcher.labels.same))
    places = random.permutation(len(scores.logs))[:_SAMPLE]
    places = places[_are_open(matcher, scores.comparisons.pairs.take(places), passed)]
    traits = scores.examples(scores.comparisons.pairs.take(places))
    # The pool is drawn by how unsure the model is, so its members stand for unequal numbers of pairs.
    spreads = expit(matcher.posterior.draw(_FEW_DRAWS, random) @ traits.T).std(0) + 1e-9
    chances = np.minimum(_POOL * spreads / spreads.sum(), 1) if len(places) > _POOL else np.ones(len(places))
    pool = np.flatnonzero(random.random(len(places)) < chances)
    guesses = expit(matcher.posterior.draw(_DRAWS, random) @ traits[pool].T)
    noise = (guesses * (1 - guesses)).mean(0) + 0.01
    doubts, chosen = (guesses - guesses.mean(0)) / np.sqrt(_DRAWS), list[int]()
    for _ in range(min(count, len(pool))):
        totals = (doubts**2).sum(0) + noise
        gains = ((doubts / chances[pool]) @ doubts.T @ doubts * doubts).sum(0) / totals
        gains[chosen] = -1
        if gains[best := int(gains.argmax())] < _LEAST_GAIN:
            break
        chosen.append(best)
        # What is left in doubt once that is known, as in a square-root Kalman filter.
        told = doubts[:, best]
        doubts = doubts - np.outer(told, told @ doubts) / (totals[best] + np.sqrt(totals[best] * noise[best]))
    return scores.comparisons.pairs.take(places[pool[chosen]])


def _are_open(matcher: Matcher, pairs: Pairs, passed: tuple[Ints, Ints]) -> Mask:
    nodes = matcher.nodes
    is_passed = np.isin(pairs.keys(len(nodes)), nodes.keys(*passed))
    return np.asarray(~is_passed & (matcher.constraints.about(pairs) == 0))
