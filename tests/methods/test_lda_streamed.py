"""`--method lda` on a file that is read in pieces, against the same analysis in memory."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import eigenlens
from eigenlens import InputError
from eigenlens.data.streaming import survey
from eigenlens.methods.lda import trial
from eigenlens.sources import base

pd = pytest.importorskip("pandas")
ROWS, BUDGET = 2000, "100KB"


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(survey, "ENOUGH_SAMPLED", 400)
    monkeypatch.setattr(trial, "ROWS_FOR_VALIDATION", 1500)


def study(n=ROWS, p=6):
    rng = np.random.default_rng(0)
    kind, batch = np.arange(n) * 3 // n, rng.integers(3, size=n)  # sorted, so the first pieces have one class
    values = rng.normal(size=(n, p)) @ rng.normal(size=(p, p)) + rng.normal(size=(3, p))[kind]
    frame = pd.DataFrame(values + rng.normal(size=(3, p))[batch], columns=[f"gene{j}" for j in range(p)])
    frame.insert(0, "sample", [f"s{row}" for row in range(n)])
    return frame.assign(
        kind=np.array(["oak", "elm", "ash"])[kind], batch=batch + 1, shade=np.where(kind == 0, "dark", "light")
    )


def held_and_streamed(frame, folder, **options):
    """Each one's result, and its tables as they were written."""
    frame.to_csv(folder / "t.csv", index=False)
    for name, memory in ("held", None), ("streamed", BUDGET):
        result = eigenlens.analyze(folder / "t.csv", method="lda", label="kind", memory=memory, **options)
        assert ("streamed" in [finding.code for finding in result.findings]) == (name == "streamed")
        result.write(folder / name)
        yield result, {path.stem: pd.read_csv(path) for path in (folder / name).glob("*.csv")}


def on_lda(result):
    return [str(finding) for finding in result.findings if finding.code.startswith("lda_")]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shrinkage": "auto", "priors": "equal", "exclude_rows": "s3,s900"},
        {"shrinkage": 0.3, "scale": "unit", "supplementary_rows": "s7,s1999"},
        {"batch": "batch"},
        {"batch": "batch", "keep": "kind", "top_variable": 4, "reference_batch": "2", "exclude_rows": "s5"},
    ],
)
def test_the_results_are_those_in_memory(options, tmp_path):
    frame = study()
    if "keep" not in options:
        frame.loc[[4, 1200, 1998], "kind"] = None
    (held, expected), (streamed, found) = held_and_streamed(frame, tmp_path, **options)
    assert on_lda(streamed) == on_lda(held)
    assert any("overlapping with kind: shade" in text for text in on_lda(held))
    assert found.keys() == expected.keys() and len(found["predictions"]) >= ROWS - 2
    for name in {"predictions", "scores", "scalings", "loadings", "variance", "supplementary_scores"} & found.keys():
        pd.testing.assert_frame_equal(found[name], expected[name], rtol=1e-6, atol=1e-7)
    for key, value in held.to_dict()["discriminant"].items():
        same = assert_allclose if key in ("priors", "pca_ratio") else assert_array_equal
        same(streamed.to_dict()["discriminant"][key], value)
    new = frame.drop(columns="kind")[::50]
    assert_allclose(*(eigenlens.project(result, new).summary.scores.values for result in (streamed, held)), atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"batch": "batch", "keep": "kind"}])
def test_missing_cells_are_estimated_about_as_well(options, tmp_path):
    frame = study()
    genes = frame.filter(like="gene")
    frame[genes.columns] = genes.mask(np.random.default_rng(1).random(genes.shape) < 0.03)
    (held, expected), (streamed, found) = held_and_streamed(frame, tmp_path, **options)
    assert (found["predictions"].predicted == expected["predictions"].predicted).mean() > 0.99
    assert_allclose(*(result.to_dict()["discriminant"]["accuracy"] for result in (streamed, held)), atol=0.005)


@pytest.mark.parametrize("name", ["p{}".format, lambda number: 150 - number])
def test_subjects_are_held_out_together_and_a_class_that_the_sample_lacks_is_fitted(name, tmp_path):
    frame = study().assign(patient_id=[name(row * 7 % 150) for row in range(ROWS)])
    frame.loc[[501, 502], "kind"] = "yew"
    (held, expected), (streamed, found) = held_and_streamed(frame, tmp_path)
    assert on_lda(streamed) == on_lda(held) and streamed.to_dict()["discriminant"]["subject"] == "patient_id"
    pd.testing.assert_frame_equal(found["predictions"], expected["predictions"], rtol=1e-6, atol=1e-7)


def test_fewer_samples_are_tried_where_memory_is_short(tmp_path, monkeypatch):
    monkeypatch.setattr(base, "LEAST_WORKSPACE", 0)
    (held, _), (streamed, _) = held_and_streamed(study(), tmp_path)
    whole, part = (result.to_dict()["discriminant"] for result in (held, streamed))
    assert 400 <= np.sum(part["confusion"]) < np.sum(whole["confusion"])
    assert_allclose(part["accuracy"], whole["accuracy"], atol=0.05)


def test_a_sparse_file(tmp_path):
    frame = study().set_index("sample")
    values = scipy.sparse.csr_matrix(frame.filter(like="gene").clip(0))
    pytest.importorskip("anndata").AnnData(values, obs=frame[["kind"]]).write_h5ad(tmp_path / "t.h5ad")
    held, streamed = (eigenlens.analyze(tmp_path / "t.h5ad", method="lda", memory=memory) for memory in (None, BUDGET))
    assert "streamed" in [finding.code for finding in streamed.findings] and on_lda(streamed) == on_lda(held)


def test_a_wide_table_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(InputError, match="more features than samples needs all the rows at once"):
        list(held_and_streamed(study(410, 420), tmp_path, samples_in="rows"))
