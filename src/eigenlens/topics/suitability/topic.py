"""By default, for tall tables of modest width."""

from collections.abc import Sequence

import numpy as np

from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.topic import Finished, Topic
from eigenlens.data.batch import items_at
from eigenlens.model import Decomposition
from eigenlens.topics.suitability.measures import correlations_of
from eigenlens.topics.suitability.part import MOST_VARIABLES, SuitabilityPart


class Suitability(Topic):
    def of_fit(self, finished: Finished, pca: Decomposition) -> Sequence[OwnPart]:
        """All the components together give the correlations, with whatever weights or gaps the fit had."""
        options, data, varying = finished.options, finished.summary.data, np.flatnonzero(pca.column_spreads)
        is_whole = pca.n_components == pca.n_features <= MOST_VARIABLES
        if options.method != "pca" or not is_whole or not 2 <= len(varying) < pca.n_samples:
            return ()
        if data.recipe == "composition":  # log-ratios add up to 0, whichever parts are left out
            return ()
        loadings = (pca.axes.astype(np.float64) * (pca.spreads / pca.total_spread)[:, None])[:, varying]
        if not (sizes := abs(loadings).max(axis=0)).all():  # a variable that is lost in the rounding of the others
            return ()
        loadings /= sizes
        part = SuitabilityPart.of(
            correlations_of(loadings.T @ loadings),
            items_at(data.display_names or data.features, varying),
            round(pca.effective_samples or pca.n_samples),
            options,
            rounding=max(1e-12, 100 * float(np.finfo(pca.axes.dtype).eps) ** 1.5),
        )
        return [part]


TOPIC = Suitability()
