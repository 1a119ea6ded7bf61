"""Make the manual's pictures: run each page's own commands, and photograph the reports in Chromium.

python docs/scripts/pictures.py
"""

import io
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from example_files import write_examples
from manual_commands import ROOT, blocks, commands, run, running_app
from PIL import Image
from playwright.sync_api import Page, sync_playwright

DOCS = ROOT / "docs"
WINDOW = {"width": 1240, "height": 1200}


class Picture(NamedTuple):
    name: str
    page: str  # whose commands write the report
    folder: str
    parts: str = "#findings, #section-1"  # a selector. The picture is the box around all that it selects


def section(title: str) -> str:
    return f"section:has(> h2:text-is('{title}'))"


PICTURES = (
    Picture("report", "tutorial.md", "penguins_pca"),
    Picture("components", "tutorial.md", "penguins_pca", section("How many components") + " figure"),
    Picture("meaning", "tutorial.md", "penguins_pca", section("What the components mean") + " figure"),
    Picture("report-zh", "tutorial.zh-CN.md", "penguins_pca"),
    Picture("components-zh", "tutorial.zh-CN.md", "penguins_pca", "#section-4 figure"),
    Picture("meaning-zh", "tutorial.zh-CN.md", "penguins_pca", "#section-6 figure"),
    Picture("measurements", "gallery/measurements.md", "wine_pca"),
    Picture("thesis-index", "gallery/thesis-index.md", "yearbook_pca"),
    Picture("rna-seq", "gallery/rna-seq.md", "counts_pca", section("Batch correction") + " figure"),
    Picture("single-cells", "gallery/single-cells.md", "cells_pca"),
    Picture("genotypes", "gallery/genotypes.md", "cohort_pca"),
    Picture("spectra", "gallery/spectra.md", "spectra_pca", section("What the components mean") + " figure"),
    Picture("embeddings", "gallery/embeddings.md", "embeddings_compressed", section("Recall at each size")),
    Picture("faces", "gallery/faces.md", "learnt", section("The mean face and the eigenfaces") + " figure >> nth=0"),
    Picture("control-chart", "series.md", "march", section("Control charts") + " figure >> nth=1"),
)


def save(png: bytes, name: str) -> None:
    """In 256 colours, which take a third of the space."""
    image = Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    image.save(DOCS / "images" / f"{name}.png", optimize=True)


def photograph(browser_page: Page, picture: Picture, folder: Path) -> None:
    browser_page.goto((folder / picture.folder / "report.html").as_uri())
    browser_page.wait_for_selector("body[data-ready]")
    browser_page.add_style_tag(content="figcaption button { display: none }")
    boxes = [part.bounding_box() for part in browser_page.locator(picture.parts).all()]
    left, top = (min(box[side] for box in boxes) - 8 for side in "xy")
    right, bottom = (max(box[side] + box[size] for box in boxes) + 8 for side, size in zip("xy", WINDOW, strict=True))
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    save(browser_page.screenshot(clip=clip, full_page=True), picture.name)


def photograph_app(browser_page: Page, folder: Path) -> None:
    with running_app(["eigenlens", "app", "penguins.csv", "--lang", "en"], folder) as address:
        browser_page.goto(address)
        browser_page.frame_locator("iframe >> visible=true").locator("body[data-ready]").wait_for()
        save(browser_page.screenshot(), "app")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        write_examples(folder := Path(name))
        browser_page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
        for page in dict.fromkeys(picture.page for picture in PICTURES):
            shell = "".join(text for language, text in blocks(DOCS / page) if language == "sh")
            for words in commands(shell):
                if words[0] == "eigenlens":
                    run(words, folder)
            for picture in PICTURES:
                if picture.page == page:
                    photograph(browser_page, picture, folder)
        photograph_app(browser_page, folder)


if __name__ == "__main__":
    main()
