"""The tables of MaxQuant, FragPipe and DIA-NN, which hold the intensities among much else."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eigenlens.data.infer.roles import Role
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.table import Table

SYMBOLS = "Gene name"  # the column that gives the names to show
_UNWANTED_ID = re.compile(r"(REV|CON)__|(rev|contam|Cont)_|cRAP")
_SEPARATOR = re.compile(r"[ ._]+")  # R and Python turn the spaces in a header into points or underscores


@dataclass(frozen=True)
class Program:
    """Columns are named in lower case, with spaces between their words."""

    name: str
    signs: tuple[frozenset[str], ...]  # its table has all the columns of one of these
    ids: tuple[str, ...]  # in order of preference, as are the kinds
    kinds: Mapping[str, str]  # of intensity, each with a pattern that captures the sample
    symbols: tuple[str, ...]
    accessions: tuple[str, ...]  # in which a prefix tells a decoy or a contaminant
    flags: tuple[str, ...] = ()  # in which a + does
    others: str = ""  # a pattern for columns of numbers that could be taken for a sample's


def _signs(*sets: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(columns.split(", ")) for columns in sets)


PROGRAMS = (
    Program(
        "MaxQuant",
        _signs(
            "majority protein ids",
            "protein ids, reverse",
            "protein ids, peptides",
            "sequence, leading razor protein",
            "positions within proteins, localization prob",
        ),
        ids=("protein ids", "majority protein ids", "sequence", "id", "positions within proteins"),
        kinds={
            "LFQ intensity": r"lfq intensity (.+)",
            "Reporter intensity corrected": r"reporter intensity corrected (.+)",
            "Reporter intensity": r"reporter intensity (\d.*)",
            "Ratio H/L normalized": r"ratio h[/ ._]l normalized (.+)",
            "Intensity": r"intensity (.+)",
            "iBAQ": r"ibaq (?!peptides$)(.+)",
        },
        symbols=("gene names",),
        accessions=("majority protein ids", "protein ids", "leading razor protein", "leading proteins"),
        flags=("reverse", "potential contaminant", "contaminant", "only identified by site"),
        others=r".*___\d",  # a site's intensity in the peptides that have so many of them
    ),
    Program(
        "FragPipe",
        _signs("protein, protein id, entry name"),
        ids=("modified sequence", "peptide sequence", "protein id"),
        kinds={
            "MaxLFQ Intensity": r"(.+) maxlfq intensity",
            "Razor Intensity": r"(.+) razor intensity",
            "Intensity": r"(?!(?:.* )?(?:unique|total|razor|maxlfq) intensity$)(.+) intensity",
        },
        symbols=("gene", "gene names"),
        accessions=("protein", "protein id"),
    ),
    Program(
        "DIA-NN",
        _signs("protein group, protein names, genes", "protein group, protein ids"),
        ids=("precursor id", "protein group"),
        kinds={"": r"(.+)"},
        symbols=("genes",),
        accessions=("protein group",),
        others=r"n (proteotypic )?sequences|proteotypic|precursor charge|protein (names|ids)|first protein description",
    ),
)


@dataclass(frozen=True)
class ProteinTable:
    """Where one table of a program's has what matters."""

    program: str
    id: str
    kind: str
    samples: Mapping[str, str]  # each one's name, by its column
    symbols: str | None
    accessions: Sequence[str]
    flags: Sequence[str]

    @property
    def roles(self) -> dict[str, Role]:
        """Of the `reduced` table's columns."""
        roles: dict[str, Role] = dict.fromkeys([*self.accessions, *self.flags, SYMBOLS], "ignored")
        roles.update(dict.fromkeys(self.samples.values(), "measurement"))
        roles[self.id] = "id"
        return roles

    @property
    def finding(self) -> Finding:
        params = {"program": self.program, "count": len(self.samples), "kind": self.kind}
        return Finding("read_intensities_of_kind" if self.kind else "read_intensities", params)

    def reduced(self, table: Table) -> Table:
        """Any rows of the table, with a column for each sample and those that name or rule out a row."""
        texts = {name: table.texts_of(name) for name in (self.id, *self.accessions, *self.flags)}
        texts[SYMBOLS] = table.texts_of(self.symbols) if self.symbols else np.full(table.n_rows, "", object)
        return replace(
            table,
            names=[*texts, *self.samples.values()],
            numbers=np.column_stack([table.numbers_of(column) for column in self.samples]),
            texts=texts,
            odd_cells=[
                cell._replace(column=self.samples[cell.column])
                for cell in table.odd_cells
                if cell.column in self.samples
            ],
            integers={},
            owns_numbers=True,
            format=self.program,
            samples_in="columns",
            hint="proteins",
            findings=tuple(finding for finding in table.findings if finding.code != "read_numbers_as_text"),
        )

    def unwanted_rows(self, table: Table) -> list[int]:
        """Those of a `reduced` table that are decoys or contaminants, or rest on a modified site alone."""
        is_unwanted = np.zeros(table.n_rows, bool)
        for name in self.flags:
            is_unwanted |= table.texts_of(name) == "+"
        for name in self.accessions:
            is_unwanted |= np.array([bool(_UNWANTED_ID.match(cell)) for cell in table.texts_of(name)], bool)
        return np.flatnonzero(is_unwanted).tolist()


def decoys_among(ids: Sequence[str]) -> list[int]:
    """By MaxQuant's prefixes, which outlast the other columns when its table is cut down."""
    return [row for row, name in enumerate(ids) if name.startswith(("REV__", "CON__"))]


def find_protein_table(table: Table, chosen: Mapping[str, Role]) -> ProteinTable | None:
    """`chosen` has the roles that the user gave, which come first."""
    if table.is_matrix or not any("protein" in name.lower() for name in table.texts):
        return None
    columns = {_SEPARATOR.sub(" ", name.lower()): name for name in reversed(table.names)}
    program = next((each for each in PROGRAMS if any(sign <= columns.keys() for sign in each.signs)), None)
    if program is None or "run" in columns:  # a long table
        return None

    def present(names: Sequence[str]) -> Iterator[str]:
        return (columns[name] for name in names if name in columns)

    id_name = next(iter([*(name for name, role in chosen.items() if role == "id"), *present(program.ids)]))
    described = {id_name, *present((*program.symbols, *program.accessions, *program.flags))}
    kind, samples = _intensities(table, program, chosen, lambda name: name not in described)
    symbols, accessions = next(present(program.symbols), None), list(present(program.accessions))
    return ProteinTable(program.name, id_name, kind, samples, symbols, accessions, list(present(program.flags)))


def _intensities(
    table: Table, program: Program, chosen: Mapping[str, Role], is_free: Callable[[str], bool]
) -> tuple[str, dict[str, str]]:
    """The first kind that the table has, or that all the columns of --measure are of, and its samples."""
    asked = [name for name in table.names if chosen.get(name) == "measurement"]
    others = re.compile(program.others.replace(" ", "[ ._]"), re.IGNORECASE)
    offered = asked or [
        name for name in table.slots if name not in chosen and is_free(name) and not others.fullmatch(name)
    ]
    for kind, spelling in program.kinds.items():
        pattern = re.compile(re.sub(r" (?![^\[]*\])", "[ ._]", spelling), re.IGNORECASE)
        samples = {name: match[1] for name in offered if (match := pattern.fullmatch(name))}
        if samples and (len(samples) == len(asked) if asked else _has_values(table, samples)):
            return kind, samples
    if asked:
        return "", {name: name for name in asked}
    raise InputError(
        f"{table.source} is a table of {program.name}'s with no column of intensities for each sample. Name each run's "
        f"experiment in {program.name}, or name the columns with --measure. "
        "If the rows are the samples, add --samples-in rows."
    )


def _has_values(table: Table, columns: Mapping[str, str]) -> bool:
    """A program writes a kind that it did not compute as zeros."""
    return any(np.nan_to_num(table.numbers_of(name)).any() for name in columns)
