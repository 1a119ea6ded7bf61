"""The preparation of a table that is read in pieces: chosen from all its rows, then repeated on each pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.analysis import counts
from eigenlens.analysis.dataset import Dataset
from eigenlens.analysis.missing_cells import finite_values, without_missing_codes
from eigenlens.analysis.options import Options
from eigenlens.analysis.preparation import Preparation, Prepared
from eigenlens.analysis.scaling import choose_scale
from eigenlens.analysis.selection import take_columns, take_rows
from eigenlens.analysis.streamed_survey import Files, Survey
from eigenlens.arrays import Array
from eigenlens.blocks.moments import Moments
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.scan import Scan
from eigenlens.io.table import LISTED_NAMES, Table, about, listed
from eigenlens.solvers.scaling import check_sample_count
from eigenlens.sources.stream import Piece, StreamSource, Workers


class RowNumbers(Sequence[str]):
    """The ids of rows that have none of their own, made only when asked for."""

    def __init__(self, places: Array) -> None:
        self.places = places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: Any) -> Any:
        return str(self.places[row] + 1)

    def __iter__(self) -> Iterator[str]:
        return map(str, (self.places + 1).tolist())


@dataclass(frozen=True)
class Steps:
    """From raw rows to prepared ones."""

    source: str
    id_name: str | None
    recipe: Preparation
    dropped: Array  # rising places of the rows that hold nothing to analyse

    def raw(self, table: Table, places: Array) -> Dataset:
        """The columns that the recipe reads, in some rows of the files."""
        ids: Any = RowNumbers(places)
        if self.id_name is not None:
            ids = [cell or ids[row] for row, cell in enumerate(table.texts_of(self.id_name).tolist())]
        names = list(self.recipe.features)
        values, owned = replace(table, owns_numbers=False).take_numbers(names)
        return Dataset(values, ids, names, source=table.source, id_name=self.id_name, owns_values=owned)

    def usable(self, places: Array) -> Array:
        """Positions of the rows, at these rising places, that are not dropped."""
        nearby = slice(*np.searchsorted(self.dropped, [places[0], places[-1] + 1]))
        return np.flatnonzero(~np.isin(places, self.dropped[nearby]))

    def prepared(self, table: Table, places: Array) -> Dataset:
        dataset = take_rows(self.raw(table, places), self.usable(places))
        return self.recipe.apply(dataset) if len(dataset.sample_ids) else dataset


class PreparedScan(StreamSource):
    """The prepared rows as a source. Each piece is prepared in the thread or worker that sweeps it."""

    def __init__(self, files: Files, steps: Steps, n: int, workers: Workers | None) -> None:
        self.files, self.steps, self.workers, self.memory = files, steps, workers, files.budget
        recipe = steps.recipe
        self.scan = Scan(files.parts, recipe.features, files.budget)
        p = self.scan.width if recipe.fitted is None else len(recipe.fitted)
        self.changes_values = recipe.total is not None or recipe.log_unit is not None
        dtype = np.dtype(float) if self.changes_values else np.result_type(*{part.dtype for part in files.parts})
        super().__init__(n - len(steps.dropped), p, dtype, n * p)
        self.entries, self.scan.workers = self.scan.entries, workers

    def pieces(self) -> Iterator[Piece]:
        start, total = 0, self.scan.shape[0]
        recipe = self.steps.recipe if self.changes_values else None
        for piece in self.scan.pieces():
            self.files.progress("step_fitting", start, total)
            if piece.rows:
                rows = self.steps.usable(np.arange(start, start + piece.rows))
                kept = rows if len(rows) < piece.rows else None
                yield Piece(len(rows), partial(_prepared_piece, piece.load, kept, recipe))
            start += piece.rows

    def require_unchanged(self) -> None:
        self.scan.require_unchanged()


def _prepared_piece(load: Callable[[], Any], kept: Array | None, recipe: Preparation | None) -> Any:
    values = load() if kept is None else load()[kept]
    if recipe is None:
        return values
    values = values if hasattr(values, "ndim") else values[:]
    ids: Any = RowNumbers(np.arange(values.shape[0]))
    return recipe.apply(Dataset(values, ids, list(recipe.features))).values


def prepare_stream(
    files: Files, found: Survey, sample: Dataset, options: Options, workers: Workers | None
) -> tuple[Prepared, Steps, PreparedScan]:
    """The decisions of `preparation.prepare`, with the sample prepared by them and all the rows as a source."""
    is_counts = sample.hint == "counts"
    normalize = is_counts if options.normalize is None else options.normalize
    log = is_counts if options.log is None else options.log
    slots = _slots(files, found, sample, options)
    steps = Steps(sample.source, sample.id_name, Preparation(columns=tuple(sample.feature_names)), np.zeros(0, int))
    findings, missing_cells, recipe = [], 0, steps.recipe
    if log or normalize or not 1 / counts.LARGEST < found.sizes[slots].max() < counts.LARGEST:
        seen = _inspect(files, steps, found.n, normalize=normalize, log=log)
        steps, findings, missing_cells = replace(steps, dropped=seen.dropped), seen.findings, seen.missing_cells
        recipe = replace(recipe, read=seen.filled)
        if is_counts and options.normalize is None and options.log is None:
            findings.append(Finding("raw_counts"))
        if normalize:
            total, finding = counts.choose_total(replace(sample, values=seen.totals[:, None]))
            recipe, findings = replace(recipe, total=total), [*findings, finding]
        if log:
            smallest = np.array([seen.smallest * (recipe.total or 1), *[0.0] * seen.has_zeros])
            unit, finding = counts.choose_log_unit(replace(sample, values=smallest[None]))
            recipe, findings = replace(recipe, log_unit=unit), [*findings, finding]
    if options.log is None and sample.hint == "expression":
        findings += counts.unlogged_warning(sample)
    steps = replace(steps, recipe=recipe)
    source = PreparedScan(files, steps, found.n, workers)
    if options.top_variable is not None and options.top_variable < source.width:
        findings.append(Finding("top_variable", {"count": options.top_variable, "total": source.width}))
        steps = replace(steps, recipe=_most_variable_only(source, options.top_variable))
        source = PreparedScan(files, steps, found.n, workers)

    places, table = found.sample
    rows = steps.usable(places)
    check_sample_count(len(rows))
    prepared = steps.prepared(table, places)
    position = {name: at for at, name in enumerate(sample.feature_names)}
    sample = take_columns(take_rows(sample, rows), np.array([position[name] for name in prepared.feature_names]))
    sample = replace(sample, values=prepared.values, sample_ids=list(prepared.sample_ids))
    scale, reason = choose_scale(sample, options.scale, logged=log)
    return Prepared(sample, steps.recipe, scale, (*findings, reason), places[rows], missing_cells), steps, source


def refusal(source: str, what: str, way_out: str) -> InputError:
    return InputError(
        f"{source} is read in pieces, and {what} needs all the rows at once. {way_out}, or give one file and a "
        "--memory large enough to hold it."
    )


def _slots(files: Files, found: Survey, sample: Dataset, options: Options) -> list[int]:
    """Where the measurements are among the files' numeric columns."""
    blank, names = files.parts[0].blank, sample.feature_names
    if written := [name for name in names if name not in blank.slots]:
        raise refusal(sample.source, f"reading the text in {listed(written)} as numbers", "Store plain numbers there")
    slots = [blank.slots[name] for name in names]
    if not blank.is_matrix:
        for coded in without_missing_codes(found.lows[:, slots], False, names, options.measure)[2]:
            where = f"{coded.params['code']} in {listed(coded.params['names'])}"
            raise refusal(sample.source, f"estimating missing cells ({where})", "If it is a reading, add --measure")
    return slots


def _most_variable_only(source: PreparedScan, count: int) -> Preparation:
    moments = source.fold(partial(Moments.of, scatter=False), Moments.merge)
    top, recipe = np.sort(np.argsort(-moments.spreads(1), kind="stable")[:count]), source.steps.recipe
    if recipe.total is not None:
        return replace(recipe, fitted=top)
    return replace(recipe, read=top if recipe.read is None else recipe.read[top])


class Inspection(NamedTuple):
    dropped: Array
    filled: Array | None  # the columns that are not empty, if any is
    missing_cells: int
    totals: Array  # of the rows that are kept, if they are to be normalised
    smallest: float  # positive cell, as a share of its row's total if that is to be normalised
    has_zeros: bool
    findings: list[Finding]


def _inspect(files: Files, steps: Steps, n: int, *, normalize: bool, log: bool) -> Inspection:
    """A pass for what the preparation depends on. Rows and columns may be empty, but no other cell."""
    names = steps.recipe.columns
    gaps, first_gaps = np.zeros(len(names), int), {}
    left_out = {"empty_samples": _LeftOut(), "zero_total_samples": _LeftOut()}
    totals, smallest, has_zeros = [np.zeros(0)], np.inf, False
    for start, table in files.batches("step_preparing"):
        dataset = steps.raw(table, np.arange(start, start + table.n_rows))
        values, empty = dataset.values, np.zeros(table.n_rows, bool)
        if not np.isfinite(counts.cells(values)).all():
            values = finite_values(values, False, dataset.sample_ids, list(names), dataset.source)[0]
            dataset, missing = replace(dataset, values=values), np.isnan(values)
            empty = left_out["empty_samples"].add(start, dataset, np.asarray(missing.all(axis=1)))
            missing[empty] = False
            for column in np.flatnonzero(missing.any(axis=0) & (gaps == 0)):
                first_gaps[column] = dataset.sample_ids[int(missing[:, column].argmax())]
            gaps += missing.sum(axis=0)
        if not (log or normalize):
            counts.require_size(dataset, is_training=False)
            continue
        step, option = ("a logarithm", "--log") if log else ("scaling to equal totals", "--normalize")
        because = f"{step} needs values that are not negative. If they are logged or centred already, drop {option}."
        counts.require_sign(dataset, positive=False, because=because)
        if normalize:
            sums = counts.row_totals(values)
            empty = empty | left_out["zero_total_samples"].add(start, dataset, (sums == 0) & ~empty)
            totals.append(sums[~empty])
            values = counts.normalised(replace(take_rows(dataset, np.flatnonzero(~empty)), owns_values=False), 1).values
        cells = counts.cells(values)
        smallest = min(smallest, float(np.min(cells, where=cells > 0, initial=np.inf)))
        has_zeros = has_zeros or cells is not values or bool((cells == 0).any())

    empty_rows = left_out["empty_samples"].count
    is_empty = (gaps == n - empty_rows) & (gaps > 0)
    for column in np.flatnonzero((gaps > 0) & ~is_empty)[:1]:
        example = f"{names[column]} of sample {first_gaps[column]}"
        what = f"estimating its missing cells ({gaps[~is_empty].sum():,}, such as {example})"
        raise refusal(steps.source, what, "Fill them, leave their columns out with --ignore")
    findings = [rows.finding(code) for code, rows in left_out.items() if rows.count]
    if is_empty.any():
        findings.append(Finding("empty_features", about([names[at] for at in np.flatnonzero(is_empty)]), "problem"))
    dropped = np.sort(np.concatenate([places for rows in left_out.values() for places in rows.places]))
    check_sample_count(n - len(dropped))
    filled = np.flatnonzero(~is_empty) if is_empty.any() else None
    missing_cells = int(gaps.sum()) + empty_rows * len(names)
    return Inspection(dropped, filled, missing_cells, np.concatenate(totals), smallest, has_zeros, findings)


class _LeftOut:
    """Rows that are dropped for one reason: all their places, and the first of their ids."""

    def __init__(self) -> None:
        self.places, self.count = [np.zeros(0, int)], 0
        self.ids: list[str] = []

    def add(self, start: int, dataset: Dataset, marked: Array) -> Array:
        if len(rows := np.flatnonzero(marked)):
            self.places.append(start + rows)
            self.count += len(rows)
            self.ids += [dataset.sample_ids[row] for row in rows[: LISTED_NAMES + 1 - len(self.ids)].tolist()]
        return marked

    def finding(self, code: str) -> Finding:
        return Finding(code, about(self.ids) | {"count": self.count}, "problem")
