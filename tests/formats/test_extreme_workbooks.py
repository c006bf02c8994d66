"""Workbooks on which earlier versions of python-calamine panic, or abort the process."""

import pytest
import xlsxwriter

import whirl


def test_a_date_out_of_range_stays_a_number(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["day", 10**7], book.add_format({"num_format": "yyyy-mm-dd"}))
    db = whirl.Database()
    db.load("T", tmp_path / "t.xlsx")
    assert list(db.query("?- T(day)")) == [(10**7, 1)]


def test_a_stray_cell_in_the_far_corner_is_an_error(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["name", "Acme"])
        sheet.write("XFD1048576", "x")
    with pytest.raises(whirl.WhirlError, match="as a workbook"):
        whirl.Database().load("T", tmp_path / "t.xlsx")
