"""Which variants are fitted, and the standardised values of their calls."""

from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.packed.block import PackedRows
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.genotypes.calls import COPIES, MISSING, counts_of
from eigenlens.genotypes.panel import FOUNDERS, Panel
from eigenlens.genotypes.pruning import WINDOW, unlinked
from eigenlens.options import Options

USUAL_MAF = 0.01
FEWEST_FOUNDERS = 50  # PLINK 2 estimates no frequency from fewer


@dataclass(frozen=True, eq=False)
class Selection:
    rows: Array  # rising, among the panel's variants
    frequencies: Array  # of their counted alleles
    counts: Array  # of each code among all the people
    is_centred: bool  # whether the frequencies are those of all the people
    findings: tuple[Finding, ...]
    taken: dict[str, int]  # how many variants each filter took

    @property
    def missing_calls(self) -> int:
        return int(self.counts[:, MISSING].sum())


def standardised(frequencies: Array) -> Array:
    """For each variant, what its four codes stand for: (g - 2p) / sqrt(2p(1 - p)), and 0 for a missing call."""
    tables = (COPIES - 2 * frequencies[:, None]) / np.sqrt(2 * frequencies * (1 - frequencies))[:, None]
    tables[:, MISSING] = 0
    return tables


def select(panel: Panel, options: Options) -> Selection:
    variants, n_people, findings = panel.variants, len(panel.people), list[Finding]()
    if n_people < 2:
        raise InputError(f"{panel.source} has one person to analyse, and PCA needs at least two. Give more people.")
    are_autosomal = variants.are_autosomal
    rows = np.flatnonzero(are_autosomal & variants.are_biallelic)
    taken = {
        "not_autosomal": int(np.count_nonzero(~are_autosomal)),
        "not_biallelic": int(are_autosomal.sum()) - len(rows),
    }

    # Children repeat their parents' alleles, so the frequencies are the founders'.
    counts, are_founders = counts_of(panel.codes, rows, np.ones(n_people, bool)), panel.people.traces[FOUNDERS]
    by_founders = FEWEST_FOUNDERS <= are_founders.sum() < n_people
    frequencies, minor = _frequencies(counts_of(panel.codes, rows, are_founders) if by_founders else counts)
    findings += [Finding("genotypes_founders", {"count": int(are_founders.sum())})] if by_founders else []

    least = USUAL_MAF if options.maf is None else options.maf
    is_kept = (minor > 0) & (minor >= least * (1 - 1e-12))
    taken["rare"] = int(np.count_nonzero(~is_kept))
    rows, frequencies, counts = rows[is_kept], frequencies[is_kept], counts[is_kept]
    if options.prune is not None:
        is_kept = unlinked(
            PackedRows(panel.codes, rows, standardised(frequencies)), variants.chromosomes[rows], options.prune
        )
        taken["linked"] = int(np.count_nonzero(~is_kept))
        rows, frequencies, counts = rows[is_kept], frequencies[is_kept], counts[is_kept]

    params = {"total": len(variants), "kept": len(rows), "maf": least, **taken}
    if len(rows) < 2:
        raise InputError(
            f"{panel.source} has {len(rows)} of {len(variants):,} variants left: {taken['not_autosomal']:,} are not "
            f"autosomal, {taken['not_biallelic']:,} not biallelic and {taken['rare']:,} rare. "
            "Give more variants, or a lower --maf."
        )
    findings.insert(0, Finding("genotypes_filtered" if variants.have_places else "genotypes_filtered_unplaced", params))
    if options.prune is not None:
        findings.append(Finding("genotypes_pruned", {"count": taken["linked"], "r2": options.prune, "window": WINDOW}))
    return Selection(rows, frequencies, counts, not by_founders, tuple(findings), taken)


def _frequencies(counts: Array) -> tuple[Array, Array]:
    """Of the counted allele, and of the minor one. As in PLINK 2, both are a half where there is no call."""
    copies, alleles = counts @ np.nan_to_num(COPIES), 2 * (counts.sum(axis=1) - counts[:, MISSING])
    copies[alleles == 0], alleles[alleles == 0] = 1, 2
    return copies / alleles, np.minimum(copies, alleles - copies) / alleles
