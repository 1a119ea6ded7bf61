"""An analysis of files too large to hold.

The fit, the scores and the outliers are of every row. Roles, plots and tests of labels come from a random sample.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.analysis.annotation import annotated
from eigenlens.analysis.assembly import table_of
from eigenlens.analysis.dataset import Dataset, ReadOptions, dataset_of
from eigenlens.analysis.language import language
from eigenlens.analysis.options import Options, flag
from eigenlens.analysis.outcome import Outcome
from eigenlens.analysis.pipeline import read_options
from eigenlens.analysis.preparation import Prepared
from eigenlens.analysis.principal import Fit, described
from eigenlens.analysis.progress import Progress
from eigenlens.analysis.statistics import Table as StatisticsTable
from eigenlens.analysis.statistics import fit_and_choose
from eigenlens.analysis.statistics.outliers import describe_outliers
from eigenlens.analysis.streamed import budget_of, bytes_in_memory, placed
from eigenlens.analysis.streamed_preparation import prepare_stream
from eigenlens.analysis.streamed_scores import Scored, scores_with_norms
from eigenlens.analysis.streamed_source import Steps, refusal
from eigenlens.analysis.streamed_survey import Files, Rows, survey
from eigenlens.analysis.summary import OutlierPart, Summary
from eigenlens.arrays import Array
from eigenlens.errors import InputError, import_extra
from eigenlens.findings import Finding
from eigenlens.io.retyping import retyped
from eigenlens.io.scan import Scan, find_files, open_files
from eigenlens.io.table import Table
from eigenlens.model import Decomposition
from eigenlens.sources.stream import Workers

NEED_ALL_ROWS = ("batch", "bootstrap", "samples", "supplementary_rows")
# These have a line for each row of the sample only.
OF_THE_SAMPLE = ("labels", "row_cos2", "row_contributions", "reconstruction")
CONNECT_SECONDS = 10


def run(data: Any, options: Options, progress: Progress) -> Outcome:
    reading = read_options(options)
    if isinstance(data, Scan):
        wanted = {*data.picked, *data.ids, *data.files[0].row_names}
        unused = [name for name in data.files[0].blank.slots if name not in wanted]
        reading = replace(reading, ignore=(*reading.ignore, *unused))
        files = Files(data.files, data.memory if data.memory and not options.memory else budget_of(options), progress)
    else:
        files = Files(open_files(find_files(data), reading), budget_of(options), progress)
    name = files.parts[0].source if isinstance(data, Scan) else os.fspath(data)
    _require_streamable(name, options)
    with _workers(options.scheduler) as workers:
        found = survey(files)
        sample = annotated(_dataset(found.sample.table, reading), options.annotate)
        if sample.samples_in == "columns":
            raise refusal(name, "a table with samples in columns", "Save it with its samples in rows")
        prepared, steps, source = prepare_stream(files, found, replace(sample, source=name), options, workers)
        fit = Fit(*fit_and_choose(placed(source, options), options.k, scale=prepared.scale))
    sizes = {"size": bytes_in_memory(files.parts) / 1e6, "budget": files.budget / 1e6, "count": len(files.parts)}
    reason = "streamed_scheduler" if workers else "streamed" if sizes["size"] > sizes["budget"] else "streamed_files"
    prepared = prepared.noting(Finding(reason, sizes))
    outcome = described(prepared, options, fit)
    return _of_every_row(outcome, prepared, fit.decomposition, files, steps, found.sample, reading, options)


def _require_streamable(name: str, options: Options) -> None:
    asked = [flag(option) for option in NEED_ALL_ROWS if option in options.chosen()]
    asked += [f"--method {options.method}"] if options.method != "pca" else []
    asked += ["-k cv"] if str(options.k).lower() == "cv" else []
    asked += ["--samples-in columns"] if options.samples_in == "columns" else []
    if asked:
        raise refusal(name, asked[0], "Drop that option")


def _dataset(table: Table, reading: ReadOptions) -> Dataset:
    return dataset_of(retyped(replace(table, owns_numbers=False)), reading)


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


def _of_every_row(
    outcome: Outcome,
    prepared: Prepared,
    model: Decomposition,
    files: Files,
    steps: Steps,
    sample: Rows,
    reading: ReadOptions,
    options: Options,
) -> Outcome:
    """The sample's outcome, with the scores and outliers of all rows. The worst rows join the sample in the plots."""
    summary, saved = outcome.summary, outcome.model
    assert saved is not None
    k, shown = summary.variance.n_components, saved.projector
    scored = Scored(files, steps, shown, k, saved.n_scores)

    drawn = _distinct([sample, *scored.farthest])
    usable = steps.usable(drawn.places)
    dataset = steps.prepared(drawn.table, drawn.places)
    rows = drawn.places[usable] - np.searchsorted(steps.dropped, drawn.places[usable])
    known = _looked_up(prepared, dataset, rows)
    outliers, findings = describe_outliers(model, k, known, scored.distances, None)

    labels = _dataset(drawn.table, _same_roles(reading, prepared.dataset, drawn.table)).labels
    scores = replace(
        summary.scores,
        ids=tuple(dataset.sample_ids),
        values=scores_with_norms(shown, dataset.values)[0],
        labels=tuple(labels[name].take(usable) for name in prepared.dataset.labels if name in labels),
    )
    summary = replace(
        summary,
        data=replace(summary.data, n_samples=model.n_samples),
        scores=scores,
        outliers=_of_rows(outliers, rows),
        findings=_with_outlier_findings(summary, findings),
    )
    lang = language(options.lang)
    tables = {"scores": scored.score_table, "outliers": lambda: scored.outlier_table(outliers, lang)}
    details = {name: table for name, table in outcome.details.items() if name not in OF_THE_SAMPLE}
    return replace(
        outcome, summary=summary, tables={**outcome.tables, **tables}, details=details, inputs=prepared.dataset.paths
    )


def _looked_up(prepared: Prepared, drawn: Dataset, rows: Array) -> StatisticsTable:
    """The rows in hand, as a table that takes their numbers among all the rows."""
    parts = {"values": drawn.values, "ids": drawn.sample_ids, "row_totals": drawn.row_totals}
    by_row: dict[str, Any] = {name: _ByRow(rows, items) for name, items in parts.items() if items is not None}
    if prepared.recipe.changes_values:
        by_row["undo"] = lambda row, *cell: prepared.recipe.undo(drawn, int(rows.searchsorted(row)), *cell)
    return replace(table_of(prepared), **by_row)


def _distinct(parts: list[Rows]) -> Rows:
    rows = Rows.join(parts)
    return rows.take(np.unique(rows.places, return_index=True)[1])


def _same_roles(reading: ReadOptions, sample: Dataset, table: Table) -> ReadOptions:
    """A few more rows must not make a label of the sample into something else."""
    labels = [name for name, role in sample.roles.items() if role == "label" and name in table.names]
    return replace(reading, id=sample.id_name, label=labels, samples_in="rows")


def _of_rows(outliers: OutlierPart, rows: Array) -> OutlierPart:
    return replace(
        outliers,
        t2=outliers.t2[rows],
        spe=outliers.spe[rows],
        flagged=outliers.flagged[rows],
        worst=tuple(replace(worst, row=int(np.searchsorted(rows, worst.row))) for worst in outliers.worst),
        explain=None,
        whole_counts=outliers.counts,
    )


def _with_outlier_findings(summary: Summary, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Those on all the rows, where those on the sample stood."""
    is_old = [finding.code.startswith("outliers_") for finding in summary.findings]
    others = [finding for finding, old in zip(summary.findings, is_old, strict=True) if not old]
    place = [*is_old, True].index(True)
    return (*others[:place], *findings, *others[place:])


class _ByRow:
    """Something of the few rows in hand, looked up by their place among all the rows."""

    def __init__(self, rows: Array, items: Any) -> None:
        self.rows, self.items = rows, items

    def __getitem__(self, rows: Any) -> Any:
        return self.items[np.searchsorted(self.rows, rows)]
