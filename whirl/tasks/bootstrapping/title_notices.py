"""Tell the user which titles are weak in these documents."""

from whirl.errors import WhirlError, quoted
from whirl.similarity.folding import words_of
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.terms import terms_of
from whirl.similarity.tfidf.weights import Vocabulary
from whirl.tasks.bootstrapping.stop_words import STOP_WORDS
from whirl.tasks.bootstrapping.titles import Titles

_MOST_NAMED = 10


def title_notices(titles: Titles, vocabulary: Vocabulary, options: TermOptions) -> list[str]:
    """A category that has a description or an example does not depend on its title, and gets none."""
    described = {category for category, _ in titles.examples}
    absent, partial, vague, twins, owners = [], [], [], [], dict[frozenset[str], str]()
    for category, (label, text) in enumerate(zip(titles.labels, titles.texts, strict=True)):
        if category in described:
            continue
        name, words = quoted(str(label)), words_of(text)
        counted = [word for word in words if word not in options.stop] or words
        stems = {word: terms_of(word, vocabulary.options)[0] for word in counted}
        known = frozenset(stem for stem in stems.values() if stem in vocabulary.numbers)
        if not known:
            absent.append(f"the title {quoted(text)} of {name}")
            continue
        if missing := [word for word, stem in stems.items() if stem not in known]:
            partial.append(f"{', '.join(map(quoted, missing))}, from the title of {name}")
        if STOP_WORDS.issuperset(words):
            vague.append(name)
        if (other := owners.setdefault(known, name)) != name:
            twins.append(f"{other} and {name}")
    templates = [
        ("no document holds {}: few rows or none get such a label", absent),
        ("no document holds {}", partial),
        ("only stop words, which documents on any topic hold, are in the title of {}", vague),
        ("{} have the same title words in these documents, so they cannot be told apart", twins),
    ]
    return [template.format(_listed(phrases)) for template, phrases in templates if phrases]


def unheld(needed: str, texts: list[str]) -> WhirlError:
    return WhirlError(
        f"{needed} must occur in the documents, but no document holds {_listed(list(map(quoted, texts)))}",
        hint="give words that the documents use, or more documents",
    )


def _listed(phrases: list[str]) -> str:
    rest = len(phrases) - _MOST_NAMED
    return "; ".join(phrases[:_MOST_NAMED]) + (f"; and {rest:,} more" if rest > 0 else "")
