"""Whether the variables suit PCA."""

from eigenlens.analysis.topic import Topic

TOPIC = Topic()
