"""The whole command, from a file to results on disk, each run in a process of its own."""

import sys
import tempfile
from pathlib import Path

from harness import SUBJECT, power_law, process_cost, report

import eigenlens
from eigenlens.io.write.csv import write_csv

COMMAND = [sys.executable, "-m", "eigenlens"]
HELP_SECONDS = 0.3
USUAL_SCRIPT = """
import sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler
table = pd.read_csv(sys.argv[1], index_col=0)
scores = PCA(10).fit_transform(StandardScaler().fit_transform(table))
pd.DataFrame(scores, table.index).to_csv(sys.argv[2])
"""


def table_file(folder: Path, n: int, p: int) -> Path:
    """Ids, then numbers of about ten characters each."""
    values, path = power_law(n, p).round(7), folder / f"{n}x{p}.csv"
    write_csv(path, [{"sample": [f"s{i}" for i in range(n)], **{f"x{j}": values[:, j] for j in range(p)}}])
    return path


def against_the_usual_script(folder: Path, n: int, p: int, target: float | None = None) -> float:
    path = table_file(folder, n, p)
    options = ["-k", 10, "--scale", "unit", "--samples-in", "rows", "-o", folder / "out"]
    ours, our_peak = process_cost([*COMMAND, path, *options], repeats=3)
    theirs, their_peak = process_cost([sys.executable, "-c", USUAL_SCRIPT, path, folder / "scores.csv"], repeats=3)
    case = f"{n:,} x {p:,} CSV of {path.stat().st_size / 1e6:.0f} MB"
    report(case, {SUBJECT: ours, "pandas+sklearn": theirs}, target, f"peak {our_peak:.0f} MB against {their_peak:.0f}")
    path.unlink()
    return ours


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds, _ = process_cost([*COMMAND, "--help"], repeats=7)
        print(
            f"--help {seconds * 1e3:.0f} ms, target {HELP_SECONDS} s {'met' if seconds <= HELP_SECONDS else 'MISSED'}"
        )

        ours, _ = process_cost([*COMMAND, eigenlens.example_path(), "-o", folder / "out"], repeats=5)
        imports, _ = process_cost([sys.executable, "-c", "import pandas, sklearn.decomposition"], repeats=5)
        report("penguins with its report, against imports alone", {SUBJECT: ours, "pandas+sklearn": imports}, 0.667)

        against_the_usual_script(folder, 300_000, 100, target=2)
        against_the_usual_script(folder, 1_000_000, 28, target=2)
        narrower, wider = (against_the_usual_script(folder, 100, p) for p in (12_500, 50_000))
        print(f"Four times the columns take {wider / narrower:.1f} times as long.")


if __name__ == "__main__":
    main()
