"""Each piece of evidence, on a table that it alone must be the first to speak of."""

import re
from pathlib import Path

import numpy as np
import pytest

from eigenlens.data.infer import set_aside
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.evidence import of_one_column
from eigenlens.data.infer.evidence.column import Columns
from eigenlens.data.infer.guess import clearly, possibly, probably
from eigenlens.data.infer.orientation.choice import find_orientation
from eigenlens.data.infer.orientation.clues import Clues
from eigenlens.data.infer.orientation.evidence import EVIDENCE
from eigenlens.findings import phrases
from eigenlens.io.table import Table, text_array

N = 120
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(10, 2, (N, 24))
ALIKE = RANDOM.normal(8, 2, (N, 1)) + RANDOM.normal(0, 0.3, (N, 24))
CURVES = np.sin(np.linspace(0, 3, N))[:, None] + RANDOM.normal(0, 0.01, 24)
SIZED = 10 ** RANDOM.uniform(-1, 4, (N, 1)) * NOISE
WORDS = [first + second for first in "bcdfghjklmnp" for second in "aeiouyqrvw"]


def numbered(stem, count=N, start=1):
    return [f"{stem}{number}" for number in range(start, start + count)]


def table(corner="thing", ids=None, columns="abcd", numbers=NOISE, texts=(), **facts):
    texts = {name: text_array(cells) for name, cells in {corner: ids or numbered("r"), **dict(texts)}.items()}
    return Table("table", [*texts, *columns], numbers[:, : len(columns)], texts, **facts)


ORIENTED = {
    "format_says": (table(samples_in="columns", format="geo"), "columns"),
    "is_bare_matrix": (table(is_matrix=True), "rows"),
    "has_one_column": (table("Gene", columns="a"), "rows"),
    "has_row_of_directions": (table(column_facts={"属性": dict(zip("abcd", "++-+", strict=True))}), "rows"),
    "codes_run_along_the_top": (
        table(columns="abcdefghijkl", numbers=np.vstack([np.arange(24) % 3, NOISE[1:]])),
        "columns",
    ),
    "rows_have_units": (
        table(ids=[f"{name} ({unit})" for name in WORDS[:40] for unit in ("mm", "%", "kg")], numbers=SIZED),
        "columns",
    ),
    "only_rows_differ_in_size": (table(ids=WORDS, columns=numbered("root", 6), numbers=SIZED), "columns"),
    "words_stand_above_only_the_numbers": (
        table(
            columns="abcdef",
            texts={"Organ type": ["x"] * N},
            column_facts={"Origin": dict(zip("abcdef", "nnnsss", strict=True))},
        ),
        "columns",
    ),
    "many_columns_are_alike": (table("Sample Name", WORDS, [f"{number}H" for number in range(14)], SIZED), "columns"),
    "replicates_head_a_long_table": (table(ids=WORDS, columns=numbered("NS_", 6) + numbered("SCO_", 6)), "columns"),
    "has_group_row": (table(column_facts={"Group": {}}), "columns"),
    "spectra_run_down": (table(ids=numbered("", start=900), numbers=CURVES), "columns"),
    "rows_are_named_like_features": (table(ids=numbered("OTU_")), "columns"),
    "columns_are_named_like_features": (table("Gene", columns=numbered("OTU_", 4)), "rows"),
    "rows_are_named_like_samples": (table("Gene", numbered("ctrl_")), "rows"),
    "corner_names_features": (table("基因"), "columns"),
    "has_group_column": (table(texts={"Species": ["x"] * N}), "rows"),
    "columns_are_wavelengths": (table(columns=numbered("nm", 24, start=900)), "rows"),
    "has_named_row_of_text": (table(column_facts={"colour": {}}), "columns"),
    "corner_names_samples": (table("Patient", columns=numbered("ctrl_", 4)), "rows"),
    "rows_are_dated": (table("Date", columns=numbered("ctrl_", 4)), "rows"),
    "row_names_repeat": (table("Gene", ["x", "y"] * (N // 2)), "rows"),
    "columns_are_named_like_samples": (table("Sample", columns=numbered("ctrl_", 4)), "columns"),
    "values_settle_the_corner": (table("Protein", numbers=ALIKE), "columns"),
}


@pytest.mark.parametrize("evidence", EVIDENCE, ids=lambda evidence: evidence.__name__)
def test_each_piece_of_evidence_orients_a_table(evidence):
    example, samples_in = ORIENTED[evidence.__name__]
    clues = Clues(example, {})
    assert next(other for other in EVIDENCE if other(clues)) is evidence
    assert find_orientation(example, {}).samples_in == samples_in


FEW_LEVELS = RANDOM.integers(0, 3, N)
ALONE = {
    "declared_category": ("q7", FEW_LEVELS, clearly("declared")),
    "decimal_row_names": ("id", np.arange(N) / 2, clearly("identifier")),
    "named_rank": ("名次", FEW_LEVELS, clearly("rank")),
    "named_year": ("year of birth", 1980 + FEW_LEVELS, clearly("year")),
    "named_date": ("Datum", 44000.5 + FEW_LEVELS, clearly("date")),
    "part_of_a_date": ("Month of absence", 1 + FEW_LEVELS, clearly("date")),
    "timestamps": ("time", 1.6e9 + FEW_LEVELS, clearly("date")),
    "dates_as_digits": ("taken", 20240129 + FEW_LEVELS, clearly("date")),
    "named_id": ("PatientID", FEW_LEVELS, clearly("identifier")),
    "id_with_decimals": ("SiteCode", 40.1 + FEW_LEVELS, probably("numbering")),
    "counts_the_rows": ("n", np.arange(N), clearly("counter")),
    "named_code": ("tumour stage", FEW_LEVELS, clearly("code")),
    "named_place_or_kind": ("Country", 40 + FEW_LEVELS, clearly("code")),
    "named_outcome": ("是否违约", FEW_LEVELS % 2, clearly("outcome")),
    "named_response": ("target", NOISE[:, 5], probably("outcome")),
    "named_weight": ("weight", NOISE[:, 5] / NOISE[:, 5].mean(), probably("weight")),
    "named_numbering": ("shirt_number", 7 * FEW_LEVELS, probably("numbering")),
    "decimal_years": ("x1", 2012.25 + FEW_LEVELS, probably("year")),
    "running_years": ("Ano", 2020 + np.sort(FEW_LEVELS), clearly("year")),
    "unnamed_years": ("V1", 1980 + FEW_LEVELS, clearly("year")),
}


@pytest.mark.parametrize("evidence", of_one_column.COLUMN_EVIDENCE, ids=lambda evidence: evidence.__name__)
def test_each_piece_of_evidence_sets_a_column_aside(evidence):
    name, values, guess = ALONE[evidence.__name__]
    numbers = np.column_stack([values, NOISE[:, :3]])
    example = Table("table", [name, *"abc"], numbers, unnamed=frozenset({"id", "V1"}), categories=frozenset({"q7"}))
    columns = Columns(example, example.names, N)
    assert (evidence(columns[name]), evidence(columns["a"])) == (guess, None)
    assert set_aside.guess_columns(example, example.names, N) == {name: guess}


MEASURED = dict(zip(["ash", "fat", "salt", "iron", "zinc", "lead", "malt", "hop"], NOISE.T, strict=False))
ITEMS = {f"q{number}": RANDOM.integers(1, 6, N) for number in range(8)}
LETTERS = np.array([*"xyz"], object)
# The columns of a table, and the guess at the one called "it".
SIDE_BY_SIDE = {
    "coordinates": ({"lat": NOISE[:, 20], "lon": NOISE[:, 21], **MEASURED}, clearly("coordinate")),
    "beside_a_series": (
        {"it": NOISE[:, 23], **dict(zip(numbered("v", 22), NOISE.T, strict=False))},
        possibly("beside_series"),
    ),
    "sums_of_others": ({**MEASURED, "it": sum(MEASURED.values()).round(1)}, clearly("total")),
    "named_totals": ({**MEASURED, "Points": 3 * MEASURED["ash"] - MEASURED["fat"]}, clearly("total")),
    "crossed_key": (
        {"it": 200 + 3 * (np.arange(N) // 3), "wine": np.tile(LETTERS, N // 3), **MEASURED},
        clearly("key"),
    ),
    "code_of_a_text": ({**MEASURED, "it": 110_000 + 50 * FEW_LEVELS, "farm": LETTERS[FEW_LEVELS]}, clearly("twin")),
    "leading_ids": ({"it": RANDOM.permutation(N) + 1, **MEASURED}, probably("numbering")),
    "even_steps": ({"it": np.arange(N) / 4, **MEASURED}, probably("order")),
    "sorted_classes": ({**MEASURED, "it": np.sort(FEW_LEVELS)}, clearly("blocks")),
    "among_the_labels": (
        {"it": RANDOM.integers(7000, 7040, N), "farm": LETTERS[FEW_LEVELS], **MEASURED},
        probably("among_labels"),
    ),
    "saved_scores": ({**MEASURED, "FAC1_1": MEASURED["ash"] - 0.4 * MEASURED["hop"]}, clearly("saved_score")),
    "rankings": ({**MEASURED, "it": RANDOM.permutation(N) + 1, "rye": NOISE[:, 9]}, probably("rank")),
    "beside_standard_scores": (
        {**{name: (cells - cells.mean()) / cells.std() for name, cells in MEASURED.items()}, "it": NOISE[:, 9]},
        probably("unstandardised"),
    ),
    "before_abundances": (
        {"it": NOISE[:, 0], **{name: RANDOM.negative_binomial(0.5, 0.05, N) for name in WORDS[:30]}},
        probably("before_abundances"),
    ),
    "beside_a_short_series": (
        {**dict(zip(numbered("x", 7), NOISE.T, strict=False)), "it": NOISE[:, 9]},
        possibly("beside_series"),
    ),
    "steps_of_a_neighbour": ({"it": (MEASURED["ash"] // 3 - 1).clip(1, 3), **MEASURED}, probably("bins")),
    "codes_among_measurements": ({"rye": NOISE[:, 9], "it": FEW_LEVELS, **MEASURED}, possibly("few_levels")),
    "after_the_labels": (
        {**MEASURED, **dict.fromkeys(["unit", "era", "source"], LETTERS[FEW_LEVELS]), "it": NOISE[:, 9]},
        possibly("among_labels"),
    ),
    "named_subtotals": ({**MEASURED, "total hops": MEASURED["malt"] + MEASURED["hop"]}, possibly("subtotal")),
    "class_at_the_edge": ({**MEASURED, "it": FEW_LEVELS % 2}, probably("edge")),
    "beside_a_questionnaire": ({"age": RANDOM.integers(18, 70, N), **ITEMS}, clearly("background")),
}


def table_of(columns):
    texts = {name: cells for name, cells in columns.items() if cells.dtype == object}
    numbers = np.column_stack([cells for name, cells in columns.items() if name not in texts]).astype(float)
    return Table("table", list(columns), numbers, texts)


@pytest.mark.parametrize("evidence", set_aside.TABLE_EVIDENCE, ids=lambda evidence: evidence.__name__)
def test_each_piece_of_evidence_from_columns_side_by_side(evidence):
    columns, guess = SIDE_BY_SIDE[evidence.__name__]
    example = table_of(columns)
    expected = dict.fromkeys({"it", "lat", "lon", "Points", "total hops", "FAC1_1", "age"}.intersection(columns), guess)
    assert evidence(Columns(example, list(example.slots), N)) == expected
    assert set_aside.guess_columns(example, list(example.slots), N) == expected


def test_an_item_that_is_named_like_a_label_is_fitted():
    example = table_of({("Status" if name == "q4" else name): cells for name, cells in ITEMS.items()})
    assert set_aside.guess_columns(example, example.names, N) == {"Status": possibly("code")}


PLAIN_TABLES = {
    "decimals": lambda random, n, p: random.normal(10, 2, (n, p)) * 10.0 ** random.integers(-2, 4, p),
    "ratings": lambda random, n, p: random.integers(1, 6, (n, p)),
    "marks": lambda random, n, p: (random.normal(70, 8, (n, 1)) + random.normal(0, 6, (n, p))).round(),
    "counts": lambda random, n, p: random.poisson(random.lognormal(3, 0.5, p), (n, p)),
    "yes and no": lambda random, n, p: random.integers(0, 2, (n, p)),
    "shares": lambda random, n, p: (100 * random.dirichlet(np.ones(p), n)).round(1),
}


@pytest.mark.parametrize("kind", PLAIN_TABLES)
def test_evidence_is_all_but_silent_on_tables_of_plain_measurements(kind):
    spoken = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        values = PLAIN_TABLES[kind](random, random.integers(6, 200), random.integers(3, 30))
        example = table_of(dict(zip(WORDS, values.T, strict=False)))
        spoken += bool(set_aside.guess_columns(example, example.names, len(values)))
    assert spoken <= 2


def test_every_guess_has_its_sentence():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(set_aside.__file__).parent.rglob("*.py"))
    codes = {"clearly": "role_{}", "probably": "doubt_{}", "possibly": "doubt_{}_fitted"}
    needed = {
        codes[kind].format(reason) for kind, reason in re.findall(r'(clearly|probably|possibly)\("(\w+)"', source)
    }
    assert len(needed) > 30 and needed - phrases("en").keys() == needed - phrases("zh").keys() == set()


def test_every_part_that_the_vocabulary_refers_to_exists():
    patterns = [value.pattern for value in vars(said).values() if isinstance(value, re.Pattern)]
    assert not [pattern for pattern in patterns if re.search(r"(?<!\?P)<\w+>", pattern)]
