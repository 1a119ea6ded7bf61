"""HTML tables and Excel 2003 XML."""

import re

import pytest
from format_samples import as_excel_xml, as_html
from reading_cases import IDS, assert_is_the_table, cells, finding, load, saved

from eigenlens import InputError
from eigenlens.io.formats.markup import sheets
from eigenlens.io.reading import read_table

TABLE = as_html(cells())
MENU = as_html([["Home", "About"], ["News", "Help"]])


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        f"<!-- saved -->\n<!DOCTYPE html><html><script>x = '<table>'</script>{TABLE}</html>".encode("utf-16"),
        f'<?xml version="1.0"?>\n<html><table><tr><td>{TABLE}</td></tr></table></html>',
        re.sub("</t[dr]>", "", TABLE).replace("td>", "TD>"),
        TABLE.replace("<td>", "<td>\n&nbsp;<font><b>").replace("Dune ", "Dune<br>"),
        TABLE.replace("</td>", '<sup class="reference">[1]</sup><span style="display:none">7</span></td>'),
        TABLE.replace("<td>28.125", '<td x:num="28.125">28.1'),
        "<html>" + TABLE.replace("</table>", "</html>"),
        as_excel_xml(lakes=cells(float)),
        re.sub("<(/?)(?=[A-Z])", r"<\1ss:", as_excel_xml(lakes=cells(float))),
        as_excel_xml(lakes=cells(float)).replace("</Cell>", "<Comment><Data>see 5</Data></Comment></Cell>"),
    ],
    ids=range(11),
)
def test_ways_of_writing_it(tmp_path, content):
    assert_is_the_table(load(saved(tmp_path, content, "table.xls")))


def test_a_bureaus_export_with_a_title_and_merged_cells(tmp_path):
    page = """<html><meta charset="gb2312"><table>
    <tr><td colspan="4">分省年度数据</td></tr>
    <tr><th>区域<th>地区<th>生产总值<th>年末常住人口
    <tr><td rowspan=2>华北<td>北京市<td>41,610.9<td rowspan=2>2184
    <tr><td>天津市<td>16,311.3
    <tr><td>华东<td>上海市<td>44,652.8<td>2475
    <tr><td colspan="4">数据来源：国家统计局</td></tr></table></html>"""
    table = read_table(saved(tmp_path, page.encode("gb18030"), "年度.xls"))
    assert table.names == ["区域", "地区", "生产总值", "年末常住人口"]
    assert table.numbers.tolist() == [[41610.9, 2184], [16311.3, 2184], [44652.8, 2475]]
    assert table.texts["区域"].tolist() == ["华北", "华北", "华东"]
    assert finding(table, "read_encoding") == {"encoding": "GB18030"}


def test_a_raised_digit_does_not_join_its_number(tmp_path):
    table = read_table(saved(tmp_path, TABLE.replace("<td>980", "<td>98<sup>2</sup>")))
    assert [cell.text for cell in table.odd_cells] == ["98^2"]


def test_a_date_is_not_replaced_by_the_number_stored_for_it(tmp_path):
    page = as_html([["month", "a", "b"], ["Jan 2024", 1, 2], ["Feb 2024", 3, 5]])
    page = page.replace("<td>Jan", '<td x:num="45292">Jan').replace("<td>3", '<td x:num="0.031">3%')
    table = read_table(saved(tmp_path, page))
    assert (table.texts["month"][0], table.numbers[1, 0]) == ("Jan 2024", 0.031)


def test_excel_xml_skips_to_the_cell_that_it_names(tmp_path):
    book = as_excel_xml(s=[["a", "b", "c"], [1, 2, 3], [4, 6], [7, 8, 9]])
    book = book.replace('<Cell><Data ss:Type="Number">6', '<Cell ss:Index="3"><Data ss:Type="Number">6')
    assert str(read_table(saved(tmp_path, book)).numbers[1].tolist()) == "[4.0, nan, 6.0]"


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (MENU + TABLE + as_html(cells()[:5]), ["1", "2", "3"]),
        (as_excel_xml(notes=[["Read me"]], all=cells(float), few=cells(float)[:5]), ["notes", "all", "few"]),
    ],
    ids=["html", "xml"],
)
def test_the_first_table_of_numbers_is_read_and_the_others_named(tmp_path, content, names):
    path = saved(tmp_path, content)
    assert finding(load(path), "read_table") == {"name": names[1], "others": names[::2]}
    assert load(path, sheet=names[2]).sample_ids == IDS[:4]
    with pytest.raises(InputError, match=f"no table 9.* {', '.join(names)}"):
        load(path, sheet="9")


def test_a_page_with_no_table_or_too_large_a_one(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="web page with no table"):
        load(saved(tmp_path, "<!DOCTYPE html><p>Not found</p>"))
    monkeypatch.setattr(sheets, "MAX_WORKBOOK_CELLS", 1000)
    with pytest.raises(InputError, match="more than 1,000 cells"):
        load(saved(tmp_path, TABLE.replace("<td>", "<td colspan=999 rowspan=999>")))
