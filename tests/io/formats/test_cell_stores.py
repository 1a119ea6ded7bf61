"""The same counts in each store that single cells come in."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from both_ways import assert_scores_of, both

from eigenlens import PCA, InputError, analyze, scan

anndata, h5py = pytest.importorskip("anndata"), pytest.importorskip("h5py")
pytestmark = pytest.mark.filterwarnings("ignore:::anndata", "ignore:::zarr")

COUNTS = np.random.default_rng(0).poisson(np.geomspace(0.05, 2, 40), (500, 40)).astype(np.int32)
COUNTS[:, -1] += 1
CELLS, GENES, SYMBOLS = (
    np.array([f"{stem}{number}" for number in range(count)], "S") for stem, count in (("c", 500), ("E", 40), ("S", 40))
)
KINDS = np.arange(500) % 2
EXPECTED = np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4)


def store_sparse(group, values):
    rows = scipy.sparse.csr_array(values)
    group.update(data=rows.data, indices=rows.indices.astype(np.int64), indptr=rows.indptr)


def tenx_3(path):
    """With two antibodies among the genes."""
    with h5py.File(path, "w") as file:
        store_sparse(matrix := file.create_group("matrix"), np.insert(COUNTS, [3, 3], 900, axis=1))
        matrix.update(shape=[42, 500], barcodes=CELLS)
        kinds = np.insert(np.full(40, b"Gene Expression", "S20"), [3, 3], b"Antibody Capture")
        ids, names = (np.insert(each, [3, 3], [b"A", b"B"]) for each in (GENES, SYMBOLS))
        matrix.create_group("features").update(id=ids, name=names, feature_type=kinds)


def tenx_2(path, genomes=("mm10",)):
    with h5py.File(path, "w") as file:
        for genome in genomes:
            store_sparse(matrix := file.create_group(genome), COUNTS)
            matrix.update(shape=[40, 500], barcodes=CELLS, genes=GENES, gene_names=SYMBOLS)


def loom(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("matrix", data=COUNTS.T, chunks=(40, 64), compression="gzip")
        file.create_group("row_attrs").update(Accession=GENES, Gene=SYMBOLS)
        file.create_group("col_attrs").update(CellID=CELLS, kind=np.array([b"B", b"T"])[KINDS], tsne=np.ones((500, 2)))
        file.create_group("layers")["spliced"] = COUNTS.T[:, ::-1]


def old_h5ad(path):
    """As AnnData wrote it before version 0.7."""
    with h5py.File(path, "w") as file:
        store_sparse(matrix := file.create_group("X"), COUNTS.T)
        matrix.attrs.update(h5sparse_format="csc", h5sparse_shape=COUNTS.shape)
        file["obs"] = np.rec.fromarrays([CELLS, KINDS.astype(np.int8)], names="index,kind")
        file["var"] = np.rec.fromarrays([GENES, SYMBOLS], names="index,gene_symbols")
        file["uns/kind_categories"] = np.array([b"B", b"T"])


def zarr_folder(path):
    obs = pd.DataFrame({"kind": pd.Categorical.from_codes(KINDS, ["B", "T"])}, CELLS.astype(str))
    var = pd.DataFrame({"gene_symbols": SYMBOLS.astype(str)}, GENES.astype(str))
    anndata.AnnData(scipy.sparse.csr_matrix(COUNTS), obs, var).write_zarr(path)


def zipped_zarr_folder(path):
    zarr_folder(path.with_name("cells.zarr"))
    shutil.move(shutil.make_archive(path, "zip", path.parent, "cells.zarr"), path)


def packed_loom(path):
    loom(path)
    path.write_bytes(gzip.compress(path.read_bytes()))


@pytest.mark.parametrize("write", [tenx_3, tenx_2, loom, packed_loom, old_h5ad, zarr_folder, zipped_zarr_folder])
def test_values_names_and_labels(write, tmp_path):
    write(tmp_path / "cells")
    analysis = analyze(tmp_path / "cells", k=2)
    assert_scores_of(EXPECTED, analysis.scores, 1e-6)
    assert list(analysis.scores.index) == list(CELLS.astype(str))
    assert analysis.loadings["name"].to_dict() == dict(zip(GENES.astype(str), SYMBOLS.astype(str), strict=True))
    if write not in (tenx_3, tenx_2):
        assert analysis.labels.to_dict("list") == {"kind": ["B", "T"] * 250}


@pytest.mark.parametrize("write", [tenx_3, tenx_2, loom])
def test_streamed_and_scanned(write, tmp_path):
    write(tmp_path / "cells")
    assert_scores_of(EXPECTED, both(analyze, tmp_path / "cells", k=2)[1].scores, 1e-6)
    assert_scores_of(COUNTS, PCA(2).fit_transform(scan(tmp_path / "cells", memory="100KB")), 1e-6)


def test_a_genome_or_a_layer_is_chosen_by_name(tmp_path):
    tenx_2(tmp_path / "two.h5", ["hg19", "mm10"])
    with pytest.raises(InputError, match=r"hg19, mm10\. Choose one of them with --sheet"):
        analyze(tmp_path / "two.h5")
    assert len(analyze(tmp_path / "two.h5", sheet="mm10").scores) == 500
    loom(tmp_path / "cells.loom")
    assert_scores_of(EXPECTED[::-1], analyze(tmp_path / "cells.loom", sheet="spliced", k=2).scores, 1e-6)


@pytest.mark.parametrize(("part", "value"), [("indices", 42), ("indices", -1), ("indptr", 10**6), ("shape", 7)])
def test_a_damaged_matrix_is_refused(part, value, tmp_path):
    tenx_3(tmp_path / "cells.h5")
    with h5py.File(tmp_path / "cells.h5", "r+") as file:
        file[f"matrix/{part}"][0 if part == "shape" else 9] = value
    with pytest.raises(InputError, match="cannot be read as a 10x matrix"):
        analyze(tmp_path / "cells.h5")
