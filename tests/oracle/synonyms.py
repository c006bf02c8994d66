"""The terms of a text under `synonyms=`."""

from dataclasses import replace

from tests.oracle.values import as_text
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.mixed import units_of
from whirl.similarity.tfidf.terms import terms_of


class Synonyms:
    def __init__(self, table, options):
        self.options, self.plain = options, replace(options, stop=frozenset())
        self.is_words = not (options.gram or options.mixed or options.sound)
        self.split = units_of if options.mixed else words_of
        pairs = [[tuple(self.split(as_text(cell) or "")) for cell in row[:2]] for row in table.rows]
        self.classes = [set(pair) for pair in pairs if all(pair)]
        while self._merge_two():
            pass

    def _same_word(self, one, other):
        def key(word):
            return terms_of(word, self.plain) if self.is_words else word

        def has(variants, word):
            return any(len(variant) == 1 and key(variant[0]) == key(word) for variant in variants)

        return key(one) == key(other) or any(has(each, one) and has(each, other) for each in self.classes)

    def _same(self, one, other):
        return len(one) == len(other) and all(map(self._same_word, one, other))

    def _merge_two(self):
        for place, one in enumerate(self.classes):
            for other in self.classes[:place]:
                if any(self._same(mine, theirs) for mine in one for theirs in other):
                    other |= self.classes.pop(place)
                    return True
        return False

    def terms(self, text):
        rest, words, stop = self.split(text), [], self.options.stop
        while rest:
            found = [(len(v), each) for each in self.classes for v in each if self._same(v, rest[: len(v)])]
            length, variants = max(found, key=lambda pair: pair[0], default=(1, [rest[:1]]))
            spelling = min(variants, key=lambda v: (" ".join(v) not in stop, -len("".join(v)), v))
            words += [" ".join(spelling)] if self.is_words else spelling
            rest = rest[length:]
        words = [word for word in words if word not in stop] or words
        return [term for word in words for term in ([word] if " " in word else terms_of(word, self.plain))]
