"""The constants of self-training, which follow the length of the texts.

In a sentence, the words of a title are most of the evidence, and `how` or `not` can decide. In a whole
document they are a hint, and the opening says most.
"""

from typing import NamedTuple

import numpy as np

from whirl.similarity.tfidf.weights import Vocabulary


class SelfTrainingTuning(NamedTuple):
    # How much more a text's first word counts.
    opening_bonus: float
    # Stop words can tell kinds of text apart (`my` marks a home page), but in a few texts only by chance.
    least_stop_word_texts: float
    stop_word_weight: float
    # A title's words count by their IDF, up to this.
    most_title_idf: float
    # How many texts a title itself counts as.
    title_weight: float
    # The votes of the plain cosine with a title, against one each for naive Bayes and the latent cosine.
    direct_votes: float
    # Keeps `lights on` from merging with `lights off`, where texts differ more in their other words.
    quotation_bonus: float
    # The share of each class's first guesses that EM starts from.
    first_share: float
    rounds: float
    # How many words any text counts as in the last round. It starts near one, so early mistakes stay soft.
    last_words: float
    # How much the first guesses count in each round.
    anchor: float
    # How much more a text counts if it names its class's title.
    mention_bonus: float
    # The part of a text's own weight that is left out of its label when it is scored.
    own_discount: float
    # Added to each class's size, lest one that starts ahead swallow a neighbour.
    prior_texts: float
    # The SVM's share of the final classifier. Ridge regression, which has the rest, blurs many close classes.
    svm_share: float


DOCUMENTS = SelfTrainingTuning(
    opening_bonus=2,
    least_stop_word_texts=50,
    stop_word_weight=0,
    most_title_idf=1,
    title_weight=0,
    direct_votes=0,
    quotation_bonus=0,
    first_share=0.5,
    rounds=20,
    last_words=20,
    anchor=0.5,
    mention_bonus=1,
    own_discount=0,
    prior_texts=1,
    svm_share=0,
)
SENTENCES = SelfTrainingTuning(
    opening_bonus=0,
    least_stop_word_texts=5,
    stop_word_weight=0.5,
    most_title_idf=12,
    title_weight=6,
    direct_votes=2,
    quotation_bonus=10,
    first_share=0.3,
    rounds=30,
    last_words=14,
    anchor=0.3,
    mention_bonus=0,
    own_discount=0.9,
    prior_texts=200,
    svm_share=1,
)
_SENTENCE_TERMS, _DOCUMENT_TERMS = 20, 50


def tuning_for(vocabulary: Vocabulary) -> SelfTrainingTuning:
    """By the mean number of distinct terms in a text."""
    terms = vocabulary.frequencies.sum() / vocabulary.documents
    span, ends = [_SENTENCE_TERMS, _DOCUMENT_TERMS], zip(SENTENCES, DOCUMENTS, strict=True)
    return SelfTrainingTuning(*(float(np.interp(terms, span, pair)) for pair in ends))
