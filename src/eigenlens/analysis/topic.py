"""What a topic is: further parts for any analysis that has principal axes."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass

from eigenlens import catalogue
from eigenlens.analysis.measuring import Measured
from eigenlens.analysis.model import AnalysisModel
from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.summary import Summary
from eigenlens.model import Decomposition
from eigenlens.options import Options
from eigenlens.prepare.prepared import Prepared


@dataclass(frozen=True, eq=False, kw_only=True)
class Finished:
    """A fit or a projection, with every sample measured."""

    prepared: Prepared
    model: AnalysisModel
    measured: Measured
    summary: Summary  # with the parts of the earlier topics
    options: Options


class Topic:
    """A package in `catalogue.TOPICS` has one, as TOPIC in its topic.py. Its `__init__.py` names its parts in PARTS."""

    def oriented(self, pca: Decomposition, options: Options) -> Decomposition:
        """The fit with the signs that every output is to have."""
        return pca

    def of_fit(self, finished: Finished, pca: Decomposition) -> Sequence[OwnPart]:
        """`pca` has every component that was computed."""
        return ()

    def of_projection(self, finished: Finished) -> Sequence[OwnPart]:
        return ()


def topics() -> list[Topic]:
    return [pkgutil.resolve_name(f"{home}.topic:TOPIC") for home in catalogue.TOPICS]
