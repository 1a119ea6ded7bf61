"""An analysis of files too large to hold.

The fit, the scores and the outliers are of every row. Roles, plots and tests of labels come from a random sample.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.incomplete import fit_and_choose_drawn, imputed, on_imputing, on_zeros
from eigenlens.analysis.outcome import Outcome
from eigenlens.analysis.principal import Fit, described, fitted
from eigenlens.analysis.statistics import fit_and_choose
from eigenlens.analysis.streamed import placed
from eigenlens.analysis.streamed_outcome import of_every_row
from eigenlens.analysis.streamed_scores import Scored
from eigenlens.analysis.streamed_source import PreparedScan
from eigenlens.analysis.streamed_table import StreamedTable
from eigenlens.data.annotation import annotated
from eigenlens.errors import InputError, import_extra
from eigenlens.findings import Finding
from eigenlens.language import language
from eigenlens.options import Options, flag
from eigenlens.pca.missing.components import for_drawing
from eigenlens.pca.missing.imputer import fit_imputer, fit_imputer_to_batches
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.preparation import Prepared, prepare
from eigenlens.progress import Progress
from eigenlens.sources.stream import Workers

NEED_ALL_ROWS = ("batch", "bootstrap", "supplementary_rows")
CONNECT_SECONDS = 10
# Where no feature lacks more than this share of its cells, a better model of them does not repay its passes.
FEW_GAPS = 0.005


def run(data: Any, options: Options, progress: Progress) -> Outcome:
    table = StreamedTable(data, options, progress)
    _require_streamable(table, options)
    with _workers(options.scheduler) as workers:
        work = prepare(annotated(table.sampled(), options.annotate), options, table)
        progress("step_fitting")
        imputer = _imputer(table, work, options.k) if work.with_gaps else None
        filled = imputed(work.dataset, imputer) if imputer else work.dataset
        on_draws = []
        if imputer is None:
            rows = placed(PreparedScan(table, work, None, workers), options)
            fit = Fit(*fit_and_choose(rows, options.k, scale=work.scale))
        elif not workers and _is_fit_of_every_row(imputer, table, work):
            fit = fitted(work._replace(dataset=filled), options, imputer)
        else:
            drawn_from = for_drawing(imputer, 1 - np.isnan(work.dataset.values).mean(axis=0))
            rows = placed(PreparedScan(table, work, drawn_from, workers), options)
            fit = Fit(*fit_and_choose_drawn(rows, options.k, work._replace(dataset=filled), imputer))
            on_draws = [Finding("streamed_gaps", {"rows": imputer.decomposition.n_samples})]
    work = table.explained(work, "streamed_scheduler" if workers else None)._replace(dataset=filled)
    outcome = described(work, options, fit, imputer)
    scored, summary = Scored(table, work, outcome.model), outcome.summary
    if imputer and scored.gaps.count:
        on_clipping = on_zeros(filled, imputer.non_negative, scored.zeros)
        findings = on_imputing(filled, scored.gaps, imputer), *on_clipping, *on_draws
        summary = replace(summary, data=replace(summary.data, findings=(*summary.data.findings, *findings)))
    if on_draws:  # the components are those of the completed rows, not the imputer's own
        summary = replace(summary, methods=replace(summary.methods, method=options.method))
    outcome = outcome._replace(summary=summary)
    return of_every_row(outcome, table, work, scored, language(options.lang), fit.decomposition)


def _imputer(table: StreamedTable, work: Prepared, k: Any) -> ProbabilisticModel:
    sample = work.dataset.values
    if len(work.rows) + len(work.dropped) == table.n or np.isnan(sample).mean(axis=0).max() <= FEW_GAPS:
        return fit_imputer(sample, work.scale, k)
    return fit_imputer_to_batches(sample, lambda: (batch.values for _, batch in table.batches(work)), work.scale, k)


def _is_fit_of_every_row(imputer: ProbabilisticModel, table: StreamedTable, work: Prepared) -> bool:
    """Whether the components follow from the imputer and the rows in hand, with no further pass."""
    n = table.n - len(work.dropped)
    return len(work.rows) == n or (imputer.has_full_covariance and imputer.decomposition.n_samples == n)


def _require_streamable(table: StreamedTable, options: Options) -> None:
    asked = [flag(option) for option in NEED_ALL_ROWS if option in options.chosen()]
    asked += [f"--method {options.method}"] if options.method != "pca" else []
    asked += ["-k cv"] if str(options.k).lower() == "cv" else []
    asked += ["--samples-in columns"] if options.samples_in == "columns" else []
    if asked:
        raise table.refusal(asked[0], "Drop that option")


@contextmanager
def _workers(address: str | None) -> Iterator[Workers | None]:
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {str(error).rstrip('.')}. "
            "Give the address that `dask scheduler` prints, such as tcp://host:8786."
        ) from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The scheduler at {address} has no workers. Start some with: dask worker {address}")
        yield Workers(client.get_executor(pure=False), 2 * threads)
