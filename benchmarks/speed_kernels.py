"""The parts of speed.py that run inside one process: the kernels alone, and a warm search."""

import statistics
import time

import bm25s
import numpy as np
import scipy.sparse
import Stemmer
from speed_peers import multiply

import whirl
from whirl.columns import arrow
from whirl.kernels.selection import Probes
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.postings import build_index
from whirl.similarity.tfidf.searcher import Searcher
from whirl.similarity.tfidf.strategies import Shape, choose_strategy
from whirl.similarity.tfidf.weights import learn, weigh
from whirl.support.runtime import Runtime
from whirl.tasks.learning.matrices import TermMatrix

LIBRARIES = ("sp_matmul_rs", "sparse_dot_topn")
CHUNK_COLS = (2**15, 2**17, 2**19)
TERMS = {"words": TermOptions(), "chars": TermOptions(gram=3, stem=None)}


def timed(work):
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def matrix(texts):
    return scipy.sparse.csr_matrix(TermMatrix(texts.vectors).weights, dtype=np.float32)


def compare_kernels(asking, indexed, terms, top, threshold, threads, rounds):
    """Seconds for each kernel on the same matrices: "whirl", a library's name, or a `chunk_cols`."""
    with Runtime(threads).active():
        texts = learn(arrow.from_strings(indexed), TERMS[terms])
        queries, floor = weigh(arrow.from_strings(asking), texts.vocabulary), threshold or 0.0
        strategy = choose_strategy(Shape(texts.lengths.mean(), texts.longest, texts.ties), floor)
        index = build_index(texts, np.arange(len(indexed)), np.ones(len(indexed)), None, strategy, floor)
        zeros = np.zeros(len(asking), np.int64)
        probes = Probes(
            np.arange(len(asking)), zeros, zeros + len(index.entries.rows), zeros + 0.0, zeros, zeros, zeros
        )
        given = (matrix(queries), matrix(texts).T.tocsr(), top, threshold, threads)
        runs = {"whirl": lambda: Searcher(index, queries, floor).search(probes, top, 2**62)}
        runs |= {library: lambda library=library: multiply(*given, library) for library in LIBRARIES}
        runs |= {width: lambda width=width: multiply(*given, LIBRARIES[0], width) for width in CHUNK_COLS}
        ours, theirs = runs["whirl"](), runs[LIBRARIES[0]]()
        assert_same_scores(ours, theirs, top, floor)
        seconds = [{name: timed(run)[0] for name, run in runs.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in seconds) for name in runs}


def assert_same_scores(ours, theirs, top, floor):
    """Scores at the threshold itself may fall on either side of it in float32."""
    tables = []
    for counts, scores in ((ours.counts, ours.similarities), (np.diff(theirs.indptr), theirs.data)):
        table = np.full((len(counts), top), floor)
        table[np.arange(top) < counts[:, None]] = scores
        tables.append(table)
    np.testing.assert_allclose(*tables, atol=1e-5)


def compare_searches(asking, indexed, rounds):
    """The mean seconds of one search for the best ten, from text to ranked rows: ours, and bm25s's."""
    db = whirl.Database()
    db.load("C", {"name": indexed})
    stemmer = Stemmer.Stemmer("english")

    def tokens(texts):
        return bm25s.tokenize(texts, stopwords=None, stemmer=stemmer, return_ids=False, show_progress=False)

    peer = bm25s.BM25(backend="numba")
    peer.index(tokens(indexed), show_progress=False)
    searches = (
        lambda text: list(db.query("?- C(@row: i, name: n) ∧ n ~ $q top 10", {"q": text})),
        lambda text: [
            indexed[row] for row in peer.retrieve(tokens(text), k=10, show_progress=False).documents[0]
        ],
    )
    asking = [text for text in asking if any(term in peer.vocab_dict for term in tokens(text)[0])]
    seconds = [
        [timed(lambda s=search: [s(text) for text in asking])[0] for search in searches]
        for _ in range(rounds + 1)
    ]
    return [statistics.median(column) / len(asking) for column in zip(*seconds[1:], strict=True)]
