"""Time, memory and F1 of `whirl dedupe` on invented people, beside Splink on DuckDB.

    pip install -e . -r benchmarks/requirements.txt
    PYTHONPATH=. python benchmarks/matcher_speed.py 100000 1000000

Each tool is a whole process that reads a CSV file, learns without labels, and writes each row's group to
Parquet. Splink is given its comparisons and blocking rules by hand, and the threshold at which it does best
on this very table, which an untimed run finds from the truth.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

THRESHOLDS = ("0.5", "0.9", "0.99", "0.999", "0.9999", "0.99999")


def by_splink(source, target, *thresholds):
    import duckdb
    import splink.comparison_level_library as level
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    # Splink takes comparisons to be independent, so all that a household shares is one of them.
    close, home = level.LevenshteinLevel, ("address", "postcode", "city", "phone")
    household = compare.CustomComparison(
        output_column_name="household",
        comparison_levels=[
            level.And(*map(level.NullLevel, home)),
            level.And(close("phone", 1), close("postcode", 1)),
            level.Or(close("phone", 1), level.And(close("address", 6), close("postcode", 1))),
            level.Or(close("address", 2), level.ExactMatchLevel("postcode")),
            level.ExactMatchLevel("city", term_frequency_adjustments=True),
            level.ElseLevel(),
        ],
    )
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        comparisons=[
            compare.NameComparison("first_name"),
            compare.NameComparison("surname"),
            compare.DateOfBirthComparison("dob", input_is_string=True),
            household,
            compare.EmailComparison("email"),
        ],
        blocking_rules_to_generate_predictions=[
            block_on("first_name", "dob"),
            block_on("surname", "dob"),
            block_on("first_name", "surname", "city"),
            block_on("postcode", "first_name"),
            block_on("postcode", "surname"),
            block_on("phone"),
            block_on("email"),
        ],
    )
    connection = duckdb.connect()
    connection.execute("create table raw as from read_csv(?, all_varchar = true)", [source])
    # The cleaning that Splink's guide asks for: one case, digits only in phones, and no placeholders.
    cells = (
        f"case when lower({name}) not in ('n/a', 'unknown', '-', 'none', 'null', '1900-01-01') "
        f"then lower(trim({name})) end as {name}"
        for name in ("first_name", "surname", "dob", "address", "city", "postcode", "email")
    )
    phone = "nullif(ltrim(right(regexp_replace(phone, '\\D', '', 'g'), 10), '0'), '') as phone"
    connection.execute(f"create table people as select id, {', '.join(cells)}, {phone} from raw")
    linker = Linker(DuckDBAPI(connection).register("people"), settings, log_level="ERROR")
    sure = [block_on("first_name", "surname", "dob"), block_on("email", "first_name")]
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.8)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    for rule in (block_on("first_name", "surname", "dob"), block_on("dob", "postcode"), block_on("email")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule)
    pairs = linker.inference.predict(threshold_match_probability=float(thresholds[0]))
    for threshold in thresholds:
        groups = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, float(threshold))
        query = f'select * exclude (cluster_id), cluster_id as "group" from {groups.physical_name}'
        connection.sql(query).write_parquet(target.format(threshold))


def score_of(path, entities):
    from training.labelled import f1, group_counts

    found = pd.read_parquet(path, columns=["id", "group"])
    return f1(*group_counts(found.group.to_numpy(), entities[found.id].to_numpy()))


def main():
    from processes import alternate, run_once

    from training.generator import people

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=int, nargs="+")
    parser.add_argument("--release", help="the `whirl` of an installed release, to run as well")
    parser.add_argument("--rounds", type=int, default=3, help="a time is the median of so many")
    given = parser.parse_args()
    print("| Rows | Tool | Seconds | Peak MB | F1 |\n| --- | --- | --- | --- | --- |")
    for place, rows in enumerate([1000, *given.rows]):
        with tempfile.TemporaryDirectory() as folder:
            source, target = (str(Path(folder, name)) for name in ("people.csv", "groups.parquet"))
            case = people(rows)
            case.left.to_csv(source, index=False)
            entities = pd.Series(case.entities[0], case.left["id"])
            del case
            splink = [sys.executable, __file__, "splink", source]
            run_once([*splink, target + "{}", *THRESHOLDS])
            best = max((score_of(target + threshold, entities), threshold) for threshold in THRESHOLDS)[1]
            commands = {
                "WHIRL": [sys.executable, "-m", "whirl", "dedupe", source, "-o", target, "--quiet"],
                f"Splink, at {best}": [*splink, target, best],
            }
            if given.release:
                commands["The release"] = ["env", "-u", "PYTHONPATH", given.release, *commands["WHIRL"][3:]]
            # Each tool keeps its own output, which is scored afterwards.
            files = {tool: f"{target}.{at}.parquet" for at, tool in enumerate(commands)}
            for tool, command in commands.items():
                command[command.index(target)] = files[tool]
            costs = alternate(commands, given.rounds if place else 1, patience=3600)
            # The first, small table only warms the caches.
            for tool, cost in costs.items() if place else ():
                cells = f"{cost.seconds:.1f} | {cost.megabytes:,.0f} | {score_of(files[tool], entities):.1f}"
                print(f"| {rows:,} | {tool} | {cells} |", flush=True)


if __name__ == "__main__":
    by_splink(*sys.argv[2:]) if sys.argv[1:2] == ["splink"] else main()
