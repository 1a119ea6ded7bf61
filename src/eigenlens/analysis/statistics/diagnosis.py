"""Warnings about the decomposition itself."""

from collections.abc import Iterator

import numpy as np

from eigenlens.analysis.statistics.observations import Observations
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.diagnosis import dependent_columns, dominant_column, near_ties, negligible_columns
from eigenlens.stats.spectrum import Spectrum

LITTLE = 0.3
PLOTTED = 2
WIDE_CONTROLS = 0.5  # of the other samples' spread: the usual limit of the dispersion ratio
INTERPRETED = 5  # later components nearly always tie, and are seldom read one by one


def diagnose(model: Decomposition, k: int, table: Observations, scale: Scale) -> Iterator[Finding]:
    spectrum, names = Spectrum.of(model), table.shown_names
    if scale in ("none", "pareto") and (dominant := dominant_column(model)):
        yield Finding("column_dominates", {"feature": names[dominant[0]], "share": dominant[1]}, "problem")

    if table.is_control is not None:
        yield from _on_controls(model.truncate(PLOTTED).transform(table.values), table.is_control)

    plotted = float(spectrum.shares[:PLOTTED].sum())
    if len(spectrum.shares) >= PLOTTED and plotted < LITTLE:
        yield Finding("leading_explain_little", {"share": plotted}, "result")

    if spectrum.is_complete and spectrum.rank < spectrum.size:
        yield from _on_low_rank(model, spectrum, table)

    observed = 1.0 if table.estimated is None else 1 - np.count_nonzero(table.estimated) / table.estimated.size
    for run in near_ties(spectrum, int(np.clip(k, PLOTTED, INTERPRETED)), observed):
        params = {"components": [f"PC{i + 1}" for i in run], "rows": model.n_samples}
        yield Finding("near_tie", params, "result" if run.start < min(k, PLOTTED) else "note")


def _on_controls(scores: Array, is_control: Array) -> Iterator[Finding]:
    """Injections of one pooled sample differ only by the method's own error."""
    controls, others = scores[is_control], scores[~is_control]
    if min(len(controls), len(others)) > 1 and (variance := others.var(axis=0, ddof=1).sum()):
        ratio = float(np.sqrt(controls.var(axis=0, ddof=1).sum() / variance))
        params = {"count": len(controls), "ratio": ratio}
        is_wide = ratio > WIDE_CONTROLS
        yield Finding("controls_spread", params, "problem") if is_wide else Finding("controls_close", params, "result")


def _on_low_rank(model: Decomposition, spectrum: Spectrum, table: Observations) -> Iterator[Finding]:
    sizes = {"rank": spectrum.rank, "size": spectrum.size}
    if spectrum.dof >= len(spectrum.column_shares):
        if negligible := [table.shown_names[j] for j in negligible_columns(model)]:
            yield Finding("columns_negligible", {"names": negligible}, "result")
        if dependent := [table.shown_names[j] for j in dependent_columns(model)]:
            yield Finding("columns_dependent", {**sizes, "names": dependent}, "result")
    elif table.corrected is None:  # a batch correction itself takes some of the rank
        yield Finding("rows_dependent", sizes)
