"""One score and a rank for each sample."""

from eigenlens.analysis.topic import Topic

TOPIC = Topic()
