"""Control charts for a table that has a time key, and a question for series that wander."""

from collections.abc import Sequence

from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.topic import Finished, Topic
from eigenlens.model import Decomposition
from eigenlens.topics.series.dating import date_samples
from eigenlens.topics.series.monitoring import monitor
from eigenlens.topics.series.wandering import on_wandering


class Series(Topic):
    def of_fit(self, finished: Finished, pca: Decomposition) -> Sequence[OwnPart]:
        sample, dating = finished.prepared.rows.sample, date_samples(finished)
        parts = [monitor(finished, dating)] if dating else []
        if finished.options.changes:
            return parts
        wandering = on_wandering(sample, dating.of_sample, dating.time) if dating else on_wandering(sample, None)
        return [wandering, *parts] if wandering else parts

    def of_projection(self, finished: Finished) -> Sequence[OwnPart]:
        dating = date_samples(finished)
        return [monitor(finished, dating)] if dating else []


TOPIC = Series()
