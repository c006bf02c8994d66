"""`synonyms=`: variants that a table links, directly or by a chain, all read as one spelling.

A variant is looked for by its words' *keys*, which are their stems where the measure stems.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whirl.columns import arrow
from whirl.columns.arrays import Ints, offsets_of
from whirl.columns.relation import Relation
from whirl.kernels.search.vectors import Lists, flattened
from whirl.kernels.strings.tokens import Trie, replace_phrases

Phrase = tuple[str, ...]
Keys = Callable[[list[str]], list[str]]


def listing_of(table: Relation, words_of: Callable[[str], list[str]]) -> str:
    """The pairs as folded words, a line each. The terms depend on no more, so it keys what is stored."""

    def compute() -> str:
        sides = [
            [" ".join(words_of(text or "")) for text in side.texts.to_pylist()] for side in table.columns[:2]
        ]
        return "\n".join(sorted({"\t".join(sorted(pair)) for pair in zip(*sides, strict=True) if all(pair)}))

    return table.memo.get(("synonyms", words_of), compute)


class Thesaurus:
    """If it `ties`, a spelling of several words becomes one word, with spaces in it."""

    def __init__(self, listing: str, keys_of: Keys, stop: frozenset[str], ties: bool) -> None:
        pairs = [[tuple(side.split()) for side in line.split("\t")] for line in listing.split("\n")]
        variants = sorted({variant for pair in pairs for variant in pair})
        words = sorted({word for variant in variants for word in variant})
        self._keys_of, keys = keys_of, dict(zip(words, keys_of(words), strict=True))
        leaders, symbols = _classes(variants, pairs, keys)
        numbers = {symbol: number for number, symbol in enumerate(dict.fromkeys(symbols.values()))}
        self._symbols = {key: numbers[symbol] for key, symbol in symbols.items()}
        # A stop word, so that its variants are left out too; or else the longest, which most typos resemble.
        chosen: dict[Phrase, Phrase] = {}
        for variant in sorted(
            variants, key=lambda words: (" ".join(words) not in stop, -len("".join(words)))
        ):
            chosen.setdefault(leaders[variant], (" ".join(variant),) if ties else variant)
        self._spellings = {
            tuple(self._symbols[keys[word]] for word in variant): chosen[leaders[variant]]
            for variant in variants
        }
        self._longest = max(map(len, variants))

    def replaced(self, words: list[str]) -> list[str]:
        """One text's words. From the left, the longest variant is replaced first."""
        symbols = tuple(self._symbols.get(key, -1) for key in self._keys_of(words))
        found, at = list[str](), 0
        while at < len(words):
            ends = range(min(at + self._longest, len(words)), at, -1)
            end = next((end for end in ends if symbols[at:end] in self._spellings), None)
            found += self._spellings[symbols[at:end]] if end else words[at : at + 1]
            at = end or at + 1
        return found

    def replaced_in_column(self, rows: Lists, words: pa.Array) -> tuple[Lists, pa.Array]:
        """`replaced` for each row. The words that it gives may have repeats."""
        known, trie, spellings, added = self._arrays
        places = pc.index_in(arrow.from_strings(self._keys_of(words.to_pylist())), known)
        symbols = np.array(list(self._symbols.values()))[arrow.to_numpy(places)]
        symbols[~arrow.validity(places)] = -1
        count = len(words)
        trie = trie._replace(replacements=np.where(trie.replacements < 0, -1, trie.replacements + count))
        short = Lists(np.zeros_like(rows.offsets), np.empty_like(rows.values))
        replace_phrases(rows, symbols, trie, short)
        # A word stands for itself, and a replacement for the words of its spelling.
        meanings = Lists(
            np.concatenate([np.arange(count), spellings + count]),
            np.arange(count + len(added), dtype=np.uint32),
        )
        replaced = flattened(Lists(short.offsets, short.values[: short.offsets[-1]]), meanings)
        is_used = np.bincount(replaced.values, minlength=len(meanings.values)) > 0
        numbers = (is_used.cumsum() - 1).astype(np.uint32)
        used = pa.concat_arrays([words, added]).filter(arrow.from_numpy(is_used))
        return Lists(replaced.offsets, numbers[replaced.values]), used

    @cached_property
    def _arrays(self) -> tuple[pa.Array, Trie, Ints, pa.Array]:
        """The keys; the variants; and the words of the spellings, with where each spelling's begin."""
        spellings = {words: number for number, words in enumerate(dict.fromkeys(self._spellings.values()))}
        beginnings = {phrase[:end] for phrase in self._spellings for end in range(len(phrase) + 1)}
        states = {phrase: at for at, phrase in enumerate(sorted(beginnings, key=lambda it: (len(it), it)))}
        later = list(states)[1:]
        steps = Lists(
            offsets_of(np.bincount([states[phrase[:-1]] for phrase in later], minlength=len(states))),
            np.array([phrase[-1] for phrase in later], np.uint32),
        )
        replacements = np.array([spellings.get(self._spellings.get(phrase, ()), -1) for phrase in states])
        return (
            arrow.from_strings(list(self._symbols)),
            Trie(steps, replacements),
            offsets_of(np.array([len(words) for words in spellings])),
            arrow.from_strings([word for words in spellings for word in words]),
        )


def _classes(
    variants: Sequence[Phrase], pairs: Sequence[Sequence[Phrase]], keys: dict[str, str]
) -> tuple[dict[Phrase, Phrase], dict[str, Phrase]]:
    """A leader for each variant's class, and a symbol for each key, which is the same for synonymous words.

    So if `intl` is `international`, `intl paper` is whatever `international paper` is.
    """
    parents = {variant: variant for variant in variants}

    def leader(variant: Phrase) -> Phrase:
        while parents[variant] != variant:
            parents[variant] = parents[parents[variant]]
            variant = parents[variant]
        return variant

    singles = {keys[variant[0]]: variant for variant in variants if len(variant) == 1}
    while True:
        for one, other in pairs:
            parents[leader(one)] = leader(other)
        symbols = {key: leader(singles[key]) if key in singles else ("", key) for key in keys.values()}
        firsts: dict[tuple[Phrase, ...], Phrase] = {}
        same = [(firsts.setdefault(tuple(symbols[keys[word]] for word in it), it), it) for it in variants]
        if not (pairs := [(one, other) for one, other in same if leader(one) != leader(other)]):
            return {variant: leader(variant) for variant in variants}, symbols
