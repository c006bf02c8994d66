"""What stands round a table: a title above it, a gap in its header, a total below."""

import csv
import io
import re

import pytest
from xlsxwriter import Workbook

from whirl import WhirlError
from whirl.formats.options import ReadOptions
from whirl.formats.reading import read_table

CLEAN = "id,name,city\n1,Acme,Leeds\n2,Birch,York\n"
TABLE = {"id": ["1", "2"], "name": ["Acme", "Birch"], "city": ["Leeds", "York"]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        if name.endswith(".xlsx"):
            with Workbook(tmp_path / name) as book:
                sheet = book.add_worksheet()
                for number, row in enumerate(csv.reader(io.StringIO(content))):
                    sheet.write_row(number, 0, row)
        else:
            (tmp_path / name).write_bytes(content.encode())
        notices = []
        table = read_table(tmp_path / name, ReadOptions.of(options), notices)
        return table.to_pydict(), "\n".join(map(str, notices))

    return read


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    "title",
    [
        "Suppliers\n",
        "Supplier list, March\n\n",
        "Supplier list, March\nBy Ann\n",
        "Suppliers,,\n,,\n",
        '"Suppliers,\nall of them"\n',
        "# Exported: 2024-03-01\n# Source: ledger\n",
        "Account,12345\nDate,2024-03-01\n\n",
        "Suppliers,,\n,,\nFrom,Ann,\nTo,Bo,\n,,\n",
        "Firm,,Place\n",
        "A note\n" * 15,
    ],
)
def test_a_title_is_passed_over(read, name, title):
    table, notices = read(title + CLEAN, name)
    assert table == TABLE and "passing over the title" in notices
    line = int(re.search(r"(line|row) (\d+): read as the header", notices)[2])
    assert read(title + CLEAN, name, skip=line - 1) == (TABLE, "")


@pytest.mark.parametrize("mark", [";", "\t", "|", ", "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_title_does_not_choose_the_separator(read, mark, end):
    content = "Supplier list, March\n\n" + CLEAN.replace(",", mark)
    assert read(content.replace("\n", end))[0] == TABLE


def test_a_title_as_wide_as_the_header(read):
    assert read("Suppliers, by id, 2024\n\n" + CLEAN)[0] == TABLE
    table, notices = read("Suppliers,March,2024\n" + CLEAN)
    assert list(table) == ["Suppliers", "March", "2024"] and "skip=1" in notices


def test_a_gap_under_the_header_does_not_make_it_a_title(read):
    table = {"firm": ["Acme", "Birch"], "town": ["Leeds", "York"]}
    assert read("firm, town\n\nAcme,Leeds\nBirch,York\n") == (table, "")


def test_years_may_name_columns(read):
    assert list(read("Sales by region\n\nregion,2023,2024\nNorth,1,2\n")[0]) == ["region", "2023", "2024"]


@pytest.mark.parametrize("line", ["sep=;", '"sep=;"', "SEP=;", "\ufeffsep=;\r"])
def test_excel_declares_the_separator(read, line):
    table, notices = read(f"{line}\nid;a,b,c\n1;Acme\n")
    assert table == {"id": ["1"], "a,b,c": ["Acme"]} and "sep=;" in notices


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("id,,city\n0,Acme,Leeds\n1,Birch,York\n", ["id", "column2", "city"]),
        ("firm,,town\nAcme,x,Leeds\nBirch,y,York\n", ["firm", "column2", "town"]),
        ("name,,city\nAcme,n/a,Leeds\nBirch,5,York\n", ["name", "column2", "city"]),
        ("name,\nAcme,ask Ann\nBirch,\n", ["name", "column2"]),
        ("id,,column2\n0,Acme,Leeds\n1,Birch,York\n", ["id", "column2_2", "column2"]),
        ("Firms,,\nid,,city\n0,Acme,Leeds\n1,Birch,York\n", ["id", "column2", "city"]),
    ],
)
def test_a_column_with_no_header_is_named_by_its_position(read, name, content, names):
    table, notices = read(content, name)
    assert list(table) == names and len(table[names[0]]) == 2 and f"position: {names[1]}" in notices


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("firm\nAcme,Inc\nBirch,Ltd\n", "skip=1; or, if the file has one column, separator=none"),
        ("Firms\n1,Acme\n2,Birch\n", "skip=1; if that line is data, also header=false"),
        ("firm,town\nAcme,Leeds,UK\nBirch,York,UK\n", "skip=1; or, if it is the header, give it 3 cells"),
        ("Firms,\nfirm,town\nAcme,Leeds\n", "skip=1; or, if it is the header, name its other columns"),
        (f"Firms\n{CLEAN}Printed in March\n", "line 5: this row has 1 cell"),
    ],
)
def test_two_readings_are_not_guessed_between(read, content, message):
    with pytest.raises(WhirlError, match=message):
        read(content)


@pytest.mark.parametrize("content", ["id,name\n1,a\n2\n3,c\n", "id,name\n1,a,x\n2,b,y\n"])
def test_no_skip_is_offered_for_a_faulty_row(read, content):
    with pytest.raises(WhirlError, match="this row has") as raised:
        read(content)
    assert "skip" not in raised.value.hint


def test_one_column_of_separated_lines_is_noticed(read):
    assert "read as one column" in read("id,name\n2\n3,c\n4\n5,e\n", skip=1)[1]
    assert read("name\nLee, Ann\nRoy, Bo\n")[1] == ""


@pytest.mark.parametrize(("mark", "word"), [("|", "pipe"), (";", "semicolon"), (",", "comma")])
def test_a_table_in_a_text_file_stays_lines(read, mark, word):
    content = CLEAN.replace(",", mark)
    table, notices = read(content, "a.txt")
    assert table == {"text": content.splitlines()} and f"separator={word}" in notices
    assert read(content, "a.txt", separator=word) == (TABLE, "")
    assert read(content, "a.txt", separator="none") == (table, "")
    assert read("Lee, Ann\nRoy, Bo\n", "a.txt")[1] == ""


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_units_and_totals_are_kept_and_noticed(read, name):
    table, notices = read("name,mass\n,(kg)\nAcme,1\nBirch,2\nTotal,3\n", name)
    assert len(table["name"]) == 4 and "like units" in notices and "like totals" in notices
    assert read("name,city\nAcme,Leeds\nTotal,Paris\n", name)[1] == ""
