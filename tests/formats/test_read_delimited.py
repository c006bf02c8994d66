import csv
import gzip
import io
import random

import pytest

from whirl import WhirlError
from whirl.formats import delimited, text_files
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table
from whirl.support.runtime import Runtime

CLEAN = 'id,name\n00417,"Acme, Inc"\n12345678901234567890,None\n3,Crème\n'
TABLE = {"id": ["00417", "12345678901234567890", "3"], "name": ["Acme, Inc", "None", "Crème"]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="firms.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions.of(options)).to_pydict()

    return read


def separated_by(mark):
    return CLEAN.replace(", ", "\0").replace(",", mark).replace("\0", ", ")


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "mark before a quote": '\ufeff"id"' + CLEAN[2:],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "ctrl-z": CLEAN + "\x1a",
    "ctrl-z on the last line": CLEAN[:-1] + "\x1a",
    "ctrl-z as padding, then a line end": CLEAN + "\x1a\x1a\r\n",
    "semicolons": separated_by(";"),
    "tabs": separated_by("\t"),
    "pipes": separated_by("|"),
    "space after separator": separated_by(", "),
    "blank lines": "\n  \n" + CLEAN.replace("\n", "\n\n \n"),
    "rows of separators": ",\n" + CLEAN.replace("\n", "\n,\n, ,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header only": CLEAN.replace("\n", ",\n", 1),
    "trailing separator in the rows only": CLEAN.replace("\n", ",\n").replace("name,", "name"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "padded headers": CLEAN.replace("id,name", " id , name "),
}


@pytest.mark.parametrize("variant", SAME)
def test_untidy_file_reads_as_the_clean_one(read, variant):
    assert read(SAME[variant]) == TABLE


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.encode("cp1252"), 'line 4(?s:.*)encoding="windows-1252"', {"encoding": "windows-1252"}),
        (CLEAN.encode("utf-16"), 'line 1(?s:.*)encoding="utf-16"', {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "UTF-16", {"encoding": "utf-16-le"}),
    ],
)
def test_message_names_the_option_that_mends_the_file(read, content, message, options):
    with pytest.raises(WhirlError, match=message):
        read(content)
    assert read(content, **options) == TABLE


LONG = "id,name\n" + '1,"two\r\nlines"\n' * 6000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n1,a\n2,b\n3,d,e\n", "line 4: this row has 3 cells, but line 1 has 2"),
        ("id,name\n1,a\n\nPrinted in March\n", "line 4: this row has 1 cell,"),
        ("firm,town\nAcme,Leeds\n```\n", "line 3(?s:.*)code fence"),
        ("id,name,town\n1;a;b\n2;c;d\n", "line 2: this row has 1 cell(?s:.*)separator=CHAR"),
        ("firm,town,cost\nAcme;Leeds;1,50\n", "line 2: this row has 2 cells"),
        ("firm,town\nAcme\tLeeds\n", "line 2: this row has 1 cell"),
        ('a,b,c\n1,2,3\n"4,5,6"\n', "line 3: this row has 1 cell"),
        ('id,name,town\n1,"a,b\n2,c,d"\n', "line 2: this row has 2 cells"),
        ("id,name,town\n1,a,b\n2,Acme\nLtd,Leeds\n3,c,d\n", "line 4(?s:.*)line break"),
        (LONG + "2,b,c\n", "line 12002: this row has 3 cells"),
        ('id,name\n1,a\n2,"b\n3,c\n', "line 3: a quote"),
        ('id,name\n1,"a\n2,"b"\n', "line 2: a quote"),
        (LONG + '2,"b\n3,c\n', "line 12002: a quote"),
        (LONG.encode() + b"2,\xe9\n", "line 12002: this is not UTF-8"),
        ("id,na\0me\n1,a\n", "line 1(?s:.*)NUL"),
        ("id,name,name\n1,a,b\n", 'line 1: the header "name" is repeated'),
        ("名\n北\n".encode("utf-16-le"), "UTF-16"),
        ("", "is empty"),
        ("\ufeff\n , \n", "is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0), "must end in .gz"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_fault_is_reported_at_its_line(read, content, message):
    with pytest.raises(WhirlError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ('name\nAcme, Inc\n"Apex, ""A"""\nBolt\n', {"name": ["Acme, Inc", 'Apex, "A"', "Bolt"]}),
        ("name\nLee, Ann\nRoy, Bo\nWu, Cy\n", {"name": ["Lee, Ann", "Roy, Bo", "Wu, Cy"]}),
        ("name\n\nLee, Ann\n\nRoy, Bo\n\nWu, Cy\n", {"name": ["Lee, Ann", "Roy, Bo", "Wu, Cy"]}),
        ('"a,b,c";"Zip\nCode"\n1;2\n', {"a,b,c": ["1"], "Zip Code": ["2"]}),
        ("id;last, first, middle\n1;a, b, c\n", {"id": ["1"], "last, first, middle": ["a, b, c"]}),
        (",name\n0,a\n", {"column1": ["0"], "name": ["a"]}),
        ('a,b\n1,\n2,"  "\n3,\u00a0\n4,NA\n', {"a": list("1234"), "b": [None, None, None, "NA"]}),
        ('a,b\n6" pipe,"x\r\ny"\n', {"a": ['6" pipe'], "b": ["x\r\ny"]}),
        ("a,b\n1,x\x1a\n2,y\n", {"a": ["1", "2"], "b": ["x\x1a", "y"]}),
        ("a,b\n1\n2,x\n3\n", {"a": ["1", "2", "3"], "b": [None, "x", None]}),
        ('a,b,c\n1,"Lee, Ann"\n2,"1,200"\n', {"a": ["1", "2"], "b": ["Lee, Ann", "1,200"], "c": [None] * 2}),
        ("score,top,not\n", {"score": [], "top": [], "not": []}),
    ],
)
def test_cells_are_kept_as_typed(read, content, table):
    assert read(content) == table


def test_a_nul_in_a_cell_is_kept(read):
    assert read("a,b\nx\0y,\0\n1,2\n") == {"a": ["x\0y", "1"], "b": ["\0", "2"]}


def test_the_host_keeps_its_own_limit_on_a_cell(read):
    before = csv.field_size_limit(10)
    try:
        assert read(CLEAN) == TABLE
        assert csv.field_size_limit() == 10
    finally:
        csv.field_size_limit(before)


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert read(packed, "firms.CSV.gz") == TABLE
    with pytest.raises(WhirlError, match="damaged"):
        read(packed[:-9], "firms.csv.gz")


def test_options_override_what_would_be_detected(read):
    assert read("1,a\n2,b\n", header="false") == {"column1": ["1", "2"], "column2": ["a", "b"]}
    assert read("x\na,b\nc,d\n", separator="none") == {"x": ["a,b", "c,d"]}
    assert read("a,b:c\n1,2:3\n", separator=":") == {"a,b": ["1,2"], "c": ["3"]}
    assert read(separated_by("\t"), "firms.txt", separator="tab") == TABLE


def test_a_spreadsheet_saved_as_txt_is_not_taken_for_lines(read):
    with pytest.raises(WhirlError, match=r"(?s)line 1: .*separator=tab"):
        read("id\tname\n1\tAcme\n2\t\n", "firms.txt")
    assert read('a\tb\n"c\td\n', "notes.txt", separator="none") == {"text": ["a\tb", '"c\td']}
    assert read("\ta\n\tb\n", "indented.txt") == {"text": ["\ta", "\tb"]}
    assert read("a\tb\nc\n", "stray.txt") == {"text": ["a\tb", "c"]}


def test_many_chunks_and_a_huge_cell(read):
    chance = random.Random(1)
    rows = [[str(row), "x" + "".join(chance.choices('ab, "\né北', k=20))] for row in range(50_000)]
    rows[777][1] = "y" * 1_000_000
    text = io.StringIO()
    csv.writer(text).writerows([["id", "name"], *rows])
    assert read(text.getvalue()) == {"id": [row[0] for row in rows], "name": [row[1] for row in rows]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seperator": ";"}, "did you mean `separator`"),
        ({"delimiter": ";"}, "did you mean `separator`"),
        ({"scor": "s"}, "did you mean `score`"),
        ({"separator": ";;"}, "cannot be a separator"),
        ({"encoding": "rot13"}, "not a known encoding"),
        ({"skip": -1}, "number of lines"),
        ({"skip": True}, "needs a value"),
        ({"skip": 9}, "empty after its first 9 lines"),
        ({"header": "maybe"}, "true or false"),
        ({"sheet": "A"}, "does not apply to a CSV file"),
    ],
)
def test_bad_option(read, options, message):
    with pytest.raises(WhirlError, match=message):
        read(CLEAN, **options)


def test_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "firms.csv").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(WhirlError, match=r"no file(?s:.*)did you mean .*firms\.csv"):
        read_table(tmp_path / "frims.csv", ReadOptions())


@pytest.mark.parametrize("threads", [1, 2])
def test_cells_and_faults_are_those_of_pythons_parser(read, monkeypatch, threads):
    monkeypatch.setattr(delimited, "_SAMPLE_SIZE", 12)
    monkeypatch.setattr(text_files, "BLOCK_SIZE", 20)
    chance, faults = random.Random(threads), 0
    cells = ["a", "é b ", "", "NA", '""', '"x,;¦ y"', '"""q"""', '5"disk', '"l\nm\r\nn\ro"', "\\", "\x1f!"]
    odd = [" lead", ' "s,t"', '"open', '"a"b', "x\0", "\ufeffx"]
    for _ in range(50):
        separator, end = chance.choice(",;\t^¦"), chance.choice(["\n", "\r\n", "\r"])
        rows = [
            [chance.choice(odd if chance.random() < 0.05 else cells) for _ in range(2)] for _ in range(12)
        ]
        content = end.join(map(separator.join, ["xy", "ab", *rows])) + chance.choice(["", end])
        lines = io.StringIO(content, newline="")
        with Runtime(threads).active():
            try:
                rows = list(csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True))
            except csv.Error:
                faults += 1
                with pytest.raises(WhirlError, match=r"a quote opens|this row has"):
                    read(content, separator=separator, header=True)
                continue
            if {len(row) for row in rows} == {2}:
                found = zip(*read(content, separator=separator, header=True).values(), strict=True)
                assert list(found) == [tuple(cell or None for cell in row) for row in rows[1:] if any(row)]
    assert 3 < faults < 25


def test_a_row_too_long_to_be_meant_is_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 50)
    with pytest.raises(WhirlError, match="line 3: a row is longer than 50 characters"):
        read('id,name\n1,a\n2,"b\n' + "3,c\n" * 20)
