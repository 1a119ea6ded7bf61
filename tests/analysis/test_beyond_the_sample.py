"""What the sample of a stream can miss, and the analysis must not."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from both_ways import (
    BUDGET,
    FEATURES,
    ROWS,
    SAMPLED,
    amounts,
    assert_same,
    assert_same_table,
    both,
    codes,
    keep_the_sample_small,
    reading,
    saved,
)

import eigenlens
from eigenlens import InputError, analyze, project

each_layout = pytest.mark.parametrize("layout", ["rows", "columns"])


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    keep_the_sample_small(monkeypatch)


def ids(rows):
    return [f"s{row}" for row in rows]


def test_labels_of_numbers_beside_numbers_in_text(tmp_path):
    frame = amounts().assign(c=lambda rows: [f"{cell} km/h" for cell in rows.c], plate=np.arange(ROWS) % 4)
    assert_same(*both(analyze, saved(frame, "rows", tmp_path), k=2, batch="plate"))


@pytest.mark.parametrize("name", ["plate", "subject_id", "run"])
@pytest.mark.parametrize("levels", [5, 150])
def test_codes_as_batches(name, levels, tmp_path):
    frame = amounts().drop(columns="plate").assign(**{name: levels - np.arange(ROWS) // 2 % levels})
    frame.loc[["s431", "s433"], name] = 0
    held, streamed = both(analyze, saved(frame, "rows", tmp_path), k=2, batch=name)
    assert_same(held, streamed)
    np.testing.assert_allclose(streamed.corrected, eigenlens.combat(frame[FEATURES], frame[name]), 1e-9)
    assert streamed.summary.batch.batches == held.summary.batch.batches


@each_layout
@pytest.mark.parametrize("options", [{}, {"reference_batch": "p3"}, {"mean_only": True}])
def test_a_batch_and_a_kept_level_that_the_sample_lacks(layout, options, tmp_path):
    frame = amounts()
    frame.loc[["s431", "s433"], "site"], frame.loc["s432", "plate"] = "east", "p4"
    path = saved(frame, layout, tmp_path)
    held, streamed = both(analyze, path, k=2, batch="plate", keep="site", **reading(layout), **options)
    assert_same(held, streamed)
    assert "combat_alone" in codes(streamed) and streamed.summary.batch.design.sum() == ROWS
    assert streamed.summary.batch.groups == held.summary.batch.groups


def test_a_kept_quantity(tmp_path):
    frame = amounts().assign(age=np.arange(ROWS) % 61 + 20.5)
    assert_same(*both(analyze, saved(frame, "rows", tmp_path), k=2, batch="plate", keep="age,site"))


@each_layout
@pytest.mark.parametrize("left", [12, 200])
def test_the_sample_is_drawn_again_when_most_of_it_is_excluded(layout, left, tmp_path):
    path, how = saved(amounts(), layout, tmp_path), reading(layout)
    sampled = analyze(path, memory=BUDGET, **how).summary.scores.ids
    excluded = sorted({*ids(range(ROWS))} - {*sorted({*ids(range(ROWS))} - {*sampled})[:: 400 // left][:left]})
    held, streamed = both(analyze, path, k=2, scale="none", exclude_rows=excluded, **how)
    assert_same(held, streamed)
    assert len(streamed.summary.scores.ids) >= min(left, SAMPLED)
    assert_same(*both(project, held.model, path, exclude_rows=excluded))


def test_a_table_that_is_mostly_empty_rows_and_zeros(tmp_path):
    frame = amounts()
    frame.loc[ids(range(300)), FEATURES], frame.loc[ids(range(300, 550)), FEATURES] = np.nan, 0
    assert_same(*both(analyze, saved(frame, "rows", tmp_path), k=2, normalize=True, batch="plate"))


@each_layout
def test_more_supplementary_rows_than_fit_in_memory(layout, tmp_path):
    path = saved(amounts(), layout, tmp_path)
    held, streamed = both(
        analyze, path, k=2, log=True, top_variable=5, supplementary_rows=ids(range(50, 550)), **reading(layout)
    )
    assert_same(held, streamed)
    assert len(streamed.supplementary_scores) == 500


@each_layout
def test_a_feature_that_only_rows_outside_the_sample_have(layout, tmp_path):
    frame = amounts()
    frame.loc[frame.index.difference(["s0", "s431", "s433", "s435"]), "c"] = np.nan
    held, streamed = both(analyze, saved(frame, layout, tmp_path), k=2, exclude_rows="s0", **reading(layout))
    assert streamed.summary.data.features == tuple(FEATURES)
    np.testing.assert_allclose(streamed.variance.iloc[:2, 0], held.variance.iloc[:2, 0], 0.15)


@pytest.mark.parametrize("place", [0, 20, 35])
def test_rows_of_labels_anywhere_in_a_table_with_samples_in_columns(place, tmp_path):
    frame = amounts()
    many = pd.concat([amounts(seed=seed)[FEATURES[1:]].add_suffix(str(seed)) for seed in range(5)], axis=1)
    for name, cells in {"plate": frame.plate, "dose": np.arange(ROWS) % 7 / 2, "spike": 1e6}.items():
        many.insert(place, name, cells)
    path, options = saved(many, "columns", tmp_path), {"label": "dose", "ignore": "spike", "samples_in": "columns"}
    held, streamed = both(analyze, path, k=2, batch="plate", **options)
    assert_same(held, streamed)
    assert set(streamed.labels) == {"plate", "dose"} and len(streamed.loadings) == 35
    assert_same(*both(project, held.model, path, **options))


def test_a_row_of_batches_after_more_features_than_the_sample_has_rows(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 3 * SAMPLED)).round(3)
    frame = pd.DataFrame(values, ids(range(40))).add_prefix("x")
    frame.insert(2 * SAMPLED, "plate", ["p0", "p1"] * 20)
    path = saved(frame, "columns", tmp_path)
    assert_same(*both(project, analyze(frame, k=2, batch="plate", samples_in="rows").model, path))


@each_layout
def test_batches_from_a_sample_sheet(layout, tmp_path):
    frame = amounts()
    path, sheet = saved(frame[FEATURES], layout, tmp_path), frame[["site", "plate"]][::-1].reset_index()
    held, streamed = both(analyze, path, k=2, samples=sheet, batch="plate", keep="site", exclude_rows="s5")
    assert_same(held, streamed)
    assert_same(*both(project, streamed.model, path, samples=sheet))


def gene_counts():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(0.5, 100, (2, 40))[np.arange(200) % 2] * rng.uniform(1, 3, (200, 1))).T
    return pd.DataFrame(counts, pd.Index([f"ENSG{gene:011}" for gene in range(40)], name="Geneid"))


def test_feature_counts(tmp_path):
    table = gene_counts().add_prefix("aligned/s").add_suffix(".bam")
    for name, cells in {"Length": 900, "Strand": "+", "End": 1000, "Start": 100, "Chr": "chr1"}.items():
        table.insert(0, name, cells)
    table.loc["__no_feature"] = table.iloc[0]
    (tmp_path / "counts.txt").write_text("# Program:featureCounts v2.0.1\n" + table.to_csv(sep="\t"))
    held, streamed = both(analyze, tmp_path / "counts.txt", k=2)
    assert_same(held, streamed)
    assert {"raw_counts", "role_unassigned"} <= codes(streamed) and len(streamed.scores) == 200


def test_a_geo_series_matrix(tmp_path):
    table = np.log2(gene_counts() + 1).add_prefix("GSM").rename_axis("ID_REF")
    lines = [
        '!Series_title\t"A series"',
        "\t".join(["!Sample_geo_accession", *(f'"{name}"' for name in table)]),
        "\t".join(["!Sample_characteristics_ch1", *(f'"batch: {sample % 3}"' for sample in range(200))]),
        "!series_matrix_table_begin",
        table.to_csv(sep="\t") + "!series_matrix_table_end\n",
    ]
    (tmp_path / "GSE1_series_matrix.txt").write_text("\n".join(lines))
    held, streamed = both(analyze, tmp_path / "GSE1_series_matrix.txt", k=2, batch="batch")
    assert_same(held, streamed)
    assert streamed.summary.batch.batches == ("0", "1", "2")


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
@pytest.mark.parametrize("order", "CF")
def test_an_array_with_samples_in_columns_by_position(dtype, order, tmp_path):
    np.save(tmp_path / "t.npy", np.asarray(10 * amounts()[FEATURES].T, dtype, order))
    options = {"samples_in": "columns"}
    held = analyze(tmp_path / "t.npy", k=2, **options)
    assert_same(held, analyze(tmp_path / "t.npy", k=2, memory="20KB", **options), 1e-5)
    assert_same_table(held.scores, held.project(tmp_path / "t.npy", memory="20KB", **options).scores, 1e-5)


def test_parquet_with_rows_left_out_and_a_batch(tmp_path):
    amounts().reset_index().to_parquet(tmp_path / "t.parquet", row_group_size=70)
    for options in {}, {"batch": "plate"}:
        assert_same(*both(analyze, tmp_path / "t.parquet", k=2, exclude_rows=ids(range(60, 150)), **options))


@each_layout
def test_tables_can_be_made_twice(layout, tmp_path):
    path = saved(amounts(gaps=True), layout, tmp_path)
    streamed = analyze(path, memory=BUDGET, log=True, batch="plate", supplementary_rows="s1", **reading(layout))
    first, second = (streamed.write(tmp_path / name, all_tables=True) for name in ("first", "second"))
    tables = list(first.glob("*.csv"))
    assert len(tables) == len(streamed.tables)
    for table in tables:
        assert table.read_bytes() == (second / table.name).read_bytes()


def test_repeated_ids_stay_with_their_rows(tmp_path):
    frame = amounts().rename({"s5": "s4", "s431": "s4"})
    held, streamed = both(analyze, saved(frame, "rows", tmp_path), k=2, batch="plate")
    assert "streamed_repeated_ids" in codes(streamed) and streamed.scores.index.tolist() == frame.index.tolist()
    np.testing.assert_allclose(streamed.scores, held.scores, atol=1e-8)


@pytest.mark.filterwarnings("ignore:::anndata")
def test_a_correction_that_would_fill_a_sparse_table_far_past_the_budget_is_refused(tmp_path):
    counts = scipy.sparse.random_array((ROWS, 80_000), density=0.001, format="csr", rng=0)
    pytest.importorskip("anndata").AnnData(counts, amounts()[["plate"]]).write_h5ad(tmp_path / "t.h5ad")
    with pytest.raises(InputError, match=r"a batch correction needs all .* --top-variable"):
        analyze(tmp_path / "t.h5ad", memory="1MB", batch="plate", recipe="none")
    assert len(analyze(tmp_path / "t.h5ad", memory="1MB", batch="plate", top_variable=20, k=2).corrected) == ROWS
