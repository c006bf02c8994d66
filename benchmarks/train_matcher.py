"""Trains the judges of `~[learned]`, and scores each public set with judges that were not trained on it.

    pip install -e . -r benchmarks/requirements.txt
    python benchmarks/train_matcher.py DATA --save

DATA holds dedupe/, link/, joins/ and titles/; docs/performance.md credits them. The judges learn from these,
from variations of them, and from invented tables. The sets are dealt into folds, each with its variations.
"""

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from invented import cases
from labelled import Labelled, f1, group_counts, pair_counts, public_sets
from whirl.similarity.learned.assessment import Assessment
from whirl.similarity.learned.evidence import Beliefs
from whirl.similarity.learned.features import matrix_of, omissions_of
from whirl.similarity.learned.judges import Judge, save_judges
from whirl.similarity.learned.learning import Learner
from whirl.similarity.learned.matcher import Matcher
from whirl.similarity.learned.meanings import meanings_of
from whirl.similarity.learned.merges import groups_at
from whirl.similarity.learned.records import records_of
from whirl.tasks.matching.schema import Schema

from whirl.columns.column import Column
from whirl.columns.record import RecordColumn
from whirl.kernels.trees import Forest
from whirl.similarity.meaning.hub import DEFAULT_MODEL
from whirl.support.runtime import available_cores
from whirl.tasks.inputs import Input


class Course(NamedTuple):
    """How one judge is trained. `weights` are by origin of table, and by other shapes that it learns from."""

    trees: int
    depth: int
    least_leaf: float
    weights: dict


COURSES = {
    "few": Course(200, 5, 1, {"tiny": 5, "fields": 0.3, "texts": 0.3, "tables": 0.3}),
    "texts": Course(60, 3, 20, {"invented": 0.5, "tables": 0.3, "fields": 0.1}),
    "tables": Course(150, 5, 10, {"texts": 0.1, "lists": 0.2, "invented": 0.5}),
    "list": Course(100, 3, 10, {"tiny": 3, "invented": 0.5, "lists": 0.3}),
    "lists": Course(200, 5, 8, {"variation": 0.3, "invented": 0.3, "tiny": 3}),
}
SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.1,
    "lambda_l2": 10,
    "max_delta_step": 2,
    "feature_fraction_bynode": 0.3,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
# A table counts as at most so many matches.
MATCHES = {"dedupe": 2500, "link": 2000, "joins": 700, "titles": 500, "invented": 40}
# Its other columns belong to the patents, not to their applicants. Only its names are learned from.
UNLEARNABLE = ("dedupe/patents",)
EASY_SHARE = 0.15
BANDS = (0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1)
# The features whose names begin so can only raise a probability, or only lower it.
RISING = ("odds_", "evidence", "likeness", "shared", "cosine_", "found", "common", "through", "edit")
RISING += ("separate", "worst", "against", "agreeing", "omitted")
FALLING = ("lost", "rarest", "marks", "words_lost", "strongest", "differing", "conflicts", "apart")


def variations(table):
    """Other shares of rows with a partner, fewer columns, and two tables as one."""
    draw = np.random.default_rng(zlib.crc32(table.name.encode()))
    columns = [name for name in table.left if name != "id" and all(name in each for each in table.tables)]
    if table.name in UNLEARNABLE:
        yield table.columns(["name"])
        return
    if table.name == "dedupe/chicago":
        yield table.columns(["site_name"])
    if table.right is None:
        [entities] = table.entities
        some = np.flatnonzero(draw.random(entities.max() + 1)[entities] < 6000 / len(entities))
        part = table.rows("in part", some)
        is_first = ~pd.Series(part.entities[0]).duplicated().to_numpy()
        yield part.rows("with few duplicates", np.flatnonzero(is_first | (draw.random(len(some)) < 0.02)))
        yield Labelled(
            f"{part.name} as two",
            part.source,
            part.left[is_first],
            part.left[~is_first],
            [part.entities[0][is_first], part.entities[0][~is_first]],
        )
        if len(columns) > 3:
            yield part.columns(
                [name for name in columns if name != draw.choice(columns[1:]) and draw.random() < 0.8]
                or columns[:2]
            )
        return
    small, large = sorted(range(2), key=lambda side: len(table.tables[side]))
    if len(table.left) > 10_000:
        kept = draw.random(max(map(np.max, table.entities)) + 1) < 0.15
        table = table.rows("in part", *(np.flatnonzero(kept[own]) for own in table.entities))
    orphans = draw.choice(table.entities[small], int(len(table.entities[small]) * draw.uniform(0.5, 2)))
    rows = {
        small: np.arange(len(table.entities[small])),
        large: np.flatnonzero(~np.isin(table.entities[large], orphans)),
    }
    if not table.name.startswith("titles") or draw.random() < 0.4:
        yield table.rows("with fewer partners", rows[0], rows[1])
    if len(columns) > 1 and "name" in columns:
        yield table.columns(["name"])
    if not table.name.startswith("titles") or draw.random() < 0.25:
        stacked = pd.concat([each[columns] for each in table.tables])
        yield Labelled(f"{table.name} as one", table.source, stacked, None, [np.concatenate(table.entities)])


def invented_tables(count):
    for case in cases(count):
        right = None if case.right is None else pd.DataFrame(case.right)
        entities = [np.array(own) for own in (case.left_entities, case.right_entities) if own is not None]
        yield Labelled(f"invented/{case.name}", case.name, pd.DataFrame(case.left), right, entities)


class Lesson:
    """A table, what was learned from it without labels, and its labelled examples."""

    def __init__(self, table, number):
        self.table, self.number = table, number
        inputs = [Input.read("Table", each.reset_index(drop=True)) for each in table.tables]
        schema = Schema.of(inputs[0], inputs[-1])
        columns = [
            [RecordColumn((), [each.column(at) for at in choice[side]]) for choice in schema.choices]
            for side, each in enumerate(inputs)
        ]
        records = records_of(
            [*map(schema.name_of, schema.choices)], [choice.kind for choice in schema.choices], columns
        )
        self.learner = Learner(records)
        # Fresh columns, since one that has been used cannot be sent to another process.
        self.written = [[Column(side.texts) for side in both] for both in zip(*columns, strict=True)]
        self.entities = np.zeros(records.count + 1, np.int64)
        for of_rows, entities in zip(records.of_rows, table.entities, strict=False):
            self.entities[of_rows] = entities
        self.examples = self._examples()

    @property
    def origin(self):
        if self.table.name.startswith("invented"):
            return "tiny" if self.learner.records.count < 15 else "invented"
        return "public" if self.table.name == self.table.source else "variation"

    def _examples(self):
        """Most of the easy negatives are left out, and the rest weigh more."""
        assessment, table = self.learner.assessment, self.table
        setting, beliefs = assessment.setting, assessment.beliefs
        if not len(beliefs.compared.wording):
            compared = setting.comparer.compare(beliefs.compared.pairs, None, True)
            beliefs = Beliefs(compared, beliefs.probabilities, self.learner.records.count)
            setting = replace(setting, omissions=omissions_of(setting.comparer, beliefs))
            assessment = Assessment(setting, assessment.odds, beliefs)
        places = assessment.hopeful
        ones, others = beliefs.compared.pairs.take(places)
        labels = self.entities[ones] == self.entities[others]
        most = MATCHES[table.name.split("/")[0]] * (0.4 if self.origin == "variation" else 1)
        share = most * (table.name not in UNLEARNABLE) / max(labels.sum(), len(labels) / 100, 1)
        is_easy = (beliefs.probabilities[places] < 0.01) & ~labels & (len(labels) > 100)
        thinning = np.where(is_easy, EASY_SHARE, 1)
        kept = np.flatnonzero(np.random.default_rng(0).random(len(places)) < min(share, 1) * thinning)
        features = assessment.describer.describe(places[kept])
        self.names = list(features)
        return (
            matrix_of(features, self.names, len(kept)),
            labels[kept],
            1 / thinning[kept],
            assessment.first_logs(places[kept]),
        )

    def scores(self, matcher):
        """At a probability of one half. Each left row takes its best right row."""
        records, table, top_1 = matcher.records, self.table, np.nan
        if records.is_one_table:
            counts, pairs = group_counts(groups_at(matcher, 0.5), table.entities[0]), matcher.pairs
            scores, is_right = (
                matcher.linkage.score(*pairs),
                self.entities[pairs.ones] == self.entities[pairs.others],
            )
        else:
            best = self.best_partners(matcher)
            rows, partners, scores = (best[name].to_numpy() for name in ("row", "partner", "score"))
            counts = pair_counts(rows[scores >= 0.5], partners[scores >= 0.5], table)
            is_right = table.entities[0][rows] == table.entities[1][partners]
            top_1 = 100 * pair_counts(rows, partners, table)[0] / max(np.isin(*table.entities).sum(), 1)
        bands = pd.DataFrame({"score": scores, "right": is_right, "pairs": 1}).groupby(
            pd.cut(scores, BANDS), observed=True
        )
        precision, recall = (100 * counts[0] / max(count, 1) for count in counts[1:])
        return {
            "name": table.name,
            "origin": self.origin,
            "shape": self.learner.shape,
            "f1": f1(*counts),
            "precision": precision,
            "recall": recall,
            "top_1": top_1,
            "bands": bands.sum() / max(counts[2], 1),
        }

    def best_partners(self, matcher):
        left, right = (
            pd.DataFrame({"record": of_rows, name: np.arange(len(of_rows))})
            for of_rows, name in zip(matcher.records.of_rows, ("row", "partner"), strict=True)
        )
        pairs = pd.concat(
            pd.DataFrame({"record": one, "other": other, "score": matcher.probabilities})
            for one, other in (matcher.pairs, matcher.pairs[::-1])
        )
        pairs = left.merge(pairs).merge(right.drop_duplicates("record").rename(columns={"record": "other"}))
        return pairs.sort_values(["score", "partner"], ascending=[False, True]).drop_duplicates("row")


def train(lessons, shape):
    course, names, parts = COURSES[shape], lessons[0].names, []
    for lesson in lessons:
        rows, labels, weights, logs = lesson.examples
        if share := 1 if lesson.learner.shape == shape else course.weights.get(lesson.learner.shape, 0):
            parts.append((rows, labels, weights * share * course.weights.get(lesson.origin, 1), logs))
    rows, labels, weights, logs = map(np.concatenate, zip(*parts, strict=True))
    settings = SETTINGS | {
        "max_depth": course.depth,
        "min_sum_hessian_in_leaf": course.least_leaf,
        "monotone_constraints": [name.startswith(RISING) - name.startswith(FALLING) for name in names],
    }
    model = lightgbm.train(
        settings, lightgbm.Dataset(rows, labels, weight=weights, init_score=logs), course.trees
    )
    return Judge(names, forest_of(model, course.depth))


def forest_of(model, depth):
    """Each tree is filled out to the full depth, so that all are walked alike."""
    features, thresholds, leaves = [], [], []
    for tree in model.dump_model()["tree_info"]:
        nodes = [tree["tree_structure"]]
        for place in range(2**depth - 1):
            nodes += [nodes[place].get(child, nodes[place]) for child in ("left_child", "right_child")]
        features.append([node.get("split_feature", 0) for node in nodes[: 2**depth - 1]])
        thresholds.append([node.get("threshold", 0) for node in nodes[: 2**depth - 1]])
        leaves.append([node["leaf_value"] for node in nodes[2**depth - 1 :]])
    return Forest(
        np.array(features, np.uint8), np.array(thresholds, np.float32), np.array(leaves, np.float32)
    )


def tables_of(data, invented):
    """Each with a number, which decides its fold."""
    for number, table in enumerate(public_sets(data)):
        yield from ((each, number) for each in (table, *variations(table)))
    yield from ((table, number) for number, table in enumerate(invented_tables(invented)))


def scores_of(lesson, judge, meaning):
    scores = lesson.scores(Matcher.of(lesson.learner, judge))
    if meaning and lesson.origin == "public":
        records = lesson.learner.records
        learner = Learner(records, None, partial(meanings_of, meaning, records, lesson.written))
        meant = lesson.scores(Matcher.of(learner, judge))
        scores |= {f"{name}_with_meaning": meant[name] for name in ("f1", "top_1")}
    return scores


def held_out(lessons, folds, meaning, fold):
    """The scores of one fold's tables, under judges that were trained on the other folds."""
    seen = [lesson for lesson in lessons if lesson.number % folds != fold]
    judges = {shape: train(seen, shape) for shape in COURSES}
    return [
        scores_of(lesson, judges.get(lesson.learner.shape), meaning)
        for lesson in lessons
        if lesson.number % folds == fold
    ]


def report(scores):
    scores = pd.DataFrame(scores)
    public, figures = (
        scores[scores.origin == "public"].set_index("name").sort_index(),
        ["f1", "precision", "recall", "top_1"],
    )
    meant = [name for name in public if name.endswith("_with_meaning")]
    print("Pairwise, at a probability of 0.5")
    print(public[~public.index.str.startswith("titles")][["shape", *figures[:3], *meant[:1]]].round(1))
    print(public.groupby(public.index.str.split("/").str[0])[figures + meant].mean().round(1).to_string())
    print(scores[scores.origin != "public"].groupby(["origin", "shape"]).f1.agg(["mean", "size"]).round(1))
    print("\nThe share of pairs that are right, by score; each public set but patents weighs the same")
    bands = pd.concat({name: row.bands for name, row in public.iterrows() if name not in UNLEARNABLE})
    sums = bands.groupby(level=1, observed=True).sum()
    print((sums[["score", "right"]].div(sums.pairs, axis=0)).round(2))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=int, default=8, help="43 gives each public set its own")
    parser.add_argument("--invented", type=int, default=900, help="how many tables to invent")
    parser.add_argument("--meaning", nargs="?", const=DEFAULT_MODEL, help="also score with this model")
    parser.add_argument("--save", action="store_true", help="replace the package's judges")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(available_cores()) as pool:
        lessons = list(
            pool.map(Lesson, *zip(*tables_of(arguments.data, arguments.invented), strict=True), chunksize=4)
        )
    with ThreadPoolExecutor(available_cores()) as pool:
        if arguments.save:
            save_judges(dict(zip(COURSES, pool.map(partial(train, lessons), COURSES), strict=True)))
        folds = pool.map(
            partial(held_out, lessons, arguments.folds, arguments.meaning), range(arguments.folds)
        )
        report([score for fold in folds for score in fold])


if __name__ == "__main__":
    main()
