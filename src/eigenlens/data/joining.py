"""The labels of samples that were read in some other way than as a table's rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.labels import spelling_findings
from eigenlens.data.sample_sheet import joined_labels, match_sheet, read_sheet
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.names import split_names
from eigenlens.io.table import Table, listed, text_array


def with_sheet(batch: Batch, samples: object) -> tuple[Batch, list[Finding]]:
    source, id_name = batch.schema.source, batch.schema.id_name or "id"
    ids = Table(source, [id_name], np.empty((len(batch), 0)), {id_name: text_array(batch.sample_ids)})
    sheet = read_sheet(samples, ids)
    labels, findings = joined_labels(sheet, match_sheet(sheet, ids, id_name, "rows"), batch.sample_ids, source)
    schema = replace(batch.schema, paths=(*batch.schema.paths, *sheet.paths))
    joined = replace(batch, labels={**batch.labels, **labels}, schema=schema)
    return joined, [*findings, *spelling_findings(labels.values())]


def without_labels(batch: Batch, typed: Sequence[str]) -> Batch:
    """Those that --ignore names."""
    labels = batch.labels
    ignored = {name for text in typed for name in split_names(text, labels.__contains__)}
    if unknown := sorted(ignored - labels.keys()):
        raise InputError(
            f"--ignore names {unknown[0]}, which is no label of {batch.schema.source}. "
            f"Its labels are {listed(list(labels)) or 'none'}."
        )
    return replace(batch, labels={name: label for name, label in labels.items() if name not in ignored})
