"""`--method pca`."""

from eigenlens.analysis.principal import run as run
