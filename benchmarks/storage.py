"""How much sooner a process answers from a database on disk than from the CSV file.

    python benchmarks/storage.py companies.csv.gz

Each time is a whole process, start-up included, with its files in the page cache. Run nothing else meanwhile.
"""

import argparse
import gzip
import sys
import tempfile
from pathlib import Path

from processes import alternate, run_once

from whirl.syntax.quoting import quote

WHIRL = [sys.executable, "-m", "whirl"]
NEW_ROWS = 1000


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def compare(job, from_file, from_database, folder, rounds):
    outputs = folder / "file.csv", folder / "database.csv"
    commands = {
        way: [*WHIRL, *arguments, "-q", "-o", output]
        for way, arguments, output in zip(
            ("file", "database"), (from_file, from_database), outputs, strict=True
        )
    }
    size = megabytes(folder / "db")
    run_once(commands["file"])  # This compiles the kernels.
    first = run_once(commands["database"])
    costs = alternate(commands, rounds, patience=300)
    if outputs[0].read_bytes() != outputs[1].read_bytes():
        sys.exit(f"the answers differ: {job}")
    file, later = costs["file"].seconds, costs["database"].seconds
    return (
        f"| {job} | {file:.2f} s | {first.seconds:.2f} s | {later:.2f} s | {file / later:.1f}× "
        f"| {megabytes(folder / 'db') - size:.0f} MB |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", type=Path, help="a CSV file, perhaps gzipped, with a row on each line")
    parser.add_argument("--column", default="name")
    parser.add_argument("--text", default="acme holdng corp", help="what to search for")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table, new, stored = folder / "names.csv", folder / "new.csv", ["--db", folder / "db"]
        with (gzip.open if options.names.suffix == ".gz" else open)(options.names, "rb") as source:
            table.write_bytes(source.read())
        header, *lines = table.read_bytes().splitlines(keepends=True)
        new.write_bytes(b"".join([header, *lines[-NEW_ROWS:]]))
        run_once([*WHIRL, "load", "Names", table, *stored, "-q"])
        print(f"{len(lines):,} rows: {megabytes(folder / 'db'):.0f} MB of data\n")
        query = f"?- Names({quote(options.column)}: n) ∧ n ~[chars] {quote(options.text)} top 10"
        search, join = ["run", "-e", query], ["join", "--on", options.column, new]
        jobs = {
            "A `chars` search": ([*search, "--load", f"Names={table}"], [*search, *stored]),
            f"`whirl join` of {NEW_ROWS:,} rows": ([*join, table], [*join, "Names", *stored]),
        }
        rows = [compare(job, *commands, folder, options.rounds) for job, commands in jobs.items()]
    print("| Job | From the CSV file | First with `--db` | Later with `--db` | Times as fast | Indexes |")
    print("| --- | --- | --- | --- | --- | --- |", *rows, sep="\n")


if __name__ == "__main__":
    main()
