import gzip
import re
import sys
from dataclasses import replace

import genotype_files as files
import numpy as np
import pandas as pd
import pytest

from eigenlens import InputError, analyze

COHORT = files.simulated(61, 400)
NEEDS = {"pgen": "pgenlib", "vcf": "cyvcf2", "bcf": "cyvcf2"}
EVERY_FORMAT = ["bed", "pgen", "vcf", "bcf", "raw", "traw"]


@pytest.fixture
def written(tmp_path):
    def write(ending, cohort=COHORT):
        if ending in NEEDS:
            pytest.importorskip(NEEDS[ending])
        return getattr(files, f"write_{ending}")(cohort, tmp_path / "g")

    return write


def assert_is_of(analysis, cohort=COHORT):
    left, singular, _ = np.linalg.svd(cohort.standardised(), full_matrices=False)
    assert analysis.to_dict()["recipe"] == "genotypes"
    assert list(analysis.scores.index) == cohort.ids
    np.testing.assert_allclose(abs(analysis.scores.to_numpy()[:, :2]), abs(left * singular)[:, :2], atol=1e-7)


def edited(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


@pytest.mark.parametrize("memory", [None, "20KB"])
@pytest.mark.parametrize("ending", EVERY_FORMAT)
def test_each_format_gives_the_exact_components(written, ending, memory):
    assert_is_of(analyze(written(ending), k=2, memory=memory))


@pytest.mark.parametrize("name", ["g", "g.bim", "g.fam"])
def test_plinks_files_go_by_any_of_their_names(written, name):
    assert_is_of(analyze(written("bed").with_name(name)))


@pytest.mark.parametrize("ending", ["vcf", "raw", "traw"])
@pytest.mark.parametrize(
    "change", [gzip.compress, lambda text: text.replace(b"\n", b"\r\n"), bytes.rstrip, lambda text: text + b"\n"]
)
def test_text_as_it_is_saved(written, ending, change):
    assert_is_of(analyze(edited(written(ending), change)))


@pytest.mark.parametrize("ending", [".bim", ".fam"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n",
        lambda text: text.replace(b"\t", b"   ").replace(b"\n", b" \n  "),
        lambda text: text.replace(b"\t100000\t", b"\t1e+05\t").rstrip(),
    ],
)
def test_lists_as_they_are_edited(written, ending, change):
    path = written("bed")
    edited(path.with_suffix(ending), change)
    assert_is_of(analyze(path))


def test_a_table_of_copies():
    assert_is_of(analyze(pd.DataFrame(COHORT.copies, COHORT.ids), recipe="genotypes"))
    with pytest.raises(InputError, match=r"0, 1 or 2 copies.*--missing"):
        analyze(np.nan_to_num(COHORT.copies, nan=9), recipe="genotypes")


def test_recipe_none_reads_a_raw_file_as_a_table(written):
    assert analyze(written("raw"), recipe="none", k=2).to_dict()["recipe"] == "none"


@pytest.mark.parametrize("ending", ["bed", "pgen", "raw", "traw"])
def test_families_are_a_label(written, ending):
    assert list(analyze(written(ending)).labels["FID"]) == COHORT.families


@pytest.mark.parametrize("ending", ["bed", "vcf"])
def test_a_sample_sheet_joins_populations(written, ending, tmp_path):
    pd.DataFrame({"sample": COHORT.ids, "pop": COHORT.families})[::-1].to_csv(
        tmp_path / "pops.tsv", sep="\t", index=False
    )
    assert list(analyze(written(ending), samples=tmp_path / "pops.tsv").labels["pop"]) == COHORT.families


def test_the_same_id_in_two_families(written):
    cohort = replace(COHORT, ids=[f"s{row // 3}" for row in range(61)])
    assert list(analyze(written("bed", cohort)).scores.index[:2]) == ["pop0:s0", "pop1:s0"]


@pytest.mark.parametrize("ending", ["bed", "pgen", "vcf", "traw"])
@pytest.mark.parametrize("others", [["23", "24", "26"], ["chrX", "chrY", "chrM"], ["X", "y", "MT"]])
def test_only_autosomes_are_used(written, ending, others):
    variants = [*COHORT.variants[:370], *((others[j // 10], *v[1:]) for j, v in enumerate(COHORT.variants[370:]))]
    analysis = analyze(written(ending, replace(COHORT, variants=variants)))
    assert_is_of(analysis, COHORT.of_variants(slice(370)))
    assert analysis.to_dict()["genotypes"]["variants"]["not_autosomal"] == 30


def test_cattle_have_29_autosomes(written):
    variants = [(str(1 + j * 29 // 400), *variant[1:]) for j, variant in enumerate(COHORT.variants)]
    assert_is_of(analyze(written("bed", replace(COHORT, variants=variants))))


def test_several_alleles_and_half_calls_in_a_vcf(written):
    variants = [(*v[:3], "A,C", "G") if j < 7 else v for j, v in enumerate(COHORT.variants)]
    path = edited(written("vcf", replace(COHORT, variants=variants)), lambda text: text.replace(b"./.", b"./1"))
    analysis = analyze(path)
    assert_is_of(analysis, COHORT.of_variants(slice(7, None)))
    assert analysis.to_dict()["genotypes"]["variants"]["not_biallelic"] == 7


def without_last_line(text):
    return text[: text.rstrip().rindex(b"\n") + 1]


def on_line(number, change):
    def changed(text):
        lines = text.split(b"\n")
        lines[number - 1] = change(lines[number - 1])
        return b"\n".join(lines)

    return changed


@pytest.mark.parametrize(
    ("ending", "damaged", "change", "message"),
    [
        ("bed", ".bed", lambda data: data[:-5], "cut short"),
        ("bed", ".bed", lambda data: data[:3], "cut short"),
        ("bed", ".bed", lambda data: data[:2], "g.bed"),
        ("bed", ".bed", lambda data: b"\x6c\x1b\0" + data[3:], "person by person"),
        ("bed", ".bim", without_last_line, "399 variants of g.bim"),
        ("bed", ".bim", lambda text: text[:-7], "line 400"),
        ("bed", ".bim", lambda text: b"", "is empty"),
        ("bed", ".bim", lambda text: text.replace(b"\t5000\t", b"\tfive\t"), "position of variant rs4"),
        ("bed", ".fam", without_last_line, "60 people of g.fam"),
        ("bed", ".fam", lambda text: text + b"a b 0 0 0 -9\n" * 4, "65 people of g.fam"),
        ("pgen", ".pgen", lambda data: data[:-50], "g.pgen"),
        ("pgen", ".psam", without_last_line, "61 people"),
        ("vcf", ".vcf", lambda text: text[:-50], "line 407"),
        ("vcf", ".vcf", on_line(20, lambda line: line[:-4]), "line 20"),
        ("vcf", ".vcf", on_line(20, lambda line: line + b"\t0/0"), "line 20"),
        ("vcf", ".vcf", on_line(20, lambda line: line[:12]), "line 20"),
        ("vcf", ".vcf", on_line(20, lambda line: line[:-3] + b"a/b"), "line 20"),
        ("vcf", ".vcf", on_line(20, lambda line: line[:-3] + b"0/5"), "line 20"),
        ("vcf", ".vcf", on_line(20, lambda line: line.replace(b"\t13000\t", b"\tfar\t")), "line 20"),
        ("vcf", ".vcf", on_line(20, lambda line: line + b"/1"), "line 20: a call has 3 alleles"),
        ("vcf", ".vcf", lambda text: text[: text.index(b"\n1\t") + 1], "no variants"),
        ("vcf", ".vcf", lambda text: text[:60], "g.vcf"),
        ("vcf", ".vcf", lambda text: gzip.compress(text)[:-900], "cut short"),
        ("bcf", ".bcf", lambda data: data[:-28], "cut short"),
        ("raw", ".raw", lambda text: text[:-9], "line 62"),
        ("traw", ".traw", on_line(5, lambda line: line[:-1] + b"7"), "line 5"),
    ],
)
def test_damage_gets_one_message(written, ending, damaged, change, message, capfd):
    path = written(ending)
    edited(path.with_suffix(damaged), change)
    with pytest.raises(InputError, match=message):
        analyze(path)
    assert capfd.readouterr() == ("", "")


def test_a_list_that_lacks_people_of_the_last_byte(written):
    path = written("bed", files.simulated(64, 400))
    edited(path.with_suffix(".fam"), without_last_line)
    with pytest.raises(InputError, match="more than the 63 people"):
        analyze(path)


def test_a_list_with_more_people_than_the_last_byte(written):
    path = written("bed")
    edited(path.with_suffix(".fam"), lambda text: text + b"a b 0 0 0 -9\n")
    with pytest.raises(InputError, match="fewer than the 62 people"):
        analyze(path)


def test_a_missing_list_is_named(written):
    path = written("bed")
    path.with_suffix(".fam").unlink()
    with pytest.raises(InputError, match=r"g\.fam is not beside it"):
        analyze(path)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with pytest.raises(InputError, match="genotypes"):
        analyze(files.write_vcf(COHORT, tmp_path / "g"))


def test_a_haploid_call_counts_twice(written):
    assert_is_of(analyze(edited(written("vcf"), lambda text: text.replace(b"1/1", b"1"))))
    inbred = replace(COHORT, copies=np.where(COHORT.copies == 1, 0, COHORT.copies))
    path = edited(written("vcf", inbred), lambda text: re.sub(rb"\t([01.])/[01.]", rb"\t\1", text))
    assert_is_of(analyze(path), inbred)
