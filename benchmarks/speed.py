"""How fast WHIRL is, as ratios within one run: whole processes, from CSV files to a Parquet file.

    pip install -e . -r benchmarks/requirements.txt
    python benchmarks/speed.py names.csv --quick
    python benchmarks/speed.py companies.csv.gz --only headline cold --release OTHER_VENV/bin/whirl
    python benchmarks/speed.py companies.csv.gz --documents 20newsgroups/docs.csv.gz

Sizes are shares of the file's first million rows. The indexed names are a prefix of them, and the
probes come from their end. Run nothing else meanwhile.
"""

import argparse
import compileall
import csv
import gzip
import itertools
import json
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_name
from processes import alternate, run_once

from whirl.support.runtime import available_cores

HERE = Path(__file__).parent
WHIRL = (sys.executable, "-m", "whirl")
FULL_ROWS, QUICK_ROWS, KERNEL_PROBES, COLD_ROWS = 1_000_000, 20_000, 2000, 2000
PAIRS = "?- L(id: i, name: a{left}) ∧ R(id: j, name: b{right}) ∧ {link} {cut}"
REVERSED = "?- b ~[chars] a ∧ b ~ a ∧ R(id: j, name: b) ∧ L(id: i, name: a) top 10 per i"
PEERS = ("scikit-learn", "pandas", "sp_matmul_rs", "sparse_dot_topn")
TRIVIAL_KERNEL = "import numba\n@numba.njit(cache=True)\ndef one(x):\n    return x + 1\none(1)\n"


def read_rows(path, limit=None):
    csv.field_size_limit(2**31 - 1)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        return list(itertools.islice(csv.DictReader(file), limit))


def pairs(link="a ~ b", cut="top 10 per i", left="", right=""):
    return PAIRS.format(link=link, cut=cut, left=left, right=right)


def short(count):
    return f"{count / 1e6:g}M" if count >= 1e6 else f"{count / 1e3:.3g}k"


def compare_kernels(*arguments):
    import speed_kernels

    return speed_kernels.compare_kernels(*arguments)


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.rounds, self.output = 1 if options.quick else options.rounds, folder / "out.parquet"
        self.count = len(self.names())

    def names(self):
        limit = QUICK_ROWS if self.options.quick else FULL_ROWS
        return [row[self.options.column] for row in read_rows(self.options.names, limit)]

    def apart(self, function, *arguments):
        """The peers' threads and memory end with the process, before anything else is timed."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(function, *arguments).result()

    def part(self, start, stop):
        return self.names()[round(start * self.count) : round(stop * self.count)]

    def file(self, names, keys=()):
        path = self.folder / f"{len(list(self.folder.iterdir()))}.csv"
        with open(path, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "name", *(f"mod{key}" for key in keys)])
            writer.writerows([row, name, *(row % key for key in keys)] for row, name in enumerate(names))
        return path

    def whirl(self, query, threads=None, **files):
        loads = [part for name, path in files.items() for part in ("--load", f"{name}={path}")]
        threads = threads or self.options.threads
        return [*WHIRL, "run", *loads, "-e", query, "-o", self.output, "--threads", threads]

    def self_join(self, path, link, top, head="", threads=None):
        return self.whirl(f"{head} ?- C(i, a) ∧ C(j, b) ∧ i != j ∧ {link} top {top} per i", threads, C=path)

    def peer(self, task, python=sys.executable, **given):
        given |= {"output": self.output, "threads": self.options.threads}
        return [python, HERE / "speed_peers.py", task, json.dumps(given, default=str)]

    def time(self, commands, rounds=None):
        return alternate(commands, rounds or self.rounds, self.options.patience, self.output)

    def race(self, title, asking, indexed, terms, top, threshold=None, extras=()):
        """`asking` is None for a self-join."""
        sample = (asking or indexed)[-KERNEL_PROBES:]
        kernels = self.apart(
            compare_kernels, sample, indexed, terms, top, threshold, self.options.threads, self.rounds
        )
        library = min(
            (name for name in kernels if isinstance(name, str) and name != "whirl"), key=kernels.get
        )
        width = min((name for name in kernels if isinstance(name, int)), key=kernels.get)
        right = self.file(indexed)
        left = right if asking is None else self.file(asking)
        link = f"a ~[{terms}] b" + (f" >= {threshold}" if threshold else "")
        query = "V(i, j) " * ("ids only" in extras) + pairs(link, f"top {top} per i")
        given = {"left": left, "right": right, "terms": terms, "top": top, "threshold": threshold}
        given["columns"] = ["id"] if "ids only" in extras else ["id", "name"]
        del asking, indexed
        commands = {
            "whirl": self.self_join(right, link, top)
            if left == right
            else self.whirl(query, L=left, R=right),
            "peer": self.peer("join", **given, library=library),
        }
        if kernels[width] < 0.9 * kernels[library]:
            commands["tuned"] = self.peer("join", **given, library="sp_matmul_rs", chunk_cols=width)
        if "string_grouper" in extras:
            commands["string_grouper"] = self.peer("group", self.options.string_grouper, **given)
        costs = self.time(commands)
        ours = costs["whirl"]
        # A setting that won on a sample may lose on the whole.
        if "tuned" in costs and costs["tuned"].seconds > 0.9 * costs["peer"].seconds:
            del costs["tuned"]

        def against(name):
            if name not in costs:
                return "no gain"
            return f"**{costs[name].seconds / ours.seconds:.1f}×** ({costs[name].seconds:.1f} s)"

        alone = f"{kernels[library] / kernels['whirl']:.1f}×, {kernels[width] / kernels['whirl']:.1f}×"
        memory = (
            f"{ours.megabytes:,.0f} / {min(costs[n].megabytes for n in ('peer', 'tuned') if n in costs):,.0f}"
        )
        row(title, f"{ours.seconds:.1f} s", against("peer"), against("tuned"), alone, memory)
        if "string_grouper" in extras:
            memory = f"{ours.megabytes:,.0f} / {costs['string_grouper'].megabytes:,.0f}"
            row(
                "The same, against string_grouper",
                f"{ours.seconds:.1f} s",
                against("string_grouper"),
                "",
                "",
                memory,
            )

    def released(self, command):
        """The same command, for the earlier release."""
        return ["env", "-u", "PYTHONPATH", self.options.release, *command[len(WHIRL) :]]

    def headline(self):
        """Every program does the whole of the work. The peer has its default settings, and no `mixed`."""
        names, asking, indexed = (self.file(self.part(*part)) for part in ((0, 1), (0.95, 1), (0, 0.95)))
        given = {"columns": ["id", "name"], "top": 10, "threshold": None, "library": "sp_matmul_rs"}
        header("Work", "WHIRL", "Compared with", "Times as fast", "Peak MB: WHIRL / other")
        for terms in ("words", "chars", "mixed"):
            if terms == "words":
                title, files = f"self-join of {short(self.count)}", {"left": names, "right": names}
                join = partial(self.self_join, names, "a ~ b", 10)
            else:
                title = f"{short(0.05 * self.count)} × {short(0.95 * self.count)}"
                files = {"left": asking, "right": indexed}
                join = partial(self.whirl, pairs(f"a ~[{terms}] b"), L=asking, R=indexed)
            commands = {"whirl": join(), "one thread": join(threads=1)}
            if self.options.release:
                commands["the release"] = self.released(join())
            if terms != "mixed" and not self.options.no_peer:
                commands["the peer"] = self.peer("join", terms=terms, **files, **given)
            costs = self.time(commands)
            ours = costs.pop("whirl")
            for other, theirs in costs.items():
                beside(f"{terms}, {title}, top 10", ours, other, theirs)
            if (threads := self.options.threads) > 1:
                serial = (threads * ours.seconds / costs["one thread"].seconds - 1) / (threads - 1)
                row("Its serial share, by Amdahl's law", f"{serial:.0%}", "", "", "")

    def cold(self):
        """One run of each, with no kernel compiled."""
        names = self.file(self.names()[:COLD_ROWS])

        def first_run(command):
            cache = tempfile.mkdtemp(dir=self.folder)
            return run_once(["env", f"WHIRL_CACHE_DIR={cache}", *command])

        header("First run", "WHIRL", "Compared with", "Times as fast", "Peak MB: WHIRL / other")
        title, query = f"words, self-join of {short(COLD_ROWS)}", self.self_join(names, "a ~ b", 10)
        ours = first_run(query)
        if self.options.release:
            beside(title, ours, "the release", first_run(self.released(query)))
        else:
            beside(title, ours, "one thread", first_run(self.self_join(names, "a ~ b", 10, threads=1)))
        ours = first_run(
            [*WHIRL, "dedupe", names, "-q", "-o", self.output, "--threads", self.options.threads]
        )
        row("`dedupe` of the same, learned", f"{ours.seconds:.1f} s", "", "", f"{ours.megabytes:,.0f}")

    def peers(self):
        header(
            "Work",
            "WHIRL",
            "Against the peer",
            "The tuned peer",
            "Kernels alone: peer, tuned",
            "Peak MB: WHIRL / peer",
        )
        self.race(f"words, self-join of {short(self.count)}, top 10", None, self.part(0, 1), "words", 10)
        title = f"chars, {short(0.05 * self.count)} × {short(0.95 * self.count)}, top 10"
        self.race(title, self.part(0.95, 1), self.part(0, 0.95), "chars", 10)
        title = f"chars, self-join of {short(0.3 * self.count)}, ≥ 0.8, top 20"
        self.race(
            title,
            None,
            self.part(0, 0.3),
            "chars",
            20,
            0.8,
            ["string_grouper"] * bool(self.options.string_grouper),
        )
        if self.options.documents:
            rows = read_rows(self.options.documents)
            test, train = (
                [row["text"] for row in rows if row["split"] == split] for split in ("test", "train")
            )
            self.race(
                f"Long documents, {short(len(test))} × {short(len(train))}, top 30",
                test,
                train,
                "words",
                30,
                extras=["ids only"],
            )

    def shapes(self):
        keys = (2, 100, 10_000)
        files = {"L": self.file(self.part(0.9, 1), keys), "R": self.file(self.part(0, 0.9), keys)}
        queries = {
            "plain": pairs(),
            "With an equality key of 2 values": pairs(left=", mod2: k", right=", mod2: k"),
            "With an equality key of 10,000 values": pairs(left=", mod10000: k", right=", mod10000: k"),
            "With a filter that keeps 1% of the indexed side": pairs(right=", mod100: '0'"),
            "With a second literal, `a ~[chars] b`": pairs("a ~ b ∧ a ~[chars] b"),
            "The same, in the opposite order": REVERSED,
            "top 1": pairs(cut="top 1 per i"),
            "global": pairs(cut="top 100"),
        }
        commands = {name: self.whirl(query, **files) for name, query in queries.items()}
        x, b, y = (self.file(self.part(start, start + 0.1)) for start in (0.9, 0, 0.1))
        bridge = "?- X(i, x) ∧ B(j, b) ∧ Y(k, y) ∧ x ~ b ∧ b ~ y top 30 per i"
        commands["bridge"] = self.whirl(bridge, X=x, B=b, Y=y)
        commands |= {
            name: self.whirl(pairs(cut="top 30 per i"), L=left, R=right)
            for name, left, right in (("xb", x, b), ("by", b, y))
        }
        seconds = {name: cost.seconds for name, cost in self.time(commands).items()}
        header("Work", "WHIRL", "Compared with", "Times as fast")
        plain = f"words, {short(0.1 * self.count)} × {short(0.9 * self.count)}, top 10"
        for name in list(queries)[1:-2]:
            compared(name, seconds[name], plain, seconds["plain"])
            plain = "the same"
        compared("A global `top 100`", seconds["global"], "`top 1 per` row", seconds["top 1"])
        title = f"A bridge, three tables of {short(0.1 * self.count)}, top 30"
        compared(title, seconds["bridge"], "its two joins, alone", seconds["xb"] + seconds["by"])

    def start(self):
        script = self.folder / "trivial.py"
        script.write_text(TRIVIAL_KERNEL)
        small = [*WHIRL, "run", HERE.parent / "queries" / "soft_join.whirl"]
        commands = {"small": small, "trivial": [sys.executable, script]}
        run_once(commands["trivial"])
        # Short times vary the most.
        costs = self.time(commands, 5 * self.rounds)
        header("Work", "WHIRL", "Compared with", "Times as fast")
        compared(
            "A small file, second run",
            costs["small"].seconds,
            "one trivial cached Numba call",
            costs["trivial"].seconds,
        )

    def growth(self):
        tenth, fifth = self.count // 10, self.count // 5
        cases = {
            f"{short(tenth)} names": self.part(0, 0.1),
            f"{short(self.count)} names": self.part(0, 1),
            f"5 names, each {short(0.06 * self.count)} times": self.names()[:5] * round(0.06 * self.count),
            f"{short(fifth)} rows that share one word, and tie": [f"holdings w{row}" for row in range(fifth)],
            f"{short(tenth)} names and one cell of 1 MB": [
                *self.part(0, 0.1),
                " ".join(self.names())[: 2**20],
            ],
        }
        # Only ids are written, or the long cell would be copied into the output thousands of times.
        commands = {
            title: self.self_join(self.file(names), "a ~ b", 10, "V(i, j)") for title, names in cases.items()
        }
        del cases
        header("Self-join, words, top 10, writing ids", "WHIRL", "Peak MB")
        for title, cost in self.time(commands, 1).items():
            row(title, f"{cost.seconds:.1f} s", f"{cost.megabytes:,.0f}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compared(title, seconds, other, other_seconds):
    row(title, f"{seconds:.2f} s", f"{other} ({other_seconds:.2f} s)", f"**{other_seconds / seconds:.2f}×**")


def beside(title, ours, other, theirs):
    ratio, memory = theirs.seconds / ours.seconds, f"{ours.megabytes:,.0f} / {theirs.megabytes:,.0f}"
    row(title, f"{ours.seconds:.1f} s", f"{other} ({theirs.seconds:.1f} s)", f"**{ratio:.2f}×**", memory)


def main():
    sections = ("headline", "cold", "peers", "shapes", "start", "growth")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", type=Path, help="a CSV file, gzipped or not")
    parser.add_argument("--column", default="name")
    parser.add_argument("--documents", type=Path, help="a CSV file with `text` and `split` (train, test)")
    parser.add_argument("--string-grouper", metavar="PYTHON", help="an interpreter that has string_grouper")
    parser.add_argument("--release", metavar="WHIRL", help="the `whirl` command of an earlier release")
    parser.add_argument("--no-peer", action="store_true", help="leave the peer out of `headline`")
    parser.add_argument("--threads", type=int, default=available_cores())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--patience", type=float, default=30, help="seconds after which a command is not repeated"
    )
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_ROWS:,} rows, one round")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    options = parser.parse_args()
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(HERE.parent / "whirl", quiet=1)
    libraries = [
        f"{name} {version(name)}" for name in ("numba", "pyarrow", *(() if options.no_peer else PEERS))
    ]
    print(f"{options.threads} threads of {get_host_cpu_name()};", ", ".join(libraries))
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        # Enough rows to reach every kernel, so that none is compiled while it is timed.
        few = bench.file(bench.names()[:COLD_ROWS])
        chain = "?- C(i, a) ∧ C(j, b) ∧ C(k, c) ∧ a ~[chars] b ∧ b ~ c ∧ a ~ c top 1 per i"
        for command in (bench.self_join(few, "a ~ b", 10), bench.whirl(chain, C=few)):
            run_once(command)
            if options.release:
                run_once(bench.released(command))
        for section in options.only:
            getattr(bench, section)()


if __name__ == "__main__":
    main()
