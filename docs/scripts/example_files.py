"""Write the files that the manual's commands name. All are simulated, but for the wines and the penguins.

python docs/scripts/example_files.py FOLDER
"""

import csv
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
import xlsxwriter
from drawn_faces import draw_face, new_face
from numpy.random import Generator
from sklearn.datasets import load_wine

import eigenlens
from eigenlens.genotypes.calls import packed_copies


def write_table(path: Path, header: Sequence[object] | None, rows: Iterable[Iterable[object]], mark: str = ",") -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=mark, lineterminator="\n")
        writer.writerows([header] if header else [])
        writer.writerows(rows)


def beside(names: Iterable[object], values: np.ndarray) -> list[list[object]]:
    return [[name, *row] for name, row in zip(names, values.tolist(), strict=True)]


def wines(folder: Path, _: Generator) -> None:
    """Forina and others' 178 wines, as scikit-learn has them."""
    wine = load_wine()
    rows = beside(["ABC"[cultivar] for cultivar in wine.target], wine.data)
    write_table(folder / "wine.csv", ["cultivar", *wine.feature_names], rows)


def small_tables(folder: Path, _: Generator) -> None:
    shutil.copy(eigenlens.example_path(), folder / "penguins.csv")
    write_table(folder / "points.csv", ["x", "y"], [(1, 2), (3, 4), (5, 1), (2, 3)])
    header = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    write_table(folder / "new_penguins.csv", header, [(39, 18.5, 188, 3700), (48, 15, 218, 5200), (46, 15, 215, 520)])


def yearbook(folder: Path, rng: Generator) -> None:
    """Regions that differ in their economy and in their services, with a title above the table."""
    # Each indicator's usual level, and its loadings on those two.
    indicators = {
        "GDP per head": (70_000, 0.9, 0.2),
        "income": (35_000, 0.9, 0.25),
        "retail sales": (28_000, 0.85, 0.2),
        "patents": (18, 0.85, 0.1),
        "unemployment": (4, -0.8, -0.2),
        "hospital beds": (65, 0.15, 0.85),
        "doctors": (30, 0.3, 0.85),
        "park area": (14, 0.1, 0.85),
        "emissions": (9, -0.1, -0.8),
    }
    levels, *loadings = np.array(list(indicators.values())).T
    standardised = rng.normal(size=(30, 2)) @ loadings + rng.normal(0, 0.35, (30, len(levels)))
    names = [f"Region {number:02}" for number in range(1, 31)]
    rows = [["Development by region"], ["region", *indicators], *beside(names, (levels * 1.25**standardised).round(1))]
    with xlsxwriter.Workbook(folder / "yearbook.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


def survey(folder: Path, rng: Generator) -> None:
    """Twelve items on three traits, and the matrix of their correlations."""
    items = [f"q{number}" for number in range(1, 13)]
    answers = (3 + rng.normal(size=(300, 3)).repeat(4, axis=1) + rng.normal(0, 0.7, (300, 12))).round().clip(1, 5)
    write_table(folder / "survey.csv", ["id", *items], beside(range(1, 301), answers.astype(int)))
    write_table(folder / "correlations.csv", ["", *items], beside(items, np.corrcoef(answers.T).round(2)))


def gene_ids(count: int) -> list[str]:
    return [f"ENSG{number:011}" for number in range(1, count + 1)]


def read_counts(folder: Path, rng: Generator, genes: int = 6_000) -> None:
    """A treatment changes a tenth of the genes, and the batch all of them."""
    samples = [f"S{number:02}" for number in range(1, 19)]
    batch, is_treated = np.arange(18) // 6, np.arange(18) % 2
    logs = rng.normal(4.5, 2, (genes, 1)) + rng.normal(0, 0.3, (genes, 3))[:, batch] + rng.normal(0, 0.25, 18)
    logs += np.outer(rng.normal(0, 0.8, genes) * (rng.random(genes) < 0.1), is_treated)
    counts = rng.negative_binomial(30, 30 / (30 + np.exp(logs)))
    write_table(folder / "counts.csv", ["gene_id", *samples], beside(gene_ids(genes), counts))
    sheet = zip(samples, np.array(["control", "treated"])[is_treated], np.array(list("ABC"))[batch], strict=True)
    write_table(folder / "sheet.csv", ["sample", "condition", "batch"], sheet)


def single_cells(folder: Path, rng: Generator, n: int = 1_200, genes: int = 5_000) -> None:
    """A 10x folder of four kinds of cell."""
    kinds = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
    rates = rng.lognormal(-2.5, 1.4, genes) * rng.lognormal(0, 1.2 * (rng.random((4, genes)) < 0.08))
    counts = scipy.sparse.coo_array(rng.poisson(rates[kinds] * rng.lognormal(0, 0.3, (n, 1))).T)
    barcodes = ["".join(bases) + "-1" for bases in rng.choice(list("ACGT"), (n, 16))]
    features = [(gene, f"Gene{int(gene[4:])}", "Gene Expression") for gene in gene_ids(genes)]
    write_table(folder / "cells" / "features.tsv", None, features, "\t")
    write_table(folder / "cells" / "barcodes.tsv", None, zip(barcodes))
    scipy.io.mmwrite(folder / "cells" / "matrix.mtx", counts)
    names = [f"type {kind + 1}" for kind in kinds]
    write_table(folder / "cell_types.csv", ["barcode", "cell_type"], zip(barcodes, names, strict=True))


def metabolites(folder: Path, rng: Generator) -> None:
    logs = rng.normal(12, 2, (200, 1)) + np.outer(rng.normal(0, 0.5, 200), np.arange(20) % 2)
    peaks = np.exp(logs + rng.normal(0, 0.3, (200, 20))).round()
    header = ["Metabolite", *(f"run_{number}" for number in range(1, 21))]
    write_table(folder / "peaks.csv", header, beside([f"M{100 + number}T60" for number in range(200)], peaks))


def genotypes(folder: Path, rng: Generator, m: int = 8_000) -> None:
    """Three populations by Balding and Nichols's model, and people of mixed ancestry between two of them."""
    common = rng.uniform(0.1, 0.9, (m, 1))
    frequencies = rng.beta(common * [30, 50, 80], (1 - common) * [30, 50, 80])
    for stem, size in ("cohort", 80), ("newcomers", 5):
        ancestry = np.vstack([np.eye(3).repeat(size, axis=0), np.pad(rng.dirichlet([2, 2], size), [(0, 0), (0, 1)])])
        copies = rng.binomial(2, frequencies @ ancestry.T).astype(np.uint8)
        (folder / f"{stem}.bed").write_bytes(b"\x6c\x1b\x01" + packed_copies(copies).tobytes())
        groups = np.repeat(["north", "south", "island", "mixed"], size)
        people = [(group, f"{stem}{number}", 0, 0, 0, -9) for number, group in enumerate(groups, 1)]
        write_table(folder / f"{stem}.fam", None, people, " ")
        variants = [(1 + 22 * j // m, f"v{j}", 0, 10_000 * (j + 1), "A", "G") for j in range(m)]
        write_table(folder / f"{stem}.bim", None, variants, "\t")


def spectra(folder: Path, rng: Generator, n: int = 90) -> None:
    """Bands of water, fat and protein, under the scatter that a powder adds."""
    wavelengths = np.arange(1100, 2300, 4)
    bands = np.exp(-(((wavelengths - np.array([[1450], [1940], [1730], [2180]])) / 45) ** 2))
    water, fat, protein = rng.normal([10, 20, 15], [2, 2, 0.7], (n, 3)).T
    clean = 0.3 + np.column_stack([water, 1.5 * water, fat, protein]) @ bands / 60
    seen = clean * rng.normal(1, 0.15, (n, 1)) + rng.normal(0, 0.08, (n, 1)) + rng.normal(0, 0.001, clean.shape)
    rows = beside([f"flour{number}" for number in range(1, n + 1)], np.column_stack([water.round(1), seen.round(5)]))
    write_table(folder / "spectra.csv", ["sample", "moisture", *(f"nm{nm}" for nm in wavelengths)], rows)


def embeddings(folder: Path, rng: Generator, width: int = 256) -> None:
    """Vectors about 200 topics, whose variance falls off as that of real embeddings does."""
    topics = rng.normal(size=(200, width))[rng.integers(200, size=5_000)]
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    vectors = ((topics + rng.normal(size=topics.shape)) / np.arange(5, width + 5) ** 0.9 @ turn).astype(np.float32)
    np.save(folder / "embeddings.npy", vectors[100:])
    np.save(folder / "queries.npy", vectors[:100])


def faces(folder: Path, rng: Generator) -> None:
    """Eight drawings of each of 20 people. The visitors are three of them, and two strangers."""
    for person in range(1, 23):
        face = new_face(rng)
        places = ["people"] * 8 * (person <= 20) + ["visitors"] * 2 * (person >= 18)
        for number, place in enumerate(places, 1):
            (own := folder / place / f"person{person:02}").mkdir(parents=True, exist_ok=True)
            draw_face(face, rng).save(own / f"{number}.png")


def ratings(folder: Path, rng: Generator) -> None:
    stars = (3 + rng.normal(size=(201, 2)) @ rng.normal(size=(2, 80)) / 2).round().clip(1, 5).astype(int)
    rows = [(user + 1, item + 1, stars[user, item]) for user, item in np.argwhere(rng.random(stars.shape) < 0.25)]
    write_table(folder / "ratings.csv", ["user", "item", "rating"], [row for row in rows if row[0] <= 200])
    write_table(folder / "my_ratings.csv", ["user", "item", "rating"], [row for row in rows if row[0] > 200])
    write_table(folder / "films.csv", ["item", "title"], [(item, f"Film {item}") for item in range(1, 81)])


def plant(folder: Path, rng: Generator, hours: int = 744) -> None:
    """Eight sensors, of which S5 sticks for 30 hours in March."""
    mixing = rng.normal(size=(2, 8))
    for name, month, fault in ("january", 1, 0), ("march", 3, 3):
        readings = rng.normal(size=(hours, 2)) @ mixing + rng.normal(0, 0.2, (hours, 8))
        readings[400:430, 4] += fault
        times = [datetime(2024, month, 1) + timedelta(hours=hour) for hour in range(hours)]
        write_table(folder / f"{name}.csv", ["time", *(f"S{j}" for j in range(1, 9))], beside(times, readings.round(3)))


WRITERS = (
    wines,
    small_tables,
    yearbook,
    survey,
    read_counts,
    single_cells,
    metabolites,
    genotypes,
    spectra,
    embeddings,
    faces,
    ratings,
    plant,
)


def write_examples(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for write in WRITERS:
        write(folder, np.random.default_rng(list(write.__name__.encode())))


if __name__ == "__main__":
    write_examples(Path(sys.argv[1]))
