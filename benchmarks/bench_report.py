"""The size of a million-row report, and how long Chromium takes to draw all of it with the network off."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import power_law
from playwright.sync_api import sync_playwright

import eigenlens

MOST_MEGABYTES, MOST_SECONDS = 10, 3


def opening_seconds(path: Path) -> float:
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page = browser.new_context(offline=True).new_page()
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-ready]")
            times.append(time.perf_counter() - start)
            page.context.close()
    return statistics.median(times)


def main() -> None:
    frame = pd.DataFrame(power_law(1_000_000, 20), columns=[f"f{j}" for j in range(20)])
    frame["group"] = pd.Categorical.from_codes(np.random.default_rng(0).integers(0, 5, len(frame)), list("ABCDE"))
    with tempfile.TemporaryDirectory() as folder:
        for case, data in [("penguins", eigenlens.example_path()), ("10,000", frame[:10_000]), ("1,000,000", frame)]:
            path = eigenlens.analyze(data, k=None if case == "penguins" else 10).report(Path(folder, "report.html"))
            megabytes, seconds = path.stat().st_size / 1e6, opening_seconds(path)
            verdict = "met" if megabytes < MOST_MEGABYTES and seconds < MOST_SECONDS else "MISSED"
            limits = f"{MOST_MEGABYTES} MB and {MOST_SECONDS} s"
            print(f"report, {case:12}{megabytes:6.2f} MB, all drawn in {seconds:5.2f} s  target {limits} {verdict}")


if __name__ == "__main__":
    main()
