"""The genotypes of some people, in whatever format they came."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.packed.codes import Codes
from eigenlens.data.batch import Batch, Schema
from eigenlens.data.labels import cells_label
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.genotypes.calls import of_people
from eigenlens.genotypes.variants import Variants
from eigenlens.io.table import about, made_unique, text_array
from eigenlens.stats.labels import Label

ID, FAMILY, NO_FAMILY = "IID", "FID", "0"
OWN_IDS, FAMILIES, FOUNDERS = "own_ids", "families", "founders"  # the traces of the people, as PLINK has them
_NOT_KNOWN = {"SEX": ("0", "-9"), "PHENOTYPE": ("-9",)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    codes: Codes
    variants: Variants
    people: Batch  # their ids and labels, with no values
    findings: tuple[Finding, ...] = ()
    digest: Callable[[], str | None] = field(default=lambda: None)  # of the file with the calls
    require_unchanged: Callable[[], None] = field(default=lambda: None)

    @property
    def source(self) -> str:
        return self.people.schema.source

    def noting(self, *findings: Finding) -> "Panel":
        return replace(self, findings=(*self.findings, *findings))

    def without(self, places: Array, budget: int) -> "Panel":
        """Without the people at these places of the file."""
        return self.only(np.setdiff1d(self.people.places, places), budget) if len(places) else self

    def only(self, places: Array, budget: int) -> "Panel":
        if not len(people := np.searchsorted(self.people.places, places)):
            raise InputError(f"{self.source} has nobody left to analyse. Check which people are excluded.")
        chosen = self.people.take(people).without_empty_levels()
        return replace(self, codes=of_people(self.codes, people, budget), people=chosen)


def people_of(columns: Mapping[str, Sequence[str]], schema: Schema) -> tuple[Batch, list[Finding]]:
    """From the columns of a .psam file, of which only IID must be there. Any that groups the people is a label."""
    own_ids, count = list(columns[ID]), len(columns[ID])
    families = list(columns.get(FAMILY, [NO_FAMILY] * count))
    ids, findings = own_ids, []
    if len(set(ids)) < count and len(set(families)) > 1:
        ids, findings = list(map(":".join, zip(families, ids, strict=True))), [Finding("genotypes_family_ids")]
    ids, repeated = made_unique(ids)
    findings += [Finding("role_repeated_ids", about(repeated), "problem")] if repeated else []
    parents = zip(*(columns.get(name, [NO_FAMILY] * count) for name in ("PAT", "MAT")), strict=True)
    traces = {
        OWN_IDS: text_array(own_ids),
        FAMILIES: text_array(families),
        FOUNDERS: np.array([set(pair) <= {NO_FAMILY, "-9", "NA"} for pair in parents], bool),
    }
    labels = [_label(name, cells) for name, cells in columns.items() if name not in (ID, "SID", "PAT", "MAT")]
    batch = Batch(
        values=np.empty((count, 0)),
        places=np.arange(count),
        sample_ids=ids,
        feature_names=(),
        labels={label.name: label for label in labels if label and _groups_people(label)},
        schema=replace(schema, id_name=ID),
        traces=traces,
    )
    return batch, findings


def _label(name: str, cells: Sequence[str]) -> Label | None:
    if len(set(cells)) < 2:
        return None
    unknown = _NOT_KNOWN.get(name, ("-9",))
    if name == "PHENOTYPE" and set(cells) <= {"0", "1", "2", "-9", "NA"} and "2" in cells:  # cases and controls
        unknown += ("0",)
    known = ["" if cell in unknown else cell for cell in cells]
    return Label.category(name, [cell or None for cell in known]) if name == FAMILY else cells_label(name, known, ".")


def _groups_people(label: Label) -> bool:
    """Households do not: most have one member or a few."""
    if label.levels is None:
        return True
    sizes = Counter(label.values[~np.isnan(label.values)].tolist())
    return 1 < len(sizes) <= max(len(label.values) / 4, min(len(label.values) / 2, 10))
