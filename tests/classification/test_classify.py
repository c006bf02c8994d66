"""`whirl classify`."""

import csv
import io
import random
import subprocess
import sys
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import whirl
from whirl.classification import auto, labeling
from whirl.classification.methods import FROM_EXAMPLES
from whirl.shell.cli import main

TRAIN = """text,label
Russian riding horses,horse
Horse breeding,horse
Russian blue cats,cat
Dog training in the UK,dog
"""
TEST = "id,text\n01,russian horses\n02,feline leukemia\n03,qqq\n04,\n05,dog\n"
NOTES = [
    "Leukemia is a feline disease that kills many cats every year",
    "A foal is a young horse of either sex",
]
BACKGROUND = ["--background", "notes.txt"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text(TRAIN)
    Path("test.csv").write_text(TEST)
    Path("notes.txt").write_text("\n".join(NOTES))


def invoke(*arguments, input=None):
    return CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)


def classify(*arguments):
    return invoke("classify", "train.csv", "test.csv", *arguments)


def rows(done):
    assert done.exit_code == 0, done.output
    return list(csv.DictReader(io.StringIO(done.stdout)))


def cells(done, *names):
    return list(map(itemgetter(*names), rows(done)))


def test_every_row_comes_out_in_order_with_the_step_that_decided():
    done = classify("--method", "bg", *BACKGROUND)
    assert done.stdout.splitlines() == [
        "id,text,predicted,source,score",
        "01,russian horses,horse,bg,0.134367",
        "02,feline leukemia,cat,bg,0.088056",
        "03,qqq,horse,majority,0.000000",
        "04,,horse,majority,0.000000",
        "05,dog,dog,nn,0.447214",
    ]
    assert "5 rows: 2 by bg, 2 by majority, 1 by nn" in done.stderr


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("nn", [("horse", "0.757581"), ("cat", "0.264067")]),
        ("dis", [("horse", "0.790154"), ("cat", "0.264067")]),
        ("1nn", [("horse", "0.627136")]),
        ("knn-sum", [("horse", "0.787223"), ("cat", "0.212777")]),
        ("knn-vote", [("horse", "0.666667"), ("cat", "0.333333")]),
    ],
)
def test_scores_of_the_worked_example(method, expected):
    found = cells(classify("--method", method, "--top", "9", *BACKGROUND), "id", "predicted", "score")
    assert [row[1:] for row in found if row[0] == "01"] == expected


def test_min_blanks_unsure_rows_and_drops_their_further_labels():
    done = classify("--method", "nn", "--top", "2", "--min", "0.757581")
    assert cells(done, "id", "predicted") == [("01", "horse"), ("02", ""), ("03", ""), ("04", ""), ("05", "")]
    assert "4 left blank" in done.stderr
    assert cells(classify("--method", "nn", "--min", "1e-9"), "predicted") == ["horse", "", "", "", "dog"]


def test_two_exact_matches_beat_one():
    Path("train.csv").write_text("text,label\ndog,a\nx,a\ny,a\ndog,b\ndog,b\n")
    assert cells(classify("--method", "nn"), "predicted")[-1] == "b"


@pytest.mark.parametrize(
    ("method", "row", "expected"),
    [
        ("nn", 0, '0.63 "Russian riding horses"; 0.35 "Horse breeding"'),
        ("bg", 1, f'0.088 "Russian blue cats" via "{NOTES[0]}"'),
        ("bg", 4, '0.45 "Dog training in the UK"'),
        ("svm", 4, "dog"),
        ("svm", 0, "horses, russian"),
        ("auto", 1, f'background: "{NOTES[0]}"'),
        ("auto", 4, 'words: dog; example: 0.45 "Dog training in the UK"'),
    ],
)
def test_why(method, row, expected):
    reasons = cells(classify("--method", method, "--why", *BACKGROUND), "why")
    assert reasons[row] == expected
    assert reasons[2:4] == ["", ""]


@pytest.mark.parametrize("method", ["nn", "bg", "dis"])
@pytest.mark.parametrize("options", [(), ("--top", "3", "--min", "0.2")])
def test_the_shown_program_gives_the_same_labels(method, options):
    chance = random.Random(1)

    def text(words):
        return " ".join(chance.choices("abcdefghijklmnop", k=chance.randrange(words)))

    labels = ["x", "y", " y ", "\u00e9", "e\u0301", ""]
    Path("train.csv").write_text(
        '"a ""b""",i\n' + "".join(f"{text(4)},{chance.choice(labels)}\n" for _ in range(60))
    )
    Path("test.csv").write_text('id,"a ""b"""\n' + "".join(f"{row:02},{text(3)}\n" for row in range(40)))
    arguments = ["--method", method, "--k", "4", "--text", 'a "b"', "--label", "i", *BACKGROUND, *options]
    Path("notes.txt").write_text("a b c\nc d\nd e f a\ng\n")
    program = classify(*arguments, "--show-query").stdout
    by_program, by_command = (
        [
            (row, label, source, source == "majority" or score)
            for row, label, source, score in cells(done, "id", "predicted", "source", "score")
            if label
        ]
        for done in (invoke("run", "-", input=program), classify(*arguments))
    )
    assert len(by_command) > 10
    assert sorted(by_program, key=lambda row: row[0]) == by_command


@pytest.mark.parametrize("method", FROM_EXAMPLES)
def test_awkward_tables(method):
    arguments = ["--method", method, "--why", *BACKGROUND]
    assert cells(classify(*arguments), "predicted", "source")[2:4] == [("horse", "majority")] * 2

    Path("train.csv").write_text("text,label\nhorses,horse\ndogs,horse\n")
    done = classify(*arguments)
    assert cells(done, "predicted") == ["horse"] * 5
    assert 'has the same label, "horse"' in done.stderr

    Path("train.csv").write_text("text,label\n?,a\n!,b\n!,b\n")
    Path("notes.txt").write_text("...\n")
    assert cells(classify(*arguments), "predicted") == ["b"] * 5

    Path("train.csv").write_text("text,label\nhorses,horse\ndog,\n,cat\nbig dog, dog \ndogs,dog\n")
    Path("empty.csv").write_text("text\n")
    done = classify("--method", method, "--background", "empty.csv")
    assert cells(done, "predicted")[-1] == "dog"
    assert "1 row of train.csv with no label" in done.stderr.replace('"', "")
    assert "1 labeled row with no text" in done.stderr
    assert (
        "is not used" if FROM_EXAMPLES[method].background == "unused" else "background is empty"
    ) in done.stderr

    Path("test.csv").write_text("id,text\n")
    assert classify(*arguments).stdout == "id,text,predicted,source,why,score\n"


def test_columns_folders_and_types():
    pq.write_table(pa.table({"Title": ["blue cats", "red horses"], "Code": [7, 8]}), "train.parquet")
    Path("new.csv").write_text("name,source,score\nleukemia,a,1\nfoals,b,2\n")
    Path("notes").mkdir()
    for number, note in enumerate(NOTES):
        Path(f"notes/{number}.txt").write_text(note)
    columns = ["--text", "title", "--text", "test=name", "--label", "code"]
    invoke("classify", "train.parquet", "new.csv", "--background", "notes", *columns, "-o", "out.parquet")
    table = pq.read_table("out.parquet")
    assert table.column_names == ["name", "source", "score", "predicted", "_source", "_score"]
    assert table["predicted"].to_pylist() == [7, 8]


def test_relations_of_a_database_stand_for_files():
    invoke("load", "Examples", "train.csv", "--db", "store")
    invoke("load", "Notes", "notes.txt", "--db", "store")
    done = invoke(
        "classify", "Examples", "test.csv", "--background", "Notes", "--db", "store", "--method", "bg"
    )
    assert done.stdout == classify("--method", "bg", *BACKGROUND).stdout


def test_auto_leaves_very_many_classes_to_a_program(monkeypatch):
    monkeypatch.setattr(auto, "_MOST_CLASSES", 2)
    done = classify(*BACKGROUND)
    assert done.stdout == classify("--method", "dis", *BACKGROUND).stdout
    assert "leaves 3 classes to `dis`" in done.stderr


@pytest.mark.parametrize(
    ("train", "arguments", "status", "message"),
    [
        (TRAIN, ["--method", "bg"], 2, "needs --background"),
        (TRAIN, ["--text", "txt"], 1, "did you mean `text`?"),
        (TRAIN, ["--text", "text", "--text", "b"], 1, "no column `b`"),
        (TRAIN, ["--text", "text", "--text", "train=text", "--text", "train=label"], 1, "both the text and"),
        (TRAIN, ["--method", "svm", "--meaning"], 1, "only the method `auto` uses meaning"),
        (TRAIN, ["--method", "svm", "--multi-label", ";"], 1, "only the method `auto` gives"),
        (TRAIN, ["--multi-label", "and"], 1, "parted by one character"),
        (TRAIN, ["--ask", "2", "--min", "0.5"], 2, "--min does not go with --ask"),
        (TRAIN, ["--model", "m"], 2, "give only the file to label"),
        (TRAIN, ["--save-model", "train.csv"], 1, "would be overwritten"),
        (TRAIN, ["--save-model", "a.csv", "-o", "a.csv"], 2, "name the same file"),
        (TRAIN, ["--include-texts"], 2, "needs --save-model"),
        (TRAIN, ["--save-model", "no/such"], 1, "there is no folder"),
        (TRAIN, ["--label", "text"], 1, "both the text and the label"),
        (TRAIN, ["--show-query"], 1, "`auto` is not a WHIRL program"),
        (TRAIN, ["-o", "train.csv"], 2, "would be overwritten"),
        (TRAIN, ["--background", "test.csv", "--text", "background=body"], 1, "no column `body`"),
        ("text,label\n", [], 1, "has no rows"),
        ("text,label\na,\nb,\n", [], 1, "has no label in its column `label`"),
        ("text,label\n,a\n,b\n", [], 1, "has a text in the column `text`"),
    ],
)
def test_faults_name_their_cause(train, arguments, status, message):
    Path("train.csv").write_text(train)
    done = classify(*arguments)
    assert (done.exit_code, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.parametrize("label", ["Horse", "horse.", "ｈｏｒｓｅ"])
def test_labels_that_look_alike_get_a_notice(label):
    Path("train.csv").write_text(f"{TRAIN}ponies,{label}\n")
    assert f'"horse" and "{label}"' in classify("--method", "nn").stderr


def test_an_accent_stored_apart_makes_no_other_label():
    Path("train.csv").write_text("text,label\na,x\nb,caf\u00e9\ndog,cafe\u0301\n")
    assert cells(classify("--method", "nn"), "predicted") == ["caf\u00e9"] * 5


def test_the_default_method_imports_neither_pandas_nor_scikit_learn():
    script = (
        "import sys; from whirl.shell.cli import main\n"
        "arguments = 'classify train.csv test.csv --background notes.txt --why -o out.csv'\n"
        "main(arguments.split(), standalone_mode=False)\n"
        "print({'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    "command",
    [
        ["classify", "train.csv", "test.csv", "--method", "bg", "--why"],
        ["classify", "train.csv", "test.csv"],
        ["evaluate", "train.csv", "--test", "train.csv", "--method", "bg", "--percent", "100"],
    ],
)
def test_a_repeated_background_uses_every_file(command):
    Path("one.txt").write_text(NOTES[0])
    Path("two.csv").write_text(f"Title\nid,body\n1,{NOTES[1]}\n")
    both = ["--background", "one.txt", "--background", "two.csv", "--skip", "background2=1"]
    done = invoke(*command, *both, "--text", "background2=body")
    assert (done.exit_code, done.stdout) == (0, invoke(*command, *BACKGROUND).stdout)
    assert invoke(*command, *both, "--text", "background2=body", "-o", "one.txt").exit_code == 2


def test_the_shown_query_pools_the_backgrounds():
    Path("one.csv").write_text(f"body\n{NOTES[0]}\n{NOTES[0]}\n")
    Path("two.csv").write_text(f"body\n{NOTES[1]}\n{NOTES[0]}\n")
    options = ["--method=dis", "--background=one.csv", "--background=two.csv", "--text=background=body"]
    shown = invoke("run", "-", input=classify(*options, "--show-query").stdout)
    found, expected = (cells(done, "id", "predicted", "score") for done in (shown, classify(*options)))
    assert sorted(found)[:2] == expected[:2]


@pytest.mark.parametrize("labels", [[["a"], ["a", "b"]], [[1, 2], [3]], ["['a', 'b']", "c"]])
def test_labels_that_are_lists_are_refused(labels):
    pq.write_table(pa.table({"text": ["oak", "pine"], "label": labels}), "lists.parquet")
    for command in (["classify", "lists.parquet", "test.csv"], ["evaluate", "lists.parquet"]):
        done = invoke(*command)
        assert done.exit_code == 1 and "holds lists" in done.stderr


def test_a_label_in_brackets_is_no_list():
    Path("train.csv").write_text('text,label\nhorses,[urgent]\ndog,"[0, 10]"\n')
    assert cells(classify("--method", "nn"), "predicted")[::4] == ["[urgent]", "[0, 10]"]


def test_several_columns_are_read_as_one_text():
    Path("two.csv").write_text(
        "a,b,label\nRussian,riding horses,horse\n,Horse breeding,horse\n"
        "Russian blue cats,,cat\nDog training,in the UK,dog\n"
    )
    Path("new.csv").write_text("id,b,a\n01,horses,russian\n02,leukemia,feline\n03,,qqq\n04,,\n05,dog,\n")
    options = ["--why", *BACKGROUND]
    done = invoke("classify", "two.csv", "new.csv", "--text", "a", "--text", "b", *options)
    shown = "id", "predicted", "source", "why", "score"
    assert cells(done, *shown) == cells(classify(*options), *shown)


@pytest.mark.parametrize(
    ("text", "words"), [("«HORSES», qqq!", "HORSES"), ("dög's", "dög's"), ("馬術競技", "馬術")]
)
def test_why_spells_words_as_the_text_does(text, words):
    Path("train.csv").write_text(f"{TRAIN}馬術,horse\n")
    Path("test.csv").write_text(f'text\n"{text}"\n')
    assert cells(classify("--method", "svm", "--why"), "why") == [words]


@pytest.mark.parametrize("options", [(), ("--method", "nn", "--calibrate", "--top", "2", "--why")])
def test_batches_do_not_show(options, monkeypatch):
    whole = classify(*options, *BACKGROUND)
    monkeypatch.setattr(labeling, "_BATCH_ROWS", 2)
    assert classify(*options, *BACKGROUND).output == whole.output


@pytest.mark.parametrize(
    ("separator", "rows"),
    [
        (
            "semicolon",
            ["red horses,red; horse", "blue cats,blue;cat;", "red cats,red;cat", "blue horses,horse;blue"],
        ),
        (
            "space",
            [
                "red horses,red  horse",
                "blue cats,blue cat",
                "red cats,red cat",
                "blue horses,horse",
                "blue horses,blue",
            ],
        ),
        (
            ",",
            [
                'red horses,"[""red"", ""horse""]"',
                "blue cats,\"['blue', 'cat']\"",
                'red cats,"red,cat"',
                'blue horses,"blue,horse"',
            ],
        ),
    ],
)
def test_several_labels_a_text(separator, rows):
    Path("train.csv").write_text(
        "\n".join(["text,label", *rows, *(f"big {row}" for row in rows), "big hello,[]", "hello,[]"])
    )
    Path("test.csv").write_text("id,text\n1,red cats\n2,hello\n3,\n")
    found = cells(classify("--multi-label", separator), "id", "predicted")
    assert sorted(found) == [("1", "cat"), ("1", "red"), ("2", ""), ("3", "")]


def test_questions_are_filled_in_and_fed_back():
    Path("test.csv").write_text(
        "id,body\n1,Horse breeding\n2,=russian hens\n3,\n4,=russian hens\n5,dog training\n"
    )
    options = ["--text", "test=body", "--ask"]
    assert cells(classify(*options, "1"), "id", "body", "label") == [("2", "'=russian hens", "")]
    asked = classify(*options, "9")
    assert cells(asked, "id") == ["2", "5"] and "only 2 texts" in asked.stderr
    header, first, second = (line.split(",") for line in asked.stdout.splitlines())
    first[header.index("label")] = "bird"
    Path("round.csv").write_text("\n".join(map(",".join, [header, first, second])))
    assert cells(classify("--more", "round.csv", *options, "9"), "id") == ["5"]
    assert cells(classify("--more", "round.csv", "--text", "test=body"), "predicted")[1] == "bird"


@pytest.mark.parametrize("saved", [False, True])
def test_questions_run_no_formula_and_read_back(saved):
    labels = ["=1+10", "@SUM(1)", "'+1", "-5"]
    texts = ["=red oak", "+blue pine", "green elm", "-grey ash"]
    for name, header, rows in [
        ("train.csv", ["=body", "@team"], zip(texts, labels, strict=True)),
        ("test.csv", ["=body", "+note"], [(f"{text} tree", "=2") for text in texts]),
    ]:
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    columns = ["--text", "=body", "--label", "@team"]
    whirl.WhirlClassifier().fit(texts, labels).save("m.model")
    asked = invoke("classify", "--model=m.model" if saved else "train.csv", "test.csv", *columns, "--ask=4")
    header, *rows = csv.reader(io.StringIO(asked.stdout))
    assert header == ["'=body", "'+note", "predicted", "'@team", "score"]
    assert sorted(row[:3] for row in rows) == [
        ["'+blue pine tree", "'=2", "'@SUM(1)"],
        ["'-grey ash tree", "'=2", "-5"],
        ["'=red oak tree", "'=2", "'=1+10"],
        ["green elm tree", "'=2", "'+1"],
    ]
    with open("round.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *([*row[:3], row[2], row[4]] for row in rows)])
    found = cells(classify(*columns, "--more", "round.csv", "--top", "9"), "predicted")
    assert found[::4] == labels and set(found) == set(labels)
    assert cells(invoke("classify", "round.csv", "test.csv", *columns), "predicted")[:2] == labels[:2]


def test_bootstrap_reads_guarded_answers():
    Path("round.csv").write_text("text,predicted,label,score\nrussian,'=a,'-b,0.5\n")
    Path("titles.csv").write_text("label,title\n=a,dog\n-b,feline\n")
    done = invoke("bootstrap", "test.csv", "--titles", "titles.csv", "--examples", "round.csv")
    assert cells(done, "predicted")[0] == "-b" and "not among the categories" not in done.stderr
