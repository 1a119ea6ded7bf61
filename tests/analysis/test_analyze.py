import numpy as np
import pytest
import scipy.sparse
from shared_data import dataset, reference

import eigenlens
from eigenlens import InputError, analyze

pd = pytest.importorskip("pandas")

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def codes(analysis):
    return {finding.code for finding in analysis.findings}


def exact(values, scale=False):
    """Eigenvalues and scores by SVD, with the project's signs."""
    centred = values - values.mean(axis=0)
    centred = centred / centred.std(axis=0, ddof=1) if scale else centred
    _, singular, axes = np.linalg.svd(centred, full_matrices=False)
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return singular**2 / (len(values) - 1), centred @ axes.T


@pytest.fixture(scope="module")
def penguins():
    return pd.read_csv(eigenlens.example_path())


def planted(n=400, p=12, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 2)) * [4, 2] @ np.linalg.qr(rng.normal(size=(p, 2)))[0].T + rng.normal(size=(n, p))


def test_penguins_are_standardised_without_the_year_or_the_empty_rows(penguins):
    analysis = analyze(eigenlens.example_path(), k=3)
    eigenvalues, scores = exact(penguins[MEASURES].dropna().to_numpy(), scale=True)
    assert list(analysis.loadings.index) == MEASURES
    np.testing.assert_allclose(analysis.variance.eigenvalue, eigenvalues, rtol=1e-12)
    np.testing.assert_allclose(analysis.scores, scores[:, :3], atol=1e-11)
    assert {"4", "272"}.isdisjoint(analysis.scores.index)
    assert {"empty_samples", "scale_unit_names"} <= codes(analysis)
    assert analysis.to_dict()["missing_cells"] == 8


def test_a_pandas_frame_keeps_its_index_and_is_not_changed(penguins):
    frame = penguins.sample(frac=1, random_state=0)
    before = frame.copy()
    joined = frame.join(analyze(frame, log=True).scores).dropna(subset=MEASURES)
    np.testing.assert_allclose(joined.PC1, exact(np.log(joined[MEASURES].to_numpy()))[1][:, 0], atol=1e-12)
    pd.testing.assert_frame_equal(frame, before)


def test_rows_of_a_pandas_frame_are_excluded_by_its_index(penguins):
    analysis = analyze(penguins, exclude_rows=[0, 10])
    assert set(penguins.index) - set(analysis.scores.index) == {0, 10, 3, 271}


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_tables_come_in_the_callers_library(penguins, library):
    module = pytest.importorskip(library)
    analysis = analyze(module.from_pandas(penguins) if library == "polars" else module.table(penguins), k=2)
    assert {type(getattr(analysis, name)).__module__.partition(".")[0] for name in analysis.tables} == {library}
    np.testing.assert_allclose(analysis.scores["PC2"].to_numpy(), analyze(penguins, k=2).scores.PC2, atol=1e-12)


@pytest.mark.parametrize(("k", "columns"), [(1, 1), (3, 3), (0.9, 3), ("90%", 3), ("kaiser", 1), (None, 2)])
def test_k_sets_the_columns_of_the_scores(penguins, k, columns):
    analysis = analyze(penguins, k=k)
    assert analysis.scores.shape[1] == analysis.loadings.shape[1] == columns
    assert len(analysis.to_dict()["eigenvalues"]) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "-k is 0"),
        ({"k": 1.5}, "-k is 1.5"),
        ({"k": 9}, "9 components"),
        ({"k": "best"}, "best"),
        ({"scale": "z"}, "auto, none, unit, pareto"),
        ({"method": "magic"}, "pca, robust"),
        ({"top_variable": -1}, "--top-variable"),
        ({"keep": "sex"}, "--batch"),
        ({"batch": "site"}, "site"),
        ({"exclude_rows": "9999"}, "9999"),
        ({"exclude_rows": "1-344"}, "no sample"),
        ({"lang": "fr"}, "en, zh"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        analyze(eigenlens.example_path(), **options)


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(TypeError, match="top_variable"):
        analyze(eigenlens.example_path(), top_variables=2)


def test_empty_columns_are_left_out_and_constant_ones_kept():
    values = planted()
    analysis = analyze(np.column_stack([values, np.full(400, np.nan), np.full(400, 7.5)]))
    np.testing.assert_allclose(analysis.variance.eigenvalue[:12], exact(values)[0], rtol=1e-10)
    assert list(analysis.loadings.loc["V14"]) == [0, 0]
    assert {"empty_features", "constant_features"} <= codes(analysis)


def test_excluded_and_supplementary_rows_do_not_move_the_fit():
    values = planted()
    values[[0, 4, 5]] *= 1000
    analysis = analyze(values, k=2, exclude_rows="1", supplementary_rows="5-6")
    rest = np.delete(values, [0, 4, 5], axis=0)
    np.testing.assert_allclose(analysis.scores, exact(rest)[1][:, :2], atol=1e-10)
    expected = (values[[4, 5]] - rest.mean(axis=0)) @ analysis.loadings.to_numpy()
    np.testing.assert_allclose(analysis.supplementary_scores, expected)


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
def test_totals_logarithms_and_the_most_variable_features(storage):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(1, 2, 60) * rng.uniform(1, 4, (30, 1))).astype(float)
    data = storage(np.vstack([counts, np.zeros(60)]))
    analysis = analyze(data, normalize=True, log=True, top_variable=20, k=3)
    totals = counts.sum(axis=1, keepdims=True)
    scaled = counts / totals * np.median(totals)
    smallest = scaled[scaled > 0].min()
    logs = np.log1p(scaled / (1 if smallest >= 1 else smallest / 2))
    np.testing.assert_allclose(analysis.scores, exact(logs[:, np.argsort(logs.var(axis=0))[-20:]])[1][:, :3], atol=1e-6)
    assert "zero_total_samples" in codes(analysis)
    assert data.sum() == counts.sum()


def test_a_logarithm_does_not_depend_on_the_unit_of_small_values():
    values = np.exp(planted() / 4) * 1e-3
    values[0, 0] = 0
    np.testing.assert_allclose(analyze(values, log=True).scores, analyze(values / 1e6, log=True).scores, atol=1e-9)


def test_a_negative_value_cannot_be_logged_and_is_placed():
    values = np.exp(planted())
    values[6, 2] = -1
    with pytest.raises(InputError, match="V3 of sample 7 is -1"):
        analyze(values, log=True)


def test_missing_cells_do_not_inflate_the_leading_shares():
    values = planted(n=1500)
    eigenvalues, scores = exact(values)
    hidden = np.random.default_rng(1).random(values.shape) < 0.3
    analysis = analyze(np.where(hidden, np.nan, values), k=4)
    np.testing.assert_allclose(analysis.variance.variance_ratio, eigenvalues / eigenvalues.sum(), atol=0.015)
    np.testing.assert_allclose(analysis.loadings.T @ analysis.loadings, np.eye(4), atol=1e-12)
    assert np.corrcoef(analysis.scores.PC1, scores[:, 0])[0, 1] > 0.97
    assert np.array_equal(analysis.imputed.to_numpy()[~hidden], values[~hidden])
    assert (analysis.summary.methods.method, analysis.summary.variance.recommended) == ("probabilistic", 2)


def test_asking_for_more_components_leaves_the_first_alone_with_missing_cells():
    values = planted()
    values[::7, 3] = np.nan
    np.testing.assert_allclose(analyze(values, k=1).scores.PC1, analyze(values, k=5).scores.PC1, atol=1e-9)


def test_robust_axes_ignore_a_cluster_of_outliers():
    clean = planted()
    values = clean.copy()
    values[:40] += 40 * np.random.default_rng(2).normal(size=12)
    analysis = analyze(values, method="robust", k=2, scale="none")
    assert abs(analysis.loadings.PC1 @ analyze(clean).loadings.PC1) > 0.99
    assert analysis.outliers.outlier[:40].all()
    assert len(analysis.variance) >= 3


def test_annotation_names_the_features(penguins):
    names = pd.DataFrame({"note": ["a", "b"], "feature": MEASURES[:2], "symbol": ["喙长", "喙深"]})
    assert list(analyze(penguins, annotate=names).loadings.name) == ["喙长", "喙深", *MEASURES[2:]]
    with pytest.raises(InputError, match="none of the features"):
        analyze(penguins, annotate=names.assign(feature=["x", "y"]))


def test_the_reconstruction_from_every_component_is_the_data(penguins):
    analysis = analyze(penguins, k=4)
    np.testing.assert_allclose(analysis.reconstruction, penguins[MEASURES].dropna())
    np.testing.assert_allclose(analysis.row_cos2.sum(axis=1), 1)
    np.testing.assert_allclose(analysis.row_contributions.sum(), 1)


def test_neither_report_nor_model_overwrites_the_data(tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(eigenlens.example_path().read_bytes())
    analysis = analyze(path)
    for write in (analysis.report, analysis.save):
        with pytest.raises(InputError, match="is an input"):
            write(path)
    assert "bill_length_mm" in analysis.report(tmp_path / "r.html").read_text(encoding="utf-8")
    assert path.read_bytes() == eigenlens.example_path().read_bytes()


@pytest.mark.parametrize("name", ["iris", "usarrests", "wine"])
@pytest.mark.parametrize(("scale", "key"), [("none", "centred"), ("unit", "scaled")])
def test_eigenvalues_equal_those_of_prcomp(name, scale, key):
    expected = np.square(reference("prcomp")[name][key]["sdev"])
    np.testing.assert_allclose(analyze(dataset(f"{name}.csv"), scale=scale).variance.eigenvalue, expected, rtol=1e-9)


def test_all_the_genes_of_single_cells_give_the_usual_normalised_and_logged_result():
    analysis = analyze(dataset("pbmc3k"), k=5, top_variable=32738)
    expected = reference("sparse-pbmc3k")["variance_ratio"][:5]
    np.testing.assert_allclose(analysis.variance.variance_ratio[:5], expected, rtol=1e-6)
    assert "recipe_single_cell" in codes(analysis)


def test_the_bladder_correction_equals_sva_and_keeps_the_orientation():
    sheet = pd.read_csv(dataset("bladder_samples.csv")).sample(frac=1, random_state=0)
    analysis = analyze(dataset("bladder_expression.csv.gz"), samples=sheet, batch="batch", keep="cancer")
    expected = reference("combat-bladder")["mod_cancer"]["corrected_first200"]
    np.testing.assert_allclose(analysis.corrected[:200], expected, atol=1e-3)
    assert (analysis.corrected.index.name, analysis.summary.data.scale) == ("probe", "none")
    assert analysis.summary.batch.share_after < 0.01 < 0.15 < analysis.summary.batch.share_before


@pytest.mark.parametrize("normalize", [False, True])
def test_a_sample_with_no_value_in_the_kept_features_is_not_placed_at_the_origin(normalize):
    values = np.random.default_rng(0).uniform(1, 2, (40, 6)) * [1, 1, 1, 1, 50, 50]
    values[0, 4:] = np.nan
    analysis = analyze(values, top_variable=2, normalize=normalize)
    assert "1" not in analysis.scores.index
    assert list(analysis.project(values).scores.index) == list(analysis.scores.index)


@pytest.mark.parametrize(("size", "message"), [(1e200, "V1 of sample 1"), (1e-200, "every value")])
def test_values_whose_variance_no_float_can_hold_are_refused(size, message):
    with pytest.raises(InputError, match=message):
        analyze(planted() * size)
    assert np.isfinite(analyze(np.exp(planted() / 9) * size, log=True).scores).all(axis=None)


def test_a_category_lies_at_the_mean_of_its_samples(penguins):
    analysis = analyze(penguins)
    centres = analysis.supplementary_categories.loc["species"].set_index("level")[["PC1", "PC2"]]
    np.testing.assert_allclose(centres.sort_index(), analysis.scores.groupby(penguins.species).mean())


def test_sparse_counts_in_anndata_are_corrected_on_the_kept_genes_and_projected_alike():
    anndata = pytest.importorskip("anndata")
    rng = np.random.default_rng(0)
    counts = scipy.sparse.csr_matrix(rng.poisson(rng.uniform(0.3, 6, (2, 150))[np.arange(80) % 2]).astype(np.float32))
    cells = pd.DataFrame({"run": ["a", "b"] * 40}, [f"cell{i}" for i in range(80)])
    data = anndata.AnnData(counts.copy(), cells, pd.DataFrame(index=[f"ENSG{i:011}" for i in range(150)]))
    analysis = analyze(data, batch="run", top_variable=40, supplementary_rows="cell3")
    assert analysis.corrected.shape == (79, 40)
    assert analysis.summary.batch.share_after < analysis.summary.batch.share_before / 10
    expected = pd.concat([analysis.scores, analysis.supplementary_scores]).loc[cells.index]
    np.testing.assert_allclose(analysis.project(data).scores, expected, atol=1e-9)
    assert (counts != data.X).nnz == 0


@pytest.mark.parametrize(
    "options",
    [{"normalize": True}, {"batch": "batch"}, {"batch": "batch", "log": True, "normalize": True, "top_variable": 25}],
)
@pytest.mark.parametrize("times", [1.5, 100])
def test_outliers_are_explained_in_the_units_of_the_file(options, times):
    rng = np.random.default_rng(0)
    batch = np.arange(90) % 3
    pattern = rng.normal(size=(90, 2)) @ rng.normal(size=(2, 30)) + rng.normal(0, 0.1, (90, 30))
    frame = pd.DataFrame(100 * np.exp(0.05 * pattern) * np.array([1, 3, 9])[batch, None]).add_suffix("c").round(2)
    frame["batch"] = batch
    new = frame.iloc[[4, 5]].copy()
    column = (analysis := analyze(frame, k=4, **options)).loadings.index[-1]
    true = new.loc[5, column]
    new.loc[5, column] = wrong = round(times * true, 2)
    params = analysis.project(new).summary.outliers.worst[0].explanation[0].params
    assert (params["feature"], params["value"]) == (column, wrong)
    assert params["expected"] == pytest.approx(true, rel=0.1)


def test_age_does_not_swamp_a_long_questionnaire():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 6, (80, 25))).add_prefix("Q").assign(age=rng.integers(18, 60, 80))
    assert analyze(frame).summary.data.labels == ("age",)
    assert analyze(frame, measure="age").summary.data.scale == "unit"
    assert analyze(frame.drop(columns="age")).summary.data.recipe == "survey"
    assert analyze(frame.drop(columns="age"), recipe="none").summary.data.scale == "none"


def test_refusals_name_what_was_asked_for():
    with pytest.raises(InputError, match=r"batch correction needs the label iland.* island"):
        analyze(eigenlens.example_path(), batch="iland")
    with pytest.raises(InputError, match="--bootstrap needs at least"):
        analyze(np.array([[1.0, 2], [2, 1], [4, 4]]), bootstrap=20)
