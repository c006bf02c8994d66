"""How much faster `~[edit]` and `~[jaro]` are than RapidFuzz's own `cdist` and `extract`.

    python benchmarks/measures.py NAMES.csv

NAMES.csv, which may be gzipped, has a column `name`. Its first rows are searched. The probes are some of
those with a typo each, or else later rows, which have no partner: the hardest case for a filter. Both tools
get the names in lower-case ASCII, run on one thread, and must agree on the scores. A join's time includes
WHIRL's loading and indexing; a single search's does not. Each time is the least CPU time of a few runs.
"""

import argparse
import random
import time
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
from rapidfuzz import process
from rapidfuzz.distance import OSA, JaroWinkler

import whirl

SCORERS = {"edit": OSA.normalized_similarity, "jaro": JaroWinkler.normalized_similarity}
# The count to keep for each probe, or else the threshold.
CUTS = {
    "edit": [(1, 0), (10, 0), (0, 0.8), (0, 0.6), (0, 0.4)],
    "jaro": [(1, 0), (10, 0), (0, 0.9), (0, 0.8)],
}
SEARCHES = 20


def with_typo(name, rng):
    at = rng.randrange(len(name))
    return " ".join((name[:at] + rng.choice("aeinrst") + name[at + rng.randint(0, 1) :]).split())


def timed(work, runs):
    times = []
    for _ in range(runs):
        started = time.process_time()
        outcome = work()
        times.append(time.process_time() - started)
    return min(times), outcome


def database(**tables):
    db = whirl.Database(threads=1)
    for name, texts in tables.items():
        db.load(name, pa.table({"name": texts}))
    return db


def scores_of(result):
    return result.to_arrow()["score"].to_numpy()


def join_by_whirl(probes, names, measure, k, threshold):
    cut = f"top {k} per i" if k else f">= {threshold}"
    return scores_of(
        database(P=probes, N=names).query(f"?- P(@row: i, a) ∧ N(@row: j, b) ∧ a ~[{measure}] b {cut}")
    )


def join_by_cdist(probes, names, measure, k, threshold):
    matrix = process.cdist(probes, names, scorer=SCORERS[measure], score_cutoff=max(threshold - 1e-6, 0))
    if not k:
        return matrix.ravel()[np.flatnonzero(matrix > 0)]
    best = matrix.argmax(axis=1)[:, None] if k == 1 else np.argpartition(matrix, -k, axis=1)[:, -k:]
    return np.take_along_axis(matrix, best, axis=1).ravel()


def search_by_whirl(db, probes, measure, k, threshold):
    query = f"?- N(@row: j, b) ∧ b ~[{measure}] $q {f'top {k}' if k else f'>= {threshold}'}"
    return [row[-1] for probe in probes for row in db.query(query, {"q": probe})]


def search_by_extract(names, probes, measure, k, threshold):
    options = {"scorer": SCORERS[measure], "limit": k or None, "score_cutoff": max(threshold - 1e-6, 0)}
    return [hit[1] for probe in probes for hit in process.extract(probe, names, **options)]


def speedup(ours, theirs, runs):
    (mine, found), (other, expected) = timed(ours, runs), timed(theirs, runs)
    np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=1e-6)
    return f"{other / mine:.1f}×"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", help="a CSV file with a column `name`")
    parser.add_argument("--rows", type=int, default=30_000, help="names that are searched")
    parser.add_argument("--probes", type=int, default=500)
    parser.add_argument("--runs", type=int, default=2)
    given, rng = parser.parse_args(), random.Random(0)
    read = pyarrow.csv.read_csv(given.names)["name"][: 2 * (given.rows + given.probes)].to_pylist()
    plain = [" ".join(name.lower().replace("`", "'").split()) for name in read if name.isascii()]
    names, strangers = plain[: given.rows], plain[given.rows :][: given.probes]
    typos = [with_typo(name, rng) for name in rng.sample(names, given.probes)]
    db = database(N=names)
    print(f"RapidFuzz's time over WHIRL's: {given.probes:,} probes, {len(names):,} names\n")
    print(
        "| Measure | Cut | `cdist`, typos | `cdist`, no partner | `extract`, typos | `extract`, no partner |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    for measure, cuts in CUTS.items():
        join_by_whirl(strangers[:50], names, measure, 10, 0)  # loads the kernels
        search_by_whirl(db, typos[:1], measure, 1, 0)
        for cut in cuts:
            joins = [
                [partial(tool, probes, names, measure, *cut) for tool in (join_by_whirl, join_by_cdist)]
                for probes in (typos, strangers)
            ]
            searches = [
                [
                    partial(search_by_whirl, db, probes[:SEARCHES], measure, *cut),
                    partial(search_by_extract, names, probes[:SEARCHES], measure, *cut),
                ]
                for probes in (typos, strangers)
            ]
            ratios = [speedup(*pair, given.runs) for pair in (*joins, *searches)]
            title = f"top {cut[0]}" if cut[0] else f">= {cut[1]}"
            print(f"| `{measure}` | `{title}` |", " | ".join(ratios), "|", flush=True)


if __name__ == "__main__":
    main()
