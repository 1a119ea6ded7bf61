"""Files as other programs write them, read with no option on their layout, against R's reading."""

import numpy as np
import pytest

from eigenlens import analyze


@pytest.mark.parametrize("name", ["series_matrix.txt", "featurecounts.txt", "spaced.data", "ponds.xlsx"])
def test_a_file_is_read_as_in_r(name, tables, answer, assert_agrees):
    expected = answer("reading")[name]
    values = np.array(expected["values"], dtype=float)
    observed = ~np.isnan(values)
    n_samples, n_features = values.shape if expected["samples_in"] == "rows" else values.T.shape
    # With every component kept, the reconstruction is the table as it was read.
    analysis = analyze(tables / name, k=min(n_samples - 1, n_features), log=False, normalize=False)
    summary, read = analysis.to_dict(), analysis.reconstruction
    assert summary["samples_in"] == expected["samples_in"]
    assert summary["missing_cells"] == np.count_nonzero(~observed)
    assert [str(row) for row in read.index] == expected["rows"]
    assert list(read.columns) == [" ".join(column.split()) for column in expected["columns"]]
    assert_agrees(read.to_numpy()[observed], values[observed])


def test_ids_that_all_end_alike_keep_their_ending(tables, answer, tmp_path):
    def end_alike(text):
        return text.replace("_s_at", "_at").replace("_x_at", "_at")

    path = tmp_path / "series_matrix.txt"
    path.write_text(end_alike((tables / path.name).read_text(encoding="utf-8")), encoding="utf-8")
    assert list(analyze(path).loadings.index) == [end_alike(probe) for probe in answer("reading")[path.name]["rows"]]
