"""Batches from a table whose columns are the samples."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.data.batch import Batch, items_at
from eigenlens.data.cells import Cells
from eigenlens.data.codes import Codes
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.known_features import require_features, row_names
from eigenlens.data.infer.roles import Role
from eigenlens.data.infer.row_roles import TOP_ROWS, is_words
from eigenlens.data.infer.table_kind import is_group_row
from eigenlens.data.interpretation import Interpretation
from eigenlens.data.labels import cells_label
from eigenlens.data.protein_tables import decoys_among
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.cells import number_text
from eigenlens.io.table import Table, about, listed, made_unique
from eigenlens.stats.labels import Label

# HTSeq and STAR list the reads that they could not assign among the genes.
_UNASSIGNED = re.compile(
    r"__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_END_ROWS = 5  # with the first TOP_ROWS, only these are taken for anything but features, unless the user names them


class SamplesInColumns:
    """Turns the table's rows into features, a block at a time. Its other methods are for when `blocks` is done."""

    def __init__(self, understood: Interpretation) -> None:
        table, id_name = understood.table, understood.roles.id
        self.samples = list(understood.columns)
        self._understood, self._id_name = understood, id_name
        symbols = (name for name in table.texts if name != id_name and said.SYMBOL.fullmatch(said.words(name)))
        self._symbol_column = next(symbols, None)
        self._facts = {name: dict(cells) for name, cells in table.column_facts.items()}  # label -> sample -> cell
        self._ids: list[str] = []
        self._symbols: list[str] = []
        self._unassigned: list[str] = []
        self._unwanted = self._undetected = 0
        self._needed = frozenset(understood.needs.features or ())
        self._left_out: set[str] = set()
        self._cells = Cells()
        self._codes = Codes()

    def blocks(self, tables: Iterable[Table], n_rows: int) -> Iterator[Batch]:
        """Every sample's values of each table's features. The tables have `n_rows` rows in all, and are used up."""
        start = 0
        for table in tables:
            features = self._only_features(table, start, n_rows)
            start += table.n_rows
            if features.n_rows:
                block = self._turned(features)
                yield self._with_undetected(block) if start == n_rows and self._understood.needs.may_lack else block
        if not self._ids:
            source = self._understood.table.source
            raise InputError(f"{source} has no row of measurements. If its samples are in rows, add --samples-in rows.")

    def labels(self) -> dict[str, Label]:
        """Of every sample."""
        decimal = self._understood.table.decimal
        return {
            name: cells_label(name, [cells.get(sample, "") for sample in self.samples], decimal)
            for name, cells in self._facts.items()
        }

    def sample(self, values: Matrix, places: Array, *, owns_values: bool) -> tuple[Batch, list[Finding]]:
        """The samples at these places, given their values of all the features."""
        names, findings = made_unique(row_names(self._ids))[0], self._understood.findings
        if self._unassigned:
            findings.append(Finding("role_unassigned", about(self._unassigned)))
        if self._unwanted:
            findings.append(Finding("role_decoys", {"count": self._unwanted}))
        if self._undetected:
            findings.append(Finding("role_undetected", {"count": self._undetected}))
        if self._facts:
            findings.append(Finding("role_label_rows", about(list(self._facts))))
        if self._id_name and (repeated := made_unique(self._ids)[1]):
            findings.append(Finding("read_repeated_names", about(repeated), "problem"))
        shown = [symbol or name for symbol, name in zip(self._symbols, names, strict=False)]
        batch = Batch(
            values=values,
            places=places,
            sample_ids=items_at(self.samples, places),
            feature_names=names,
            display_names=shown or None,
            labels={name: label.take(places) for name, label in self.labels().items()},
            schema=replace(self._understood.schema, codes=self._codes.of),
            owns_values=owns_values,
        )
        return batch, [*findings, *self._cells.findings, *{each.code: each for each in self._codes.findings}.values()]

    def wanted_features(self, sample: Batch) -> Array:
        """The positions of a saved model's features, or else of all."""
        wanted, source = self._understood.needs.features, sample.schema.source
        if wanted is None:
            return np.arange(len(sample.feature_names))
        position = {name: column for column, name in enumerate(sample.feature_names)}
        require_features(source, wanted, position.keys() | self._left_out)
        if absent := [name for name in wanted if name not in position]:
            raise InputError(f"The model needs {listed(absent)}, which the options leave out of {source}.")
        return np.array([position[name] for name in wanted], np.intp)

    def _only_features(self, table: Table, start: int, n_rows: int) -> Table:
        """Without the rows that label the samples, count unassigned reads, are decoys or are to be ignored."""
        if self._id_name is None or table.is_matrix:
            return table
        guessed: dict[str, Role] = dict.fromkeys(self._understood.roles.label_rows, "label")
        ids, chosen = table.texts_of(self._id_name).tolist(), guessed | self._understood.given.rows
        free = [row for row in _end_rows(start, len(ids), n_rows) if ids[row] not in chosen]
        unassigned = [row for row in free if _UNASSIGNED.fullmatch(ids[row])]
        labelling = [row for row in free if is_group_row(table, ids[row], row) or is_words(table, row)]
        labelling = sorted(labelling + _rows_named(ids, chosen, "label"))
        for row in labelling:
            self._facts[ids[row]] = _cells_of(table, row)
        self._unassigned += [ids[row] for row in unassigned]
        proteins = self._understood.proteins
        decoys = proteins.unwanted_rows(table) if proteins else decoys_among(ids)
        unwanted = [row for row in decoys if ids[row] not in chosen and ids[row] not in self._needed]
        self._unwanted += len(unwanted)
        dropped = [*unassigned, *unwanted, *labelling, *_rows_named(ids, chosen, "ignored")]
        self._left_out.update(ids[row] for row in dropped)
        return table.take_rows(np.delete(np.arange(table.n_rows), dropped)) if dropped else table

    def _with_undetected(self, block: Batch) -> Batch:
        """The last block, with gaps for the model's features that the table lacks, unless that is most of them."""
        absent = sorted(self._needed - {*made_unique(row_names(self._ids))[0]} - self._left_out)
        if not 0 < len(absent) <= len(self._needed) / 2 or not isinstance(block.values, np.ndarray):
            return block
        self._ids, self._undetected = self._ids + absent, len(absent)
        self._symbols += absent if self._symbol_column else []
        values = np.pad(block.values, ((0, 0), (0, len(absent))), constant_values=np.nan)
        return replace(block.with_values(values), feature_names=[*block.feature_names, *absent])

    def _turned(self, table: Table) -> Batch:
        before = len(self._ids)
        self._ids += table.texts_of(self._id_name).tolist() if self._id_name else [""] * table.n_rows
        if self._symbol_column:
            self._symbols += table.texts_of(self._symbol_column).tolist()
        numbers, owned = self._cells.read_text(table, self.samples, before).take_numbers(self.samples)
        block = Batch(
            values=numbers.T if isinstance(numbers, np.ndarray) else numbers.T.tocsr(),
            places=np.arange(len(self.samples)),
            sample_ids=self.samples,
            feature_names=row_names(self._ids[before:], before),
            schema=replace(self._understood.schema, source=table.source),
            owns_values=owned,
        )
        block = self._cells.without_infinities(block)
        codes = self._understood.codes(block.values, block.feature_names)
        self._codes = self._codes.plus(codes)
        return codes.blanked(block)


def _end_rows(start: int, count: int, n_rows: int) -> list[int]:
    """Those at either end of a table of `n_rows`, among the `count` from `start` and numbered from there."""
    ends = sorted({*range(TOP_ROWS), *range(n_rows - _END_ROWS, n_rows)})
    return [row - start for row in ends if start <= row < start + count]


def _rows_named(ids: list[str], chosen: dict[str, Role], role: Role) -> list[int]:
    return [row for row, name in enumerate(ids) if chosen.get(name) == role] if chosen else []


def _cells_of(table: Table, row: int) -> dict[str, str]:
    """A row's cells in the numeric columns, as they were written."""
    numbers = dict(zip(table.slots, map(number_text, table.numbers[row].tolist()), strict=True))
    return numbers | {cell.column: cell.text for cell in table.odd_cells if cell.row == row}
