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


@pytest.mark.parametrize("content", ["id,name\n1,a\n2;b\n3,c\n", "id,name\n1,a,x\n2,b,y\n"])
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


@pytest.mark.parametrize("title", ["", "Statement of account\n\n"])
def test_short_rows_end_in_empty_cells(read, title):
    short = "date,text,out,in\n1/5/2024,Card,3.40,\n,Bakery\n,Leeds\n2/5/2024,Wages,,900\nTotal,2 entries\n"
    whole = re.sub("(Bakery|Leeds|entries)", r"\1,,", short)
    table, notices = read(title + short)
    assert table == read(whole)[0] and notices.count("were read as empty") == 1


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    "content",
    [
        "7,12,aka,Acme\n9,15,fka,Birch\n",
        "7,Acme,-0-,-0-\n9,Birch,-0-,-0-\n",
        "0,Acme\n1,Birch\n",
        "1,2\n1,3\n",
        "Acme,12.50,NA\nBirch,3,40\n",
        "C1,Acme\nC2,Birch\n",
        "Ann,ann@example.com\nBo,bo@example.org\n",
        "Acme,4 Kiln Lane\nBirch,18 Forge Road\n",
        "2024-01-05,Acme\n2024-02-11,Birch\n",
        "Alien,1979\nHeat,1995\n",
        "3,unknown,2024-01-05,0.5\n4,7,2024-01-06,0.25\n",
        "417\n93\n",
    ],
)
def test_a_first_row_like_the_rest_is_data(read, name, content):
    table, notices = read(content, name)
    assert (table, "") == read(content, name, header=False) and "read as data" in notices
    assert len(table["column1"]) == 2


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    "content",
    [
        "firm,town\nAcme,Leeds\nBirch,York\n",
        "region,2023,2024\nNorth,1200,2010\nSouth,900,3100\n",
        "2024,2023\n1200,2010\n900,3100\n",
        "region,2024-01,2024-02\nNorth,1,2\nSouth,3,4\n",
        "region,31.01.2024,29.02.2024\nNorth,1.5,2\nSouth,3,4\n",
        "region,0-14,15-64,65+\nNorth,1,2,3\nSouth,3,4,5\n",
        "Q1,Q2\n1,2\n3,4\n",
        "col1,col2\nval1,val2\nval3,val4\n",
        "name,1,2,3\nAcme,1,2,3\nBirch,4,5,6\n",
        ",0,1\n0,5,6\n1,7,8\n",
        "spam,text\nspam,Win\nspam,Free\nham,Hello\n",
        "firm,town\nAcme,Leeds\nfirm,town\nBirch,York\nfirm,town\n",
    ],
)
def test_an_ordinary_header_is_one(read, name, content):
    assert read(content, name) == (read(content, name, header=True)[0], "")


@pytest.mark.parametrize(
    "content",
    [
        "size,5,10,25\nsmall,1,12,3\nlarge,4,5,60\n",
        "region,202401\nNorth,12\nSouth,7\n",
        "0,1\n5,6\n7,8\n",
        "town,0\nLeeds,6\nYork,8\n",
        "ham,Hello\nspam,Win\nham,Yes\nham,No\n",
        "41,Acme\n",
    ],
)
def test_a_first_row_that_may_be_either_stays_the_header(read, content):
    table, notices = read(content)
    assert (table, "") == read(content, header=True) and "may be data" in notices


def test_a_record_under_a_title_is_not_taken_for_the_header(read):
    with pytest.raises(WhirlError, match="skip=2; if that line is data, also header=false"):
        read("Our customers in March\n\nC1,Acme\nC2,Birch\nC3,Cole\n")


@pytest.mark.parametrize("skip", [0, 2])
def test_the_hint_for_a_repeated_header_keeps_the_first_record(read, skip):
    content = "Notes\n" * skip + "Acme,Leeds,Leeds\nBirch,York,Hull\n"
    with pytest.raises(WhirlError, match="is repeated") as raised:
        read(content, skip=skip)
    options = dict(re.findall(r"(\w+)=(\w+)", raised.value.hint))
    assert read(content, **options)[0]["column1"] == ["Acme", "Birch"]
