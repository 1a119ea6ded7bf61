"""The classes that a saved classifier gives new samples."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.analysis.parts.base import OwnPart, View
from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.findings import Finding
from eigenlens.io.write.tables import Columns
from eigenlens.report.page import Block, Grid, Section, Text, percent
from eigenlens.stats.labels import Label

SHOWN_SAMPLES = 20
SHOWN_CLASSES = 30


class Prediction(NamedTuple):
    id: str
    predicted: str
    probability: float


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionsPart(OwnPart):
    """An overview of predictions.csv."""

    name = "predicted"
    follows = "data"

    counts: Mapping[str, int]  # by class, the commonest first
    least_certain: Sequence[Prediction]

    def sections(self, view: View) -> list[Section]:
        rows = [(each.id, each.predicted, percent(each.probability)) for each in self.least_certain]
        header = [view.id_column or view("report_row"), view("predictions_class"), view("predictions_probability")]
        doubtful = Grid(header, rows, view("predictions_least_sure"), half=True)
        blocks: list[Block] = [Text(view("predictions_intro")), self._counts(view), doubtful]
        return [Section(view("predictions_title"), blocks)]

    def terminal(self, view: View) -> list[Section]:
        return [Section(view("predictions_title"), [self._counts(view)])]

    def _counts(self, view: View) -> Grid:
        total = sum(self.counts.values())
        rows = [(name, count, percent(count / total)) for name, count in self.counts.items()]
        header = [view("predictions_class"), view("report_fact_samples"), view("predictions_share")]
        return Grid(header, rows[:SHOWN_CLASSES], view("predictions_commonest"), half=True)


def predictions_part(batches: Iterable[tuple[Batch, Columns]]) -> PredictionsPart:
    """Each batch comes with the column "predicted", and for each class its probabilities as "p_" + its name."""
    counts: Counter[str] = Counter()
    least_certain: list[Prediction] = []
    agreement: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by label
    for batch, columns in batches:
        if not len(batch):
            continue
        predicted = np.array(columns["predicted"], str)
        chances = {name.removeprefix("p_"): column for name, column in columns.items() if name != "predicted"}
        certainty = np.max([np.asarray(column) for column in chances.values()], axis=0)
        counts.update(predicted.tolist())
        for row in np.argsort(certainty, kind="stable")[:SHOWN_SAMPLES].tolist():
            least_certain.append(Prediction(batch.sample_ids[row], str(predicted[row]), float(certainty[row])))
        least_certain = sorted(least_certain, key=lambda each: each.probability)[:SHOWN_SAMPLES]
        for name, label in batch.labels.items():
            if not agreement[name]["foreign"]:
                agreement[name].update(_compared(label, predicted, list(chances)))
    commonest = [f"{name} ({count:,})" for name, count in counts.most_common()]
    findings = [Finding("predicted_classes", {"count": counts.total(), "classes": commonest}, "result")]
    for name, tally in agreement.items():
        if (count := tally["given"]) and not tally["foreign"]:
            params = {"label": name, "agree": tally["agree"], "count": count, "share": tally["agree"] / count}
            findings.append(Finding("predicted_agreement", params, "result"))
    return PredictionsPart(counts=dict(counts.most_common()), least_certain=least_certain, findings=tuple(findings))


def _compared(label: Label, predicted: Array, classes: Sequence[str]) -> dict[str, int]:
    """How many of a label's values are given, agree with the prediction, and are no class at all."""
    is_given = ~np.isnan(label.values)
    distinct, places = np.unique(label.values[is_given], return_inverse=True)
    texts = np.array([label.levels[int(value)] if label.levels else f"{value:g}" for value in distinct], str)
    return {
        "given": int(is_given.sum()),
        "agree": int((texts[places] == predicted[is_given]).sum()),
        "foreign": int((~np.isin(texts, classes)).sum()),
    }
