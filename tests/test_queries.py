"""The examples in queries/, and the queries of Zelikovitz, Cohen and Hirsh as their paper prints them."""

from pathlib import Path

import pytest

import whirl

QUERIES = Path(__file__).parents[1] / "queries"
LABELS = {
    "Choosing a saddle": "horse",
    "Breeding racing horses": "horse",
    "Training guide dogs": "dog",
    "Cat scratching posts": "cat",
    "Feeding newborn foals": "horse",
    "Puppy vaccination dates": "dog",
    "Kitten adoption": "cat",
    "Weighing heifers": "cow",
}


def run(name):
    path = QUERIES / f"{name}.whirl"
    return whirl.Database().run(path.read_text(encoding="utf-8"), path=str(path))


def rows(name):
    """The rows of each output, without their scores."""
    return [[row[:-1] for row in output] for output in run(name)]


@pytest.mark.parametrize("name", sorted(path.stem for path in QUERIES.glob("*.whirl")))
def test_every_example_has_answers_and_no_notice(name):
    outputs = run(name)
    assert outputs and all(len(output) for output in outputs)
    assert not outputs.notices


def test_soft_join_finds_the_state_of_each_job():
    [found] = rows("soft_join")
    assert {department: state for state, _, _, department in found} == {
        "Computer Science": "NJ",
        "Mathematics": "NJ",
        "Linguistics": "NY",
        "Robotics": "PA",
        "Statistics": "CA",
        "Aerospace": "GA",
        "Geology": "TX",
    }


@pytest.mark.parametrize(("name", "reach"), [("rote_learning", 1), ("nn", 4), ("bg", 8), ("dis", 8)])
def test_each_classifier_labels_rightly_as_far_as_it_reaches(name, reach):
    [found] = rows(name)
    assert sorted(found) == sorted(list(LABELS.items())[:reach])


def test_dis_is_the_noisy_or_of_nn_and_bg():
    nn, bg, dis = ({text: score for text, _, score in run(name)[0]} for name in ("nn", "bg", "dis"))
    assert dis == pytest.approx({text: 1 - (1 - nn.get(text, 0)) * (1 - bg[text]) for text in LABELS})


def test_search():
    assert rows("search") == [
        [("Larkfield Paper Mills Ltd", "Leeds"), ("Marrowgate Paper Supplies", "York")],
        [("Quillon Tool Hire",)],
    ]


def test_unmatched():
    invoices, suppliers = rows("unmatched")
    assert invoices == [("1007", "Nimbrel Software")]
    assert [supplier for supplier, _ in suppliers] == ["S05", "S06", "S08"]


def test_counts():
    assert rows("counts") == [
        [
            ("Quillon Steel Works", 1, 8400, "2024-02-11"),
            ("Tern Harbour Shipping", 1, 2750, "2024-01-30"),
            ("Larkfield Paper Mills Ltd", 2, 1200 + 310.5, "2024-03-02"),
            ("Bramblewick Dairy Co", 2, 96.25 + 104.75, "2024-03-19"),
            ("Café Verdelune", 1, 42, "2024-03-08"),
        ]
    ]


def test_bank_lines():
    paid, left_over = rows("bank_lines")
    assert dict(paid) == {"1": "1001", "2": "1006", "3": "1004", "4": "1005", "6": "1008"}
    assert [line for line, _, _ in left_over] == ["5", "7"]


def test_people():
    [found] = rows("people")
    assert {name: first for name, first, *_ in found} == {
        "Jhon Whitlok": "John",
        "Jaon Whitlock": "Joan",
        "Bill Osei": "William",
        "Smith, Kathryn": "Catherine",
    }


def test_one_to_one():
    alone, settled = map(dict, rows("one_to_one"))
    assert alone["Oak table"] == alone["Oak dining table"] == "Dining table, oak"
    assert settled == alone | {"Oak table": "Coffee table, oak, low"}


def test_duplicate_groups():
    [found] = rows("duplicate_groups")
    assert len(found) == 8
    assert {number: group for number, group, _ in found if number != group} == {
        "1002": "1001",
        "1008": "1004",
    }


def test_recursion():
    [found] = run("recursion")
    assert [firm for firm, _ in found] == [
        "Quillon Steel Works Ltd",
        "Tern Harbour Shipping Co",
        "Oxbow Glass",
    ]
    assert found[2][1] == pytest.approx(found[1][1] ** 2)


TRAIN = {
    "x": ["Russian riding horses", "Horse breeding", "Russian blue cats", "Dog training in the UK"],
    "l": ["horse", "horse", "cat", "dog"],
}
TEST = ["russian horses", "feline leukemia"]
BACKGROUND = [
    "Leukemia is a feline disease that kills many cats every year",
    "A foal is a young horse of either sex",
]
NN = """Result(instance2,label) ?- Train(instance1,label) ∧ Test(instance2)
    ∧ instance1 ∼ instance2
"""
BG = """Result(instance2,label) ?- Train(instance1,label)
    ∧ Test(instance2) ∧ Background(value)
    ∧ instance1 ∼ value ∧ instance2 ∼ value
"""


@pytest.fixture
def animals():
    db = whirl.Database()
    db.load("Train", TRAIN)
    db.load("Test", {"text": TEST})
    db.load("Background", {"text": BACKGROUND})
    return db


def printed(result):
    return [(*row, round(score, 6)) for *row, score in result]


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (NN, [("russian horses", "horse", 0.757581), ("russian horses", "cat", 0.264067)]),
        (BG, [("russian horses", "horse", 0.134367), ("feline leukemia", "cat", 0.088056)]),
        (
            NN + BG,
            [
                ("russian horses", "horse", 0.790154),
                ("russian horses", "cat", 0.264067),
                ("feline leukemia", "cat", 0.088056),
            ],
        ),
    ],
    ids=["nn", "bg", "dis"],
)
def test_the_papers_rules_give_the_figures_worked_out_from_the_definitions(animals, program, expected):
    result = animals.query(program)
    assert list(result.columns) == ["instance2", "label", "score"]
    assert printed(result) == expected


def test_the_papers_soft_join():
    db = whirl.Database()
    db.load("Place", QUERIES / "data" / "places.csv")
    db.load("Job", QUERIES / "data" / "jobs.csv")
    result = db.query("?- Place(state,univ1) ∧ Job(univ2,dept) ∧ univ1 ∼ univ2")
    assert list(result.columns) == ["state", "univ1", "univ2", "dept", "score"]
    assert result[0] == ("NJ", "Princeton University", "PRINCETON UNIVERSITY", "Mathematics", 1)
    best = next(row for row in result if row[2] == "Rutgers University")
    assert best[1] == "Rutgers, the State University of New Jersey"


def test_the_papers_rote_learning(animals):
    animals.load("Test", {"text": [*TEST, "Horse breeding"]})
    result = animals.query("?- Train(instance1,label) ∧ Test(instance2) ∧ instance1 = instance2")
    assert list(result) == [("Horse breeding", "horse", "Horse breeding", 1)]


def test_the_papers_neighbours(animals):
    result = animals.query("?- Train(instance1,Class) ∧ Test(instance2) ∧ instance1 ∼ instance2")
    assert printed(result) == [
        ("Russian riding horses", "horse", "russian horses", 0.627136),
        ("Horse breeding", "horse", "russian horses", 0.349848),
        ("Russian blue cats", "cat", "russian horses", 0.264067),
    ]


def test_the_papers_bridge_query_is_told_of_its_slip(animals):
    with pytest.raises(whirl.WhirlError) as caught:
        animals.query(BG.replace("Train(instance1,label)", "Train(instance1,class)"))
    assert caught.value.span.text == "label"
    assert "`class`" in caught.value.hint


def test_headers_serve_as_variables(animals):
    animals.load("Test", {"i": [1, 2], "y": TEST})
    result = animals.query("Result(i,l) ?- Train(..) ∧ Test(..) ∧ x~y")
    assert printed(result) == [(1, "horse", 0.757581), (1, "cat", 0.264067)]


def test_collective_gives_an_initial_to_the_one_who_is_credited_in_that_film():
    people, films = ({id: same_as for id, _, same_as in found} for found in rows("collective"))
    assert people == {f"P{13 + at}": f"P{first}" for at, first in enumerate([1, 2, 3, 5, 6, 7, 9, 10])}
    assert films == {"F7": "F1", "F8": "F2", "F9": "F3", "F11": "F5"}
