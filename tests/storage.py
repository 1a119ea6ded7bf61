"""One table in each kind of storage, cut into uneven and empty chunks."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse

from eigenlens import scan

# Shares of the rows: the first chunk has one row, and two are empty.
CUTS = (0.0, 0.13, 0.13, 0.2, 0.71, 0.71)
BUDGET = "4MB"


def chunks_of(table):
    ends = [0, *(max(1, int(cut * table.shape[0])) for cut in CUTS), table.shape[0]]
    return [table[start:stop] for start, stop in pairwise(ends)]


def names_of(table):
    return [f"x{number}" for number in range(table.shape[1])]


def npy(table, folder, order="C"):
    for number, chunk in enumerate(chunks_of(table)):
        np.save(folder / f"part-{number + 7}.npy", np.asarray(chunk, order=order))
    return scan(folder / "part-*.npy", memory=BUDGET)


def npy_by_column(table, folder):
    return npy(table, folder, "F")


def parquet(table, folder):
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    parts = [pa.table(dict(zip(names_of(table), chunk.T, strict=True))) for chunk in chunks_of(table)]
    with ParquetWriter(folder / "table.parquet", parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    return scan(folder / "table.parquet", memory=BUDGET)


def csv(table, folder):
    for number, chunk in enumerate(chunks_of(table)):
        lines = [",".join(names_of(table)), *(",".join(map(repr, row)) for row in chunk.tolist())]
        (folder / f"part-{number + 7}.csv").write_text("\n".join(lines) + "\n")
    return scan(folder / "part-*.csv", memory=BUDGET)


def h5ad(table, folder):
    pytest.importorskip("anndata").AnnData(table).write_h5ad(folder / "table.h5ad")
    return scan(folder / "table.h5ad", memory=BUDGET)


def h5ad_sparse(table, folder):
    return h5ad(scipy.sparse.csr_matrix(table), folder)


def dask_array(table, folder=None):
    heights = tuple(map(len, chunks_of(table)))
    return pytest.importorskip("dask.array").from_array(table, chunks=(heights, (5, table.shape[1] - 5)))


def dask_sparse(table, folder=None):
    heights = tuple(map(len, chunks_of(table)))
    return pytest.importorskip("dask.array").from_array(table, (heights, -1)).map_blocks(scipy.sparse.csr_matrix)


def dask_frame(table, folder=None):
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    return dd.from_map(lambda part: part, chunks_of(pd.DataFrame(table, columns=names_of(table))))


def torch_tensor(table, folder=None):
    return pytest.importorskip("torch").from_numpy(np.array(table))


def strict_array(table, folder=None):
    xp = pytest.importorskip("array_api_strict")
    return xp.asarray(table, device=xp.Device("device1"))


def on_host(scores):
    if hasattr(scores, "compute"):
        return scores.compute()
    return (
        scores if isinstance(scores, np.ndarray) else np.from_dlpack(scores.cpu() if hasattr(scores, "cpu") else scores)
    )


FILES = [npy, npy_by_column, parquet, csv, h5ad, h5ad_sparse]
PARTITIONED = [dask_array, dask_sparse, dask_frame]
DEVICES = [torch_tensor, strict_array]
