import pandas as pd
import pytest
from reading_cases import VALUES, load

from eigenlens import InputError


def test_the_limit_on_cells_holds_for_opendocument_too(tmp_path, monkeypatch):
    pd.DataFrame(VALUES, columns=list("abc")).to_excel(tmp_path / "book.ods", engine="odf", index=False)
    monkeypatch.setattr("eigenlens.io.formats.excel.extent.MAX_WORKBOOK_CELLS", 27)
    assert load(tmp_path / "book.ods").values.shape == (8, 3)
    monkeypatch.setattr("eigenlens.io.formats.excel.extent.MAX_WORKBOOK_CELLS", 26)
    with pytest.raises(InputError, match="3 columns and 9 rows"):
        load(tmp_path / "book.ods")
