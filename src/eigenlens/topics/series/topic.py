"""Samples that follow one another in time."""

from eigenlens.analysis.topic import Topic

TOPIC = Topic()
