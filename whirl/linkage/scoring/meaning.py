"""Sentence embeddings of the field that names the thing, as more candidates and as a second opinion.

The weights were chosen on the public sets; `benchmarks/accuracy.py --meaning` measures them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from whirl.columns.arrays import Floats, Ints, group, ranges
from whirl.columns.column import Column
from whirl.columns.memo import Memo
from whirl.errors import WhirlError, quoted
from whirl.linkage.comparison import COSINE, Comparisons
from whirl.linkage.records import Field, Records
from whirl.linkage.scoring.model import Embedder, Model
from whirl.linkage.scoring.rivals import Ranks
from whirl.linkage.tables import Pairs, distinct_keys
from whirl.similarity.meaning.encoders import embed_distinct, encoder_of, is_registered, unit_rows
from whirl.similarity.meaning.index import DenseIndex
from whirl.similarity.meaning.sides import Embedded
from whirl.similarity.protocols import RIGHT, Items, Request

_CANDIDATES, _NEIGHBOURS = 3, 5
# Beyond this, an exact search for neighbours would take longer than the embedding.
_MOST_EXACT, _CLUSTERS = 100_000, 32
# So that the centre of a few texts is not taken for all that they have in common.
_IMAGINED_TEXTS = 20
_CROWDING_SHARE, _USUAL_WORDS = 0.8, 10
# Log-odds for each unit of likeness: over a probe's other candidates, and over the table's doubtful pairs.
_OVER_RIVALS, _OVER_USUAL = 7.0, 3.0
# Where the terms have a lower cosine, meaning alone gives odds: by a constant, its cosine, and its lead.
# Weak ones would only unsettle the order of the others.
_SILENT_TERMS, _ALONE, _LEAST_ALONE = 0.3, (-5.4, 2.7, 8.4), -1.0


@dataclass(frozen=True, eq=False)
class Meanings:
    """Each record's vector, less the mean: what all the texts have in common tells none of them apart.

    `crowding` is a record's mean cosine with its neighbours in the searched table. `candidates` has the keys
    of the pairs that meaning makes candidates.
    """

    field: int
    vectors: Embedded
    crowding: Floats
    candidates: Ints

    def shifts(self, records: Records, comparisons: Comparisons, logs: Floats) -> Floats:
        """What to add to their log-odds."""
        pairs = comparisons.pairs
        cosines = self.vectors.cosines(pairs.ones, self.vectors, pairs.others)
        is_known = (self.vectors.codes[pairs.ones] >= 0) & (self.vectors.codes[pairs.others] >= 0)
        crowding = self.crowding[pairs.others]
        if not records.link_only:
            crowding = (crowding + self.crowding[pairs.ones]) / 2
        likeness, probabilities = cosines - _CROWDING_SHARE * crowding, expit(logs) * is_known
        doubts = probabilities * (1 - probabilities)
        usual = (doubts * likeness).sum() / max(doubts.sum(), 1e-300)
        if not records.link_only:
            # A group's members differ in many ways, so there it may speak only for a pair.
            shifts = _OVER_USUAL * (likeness - usual).clip(0)
        else:
            sums, totals = (
                np.bincount(pairs.ones, each)[pairs.ones]
                for each in (probabilities * likeness, probabilities)
            )
            expected = sums / totals.clip(1e-300)
            shifts = _OVER_RIVALS * (likeness - expected) + _OVER_USUAL * (expected - usual)
        if len(records.fields) == 1:
            terms = comparisons.measures(COSINE)[self.field]
            lead = np.minimum(*Ranks(pairs, len(records), cosines.astype(np.float32), 0).leads())
            alone = _ALONE[0] + _ALONE[1] * cosines + _ALONE[2] * lead
            is_clear = (terms < _SILENT_TERMS) & (alone > _LEAST_ALONE)
            shifts = np.where(is_clear, np.maximum(shifts, alone - logs), shifts)
        return np.asarray(shifts * is_known)


def embedder_for(name: str | None, model: Model | None) -> Embedder:
    """A saved model has its own. Naming one only says where the same files are now."""
    afresh, saved = "leave out the saved model, to learn afresh", None if model is None else model.meaning
    if model is not None and saved is None:
        raise WhirlError("the model was made without meaning", hint=afresh)
    if name is None:
        assert saved is not None
        if saved.fingerprint is None and not is_registered(saved.name):
            raise WhirlError(
                "the model was made with a function as `meaning`", hint="give that function again"
            )
        name = saved.name
    found = Embedder(name, encoder_of(name).fingerprint)
    if saved is not None and not encoder_of(name).has_fingerprint(saved.fingerprint):
        raise WhirlError(
            f"the model was made with other files than those of {quoted(name)}",
            hint=f"give it {quoted(saved.name)} as that was then, or {afresh}",
        )
    return found


def meanings_of(model: str, records: Records, written: Sequence[Column]) -> Meanings | None:
    """`written` has each field's column, of all sources. A record has the text of its first row.

    To a model, the members of a family are nearly one person, so it has no say on the names in one table.
    """
    kinds = ("text", "company", "name") if records.link_only else ("text", "company")
    field = max((each for each in records.fields if each.has_words), key=_prominence, default=None)
    if field is None or field.kind.name not in kinds:
        return None
    of_rows = np.concatenate(records.of_rows) if records.link_only else records.of_rows[0]
    firsts, rows = group([of_rows], len(of_rows)).firsts, np.zeros(len(records) + 1, np.int64)
    rows[of_rows[firsts]] = firsts
    texts = Column(written[records.fields.index(field)].take(rows[:-1]).texts)
    values = embed_distinct(texts.distinct.to_pylist(), encoder_of(model))
    centre = values.sum(0) / np.float32(len(values) + _IMAGINED_TEXTS)
    np.subtract(values, centre, out=values, where=values.any(axis=1, keepdims=True))
    vectors = Embedded.of(np.where(field.codes < 0, -1, texts.codes), unit_rows(values), Memo())
    probes = np.arange(records.probes)
    searched = np.arange(records.targets.start, len(records))
    crowding = np.zeros(len(records))
    near, cosines = _nearest(vectors, searched, searched, None, _NEIGHBOURS)
    np.add.at(crowding, near.ones, cosines / _NEIGHBOURS)
    nearest = _nearest(vectors, probes, searched, records.blocks, _CANDIDATES)[0]
    return Meanings(records.fields.index(field), vectors, crowding, distinct_keys(nearest.keys(len(records))))


def _prominence(field: Field) -> float:
    """What names the thing is mostly filled and varied, and is neither a place nor a description."""
    assert field.values.words is not None
    filled, words = (field.codes >= 0).sum(), len(field.values.words.values) / max(len(field.values), 1)
    variety, length = (
        min(len(field.values) / max(filled, 1), 0.3),
        min(words, 2) * min(_USUAL_WORDS / max(words, 1), 1),
    )
    return float(filled * variety * length * (0.2 if field.kind.role == "where" else 1))


def _nearest(
    vectors: Embedded, probes: Ints, searched: Ints, blocks: Ints | None, k: int
) -> tuple[Pairs, Floats]:
    """Each probe's best records within its block, but for itself; and their cosines."""
    keys = np.zeros(len(probes), np.int64) if blocks is None else blocks[probes]
    items = Items(
        RIGHT, searched, np.ones(len(searched)), None if blocks is None else blocks[searched], searched
    )
    if len(searched) > _MOST_EXACT:
        from whirl.similarity.meaning.approximate import approximate_index

        index = approximate_index(items, vectors, vectors, _CLUSTERS)
    else:
        index = DenseIndex(items, vectors, vectors)
    hits = index.search(Request(probes, keys, np.zeros(len(probes)), probes, probes, 0.0, k, k * len(probes)))
    found = ranges(hits.starts, hits.counts)
    return Pairs(probes.repeat(hits.counts), searched[hits.items[found]]), hits.similarities[found]
