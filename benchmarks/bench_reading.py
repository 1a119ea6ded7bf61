"""Reading alone, from a CSV file to a matrix with its ids, against pandas. Each run has a process of its own."""

import sys
import tempfile
from pathlib import Path

from bench_command import table_file
from harness import SUBJECT, process_cost, report

OURS = (
    "import sys; from eigenlens.data.held import read_rows; from eigenlens.options import Reading; "
    "read_rows(sys.argv[1], Reading())"
)
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1], index_col=0).to_numpy()"
SHAPES = [(300, 10), (300_000, 100), (1_000_000, 28), (20_000, 1536), (100, 12_500), (100, 50_000), (100, 200_000)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for n, p in SHAPES:
            path = table_file(Path(folder), n, p)
            (ours, our_peak), (theirs, their_peak) = (
                process_cost([sys.executable, "-c", script, path], repeats=3) for script in (OURS, PANDAS)
            )
            megabytes = path.stat().st_size / 1e6
            note = f"{megabytes / ours:.0f} MB/s, peak {our_peak:.0f} MB against {their_peak:.0f}"
            report(f"read {n:,} x {p:,}, {megabytes:.0f} MB", {SUBJECT: ours, "pandas": theirs}, note=note)
            path.unlink()


if __name__ == "__main__":
    main()
