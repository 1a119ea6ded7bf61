"""Whole processes from a .bed file to results on disk, beside plink2 and PCAone where they are on the PATH."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import SUBJECT, process_cost, report

from eigenlens.genotypes.calls import NO_CALL, packed_copies

POPULATIONS, MISSING = 12, 0.005
THREADS = os.cpu_count()


def write_cohort(stem: Path, n: int, m: int) -> list[object]:
    """Balding and Nichols's model. Gives the command that analyses it."""
    rng = np.random.default_rng(0)
    groups, sizes = rng.integers(POPULATIONS, size=n), np.geomspace(20, 200, POPULATIONS)
    with stem.with_suffix(".bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _ in range(m // 500):
            common = rng.uniform(0.1, 0.9, (500, 1))
            chances = rng.beta(common * sizes, (1 - common) * sizes).astype(np.float32)[:, groups]
            copies = (rng.random((2, 500, n), np.float32) < chances).sum(axis=0, dtype=np.uint8)
            copies.flat[rng.integers(copies.size, size=int(MISSING * copies.size))] = NO_CALL
            bed.write(packed_copies(copies))
    stem.with_suffix(".fam").write_text("".join(f"p{group} s{i} 0 0 0 -9\n" for i, group in enumerate(groups)))
    stem.with_suffix(".bim").write_text("".join(f"{j * 22 // m + 1}\tv{j}\t0\t{j + 1}\tC\tT\n" for j in range(m)))
    return [sys.executable, "-m", "eigenlens", stem.with_suffix(".bed"), "-o", stem.with_name("out")]


def plink_words(stem: Path, k: int, mode: str = "meanimpute") -> list[object]:
    return ["--bfile", stem, "--threads", THREADS, "--pca", k, mode, "--out", stem]


def beside_peers(stem: Path, n: int, m: int, plink_mode: str, target: float) -> None:
    command = write_cohort(stem, n, m)
    for k, wanted in (10, target), (20, 3):
        peers = {
            "plink2": plink_words(stem, k, plink_mode),
            "PCAone": ["-b", stem, "-k", k, "-n", THREADS, "-o", stem],
        }
        times = {
            name: process_cost([name, *words], repeats=1)[0] for name, words in peers.items() if shutil.which(name)
        }
        seconds, peak = process_cost([*command, "-k", k], repeats=3)
        report(f"{n:,} people x {m:,} variants, k = {k}", {SUBJECT: seconds, **times}, wanted, f"peak {peak:.0f} MB")


def within_a_gigabyte(stem: Path, n: int, m: int) -> None:
    seconds, peak = process_cost([*write_cohort(stem, n, m), "-k", 10, "--memory", "1GB"], repeats=2)
    sizes = {path.name: f"{path.stat().st_size / 1e6:.3g} MB" for path in stem.with_name("out").iterdir()}
    print(f"{n:,} people x {m:,} variants with --memory 1GB: {seconds:.1f} s, {peak:.0f} MB. {sizes}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        stem = Path(folder) / "cohort"
        beside_peers(stem, 2_500, 200_000, "meanimpute", 6)
        beside_peers(stem, 20_000, 50_000, "approx", 10)
        within_a_gigabyte(stem, 25_000, 200_000)
        within_a_gigabyte(stem, 1_000, 1_000_000)


if __name__ == "__main__":
    main()
