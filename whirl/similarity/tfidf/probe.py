"""One text as a vector, in plain Python: for so few terms that is quicker than arrays."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from whirl.columns.arrays import Floats
from whirl.kernels.search.scores import Vectors
from whirl.similarity.tfidf.terms import terms_of
from whirl.similarity.tfidf.weights import Vocabulary, WeightedTexts


class Probe(NamedTuple):
    """The known terms, ascending, and how often each occurs. The squared `norm` counts unknown ones too."""

    terms: list[int]
    counts: list[int]
    norm: float


def counts_of(text: str, vocabulary: Vocabulary) -> dict[str, int]:
    terms = terms_of(text, vocabulary.options)
    counts = dict.fromkeys(terms, 1)
    return counts if len(counts) == len(terms) else Counter(terms)


def probe_of(text: str, vocabulary: Vocabulary) -> Probe:
    counts = counts_of(text, vocabulary)
    return probe_from(counts, vocabulary.numbers_of(list(counts)), vocabulary.idf.item, vocabulary)


def probe_from(
    counts: dict[str, int], numbers: list[int], idf: Callable[[int], float], vocabulary: Vocabulary
) -> Probe:
    """`idf` takes a term's number. An unknown term has the number -1, and the vocabulary weighs it."""
    known, norm = {}, 0.0
    for number, (term, count) in zip(numbers, counts.items(), strict=True):
        if number < 0:
            weight = vocabulary.idf_of_unknown(term)
        else:
            weight, known[number] = idf(number), count
        norm += (weight if count == 1 else weight * (1 + math.log(count))) ** 2
    terms = sorted(known)
    return Probe(terms, list(map(known.__getitem__, terms)), norm)


def vectors_of(probes: Sequence[Probe], idf: Floats) -> Vectors:
    offsets, terms, counts = [0], [], []
    for probe in probes:
        terms += probe.terms
        counts += probe.counts
        offsets.append(len(terms))
    norms = np.array([probe.norm for probe in probes], np.float64)
    return Vectors.of(np.array(offsets), np.array(terms, np.uint32), np.array(counts, np.uint32), norms, idf)


def texts_of(probes: Sequence[Probe], vocabulary: Vocabulary, is_present: bool = True) -> WeightedTexts:
    return WeightedTexts(vocabulary, vectors_of(probes, vocabulary.idf), np.full(len(probes), is_present))


def weigh_one(text: str | None, vocabulary: Vocabulary) -> WeightedTexts:
    """`weigh` for a search's constant, without the cost of setting up a column."""
    return texts_of([probe_of(text or "", vocabulary)], vocabulary, text is not None)
