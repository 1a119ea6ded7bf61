"""Everything that is said about a fit once the number of components is settled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.analysis.parts.association import AssociationPart
from eigenlens.analysis.parts.meaning import MeaningPart
from eigenlens.analysis.parts.outliers import OutlierPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics.diagnosis import diagnose
from eigenlens.analysis.statistics.labels import describe_labels
from eigenlens.analysis.statistics.limits import judge_training_rows
from eigenlens.analysis.statistics.meaning import describe_meaning
from eigenlens.analysis.statistics.table import Table, fit_scale
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.stats.outliers.held_out import EXTRA_COMPONENTS
from eigenlens.stats.outliers.limits import Limits
from eigenlens.threads import WORTH_A_THREAD, in_parallel, single_threaded_blas

FEWEST_SHOWN = 3
MOST_SHOWN = 10
FEW_ROWS = 2_000
MANY_ROWS = 20_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistics:
    variance: VariancePart
    scores: ScoresPart
    meaning: MeaningPart
    association: AssociationPart | None
    outliers: OutlierPart
    limits: Limits  # for new rows
    notes: tuple[Finding, ...]  # on the methods


def describe(
    model: Decomposition,
    table: Table,
    variance: VariancePart,
    *,
    scale: Any,
    limits: Limits | None = None,
    new_limits: Limits | None = None,
    varimax: bool = False,
    bootstrap: int = 0,
) -> Statistics:
    """The statistics of a model with every component computed. A robust fit gives its own limits of both kinds."""
    k, n = variance.n_components, table.values.shape[0]
    wanted = MOST_SHOWN if n <= MANY_ROWS else FEWEST_SHOWN
    shown = model.truncate(
        max(k, min(wanted, int(np.count_nonzero(model.spreads))), min(FEWEST_SHOWN, len(variance.ratio)))
    )
    # Leaving one of very many rows out changes so little that further components would add nothing.
    projected = model.truncate(max(shown.n_components, k + EXTRA_COMPONENTS * (n <= FEW_ROWS)))
    all_scores, norms = projected.transform_with_norms(table.values)
    all_scores[:, projected.spreads == 0] = 0
    scores = np.ascontiguousarray(all_scores[:, : shown.n_components])

    # Waking BLAS's threads costs more than these thin products take.
    with single_threaded_blas:
        jobs: list[Callable[[], Any]] = [
            lambda: judge_training_rows(
                model,
                k,
                table,
                (all_scores, norms),
                scale=fit_scale(scale),
                own_limits=limits,
                own_new_limits=new_limits,
            ),
            lambda: describe_labels(scores, table, model, norms),
            lambda: describe_meaning(shown, k, table, scores, fit_scale(scale), varimax, bootstrap),
        ]
        # The refits of a bootstrap make better use of the threads themselves.
        side_by_side = table.values.size >= WORTH_A_THREAD and not bootstrap
        parts = in_parallel(lambda job: job(), jobs) if side_by_side else [job() for job in jobs]
    (outliers, on_outliers, for_new_rows), (association, on_labels, notes), (meaning, on_meaning) = parts
    if n < model.n_samples:
        notes += (Finding("statistics_from_sample", {"rows": n, "total": model.n_samples}),)
    cautions = tuple(diagnose(model, k, table, fit_scale(scale)))
    return Statistics(
        variance=variance if association else replace(variance, findings=(*variance.findings, *on_labels)),
        scores=ScoresPart(
            ids=table.ids, values=scores, labels=table.labels, n_total=model.n_samples, findings=cautions
        ),
        meaning=replace(meaning, findings=on_meaning),
        association=association and replace(association, findings=on_labels),
        outliers=replace(outliers, findings=on_outliers),
        limits=for_new_rows,
        notes=notes,
    )


def describe_scores(scores: Array, table: Table, prefix: str = "PC") -> tuple[ScoresPart, AssociationPart | None]:
    """What can be said of scores that come from any method."""
    association, findings, notes = describe_labels(scores.astype(np.float64, copy=False), table, prefix=prefix)
    part = ScoresPart(ids=table.ids, values=scores, labels=table.labels, n_total=len(scores), prefix=prefix)
    if association is None:
        return replace(part, findings=(*findings, *notes)), None
    return part, replace(association, findings=(*findings, *notes))
