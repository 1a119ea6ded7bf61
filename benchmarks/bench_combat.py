"""`combat` on 57 samples x 22,283 features against R's sva, which is timed inside R.

python benchmarks/bench_combat.py [EXPRESSION.csv SHEET.csv]

The table has features in rows. The sheet has the sample, its batch, and the label to keep, in that order.
"""

import logging
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import report, seconds

import eigenlens

SVA = """
if (!suppressMessages(requireNamespace("sva", quietly = TRUE))) quit(status = 3)
sheet <- read.csv("sheet.csv")
table <- matrix(readBin("table.bin", "double", file.size("table.bin") / 8), ncol = nrow(sheet))
run <- function() system.time(corrected <<- sva::ComBat(table, sheet$batch, model.matrix(~factor(sheet$keep))))[[3]]
cat(median(suppressMessages(replicate(3, run()))))
writeBin(as.vector(corrected), "corrected.bin")
"""


def study() -> tuple[np.ndarray, pd.DataFrame]:
    if len(sys.argv) == 3:
        table, sheet = (pd.read_csv(path, index_col=0) for path in sys.argv[1:])
        return table.T.to_numpy(), sheet.loc[table.columns].iloc[:, :2].set_axis(["batch", "keep"], axis=1)
    return batches(57, 22_283, 5)


def batches(n: int, p: int, count: int, seed: int = 0) -> tuple[np.ndarray, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    batch, keep = np.arange(n) % count, rng.integers(3, size=n)
    noise = rng.normal(size=(n, p)) * rng.uniform(0.2, 0.6, (count, p))[batch]
    table = 7 + noise + rng.normal(0, 0.3, (count, p))[batch] + rng.normal(0, 0.3, (3, p))[keep]
    return table, pd.DataFrame({"batch": batch, "keep": keep})


def main() -> None:
    logging.disable()
    table, sheet = study()
    ours = seconds(lambda: eigenlens.combat(table, sheet.batch, sheet.keep))
    case = f"combat {table.shape[0]} x {table.shape[1]:,}, one label kept"
    with tempfile.TemporaryDirectory() as folder:
        table.astype(float).tofile(Path(folder, "table.bin"))
        sheet.to_csv(Path(folder, "sheet.csv"))
        peer = shutil.which("Rscript") and subprocess.run(["Rscript", "-e", SVA], cwd=folder, capture_output=True)
        if not peer or peer.returncode == 3:
            print(f"{case}: {ours * 1e3:.2f} ms. sva is skipped: it needs Rscript and the R package sva.")
            return
        peer.check_returncode()
        theirs = np.fromfile(Path(folder, "corrected.bin")).reshape(table.shape)
    gap = np.abs(eigenlens.combat(table, sheet.batch, sheet.keep) - theirs).max()
    report(case, {"eigenlens": ours, "sva": float(peer.stdout.split()[-1])}, target=10, note=f"within {gap:.0e}")


if __name__ == "__main__":
    main()
