"""Names to show for features, from a table of the user's."""

import re
from dataclasses import replace

from eigenlens.data.batch import Batch
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.io.reading import read_table

# In order of preference: a short symbol fits a chart better than a title.
_NAME_HEADERS = ("symbol", "name|名", "label|title|desc")


def annotated(sample: Batch, annotation: object) -> tuple[Batch, Finding]:
    """Ids come from the column that holds most of the features, and names from another. The rest keep their ids."""
    table = read_table(annotation, name="the annotation table")
    features = set(sample.feature_names)
    columns = {name: table.texts_of(name).tolist() for name in dict.fromkeys([table.names[0], *table.texts])}
    key = max(columns, key=lambda name: len(features.intersection(columns[name])))
    if features.isdisjoint(columns[key]):
        raise InputError(
            f"{table.source} has none of the features of {sample.schema.source}, such as "
            f"{sample.feature_names[0]}. --annotate needs one column of those ids and one of names."
        )
    others = [name for name in table.texts if name != key]
    if not others:
        raise InputError(f"{table.source} has ids in {key}, but no column of names. Add one for --annotate.")
    preferred = (name for pattern in _NAME_HEADERS for name in others if re.search(pattern, name, re.IGNORECASE))
    shown = next(preferred, others[0])
    pairs = zip(reversed(columns[key]), reversed(columns[shown]), strict=True)  # an id's first name wins
    names = {feature: name for feature, name in pairs if name and feature in features}
    fallbacks = zip(sample.feature_names, sample.display_names or sample.feature_names, strict=True)
    params = {"source": table.source, "count": len(names), "total": len(features), "column": shown}
    shown_names = [names.get(feature, fallback) for feature, fallback in fallbacks]
    return replace(sample, display_names=shown_names), Finding("annotated", params)
