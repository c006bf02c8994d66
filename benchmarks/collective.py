"""What shared credits add: queries/collective.whirl on the public films, against each table alone.

    python -m benchmarks.collective DATA

Figures are pairwise F1. The scorer was not trained on these tables.
"""

import sys
from pathlib import Path

import pandas as pd

import whirl
from training.labelled import f1, group_counts

PROGRAM = Path(__file__).parents[1] / "queries" / "collective.whirl"


def main(folder):
    films = pd.read_csv(folder / "films.csv.gz").rename(
        columns={"primaryTitle": "title", "startYear": "year"}
    )
    tables = {"people": pd.read_csv(folder / "people.csv.gz"), "films": films[["id", "title", "year"]]}
    database = whirl.Database()
    for name, table in (("Person", tables["people"]), ("Film", tables["films"])):
        database.load(name, table)
    database.load("Credit", folder / "credits.csv.gz")
    database.run("\n".join(line for line in PROGRAM.read_text().split("\n") if not line.startswith("load")))
    for name, view in (("people", "PersonIs"), ("films", "FilmIs")):
        truth = pd.read_csv(folder / f"{name}_truth.csv.gz").set_index("id").entity
        alone = whirl.dedupe(tables[name]).to_pandas().set_index("id").group
        together = database.query(f"?- {view}(id, _, same_as).").to_pandas().set_index("id").same_as
        scores = (
            f1(*group_counts(own[truth.index].to_numpy(), truth.to_numpy())) for own in (alone, together)
        )
        print("{}: {:.1f} alone, {:.1f} with the credits".format(name, *scores))


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "relational" / "films")
