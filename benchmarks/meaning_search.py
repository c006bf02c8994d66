"""Times `~[meaning]` beside FAISS's flat index, and measures the recall of `approximate`.

    pip install -e ".[meaning]"
    python benchmarks/meaning_search.py 100000 1000000

Embedding a million texts takes an hour, so the vectors are made up: from a mixture of topics and subtopics,
with a falling spectrum, as embeddings have. With `--texts FILE`, they are the model's for a column `text`.
"""

import argparse
import time

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.csv

import whirl
from whirl.similarity.meaning.encoders import embed, unit_rows
from whirl.support.runtime import Runtime, available_cores, slices

WIDTH, TOPICS, ROWS_A_SUBTOPIC = 384, 200, 50


def invented(count):
    """Unrelated pairs score about 0.1 and nearest neighbours about 0.65, as short texts do."""
    draw = np.random.default_rng(0)
    spectrum = unit_rows((np.arange(WIDTH)[None] + 20.0) ** -0.6)

    def spread(rows, share):
        return draw.standard_normal((rows, WIDTH), np.float32) * (spectrum * share**0.5)

    topics = spread(1, 0.1) + spread(TOPICS, 0.2)
    subtopics = topics[draw.integers(TOPICS, size=max(count // ROWS_A_SUBTOPIC, 1))]
    subtopics += spread(len(subtopics), 0.3)
    vectors = np.empty((count, WIDTH), np.float32)
    for part in slices(count, 2**14):
        rows = part.stop - part.start
        vectors[part] = unit_rows(subtopics[draw.integers(len(subtopics), size=rows)] + spread(rows, 0.4))
    return vectors


def timed(work, clock):
    started = clock()
    return work(), clock() - started


def compare(vectors, arguments):
    """The last vectors are the probes. WHIRL gets them all from an encoder that looks them up."""
    count, k, threads = len(vectors) - arguments.probes, arguments.top, arguments.threads
    clock = time.process_time if threads == 1 else time.perf_counter
    whirl.register_encoder("lookup", lambda texts: vectors[np.array(texts, np.int64)])
    db, ids = whirl.Database(threads=threads), pa.array(np.arange(len(vectors)))
    db.load("Item", pa.table({"id": ids[:count]}))
    db.load("Probe", pa.table({"id": ids[count:]}))
    db.load("First", pa.table({"id": ids[count : count + 100]}))

    def search(probes, options=""):
        query = f'?- {probes}(p) ∧ Item(i) ∧ p ~[meaning, model="lookup"{options}] i top {k} per p.'
        table = db.query(query).to_arrow()
        return table["p"].to_numpy() * count + table["i"].to_numpy()

    def report(tool, seconds, found):
        recall = np.isin(truth, found).mean()
        print(
            f"{count:>10,} {tool:<24} {seconds:8.2f} {flat_seconds / seconds:10.2f} {recall:7.3f}", flush=True
        )

    faiss.omp_set_num_threads(threads)
    flat = faiss.IndexFlatIP(WIDTH)
    flat.add(vectors[:count])
    (_, nearest), flat_seconds = timed(lambda: flat.search(vectors[count:], k), clock)
    flat.reset()
    truth = np.arange(count, len(vectors))[:, None] * count + nearest
    report("FAISS flat", flat_seconds, truth)
    search("First")  # reads the vectors, and loads the kernels
    report("exact", *timed(lambda: search("Probe"), clock)[::-1])
    seconds = timed(lambda: search("First", ", approximate"), clock)[1]
    print(f"{count:>10,} {'building the clusters':<24} {seconds:8.2f}")
    for options in ("approximate=8", "approximate", "approximate=128"):
        report(options, *timed(lambda options=options: search("Probe", f", {options}"), clock)[::-1])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sizes", type=int, nargs="*", help="how many vectors are searched")
    parser.add_argument("--texts", nargs="+", default=[], metavar="FILE", help="CSV files to embed")
    parser.add_argument("--probes", type=int, default=4000)
    parser.add_argument("--top", type=int, default=10)
    parser.add_argument("--threads", type=int, default=available_cores(), help="with 1, CPU time is shown")
    arguments = parser.parse_args()
    print(f"{'vectors':>10} {'search':<24} {'seconds':>8} {'times flat':>10} {'recall':>7}")
    if arguments.texts:
        parsing = pa.csv.ParseOptions(newlines_in_values=True)
        tables = [pa.csv.read_csv(file, parse_options=parsing) for file in arguments.texts]
        with Runtime(arguments.threads).active():
            vectors = embed([text for table in tables for text in table["text"].to_pylist()])
        compare(np.random.default_rng(0).permutation(np.unique(vectors, axis=0)), arguments)
    for size in arguments.sizes:
        compare(invented(size + arguments.probes), arguments)


if __name__ == "__main__":
    main()
