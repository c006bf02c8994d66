"""The time of a lookup over HTTP among invented people, and how often it is right.

    python -m benchmarks.service 1000000 FOLDER

The folder keeps the store for later runs. It lacks some of the people's records, which are then looked up in
`whirl serve`: one by one, and by 16 clients at once.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pandas as pd

from training.generator import people
from training.labelled import f1

CLIENTS = 16
WHIRL = [sys.executable, "-m", "whirl"]


def prepared(rows, new, folder):
    """The store, and the records that it lacks, each with the keys of its person's other records."""
    store, file = folder / f"store-{rows}-{new}", folder / f"new-{rows}-{new}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        case = people(rows + new)
        table, persons = case.left, case.entities[0]
        table[new:].to_parquet(folder / "people.parquet", index=False)
        subprocess.run([*WHIRL, "resolve", folder / "people.parquet", "--db", store, "-q"], check=True)
        known = pd.Series(table.id.to_numpy()[new:], persons[new:])
        keys = known[known.index.isin(persons[:new])].groupby(level=0).agg(list)
        records = table[:new].drop(columns="id").to_dict("records")
        file.write_text(
            json.dumps([[one, keys.get(own, [])] for one, own in zip(records, persons, strict=False)])
        )
    return store, *zip(*json.loads(file.read_text()), strict=True)


def sent(address, path, bodies):
    """On one connection: each request's seconds and its answer, which is None after an error."""
    connection, found = HTTPConnection(address), []
    for body in bodies:
        start = time.perf_counter()
        try:
            connection.request("POST", path, body.encode())
            response = connection.getresponse()
            text = response.read()
            found.append((time.perf_counter() - start, json.loads(text) if response.status == 200 else None))
        except OSError:
            connection.close()
            found.append((time.perf_counter() - start, None))
    return found


def report(title, found):
    median, slow = 1000 * np.percentile([seconds for seconds, _ in found], [50, 99])
    errors = sum(answer is None for _, answer in found)
    print(f"{title}: median {median:.1f} ms; 99% within {slow:.1f} ms; {errors} errors")


def measure(address, records, truths):
    whole = list(map(json.dumps, records))
    report("/match", found := sent(address, "/match", whole))
    matches = [
        each["record"]["id"] in truth
        for (_, answer), truth in zip(found, truths, strict=True)
        for each in answer["candidates"]
        if each["match"]
    ]
    true = sum(map(bool, truths))
    print(f"F1 {f1(sum(matches), len(matches), true):.1f}, with {true} of {len(records)} in the store")
    names = (f"{record['first_name']} {record['surname']}" for record in records)
    forms = [urlencode({"queries": json.dumps({"q0": {"query": name}})}) for name in names]
    report("/reconcile by name", sent(address, "/reconcile", forms))
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        parts = pool.map(lambda at: sent(address, "/match", whole[at::CLIENTS]), range(CLIENTS))
        found = [each for part in parts for each in part]
    report(f"{CLIENTS} clients, {len(found) / (time.perf_counter() - start):.0f} requests a second", found)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=int)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lookups", type=int, default=2000)
    given = parser.parse_args()
    store, records, truths = prepared(given.rows, given.lookups, given.folder)
    start, command = time.perf_counter(), [*WHIRL, "serve", "--db", store, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            while not (line := server.stderr.readline()).startswith("serving"):
                if not line:
                    sys.exit("the service did not start")
                print(line, end="")
            print(f"ready after {time.perf_counter() - start:.1f} s")
            measure(urlsplit(line.split()[-1]).netloc, records, truths)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
