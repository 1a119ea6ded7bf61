"""The counts of a 10x run, however they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.arrays import Array, Matrix
from eigenlens.findings import Finding
from eigenlens.io.convert.matrices import matrix_table, with_names
from eigenlens.io.table import Table, about

GENES = "Gene Expression"


@dataclass
class Features:
    ids: Sequence[str]
    symbols: Sequence[str]
    kinds: Sequence[str] = ()

    @cached_property
    def genes(self) -> Array:
        """Their positions among antibodies and other kinds of feature. Where there is no gene, all count as such."""
        positions = np.flatnonzero([kind == GENES for kind in self.kinds])
        return positions if len(positions) else np.arange(len(self.ids))

    def only_genes(self, values: Matrix) -> Matrix:
        return values if len(self.genes) == len(self.ids) else values[:, self.genes]


def tenx_table(values: Matrix, barcodes: list[str], features: Features, source: str) -> Table:
    """`values` has the cells in rows, and only the genes."""
    genes, findings = features.genes.tolist(), [Finding("orientation_format", {"format": "10x"})]
    if others := len(features.ids) - len(genes):
        findings.append(Finding("read_other_features", about(sorted(set(features.kinds) - {GENES}), features=others)))
    table = with_names(matrix_table(values, source, owned=True), "barcode", barcodes, [features.ids[j] for j in genes])
    symbols = dict(zip(table.slots, (features.symbols[j] for j in genes), strict=True))
    return replace(table, format="10x", hint="expression", display_names=symbols, is_transposed=True).noting(*findings)
