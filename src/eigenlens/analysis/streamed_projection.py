"""New samples in files too large to hold, on a saved model's components."""

from pathlib import Path
from typing import Any

from eigenlens.analysis.assembly import is_path
from eigenlens.analysis.outcome import AnalysisModel, Outcome
from eigenlens.analysis.project import is_unnamed, matched, projected
from eigenlens.analysis.streamed_outcome import of_every_row
from eigenlens.analysis.streamed_scores import Scored
from eigenlens.analysis.streamed_table import StreamedTable
from eigenlens.language import language
from eigenlens.options import Options
from eigenlens.prepare.preparation import prepare_new
from eigenlens.progress import Progress


def run(model: AnalysisModel, data: Any, options: Options, progress: Progress) -> Outcome | None:
    """None for a file that can only be loaded whole, as the features must be its rows."""
    table, recipe = StreamedTable(data, options, progress), model.preparation
    first = table.files.parts[0]
    is_by_name = not (is_unnamed(recipe) or first.blank.unnamed.issuperset(first.blank.slots))
    if options.samples_in == "columns" or (is_by_name and set(recipe.features).isdisjoint(first.blank.names)):
        if options.memory is None and is_path(data) and first.source == str(Path(data).expanduser()):
            return None
        if options.samples_in == "columns":
            raise table.refusal("--samples-in columns", "Save it with its samples in rows")
    work = table.explained(prepare_new(matched(recipe, data, table.sampled), recipe, options.exclude_rows, table))
    scored = Scored(table, work, model, seen=False)
    outcome = projected(model, work, options, scored.gaps.n, scored.gaps.count, scored.zeros)
    return of_every_row(outcome, table, work, scored, language(options.lang))
