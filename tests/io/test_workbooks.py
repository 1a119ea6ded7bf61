"""What a workbook holds besides the values of its cells, and the older kinds of xls."""

import datetime
import struct
import zipfile

import numpy as np
import pytest
from reading_cases import VALUES, assert_is_the_table, cells, finding, load, saved

from eigenlens import InputError

openpyxl = pytest.importorskip("openpyxl")


def xlsx(folder, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("lakes")
    for row in rows:
        sheet.append(row)
    change(sheet)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))
    return path


def problems(dataset):
    return {found.code: found.params["names"] for found in dataset.findings if found.level == "problem"}


def with_formula(folder, result):
    rows = cells(float)
    rows[2][3] = "=1+1"
    path = xlsx(folder, rows)
    with zipfile.ZipFile(path) as archive:
        empty = archive.read("xl/worksheets/sheet2.xml").partition(b"</f>")[2].partition(b"</c>")[0]
    return rewritten(path, b"</f>" + empty, b"</f>" + result)


@pytest.mark.parametrize("result", [b"", b"<v/>", b"<v></v>", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_missing_and_named(tmp_path, result):
    dataset = load(with_formula(tmp_path, result))
    assert np.argwhere(np.isnan(dataset.values)).tolist() == [[1, 1]]
    assert problems(dataset) == {"read_uncalculated": ["D3"]}


def test_a_calculated_formula_is_a_number_even_if_it_is_zero(tmp_path):
    dataset = load(with_formula(tmp_path, b"<v>2</v>"))
    assert (dataset.values[1, 1], problems(dataset)) == (2, {})
    dataset = load(rewritten(with_formula(tmp_path, b"<v>0</v>"), b'fullCalcOnLoad="1"', b""))
    assert (dataset.values[1, 1], problems(dataset)) == (0, {})


def test_a_sheet_of_only_uncalculated_formulas(tmp_path):
    with pytest.raises(InputError, match="never calculated, from cell B2"):
        load(xlsx(tmp_path, [["id", "a", "b"], ["x", "=1", "=2"], ["y", "=3", "=5"]]), sheet="lakes")


HIDDEN = {"read_hidden_rows": [4], "read_hidden_columns": ["area"]}


def test_hidden_rows_and_columns_are_read_and_named(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[4].hidden = sheet.column_dimensions["E"].hidden = True

    dataset = load(xlsx(tmp_path, [[None, *row] for row in cells(float)], hide))
    assert_is_the_table(dataset)
    assert problems(dataset) == HIDDEN


def test_what_changes_no_number_is_no_problem(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[1].hidden = sheet.row_dimensions[40].hidden = True
        sheet.column_dimensions["B"].hidden = sheet.column_dimensions["K"].hidden = True

    dataset = load(xlsx(tmp_path, [["Lakes", "=TODAY()"], *cells(float)], hide))
    assert (problems(dataset), finding(dataset, "read_hidden_columns")["names"]) == ({}, ["region"])


def test_hidden_lines_dates_and_merged_cells_in_xls(tmp_path):
    xlwt = pytest.importorskip("xlwt")
    book = xlwt.Workbook()
    sheet = book.add_sheet("lakes")
    for (row, column), cell in np.ndenumerate(np.array(cells(float), object)):
        sheet.write(row, column + 1, cell)
    sheet.write(0, 6, "day")
    sheet.write_merge(1, 8, 6, 6, datetime.datetime(2021, 3, 4), xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    sheet.row(3).hidden = sheet.col(4).hidden = True
    book.save(str(tmp_path / "book.xls"))
    dataset = load(tmp_path / "book.xls")
    assert_is_the_table(dataset)
    assert (problems(dataset), dataset.labels["day"].decoded().tolist()) == (HIDDEN, ["2021-03-04"] * 8)
    content = (tmp_path / "book.xls").read_bytes()
    for end in range(8, 2600, 97):
        with pytest.raises(InputError, match="damaged or cut short"):
            load(saved(tmp_path, content[:end], "cut.xls"))


def test_hidden_lines_and_formulas_in_ods(tmp_path):
    table, document = pytest.importorskip("odf.table"), pytest.importorskip("odf.opendocument")
    book, sheet = document.OpenDocumentSpreadsheet(), table.Table(name="lakes")
    sheet.addElement(table.TableColumn(numbercolumnsrepeated=2))
    sheet.addElement(table.TableColumn(visibility="collapse"))
    for at, values in enumerate(VALUES.tolist()):
        row = table.TableRow(visibility="filter" if at == 3 else "visible")
        for value in values:
            cell = {"formula": "of:=1+1"} if value == 980 else {"valuetype": "float", "value": value}
            row.addElement(table.TableCell(**cell))
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(tmp_path / "book.ods")
    expected = {"read_hidden_rows": [4], "read_hidden_columns": ["V3"], "read_uncalculated": ["B2"]}
    assert problems(load(tmp_path / "book.ods")) == expected


def bare_records(version):
    """A worksheet of Excel 2, 3 or 4, or one with the first record of Excel 5 as many exporters write it."""

    def record(code, body):
        return struct.pack("<HH", code, len(body)) + body

    start = {2: (0x9, 0), 3: (0x209, 0), 4: (0x409, 0), 5: (0x809, 0)}[version]
    content = record(start[0], struct.pack("<HH", start[1], 0x10) + bytes({2: 0, 5: 4}.get(version, 2)))
    family, style, length = (0, bytes(3), "<B") if version == 2 else (0x200, bytes(2), "<H")
    for (row, column), cell in np.ndenumerate(np.array(cells(float), object)):
        place = struct.pack("<HH", row, column) + style
        if isinstance(cell, str):
            content += record(family + 4, place + struct.pack(length, len(cell)) + cell.encode())
        else:
            content += record(family + 3, place + struct.pack("<d", cell))
    return content + record(0xA, b"")


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_old_xls_files_with_no_container(tmp_path, version):
    assert_is_the_table(load(saved(tmp_path, bare_records(version), "book.xls")))


def test_a_merged_header(tmp_path):
    def merge(sheet):
        for span in ("A1:E1", "A2:A3", "B2:C2", "D2:E2"):
            sheet.merge_cells(span)

    heading = [["表1 主要指标"], ["地区", "经济", None, "社会"], [None, "总量", "增速", "总量", "增速"]]
    dataset = load(xlsx(tmp_path, [*heading, *([row[0], *row[2:], row[2] ** 2] for row in cells(float)[1:])], merge))
    assert (dataset.id_name, dataset.feature_names) == ("地区", ["经济 总量", "经济 增速", "社会 总量", "社会 增速"])
