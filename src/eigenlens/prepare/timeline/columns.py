"""The columns that may say when and where a sample was taken: its labels, and what its id is made of."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from eigenlens.data.batch import Batch, Schema
from eigenlens.data.infer.keys import key_columns
from eigenlens.stats.labels import Label

# These stand for the id, and for the two halves of one such as "Hebei 2015", which a pandas MultiIndex gives.
# No label has such a name, since names are read without the spaces around them.
ID, TIME_IN_ID, UNIT_IN_ID = " id", " time in id", " unit in id"

_TIME = r"(?P<time>\d{4}([-Q年]\S*)?( \d\d:\S+)?)"
_TWO_HALVES = re.compile(rf"{_TIME} (?P<unit>.+)"), re.compile(rf"(?P<unit>.+?) {_TIME}")


@dataclass(frozen=True, eq=False)
class SampleColumns:
    """Of some consecutive samples."""

    schema: Schema
    ids: Sequence[str]
    labels: Mapping[str, Label] = field(default_factory=dict)

    @classmethod
    def of(cls, batch: Batch) -> "SampleColumns":
        return cls(batch.schema, batch.sample_ids, batch.labels)

    def __getitem__(self, name: str) -> Label:
        if name == ID:
            return Label(self.schema.id_name or "", np.arange(len(self.ids), dtype=np.float64), tuple(self.ids))
        if name in (TIME_IN_ID, UNIT_IN_ID):
            half = "time" if name == TIME_IN_ID else "unit"
            return Label.category("", (match and match[half] for match in map(halves, self.ids)))
        if name in self.labels:
            return self.labels[name]
        return Label.category(name, key_columns(self.schema.key, self.ids)[name])


def halves(sample_id: str) -> re.Match[str] | None:
    return _TWO_HALVES[0].fullmatch(sample_id) or _TWO_HALVES[1].fullmatch(sample_id)


def is_in_ids(name: str, schema: Schema) -> bool:
    return name in (ID, TIME_IN_ID, UNIT_IN_ID, *schema.key)
