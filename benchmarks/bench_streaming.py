"""Files and batches: `python benchmarks/bench_streaming.py [--gigabytes 10] [--folder DIR]`.

A fit's time is set against the time to read the same file and the time to fit the same rows in memory.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import in_fresh_process, power_law, process_cost, report, seconds

COLUMNS, K = 200, 20
SLAB_ROWS = 100_000
FIT = "import sys, eigenlens; eigenlens.PCA(20).fit(eigenlens.scan(sys.argv[1]))"


def slabs(rows):
    """Different rows each time, at a small part of the cost of drawing them."""
    slab = power_law(SLAB_ROWS, COLUMNS)
    for number, start in enumerate(range(0, rows, SLAB_ROWS)):
        yield slab[: rows - start] * (1 + number / 1000)


def write(path, rows):
    if path.suffix == ".npy":
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f8", "fortran_order": False, "shape": (rows, COLUMNS)}
            )
            for slab in slabs(rows):
                file.write(slab.data)
        return
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    names = [f"x{number}" for number in range(COLUMNS)]
    with ParquetWriter(path, pa.schema(dict.fromkeys(names, pa.float64()))) as writer:
        for slab in slabs(rows):
            writer.write_table(pa.table(list(np.ascontiguousarray(slab.T)), names))


def read(path):
    """The whole file, decoded and dropped, as its usual library reads it."""
    if path.suffix == ".npy":
        buffer = bytearray(2**24)
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
        return
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            file.read_row_group(group)


def times_of(path, rows):
    from eigenlens import PCA, scan

    held = np.concatenate(list(slabs(min(rows, 500_000))))
    compute = seconds(lambda: PCA(K, svd_solver="covariance_eigh").fit(held)) * rows / len(held)
    os.sync()
    read(path)  # so that the fit and the read both find the file in the page cache
    PCA(K).fit(scan(path))
    return seconds(lambda: PCA(K).fit(scan(path))), seconds(lambda: read(path)), compute


def files(gigabytes, folder):
    for suffix in (".npy", ".parquet"):
        for share in (0.1, 1):
            rows = int(share * gigabytes * 1e9 / (8 * COLUMNS))
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                path = Path(scratch, "table" + suffix)
                in_fresh_process(write, path, rows)
                fit, reading, compute = in_fresh_process(times_of, path, rows)
                _, peak = process_cost([sys.executable, "-c", FIT, path])
            ratio = fit / max(reading, compute)
            print(
                f"{share * gigabytes:5.2f} GB {suffix:9} fit {fit:6.2f} s  read {reading:6.2f} s  "
                f"compute {compute:6.2f} s  "
                f"{ratio:4.2f}x the larger (target 1.3x {'met' if ratio <= 1.3 else 'MISSED'})  "
                f"peak {peak:4.0f} MB (target 600 MB {'met' if peak < 600 else 'MISSED'})",
                flush=True,
            )


def batches():
    import sklearn.decomposition

    import eigenlens

    table = power_law(200_000, COLUMNS)

    def in_batches(model):
        for start in range(0, len(table), 1000):
            model.partial_fit(table[start : start + 1000])
        return model.components_

    start = time.perf_counter()
    in_batches(sklearn.decomposition.IncrementalPCA(K))  # its fit does the same, with these 5p rows a batch
    peer = time.perf_counter() - start
    for name, run in {"fit": lambda model: model.fit(table), "partial_fit of 1,000 rows": in_batches}.items():
        ours = seconds(lambda run=run: run(eigenlens.IncrementalPCA(K)))
        report(f"IncrementalPCA 200,000 x 200, {name}", {"eigenlens": ours, "scikit-learn": peer}, 20)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=10, help="of the larger file; 0 skips the files")
    parser.add_argument("--folder", help="where to write the files")
    arguments = parser.parse_args()
    batches()
    if arguments.gigabytes:
        files(arguments.gigabytes, arguments.folder)


if __name__ == "__main__":
    main()
