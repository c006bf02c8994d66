"""Scores rows whose terms have been given other weights since their norms were computed."""

from whirl.columns.arrays import Floats, Ints
from whirl.kernels.compiler import kernel
from whirl.kernels.scores import Vectors, cosine_of, count_at, damped, dot


@kernel
def rescore(probe: Vectors, vectors: Vectors, rows: Ints, scores: Floats) -> None:
    """The probe has one text, and the weights."""
    for place in range(len(rows)):
        start, end = vectors.offsets[rows[place]], vectors.offsets[rows[place] + 1]
        product, norm = dot(probe, 0, len(probe.terms), vectors, start, end), 0.0
        for position in range(start, end if product else start):
            idf, repeats = probe.idf[vectors.terms[position]], damped(count_at(vectors, position))
            norm += idf * idf * (repeats * repeats)
        scores[place] = cosine_of(product, probe.norms[0], norm)
