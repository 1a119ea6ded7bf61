"""The report's charts, one at a time, for notebooks and papers."""

from dataclasses import replace
from numbers import Integral
from types import EllipsisType
from typing import Literal, Protocol, TypeVar, get_args, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from eigenlens.analysis.parts.base import View
from eigenlens.analysis.parts.batch import STAGES
from eigenlens.analysis.parts.meaning import MeaningPart
from eigenlens.analysis.summary import Summary
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.report.charts.point_names import Names
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.charts.space import TILT, TURN, space_chart
from eigenlens.report.cloud import Cloud, label_from
from eigenlens.report.export import Chart
from eigenlens.report.style import Spec

T = TypeVar("T")
Marking = str | ArrayLike | None  # a label's name, one value for each row, or nothing
Colouring = Marking | EllipsisType  # ... leaves the choice to the analysis
Statistic = Literal["t2", "spe"]


@runtime_checkable
class OverTime(Protocol):
    """The part that an analysis has where its samples have times."""

    def over_time(self, view: View, component: int) -> Spec: ...

    def control(self, view: View, statistic: Statistic) -> Spec: ...

    def contributions(self, view: View, sample: str | None, statistic: Statistic | None) -> Spec: ...


class Plots:
    """The charts of an analysis, as `Analysis.plot` gives them. Components are numbered from 1."""

    def __init__(self, summary: Summary, lang: Language = "en") -> None:
        self._summary, self._view = summary, summary.view(lang)

    def __repr__(self) -> str:
        return f"<eigenlens plots: {', '.join(f'.{name}()' for name in dir(self) if not name.startswith('_'))}>"

    def scree(self) -> Chart:
        """Draw each component's share of the variance, and the noise level.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.scree()
        """
        return Chart(self._summary.variance.scree(self._view))

    def cumulative(self) -> Chart:
        """Draw the share of the variance in the first k components.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.cumulative()
        """
        return Chart(self._summary.variance.cumulative(self._view))

    def scores(
        self,
        x: int = 1,
        y: int = 2,
        *,
        colour: Colouring = ...,
        shape: Marking = None,
        ellipses: bool | None = None,
        names: Marking | bool = None,
        color: Colouring = ...,
    ) -> Chart:
        """Draw the rows on two components.

        Parameters
        ----------
        x, y : int
            The components.
        colour, shape : str, array-like or None
            A label's name, or one value for each row. The default colour is the label that the components follow.
        ellipses : bool, optional
            Whether each group gets a 95% ellipse. By default up to eight groups do.
        names : bool, str or array-like, optional
            Whether the points are named by their ids. By default up to 30 rows are. A label's name, or one value for
            each row, gives other names; a row with None or "" gets none. At most 150 are written.
        color : str, array-like or None
            The same as `colour`.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.scores(1, 3, colour="island", shape="sex")
        """
        is_single = self._summary.scores.values.shape[1] == 1 and (x, y) == (1, 2)
        cloud, colour = self._coloured(self._cloud(x) if is_single else self._cloud(x, y), colour, color)
        cloud, shape = self._marked(cloud, "shape", shape)
        return Chart(
            score_chart(cloud, x - 1, y - 1, colour, shape, ellipses=ellipses, names=_point_names(cloud, names))
        )

    def scores3d(
        self,
        *,
        colour: Colouring = ...,
        shape: Marking = None,
        turn: float = TURN,
        tilt: float = TILT,
        color: Colouring = ...,
    ) -> Chart:
        """Draw the rows on the first three components.

        Parameters
        ----------
        colour, shape, color : str, array-like or None
            As for `scores`.
        turn, tilt : float
            The angles from which the box is seen, in degrees.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.scores3d(turn=60)
        """
        cloud, colour = self._coloured(self._cloud(3), colour, color)
        cloud, shape = self._marked(cloud, "shape", shape)
        return Chart(space_chart(cloud, colour, shape, turn=turn, tilt=tilt))

    def loadings(self, component: int = 1) -> Chart:
        """Draw the largest loadings of one component as bars.

        Parameters
        ----------
        component : int

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.loadings(2)
        """
        meaning = self._meaning()
        return Chart(meaning.bars(self._cloud(component, among=len(meaning.top)), component - 1))

    def curves(self, *components: int) -> Chart:
        """Draw the loadings along a spectrum, whose features are named by wavelength or the like.

        Parameters
        ----------
        *components : int
            By default those that were kept: at least two, and at most four.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np, pyarrow as pa
        >>> heights = np.random.default_rng(0).normal(5, 1, size=30)
        >>> spectra = pa.table({f"{nm} nm": heights * np.sin(nm / 50) for nm in range(400, 700, 2)})
        >>> chart = eigenlens.analyze(spectra).plot.curves(1)
        """
        meaning = self._meaning()
        _needed(meaning.positions, "spectrum: its features are not named by wavelength or the like")
        cloud = self._cloud(*components, among=meaning.loadings.shape[1])
        drawn = [number - 1 for number in components] or meaning.kept_curves(self._view)
        return Chart(meaning.curves(cloud, *drawn))

    def biplot(self, x: int = 1, y: int = 2, *, colour: Colouring = ..., color: Colouring = ...) -> Chart:
        """Draw the rows as points and the features as arrows.

        Parameters
        ----------
        x, y : int
            The components.
        colour, color : str, array-like or None
            As for `scores`.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.biplot(colour="species")
        """
        meaning = self._meaning()
        cloud, colour = self._coloured(self._cloud(x, y, among=meaning.loadings.shape[1]), colour, color)
        return Chart(meaning.biplot(cloud, colour, (x - 1, y - 1)))

    def circle(self, x: int = 1, y: int = 2) -> Chart:
        """Draw the correlation of each feature with two components.

        Parameters
        ----------
        x, y : int
            The components.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.circle()
        """
        meaning = self._meaning()
        correlations = _needed(meaning.correlations, "correlations between features and components")
        return Chart(meaning.circle(self._cloud(x, y, among=correlations.shape[1]), (x - 1, y - 1)))

    def associations(self) -> Chart:
        """Draw a heatmap of the labels against the components.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.associations()
        """
        return Chart(_needed(self._summary.association, "labels to set against the components").heatmap(self._view))

    def batch(self, when: Literal["before", "after"] = "after") -> Chart:
        """Draw the rows coloured by batch.

        Parameters
        ----------
        when : {"before", "after"}
            Before or after the correction.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path(), batch="year").plot.batch("before")
        """
        batch = _needed(self._summary.batch, "batch correction")
        if when not in STAGES:
            raise InputError(f'when is {when!r}. Use "before" or "after".')
        return Chart(batch.scores(self._view, when))

    def outliers(self) -> Chart:
        """Draw Hotelling's T2 against the squared prediction error, with their limits.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens
        >>> chart = eigenlens.analyze(eigenlens.example_path()).plot.outliers()
        """
        return Chart(_needed(self._summary.outliers, "outlier limits").distances(self._view))

    def series(self, component: int = 1) -> Chart:
        """Draw the scores on one component over time, with a line for each unit of a panel.

        Parameters
        ----------
        component : int
            One of those in `scores`, up to the sixth.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np, pyarrow as pa
        >>> a, b, c = np.random.default_rng(0).normal(size=(3, 50))
        >>> years = pa.table({"year": range(1971, 2021), "a": a, "b": a + b / 3, "c": a + c / 3})
        >>> chart = eigenlens.analyze(years).plot.series(1)
        """
        self._cloud(component)
        return Chart(self._over_time().over_time(self._view, component - 1))

    def control(self, statistic: Statistic = "t2") -> Chart:
        """Draw a control chart: one distance from the model over time, with its limit.

        Parameters
        ----------
        statistic : {"t2", "spe"}
            Hotelling's T2, or the squared prediction error.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np, pyarrow as pa
        >>> a, b, c = np.random.default_rng(0).normal(size=(3, 50))
        >>> years = pa.table({"year": range(1971, 2021), "a": a, "b": a + b / 3, "c": a + c / 3})
        >>> chart = eigenlens.analyze(years).plot.control("spe")
        """
        return Chart(self._over_time().control(self._view, _statistic(statistic)))

    def alarm(self, sample: object = None, statistic: Statistic | None = None) -> Chart:
        """Draw each feature's contribution to an alarm of a control chart.

        Parameters
        ----------
        sample : str, optional
            The id of a sample beyond a limit, such as "2024-03-01" or "Hebei 2015". By default the main alarm's peak.
        statistic : {"t2", "spe"}, optional
            Which one, where the sample is beyond both limits.

        Returns
        -------
        Chart

        Examples
        --------
        >>> import eigenlens, numpy as np, pyarrow as pa
        >>> a, b, c = np.random.default_rng(0).normal(size=(3, 50))
        >>> c[37] = 12
        >>> years = pa.table({"year": range(1971, 2021), "a": a, "b": a + b / 3, "c": a + c / 3})
        >>> chart = eigenlens.analyze(years).plot.alarm("2008")
        """
        named = None if sample is None else str(sample).removesuffix(" 00:00:00")  # as a date is written in an id
        return Chart(self._over_time().contributions(self._view, named, statistic and _statistic(statistic)))

    def _over_time(self) -> OverTime:
        part = self._summary.series
        return _needed(part if isinstance(part, OverTime) else None, "charts over time, which need a date or a time")

    def _meaning(self) -> MeaningPart:
        return _needed(self._summary.meaning, "loadings")

    def _cloud(self, *numbers: int, among: int | None = None) -> Cloud:
        """A cloud that reaches the given components."""
        available = self._summary.scores.values.shape[1]
        available = available if among is None else min(available, among)
        for number in numbers:
            if not isinstance(number, Integral) or not 1 <= number <= available:
                raise InputError(f"There is no component {number!r} to draw. Give a number from 1 to {available}.")
        usual, needed = self._view.cloud, max(numbers, default=1)
        return usual if needed <= usual.n_components else self._summary.cloud(needed, self._view.lang)

    def _coloured(self, cloud: Cloud, colour: Colouring, color: Colouring) -> tuple[Cloud, str | None]:
        _needed(len(cloud.values) or None, "scores")
        given = color if colour is ... else colour
        return self._marked(cloud, "colour", self._view.colour if given is ... else given)

    def _marked(self, cloud: Cloud, role: str, given: Marking) -> tuple[Cloud, str | None]:
        """A cloud that has the label for the colour or shape, and that label's name."""
        if given is None or isinstance(given, str):
            return cloud, given
        name = str(getattr(given, "name", None) or self._view(f"chart_{role}_title"))
        added = label_from(name, given, len(cloud.values))
        return replace(cloud, labels=(added, *(label for label in cloud.labels if label.name != name))), name


def _point_names(cloud: Cloud, given: Marking | bool) -> Names | bool | None:
    if given is None:
        return None
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, str):
        cloud.label(given)  # refuses an unknown name
        label = next(label for label in cloud.labels if label.name == given)
    else:
        label = label_from("names", given, len(cloud.values))
    cells = [cell if np.isfinite(cell) else None for cell in label.values.tolist()]
    levels = label.levels
    return [None if cell is None else f"{cell:.7g}" if levels is None else levels[int(cell)] for cell in cells]


def _statistic(name: Statistic) -> Statistic:
    """In either case, since the tables write T2 and SPE."""
    for known in get_args(Statistic):
        if str(name).lower() == known:
            return known
    raise InputError(f'statistic is {name!r}. Use "t2" or "spe".')


def _needed(value: T | None, what: str) -> T:
    if value is None:
        raise InputError(f"This chart cannot be drawn, as the analysis has no {what}.")
    return value
