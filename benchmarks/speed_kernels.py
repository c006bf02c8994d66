"""The part of speed.py that runs inside one process: the kernels alone."""

import statistics
import time

import numpy as np
import scipy.sparse
from speed_peers import multiply

from whirl.classification.features.terms import weights_of
from whirl.columns import arrow
from whirl.kernels.search.top_k import Probes
from whirl.similarity.tfidf.options import TermOptions
from whirl.similarity.tfidf.postings import build_index
from whirl.similarity.tfidf.searcher import Searcher
from whirl.similarity.tfidf.space import Shape, choose_strategy
from whirl.similarity.tfidf.weights import learn, weigh
from whirl.support.runtime import Runtime

LIBRARIES = ("sp_matmul_rs", "sparse_dot_topn")
CHUNK_COLS = (2**15, 2**17, 2**19)
TERMS = {"words": TermOptions(), "chars": TermOptions(gram=3, stem=None)}


def timed(work):
    started = time.perf_counter()
    outcome = work()
    return time.perf_counter() - started, outcome


def matrix(texts):
    return scipy.sparse.csr_matrix(weights_of(texts), dtype=np.float32)


def compare_kernels(asking, indexed, terms, top, threshold, threads, rounds):
    """Seconds for each kernel on the same matrices: "whirl", a library's name, or a `chunk_cols`."""
    with Runtime(threads).active():
        texts = learn(arrow.from_strings(indexed), TERMS[terms])
        queries, floor = weigh(arrow.from_strings(asking), texts.vocabulary), threshold or 0.0
        strategy = choose_strategy(
            Shape(texts.lengths.mean(), texts.longest, texts.ties), floor, len(indexed)
        )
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
