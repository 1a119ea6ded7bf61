"""An outcome as a folder of files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from eigenlens.analysis.outcome import Outcome, blocks
from eigenlens.analysis.summary_json import summary_dict
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.io.write.csv import write_csv_blocks
from eigenlens.io.write.outputs import Outputs, PathLike, check_folder, output_folder
from eigenlens.report import document

ALWAYS = ("report.html", "summary.json", "scores.csv", "outliers.csv")
MODEL = "model.npz"


def check_results(folder: PathLike, inputs: Iterable[PathLike], *, is_projection: bool, corrects: bool = False) -> None:
    """Refuse at once a folder that the results could not go in."""
    if is_projection and Path(folder, MODEL).exists() and Path(folder, "summary.json").exists():
        raise InputError(f"{folder} holds an analysis, whose results a projection would replace. Use another -o.")
    fitted = [] if is_projection else [MODEL, "loadings.csv", "variance.csv"]
    check_folder(folder, inputs, [*ALWAYS, *fitted, *["corrected.csv"] * corrects])


def write_results(
    outcome: Outcome,
    folder: PathLike,
    inputs: Iterable[PathLike],
    lang: Language,
    *,
    figures: str | None = None,
    all_tables: bool = False,
) -> tuple[Outputs, dict[str, Any]]:
    """Write every file or none. Gives the files and the content of summary.json."""
    with output_folder(folder, [*inputs, *outcome.inputs]) as outputs:
        outputs.text("report.html", document.render_report(outcome.summary, lang))
        for name, table in {**outcome.tables, **(outcome.details if all_tables else {})}.items():
            write_csv_blocks(outputs.path(f"{name}.csv"), blocks(table))
        if outcome.model:
            outcome.model.save(outputs.path(MODEL))
        if figures:
            for name, image in document.figures(outcome.summary, figures, lang).items():
                outputs.path(f"figures/{name}").write_bytes(image)
        summary = outputs.summary(summary_dict(outcome.summary, lang))
    return outputs, summary
