"""Tables whose tool says what they hold: GEO series matrices and featureCounts output."""

from collections.abc import Iterator
from dataclasses import replace

from eigenlens.errors import InputError
from eigenlens.io.cells import clean_text
from eigenlens.io.raw_cells.grid import Row
from eigenlens.io.table import Table, made_unique

GEO_BEGIN, GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
FEATURECOUNTS_COLUMNS = frozenset({"Geneid", "Chr", "Start", "End", "Strand", "Length"})
_SECOND_CHANNEL = "_ch2"
# In order of preference, where several lines divide the samples in the same way.
_GEO_FACTS = (
    "characteristics",
    "source_name",
    "treatment_protocol",
    "description",
    "organism",
    "platform_id",
    "label",
    "title",
)


def recognised(table: Table, preamble: list[Row]) -> Table:
    if _is_geo(preamble):
        samples = [name for name in table.names[1:] if name in table.slots and name not in table.unnamed]
        facts = _geo_facts(preamble, table.names, samples)
        return replace(table, format="geo", samples_in="columns", hint="expression", column_facts=facts)
    if FEATURECOUNTS_COLUMNS.issubset(table.names):
        return replace(table, format="featurecounts", samples_in="columns", hint="counts")
    return table


def why_empty(preamble: list[Row]) -> str:
    if _is_geo(preamble):
        return "GEO leaves the table out for sequencing studies: use the counts among the series' supplementary files."
    return ""


def check_geo_end(table: Table, last_rows: list[Row]) -> None:
    if table.format == "geo" and not any(row.cells and row.cells[0].startswith(GEO_END) for row in last_rows):
        line = f", line {last_rows[-1].line}" if last_rows else ""
        raise InputError(
            f"{table.source}{line}: the file ends without {GEO_END}, so it is cut short. Download it again."
        )


def _is_geo(preamble: list[Row]) -> bool:
    return any(row.cells[0].startswith(GEO_BEGIN) for row in preamble)


def _geo_facts(preamble: list[Row], names: list[str], samples: list[str]) -> dict[str, dict[str, str]]:
    """The !Sample_ lines that tell samples apart."""
    kept, seen = [], set()
    for kind in _GEO_FACTS:
        for name, cells in _geo_lines(preamble, kind, names[1:]):
            codes: dict[str, int] = {}
            division = tuple(codes.setdefault(cells.get(sample, ""), len(codes)) for sample in samples)
            is_restated = division in seen and name.removesuffix(_SECOND_CHANNEL) in _GEO_FACTS[1:-1]
            if len(codes) > 1 and not is_restated:
                kept.append((name, cells))
                seen.add(division)
    return dict(zip(made_unique([name for name, _ in kept])[0], (cells for _, cells in kept), strict=True))


def _geo_lines(preamble: list[Row], kind: str, columns: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """The name and cells of each fact of one kind. A cell such as "tissue: liver" brings its own name."""
    keyed: dict[str, dict[str, str]] = {}
    for row in preamble:
        name = row.cells[0].strip().removeprefix("!Sample_").removesuffix("_ch1")
        if name.removesuffix(_SECOND_CHANNEL) != kind:
            continue
        cells = {sample: clean_text(cell) for sample, cell in zip(columns, row.cells[1:], strict=False)}
        if kind == "characteristics" and all(": " in cell for cell in cells.values() if cell):
            # Samples with fewer characteristics shift theirs up, so one line can mix several names.
            channel = name.removeprefix(kind)
            for sample, cell in cells.items():
                key, _, value = cell.partition(": ")
                keyed.setdefault(key + channel, {})[sample] = value
        else:
            yield name, cells
    yield from ((key, cells) for key, cells in keyed.items() if key)
