"""The start of `auto`: a vote among the ways in which a document can resemble a category's cues."""

import numpy as np
from scipy import sparse

from whirl.columns.arrays import Floats, Ints
from whirl.tasks.bootstrapping import seeds
from whirl.tasks.bootstrapping.algebra import centred, row_shares, scaled_columns
from whirl.tasks.bootstrapping.documents import Documents
from whirl.tasks.bootstrapping.mixture import log_lifts
from whirl.tasks.bootstrapping.settings import settings_for
from whirl.tasks.bootstrapping.title_notices import unheld
from whirl.tasks.bootstrapping.titles import Titles
from whirl.tasks.learning.linear import one_hot
from whirl.tasks.learning.matrices import WORDS, unit_rows

# Against 1 for all the votes of words together.
_MEANING_VOTES = 2
# A category that nothing points to would take whichever cluster the others leave.
_RULED_OUT = -100


def first_guesses(
    documents: Documents, cues: Documents, titles: Titles, rows: Ints, terms: Ints
) -> tuple[Floats, Floats]:
    """How well each of these documents fits each category, and how strongly it names its title.

    `terms` are those that can carry a subject from one text to another.
    """
    vocabulary, categories, given = documents.vocabulary, len(titles.labels), titles.cues[0]
    settings = settings_for(vocabulary)
    weights, examples = (
        unit_rows(documents.weights[rows][:, terms]),
        unit_rows(cues.weights[categories:][:, terms]),
    )
    owners = one_hot(given[categories:], categories)
    rarities = np.minimum(vocabulary.idf, settings.most_title_idf)
    title_words = row_shares(scaled_columns(titles.matrix(vocabulary, WORDS), rarities))[:, terms]
    mean_examples = unit_rows((owners.T @ examples).tocsr())

    named, direct = seeds.mentions(weights, title_words), (weights @ mean_examples.T).toarray()
    if settings.direct_votes:
        direct += seeds.spelling_cosines(documents, cues.weights[:categories])[rows]
        direct /= np.sqrt(1 + mean_examples.power(2).sum(axis=1))
    is_heard = (named + direct).any(axis=0) | documents.vectors.any()
    if not is_heard.any():
        raise unheld("a title", titles.texts)

    votes = np.zeros_like(named)
    if len(terms):
        lifts = log_lifts(sparse.vstack([weights, examples], "csr"), np.vstack([named, owners.toarray()]))
        targets = unit_rows(title_words) + mean_examples
        latent = seeds.latent_cosines(weights, targets, seeds.dimensions_for(*named.shape))
        votes = seeds.standardised(row_shares(weights) @ lifts) + seeds.standardised(latent)
    votes = seeds.standardised(votes + settings.direct_votes * seeds.standardised(direct))
    meant = seeds.meaning_cosines(centred(documents.vectors[rows]), cues.vectors, given)
    votes = seeds.standardised(votes + _MEANING_VOTES * seeds.standardised(meant))
    if settings.quotation_bonus:
        quoted = seeds.quotations(documents.weights[rows], cues.weights[:categories])
        votes += settings.quotation_bonus * quoted
    guesses = np.where(is_heard, votes, _RULED_OUT)
    return guesses.astype(np.float32), named.astype(np.float32)
