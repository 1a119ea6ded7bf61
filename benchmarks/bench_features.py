"""Every feature but the PCA estimator, through each of its interfaces, beside its peer. Linux only.

python benchmarks/bench_features.py [--seed N] [--sizes small,usual,large] [--match TEXT] [--alone] [FEATURE ...]

Large is ten times usual along one side. Memory is the rise in resident size during a call, or a process's peak.
"""

import argparse
import ctypes
import logging
import re
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from feature_contenders import Cost, Job, Measured
from feature_studies import STUDIES, Study
from harness import process_cost

SIZES = ("small", "usual", "large")
LONG_CALL = 1.0  # seconds; a longer one is timed once
SLOWEST_PEER = 6.0  # seconds; a peer that would take longer at the large size is left out there
# Leaving the cache costs up to this much on top of the growth that the job needs.
SLACK = 2.0
# Growth is reckoned from no less than this, where fixed costs and the allocator's steps hide it.
LEAST = Cost(1e-3, 8)


class Row(NamedTuple):
    case: str
    ours: Cost
    theirs: Cost | None
    too_fast: bool

    @property
    def lead(self) -> float:
        return self.theirs.seconds / self.ours.seconds


def resident_peak() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def timed(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def one_call(run: Callable[[], Any]) -> Cost:
    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse what earlier ones freed
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = resident_peak()
    return Cost(timed(run), resident_peak() - before)


def cost_of(contender: Any, is_warm: bool) -> Cost:
    """The median time after a warm-up, which also loads what the call imports."""
    if isinstance(contender, Measured):
        return contender.cost()
    if isinstance(contender, list):
        return Cost(*process_cost(contender))
    time.sleep(0.05)  # lets the BLAS threads of the last contender stop spinning
    cost = one_call(contender)
    if is_warm and cost.seconds > LONG_CALL:
        return cost
    cost, times = one_call(contender), []
    while cost.seconds < LONG_CALL / 4 and (len(times) < 3 or sum(times) < 0.05):
        times.append(timed(contender))
    return cost._replace(seconds=statistics.median(times or [cost.seconds]))


def shown(cost: Cost) -> str:
    return f"{cost.seconds * 1e3:9.2f} ms" + (" " * 8 if cost.megabytes is None else f"{cost.megabytes:5.0f} MB")


def growth(study: Study, usual: Cost, large: Cost) -> tuple[str, bool]:
    found = [after / max(before, least) for before, after, least in zip(usual, large, LEAST, strict=True)]
    too_fast = found[0] > SLACK * study.time or found[1] > SLACK * study.memory
    text = f"time x{found[0]:.1f} of {study.time:g}, memory x{found[1]:.1f} of {study.memory:g}"
    return text + " TOO FAST" * too_fast, too_fast


def measured(study: Study, size: str, job: Job, usual: Row | None, case: str, alone: bool) -> Row:
    ours, theirs, is_warm = cost_of(job.ours, size == "large"), None, size == "large"
    if job.theirs is None or alone:
        against = "no peer" * (not alone)
    elif usual and usual.theirs and is_slow(job, usual.theirs):
        against = f"{job.peer} left out: too slow"
    else:
        theirs = cost_of(job.theirs, is_warm)
        against = f"{job.peer:15}{shown(theirs)}{theirs.seconds / ours.seconds:7.2f}x"
    note, too_fast = growth(study, usual.ours, ours) if usual else ("", False)
    if study.target and theirs:
        note = f"target {study.target:g}x {'met' if theirs.seconds >= study.target * ours.seconds else 'MISSED'}"
    print(f"  {job.name:24}{shown(ours)}  {against:44} {note}".rstrip(), flush=True)
    return Row(case, ours, theirs, too_fast)


def is_slow(job: Job, usual: Cost) -> bool:
    start_up = 0 if callable(job.theirs) else 1.0
    return (usual.seconds - start_up) * 10 > SLOWEST_PEER


def run_study(study: Study, options: argparse.Namespace) -> Iterator[Row]:
    usual: dict[str, Row] = {}
    for size, shape in study.shapes(np.random.default_rng([options.seed, *study.usual[:3]])).items():
        if size not in options.sizes:
            continue
        print(f"{study.feature}, {size}: {shape}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for job in study.cases(shape, Path(folder)):
                if re.search(options.match, job.name):
                    case = f"{study.feature}, {job.name}, {shape}"
                    row = measured(study, size, job, usual.get(job.name), case, options.alone)
                    usual |= {job.name: row} if size == "usual" else {}
                    yield row


def summarise(rows: list[Row]) -> None:
    paired = sorted((row for row in rows if row.theirs), key=lambda row: row.lead)
    slower, too_fast = [row for row in paired if row.lead < 1], [row for row in rows if row.too_fast]
    print(f"\n{len(rows)} cases, {len(paired)} with a peer")
    if paired:
        mean, doubled = statistics.geometric_mean(row.lead for row in paired), sum(row.lead >= 2 for row in paired)
        print(f"geometric mean lead {mean:.2f}x; {doubled} at 2x or more; {len(slower)} slower")
    for row in slower:
        print(f"  {row.lead:.2f}x  {row.case}")
    print(f"{len(too_fast)} grow over {SLACK:g} times as fast as the job needs")
    for row in too_fast:
        print(f"  {row.case}")


def main() -> None:
    features = list(dict.fromkeys(study.feature for study in STUDIES))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="*", help=", ".join(features))
    parser.add_argument("--seed", type=int, default=0, help="draws other shapes and data")
    parser.add_argument("--sizes", type=lambda text: text.split(","), default=SIZES)
    parser.add_argument("--match", default="", help="a pattern for the cases to run, such as command")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    if unknown := {*options.features} - {*features} | {*options.sizes} - {*SIZES}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    logging.disable()
    warnings.simplefilter("ignore")
    start, chosen = time.perf_counter(), [study for study in STUDIES if study.feature in (options.features or features)]
    summarise([row for study in chosen for row in run_study(study, options)])
    print(f"The run took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
