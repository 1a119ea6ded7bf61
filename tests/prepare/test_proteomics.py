import numpy as np
import pandas as pd
import pytest
from both_ways import assert_same, assert_scores_of, both, codes
from omics import SAMPLES, TREATED, intensities, paragraph, problems, share_of_groups

from eigenlens import InputError, analyze

UNWANTED = 6


def by_hand(table):
    """Perseus's steps, with the centre of its draws. The samples are in rows."""
    logs = np.log2(table.where(table > 0)).T
    logs = logs.loc[:, logs.count() >= len(logs) / 2]
    logs = logs.sub(logs.median(axis=1), axis=0)
    points = logs.mean(axis=1) - 1.8 * logs.std(axis=1)
    return logs.mask(logs.isna(), np.minimum.outer(points.to_numpy(), logs.min().to_numpy()))


def beside(values, name):
    return values.set_axis([name.format(sample) for sample in values], axis=1).reset_index(drop=True)


def maxquant(values):
    ids = values.index.to_list()
    ids[:2] = [f"REV__{ids[0]}", f"CON__{ids[1]}"]
    flags = {"Reverse": [0, 2], "Potential contaminant": [1, 3], "Only identified by site": [4, 5]}
    first = {"Protein IDs": ids, "Majority protein IDs": ids, "Gene names": [f"G{name}" for name in ids], "Peptides": 3}
    last = {name: np.where(np.isin(range(len(ids)), rows), "+", "") for name, rows in flags.items()}
    others = [
        beside(values // 10**7, "Peptides {}"),
        beside(values**0.5, "Intensity {}"),
        beside(values / 9, "iBAQ {}"),
    ]
    parts = [pd.DataFrame(first | {"Intensity": 1e9}), *others, beside(values, "LFQ intensity {}"), pd.DataFrame(last)]
    return pd.concat(parts, axis=1).assign(id=range(len(ids)))


def fragpipe(values):
    prefixes = ["contam_"] * UNWANTED + [""] * (len(values) - UNWANTED)
    first = {"Protein": [f"{prefix}sp|{name}|X" for prefix, name in zip(prefixes, values.index, strict=True)]}
    first |= {"Protein ID": values.index, "Entry Name": "X_HUMAN", "Gene": "G" + values.index, "Protein Length": 300}
    others = [beside(values // 10**7, "{} Spectral Count"), beside(values**0.5, "{} Intensity")]
    return pd.concat([pd.DataFrame(first), *others, beside(values, "{} MaxLFQ Intensity")], axis=1)


def dia_nn(values):
    ids = [f"cRAP-{name}" for name in values.index[:UNWANTED]] + values.index[UNWANTED:].to_list()
    first = {"Protein.Group": ids, "Protein.Names": "X_HUMAN", "Genes": "G" + values.index, "N.Sequences": 4}
    return pd.concat([pd.DataFrame(first), beside(values.where(values > 0), "{}")], axis=1)


def saved(table, folder):
    table.to_csv(folder / "table.txt", sep="\t", index=False)
    return folder / "table.txt"


every_program = pytest.mark.parametrize("program", [maxquant, fragpipe, dia_nn])


@every_program
@pytest.mark.parametrize("seed", range(2))
def test_a_programs_table_gives_perseus_workflow(program, seed, tmp_path):
    values = intensities(seed)
    table, expected = program(values), by_hand(values[UNWANTED:])
    dotted = table.rename(columns=lambda name: name.replace(" ", "."))
    for data in saved(table, tmp_path), table, dotted:
        analysis = analyze(data, k=3)
        assert (list(analysis.scores.index), list(analysis.loadings.index)) == (SAMPLES, list(expected.columns))
        assert_scores_of(expected, analysis.scores)
    assert analysis.loadings["name"].iloc[0] == f"G{expected.columns[0]}"
    assert share_of_groups(analysis.scores) > 0.95
    assert "Tyanova" in paragraph(analysis) and "(n = 6)" in paragraph(analysis)


@every_program
def test_held_streamed_and_projected_alike(program, tmp_path):
    path = saved(program(intensities(proteins=900)), tmp_path)
    held, streamed = both(analyze, path, k=2)
    assert_same(held, streamed)
    projected = held.project(path)
    np.testing.assert_allclose(projected.scores, held.scores, atol=1e-9)
    assert "new_cells_filled" in codes(projected)


def test_options_choose_other_columns(tmp_path):
    values = intensities()
    path = saved(maxquant(values), tmp_path)
    analysis = analyze(path, measure="Intensity ctrl_1:Intensity trt_5", k=2)
    assert_scores_of(by_hand(values[UNWANTED:] ** 0.5), analysis.scores)
    assert list(analyze(path, ignore="LFQ intensity ctrl_1").scores.index) == SAMPLES[1:]
    assert analyze(path, id="Gene names").loadings.index[0].startswith("GP")
    sheet = pd.DataFrame({"sample": SAMPLES, "group": np.array(["a", "b"])[TREATED]})
    assert analyze(path, samples=sheet).associations.PC1_r2["group"] > 0.95


def test_a_kind_that_was_not_computed_is_passed_over():
    table = maxquant(intensities())
    table[table.filter(like="LFQ").columns] = 0
    assert "Intensity values were taken" in paragraph(analyze(table))
    with pytest.raises(InputError, match="no column of intensities for each sample"):
        analyze(table.drop(columns=table.filter(regex="(ntensity|iBAQ) ").columns))


def test_filled_cells_are_never_above_the_lowest_seen():
    values = intensities()
    analysis = analyze(values, normalize=False)
    seen = np.log2(values.where(values > 0)).loc[analysis.imputed.index]
    assert analysis.to_dict()["missing_cells"] == np.count_nonzero(values == 0)
    assert (
        seen.isna().any(axis=None) and (analysis.imputed.where(seen.isna()).max(axis=1) > seen.min(axis=1)).sum() == 0
    )


def test_logged_intensities_are_not_logged_again():
    values = intensities()
    assert_scores_of(by_hand(values), analyze(np.log2(values.where(values > 0)), k=2).scores)


@pytest.mark.parametrize("seed", range(4))
def test_gaps_at_random_are_estimated_and_not_filled_low(seed):
    values = intensities(seed, limit=0)
    gappy = values.mask(np.random.default_rng(seed).random(values.shape) < 0.1)
    analysis = analyze(gappy, k=2)
    assert {"gaps_not_low", "cells_imputed"} <= codes(analysis)
    assert abs(np.corrcoef(analysis.scores.PC1, analyze(values, k=2).scores.PC1)[0, 1]) > 0.999
    assert "filled_low" in codes(analyze(gappy, fill="low"))


def test_the_controls_of_a_pull_down_are_filled_low_and_the_gaps_are_a_problem():
    values = intensities(limit=0)
    values.iloc[:250, :5] = 0
    analysis = analyze(values)
    assert "filled_low" in codes(analysis) and problems(analysis)["follows_missing_cells"].params["component"] == "PC1"


def test_under_genes_names_it_is_asked_about():
    values = intensities().set_axis([f"ENSG{number:011}" for number in range(400)])
    analysis = analyze(values)
    assert analysis.to_dict()["recipe"] == "none" and "recipe_proteomics_likely" in problems(analysis)
    assert_scores_of(by_hand(values), analyze(values, recipe="proteomics", k=2).scores)
    assert "recipe_proteomics_likely" not in codes(analyze(values, recipe="none"))


def test_an_empty_run_is_left_out_in_training_and_in_projection():
    values = intensities().assign(ctrl_1=0)
    analysis = analyze(values)
    for result in analysis, analysis.project(values):
        assert problems(result)["empty_samples"].params["names"] == ["ctrl_1"]


def test_the_filter_and_complete_rows():
    values = intensities()
    assert len(analyze(values, min_valid=1).loadings) == (values > 0).all(axis=1).sum()
    assert len(analyze(values, min_valid=0).loadings) == (values > 0).any(axis=1).sum()
    with pytest.raises(InputError, match="no sample without a missing cell"):
        analyze(values, complete_rows=True)


def test_decoys_go_from_a_table_that_was_cut_down():
    table = intensities()
    marked = table.rename(index={"P00000": "REV__P00000", "P00001": "CON__P00001"})
    assert_scores_of(by_hand(table[2:]).to_numpy(), analyze(marked, k=2).scores)


def test_logged_intensities_under_genes_names_are_asked_about():
    table = np.log2(intensities(proteins=600).replace(0, np.nan))
    table.index = pd.Index([f"ENSG{number:011}" for number in range(600)], name="gene")
    assert "recipe_proteomics_likely" in codes(analyze(table))


@pytest.mark.parametrize("memory", [None, "20KB"])
def test_a_protein_that_a_new_run_does_not_list_is_undetected(tmp_path, memory):
    analysis, new = analyze(intensities(), k=2), intensities()
    new.iloc[:30] = 0
    new[30:].to_csv(tmp_path / "new.csv")
    projection = analysis.project(tmp_path / "new.csv", memory=memory)
    assert "role_undetected" in codes(projection)
    np.testing.assert_allclose(projection.scores, analysis.project(new).scores, atol=1e-9)
    with pytest.raises(InputError, match="lacks"):
        analysis.project(new[300:])


def test_complete_rows_are_judged_on_the_proteins_that_stay():
    table = intensities()
    analysis = analyze(table, k=2, min_valid=1, complete_rows=True)
    assert_scores_of(by_hand(table[(table > 0).all(axis=1)]).to_numpy(), analysis.scores)
