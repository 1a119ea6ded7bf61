from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from genotype_files import simulated, write_bed, write_raw, write_vcf

import eigenlens
from eigenlens import InputError

EVERYONE = simulated(450, 8000, drift=0.02)
TRAINING, HELD_OUT = EVERYONE.of_people(slice(150)), EVERYONE.of_people(slice(150, None))


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    return eigenlens.analyze(write_bed(TRAINING, tmp_path_factory.mktemp("training") / "g"), k=2)


@pytest.fixture
def placed(analysis, tmp_path):
    analysis.save(tmp_path / "model.npz")
    return lambda cohort, write=write_bed: eigenlens.project(tmp_path / "model.npz", write(cohort, tmp_path / "new"))


def reach(scores, of):
    """How far out the populations lie, over how far the fitted ones do."""
    new, old = (table.groupby(np.arange(len(table)) % 3).mean().to_numpy() for table in (scores, of.scores))
    return (new * old).sum(axis=0) / (old * old).sum(axis=0)


def on_matching(projection):
    return next(finding for finding in projection.findings if finding.code.startswith("genotypes_matched"))


def test_the_fitted_people_keep_their_scores(analysis, placed):
    pd.testing.assert_frame_equal(placed(TRAINING).scores, analysis.scores, atol=1e-5)


@pytest.mark.parametrize("missing", [0, 0.3, 0.8])
@pytest.mark.parametrize("people", [HELD_OUT, TRAINING, EVERYONE], ids=["new", "fitted", "both"])
def test_neither_being_new_nor_missing_calls_pulls_to_the_origin(analysis, placed, people, missing):
    assert analysis.model.shrinkage[:2].max() < 0.7
    np.testing.assert_allclose(reach(placed(people.with_gaps(missing)).scores, analysis), 1, atol=0.08)


@pytest.mark.parametrize("write", [write_bed, write_vcf, write_raw])
def test_order_and_swapped_alleles_change_nothing(placed, write):
    if write is write_vcf:
        pytest.importorskip("cyvcf2")
    few = HELD_OUT.of_people(slice(30))
    projection = placed(few.swapped(slice(0, None, 4)).of_variants(slice(None, None, -1)), write)
    assert on_matching(projection).params["swapped"] == 2000
    pd.testing.assert_frame_equal(projection.scores, placed(few).scores, atol=1e-9)


def test_variants_that_do_not_match_are_left_out_and_counted(placed):
    variants = [
        (f"chr{chromosome}", ".", place, *(("TT", "G") if j % 10 == 1 else alleles))
        for j, (chromosome, _, place, *alleles) in enumerate(HELD_OUT.variants)
    ]
    projection = placed(replace(HELD_OUT, variants=variants).of_variants(np.arange(8000) % 10 > 0))
    assert [on_matching(projection).params[name] for name in ("count", "absent", "clashing")] == [6400, 800, 800]
    pd.testing.assert_frame_equal(projection.scores, placed(HELD_OUT.of_variants(np.arange(8000) % 10 > 1)).scores)


def test_another_build_is_matched_by_name_or_refused(placed):
    moved = [(v[0], v[1], v[2] + 7, *v[3:]) for v in HELD_OUT.variants]
    projection = placed(replace(HELD_OUT, variants=moved))
    assert on_matching(projection).code == "genotypes_matched_by_name"
    pd.testing.assert_frame_equal(projection.scores, placed(HELD_OUT).scores)
    with pytest.raises(InputError, match=r"only 0 of the model's 8,000 variants.*build"):
        placed(replace(HELD_OUT, variants=[(v[0], ".", *v[2:]) for v in moved]))


def test_one_person_alone_has_the_same_place(placed):
    pd.testing.assert_frame_equal(placed(HELD_OUT.of_people([4])).scores, placed(HELD_OUT).scores.iloc[[4]])


def test_a_person_with_no_call_is_left_out(analysis, placed, tmp_path):
    few = HELD_OUT.of_people(slice(5))
    few.copies[1] = np.nan
    assert list(placed(few).scores.index) == ["s150", "s152", "s153", "s154"]
    assert np.isnan(analysis.model.transform(tmp_path / "new.bed")).any(axis=1).tolist() == [0, 1, 0, 0, 0]


def test_the_wrong_kind_of_data_or_model_is_refused(analysis, tmp_path):
    with pytest.raises(InputError, match="0, 1 or 2 copies"):
        analysis.project(eigenlens.example_path())
    with pytest.raises(InputError, match="PLINK"):
        eigenlens.analyze(eigenlens.example_path()).project(write_bed(HELD_OUT, tmp_path / "g"))
