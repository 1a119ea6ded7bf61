"""The tables of SPSS, before and after a rotation."""

from eigenlens.analysis.topic import Topic

TOPIC = Topic()
