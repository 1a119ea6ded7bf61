"""What the rows in hand say about a fit, once the number of components is settled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eigenlens.analysis.parts.association import AssociationPart
from eigenlens.analysis.parts.meaning import MeaningPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.statistics.diagnosis import diagnose
from eigenlens.analysis.statistics.labels import describe_labels
from eigenlens.analysis.statistics.limits import OwnLimits, calibrate_limits
from eigenlens.analysis.statistics.meaning import describe_meaning
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.solvers.scaling import Scale
from eigenlens.stats.outliers.held_out import EXTRA_COMPONENTS
from eigenlens.stats.outliers.limits import Limits
from eigenlens.stats.outliers.measures import Distances
from eigenlens.threads import WORTH_A_THREAD, in_parallel, single_threaded_blas

FEWEST_SHOWN = 3
MOST_SHOWN = 10
FEW_ROWS = 2_000
MANY_ROWS = 20_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistics:
    scores: Array  # on the components to show
    distances: Distances
    new_limits: Limits
    meaning: MeaningPart
    association: AssociationPart | None
    cautions: tuple[Finding, ...]  # on reading the scores
    notes: tuple[Finding, ...]  # on the methods


def describe(
    model: Decomposition,
    table: Observations,
    variance: VariancePart,
    *,
    scale: Scale,
    own_limits: OwnLimits | None = None,
    bootstrap: int = 0,
) -> Statistics:
    """The statistics of a model with every component computed."""
    k, n = variance.n_components, table.values.shape[0]
    wanted = MOST_SHOWN if n <= MANY_ROWS else FEWEST_SHOWN
    shown = model.truncate(max(k, min(wanted, model.rank), min(FEWEST_SHOWN, len(variance.ratio))))
    # Leaving one of very many rows out changes so little that further components would add nothing.
    projected = model.truncate(max(shown.n_components, k + EXTRA_COMPONENTS if n <= FEW_ROWS else k))
    all_scores, norms = projected.transform_with_norms(table.values)
    all_scores[:, projected.spreads == 0] = 0
    scores = np.ascontiguousarray(all_scores[:, : shown.n_components])

    jobs: list[Callable[[], Any]] = [
        lambda: calibrate_limits(model, k, table, (all_scores, norms), scale=scale, own=own_limits),
        lambda: describe_labels(scores, table, model, norms),
        lambda: describe_meaning(shown, k, table, scores, scale=scale, bootstrap=bootstrap),
    ]
    # The refits of a bootstrap make better use of the threads themselves.
    side_by_side = table.values.size >= WORTH_A_THREAD and not bootstrap
    with single_threaded_blas:  # waking BLAS's threads costs more than these thin products take
        results = in_parallel(lambda job: job(), jobs) if side_by_side else [job() for job in jobs]
    (new_limits, distances), (association, on_labels, notes), meaning = results
    if n < model.n_samples:
        notes += (Finding("statistics_from_sample", {"rows": n, "total": model.n_samples}),)
    return Statistics(
        scores=scores,
        distances=distances,
        new_limits=new_limits,
        meaning=meaning,
        association=association,
        cautions=(*on_labels, *diagnose(model, k, table, scale)),
        notes=notes,
    )
