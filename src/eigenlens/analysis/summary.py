"""An analysis as typed parts, and the `Result` that shows and writes them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from eigenlens.analysis.parts.association import AssociationPart
from eigenlens.analysis.parts.base import AnalysisPart, OwnPart, View
from eigenlens.analysis.parts.batch import BatchPart
from eigenlens.analysis.parts.data import DataPart
from eigenlens.analysis.parts.meaning import MeaningPart
from eigenlens.analysis.parts.methods import MethodsPart
from eigenlens.analysis.parts.outliers import OutlierPart
from eigenlens.analysis.parts.scores import ScoresPart
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.catalogue import METHODS, STUDIES, TOPICS
from eigenlens.findings import Finding, Language
from eigenlens.io.write.outputs import PathLike
from eigenlens.report.cloud import MOST_COMPONENTS, MOST_LEVELS, Cloud
from eigenlens.report.result import Result
from eigenlens.stats.labels import Label

HEADLINES = 5
FEWEST_RESULTS = 2  # among the headlines, however many problems there are
LEVELS = ("problem", "result", "note")
# Tables are listed in this order, then in that of their parts.
FIRST_TABLES = ("scores", "loadings", "varimax", "promax", "oblimin", "loading_intervals", "variance", "outliers")
FIRST_DETAILS = ("correlations", "cos2", "contributions", "supplementary_correlations", "associations")
# Each further colour must earn this much R2, or a finer split of the same groups would always win.
COST_OF_A_COLOUR = 0.03
UNTESTED = -2  # the merit of a label with no R2: below that of any with few enough levels to tell apart


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary:
    """Everything that the report shows. A part that does not apply is None.

    A method's `own` parts are attributes too, by their names.
    """

    data: DataPart
    variance: VariancePart
    scores: ScoresPart
    methods: MethodsPart
    meaning: MeaningPart | None = None
    association: AssociationPart | None = None
    batch: BatchPart | None = None
    outliers: OutlierPart | None = None
    own: tuple[OwnPart, ...] = ()
    training: ScoresPart | None = None  # for `project`: the model's own rows, while `scores` has the new ones

    @property
    def parts(self) -> tuple[AnalysisPart, ...]:
        """In the order of the report."""
        parts: list[AnalysisPart | None] = []
        for name in "data", "variance", "scores", "meaning", "association", "batch", "outliers", "methods":
            parts += [getattr(self, name), *(part for part in self.own if part.follows == name)]
        return tuple(filter(None, parts))

    def adding(self, parts: Iterable[OwnPart]) -> "Summary":
        return replace(self, own=(*self.own, *parts))

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those on the result, rather than on the data or the methods, the most telling first."""
        on_fit = (self.training, self.variance, *(part for part in self.own if part.leads))
        others = (part for part in self.own if not part.leads)
        parts = (*on_fit, self.batch, self.association, self.meaning, self.outliers, self.scores, *others)
        return tuple(finding for part in parts if part for finding in part.findings)

    @property
    def all_findings(self) -> tuple[Finding, ...]:
        """Every finding: problems, then results, then notes."""
        every = (*self.findings, *self.data.findings, *self.methods.findings)
        return tuple(sorted(every, key=lambda finding: LEVELS.index(finding.level)))

    @property
    def headlines(self) -> tuple[Finding, ...]:
        """Every problem, then the leading results: about five in all."""
        problems = [finding for finding in self.all_findings if finding.level == "problem"]
        results = [finding for finding in self.all_findings if finding.level == "result"]
        return (*problems, *results[: max(HEADLINES - len(problems), FEWEST_RESULTS)])

    def result(self, lang: Language = "en", model: object = None, inputs: Iterable[PathLike] = ()) -> Result[View]:
        """The parts, ready to show and write. A projection makes no new model, and so writes none."""
        view, data = self.view(lang), self.data
        title = view("report_projection") if view.is_projection else view.method_name
        return Result(
            say=view,
            parts=self.parts,
            title=view("report_title", method=title, name=data.name) if data.name else title,
            subtitle=view("report_size", count=data.n_samples, p=len(data.features), k=view.n_components),
            terminal_title=view("overview_title", name=data.name, n=data.n_samples, p=len(data.features)),
            findings=self.all_findings,
            headlines=view.headlines,
            further=[finding for finding in self.findings if finding not in view.headlines],
            first_tables=(*FIRST_TABLES, *FIRST_DETAILS),
            last_keys=("findings", "top_features", "association", "batch", "outliers", *_own_names(), "methods"),
            model=None if view.is_projection else model,
            inputs=(*inputs, *data.inputs),
            removes_stale=True,
        )

    def view(self, lang: Language) -> View:
        """What the parts share when they are shown."""
        cloud = self.cloud(MOST_COMPONENTS, lang)
        return View(
            lang,
            parts=self.parts,
            headlines=self.headlines,
            method=self.methods.method,
            is_projection=self.training is not None,
            source=self.data.name,
            id_column=self.data.id_column,
            features=self.data.features,
            display_names=self.data.display_names,
            is_scaled=self.data.scale != "none",
            prefix=self.scores.prefix,
            n_components=self.variance.n_components,
            n_scores=self.scores.n_scores or self.scores.values.shape[1],
            cloud=cloud,
            colour=next((part.colour for part in self.own if part.colour is not None), self._best_colour(cloud)),
        )

    def cloud(self, n_components: int, lang: Language) -> Cloud:
        """The scores on at most so many components, ready to draw."""
        scores, training, ratio = self.scores, self.training, self.variance.ratio
        k = min(n_components, scores.values.shape[1])
        # A lone component is drawn against the order of the new rows, in which the training rows have no place.
        is_behind = training is not None and len(training.values) > 0 and 1 < k <= training.values.shape[1]
        return Cloud(
            values=scores.values[:, :k],
            names=[f"{scores.prefix}{i + 1}" for i in range(k)],
            shares=ratio if len(ratio) >= k and np.isfinite(ratio[:k]).all() else None,
            ids=scores.ids,
            labels=scores.labels,
            keep=[row.row for row in self.outliers.worst] if self.outliers else (),
            behind=training.values[:, :k] if training and is_behind else None,
            lang=lang,
        )

    def __getattr__(self, name: str) -> OwnPart | None:
        if name not in _own_names():
            raise AttributeError(f"A summary has no {name!r}.")
        return next((part for part in self.own if part.name == name), None)

    def __repr__(self) -> str:
        """Short, since the parts hold every sample's id."""
        names = [name for name, part in vars(self).items() if isinstance(part, AnalysisPart)]
        return f"<eigenlens summary: {', '.join([*names, *(part.name for part in self.own)])}>"

    def _best_colour(self, cloud: Cloud) -> str | None:
        """The label that best accounts for the first two components, allowing for its number of levels."""
        n, explained = len(cloud.values), {}
        if self.association is not None:
            leading = np.nan_to_num(self.association.r_squared[:, :2])
            weights = None if cloud.shares is None else cloud.shares[: leading.shape[1]]
            explained = dict(zip(self.association.labels, np.average(leading, axis=1, weights=weights), strict=True))

        def rank(label: Label) -> tuple[bool, float]:
            if self.batch and label.name in self.batch.kept:
                return True, np.inf
            n_levels = len(label.levels or ())
            merit = explained[label.name] - COST_OF_A_COLOUR * n_levels if label.name in explained else UNTESTED
            return 1 < n_levels <= min(MOST_LEVELS, n / 2), merit

        usable = [label for label in cloud.labels if label.levels is None or 1 < len(label.levels) < n]
        return max(usable, key=rank).name if usable else None


def _own_names() -> list[str]:
    """The names of the parts that a method, a study or a topic declares."""
    homes = *reversed(METHODS.values()), *STUDIES.values(), *TOPICS
    return [name for home in homes for name in getattr(import_module(home), "PARTS", ())]
