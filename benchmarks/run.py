"""Run every benchmark, or those named, one after another. Nothing else should be running.

python benchmarks/run.py [engine estimator command ...]
"""

import subprocess
import sys
from pathlib import Path


def main() -> int:
    scripts = {path.stem.removeprefix("bench_"): path for path in sorted(Path(__file__).parent.glob("bench_*.py"))}
    if unknown := set(sys.argv[1:]) - set(scripts):
        sys.exit(f"No benchmark named {', '.join(sorted(unknown))}. There are: {', '.join(scripts)}.")
    failed = False
    for name in sys.argv[1:] or scripts:
        print(f"\n== {name}", flush=True)
        failed |= subprocess.run([sys.executable, scripts[name]]).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
