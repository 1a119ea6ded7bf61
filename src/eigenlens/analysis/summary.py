"""The one typed account of an analysis, from which the terminal, summary.json and the report are rendered.

Shares are fractions. Rows and components are counted from 0 here and from 1 in any text.
A part that does not apply is None.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.methods.lda.part import DiscriminantPart
from eigenlens.stats.labels import Label
from eigenlens.stats.rules import Verdict

if TYPE_CHECKING:
    from eigenlens.methods.autoencoder.model import AutoencoderModel

HEADLINES = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class DataPart:
    """What was read and how it was prepared."""

    name: str  # of the file, or "" for data in memory
    n_samples: int
    features: tuple[str, ...]
    labels: tuple[str, ...] = ()
    id_column: str | None = None
    ignored: tuple[str, ...] = ()
    samples_in: Literal["rows", "columns"] = "rows"
    missing_cells: int = 0
    scale: Literal["none", "unit", "pareto"] = "none"
    findings: tuple[Finding, ...] = ()  # reading, roles, dropped and imputed cells, scaling


@dataclass(frozen=True, eq=False, kw_only=True)
class VariancePart:
    """The spectrum, and how much of it to keep."""

    eigenvalues: Array  # of every component computed
    ratio: Array
    n_components: int  # kept: the user's choice, or else `recommended`
    recommended: int | None = None
    reason: Finding | None = None  # for `recommended`
    verdicts: tuple[Verdict, ...] = ()  # each is worded by the phrase "rule_" + its rule
    deciding_rule: str | None = None  # the one among `verdicts` that gave `recommended`
    noise_ratio: Array | None = None  # the share that noise reaches, for the leading components
    noise_rule: str | None = None  # the rule that drew that line
    reconstruction_error: float | None = None  # root mean square per cell, in original units


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoresPart:
    """Rows on the leading components: the kept ones, and never fewer than the first three that exist."""

    ids: tuple[str, ...]
    values: Array  # rows x components
    labels: tuple[Label, ...] = ()
    n_total: int  # more than len(ids) where these rows are a sample
    prefix: str = "PC"  # components are named prefix + number


@dataclass(frozen=True)
class TopFeatures:
    """Indices of one component's features with the largest loadings, strongest first."""

    positive: tuple[int, ...]
    negative: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class MeaningPart:
    """Matrices are features x components."""

    names: tuple[str, ...]  # to show: from the annotation table where there is one
    loadings: Array
    top: tuple[TopFeatures, ...]
    correlations: Array | None = None  # their squares are cos2
    contributions: Array | None = None
    positions: Array | None = None  # wavelengths or the like, where the features lie along a curve
    supplementary: Mapping[str, Array] = field(default_factory=dict)  # a quantity's correlation with each component
    varimax: Array | None = None
    loading_intervals: tuple[Array, Array] | None = None  # lower and upper 95% bootstrap bounds


@dataclass(frozen=True, eq=False, kw_only=True)
class AssociationPart:
    """Matrices are labels x components."""

    labels: tuple[str, ...]
    is_category: tuple[bool, ...]
    r_squared: Array
    p_values: Array  # corrected over the whole matrix by Benjamini and Hochberg's method
    share_alone: Array | None = None  # per label, of the total variance
    share_adjusted: Array | None = None  # the same, given the other labels


@dataclass(frozen=True, eq=False, kw_only=True)
class BatchPart:
    """A batch correction. The state after it is the summary's own `scores` and `variance`."""

    column: str
    kept: tuple[str, ...]
    batches: tuple[str, ...]
    groups: tuple[str, ...]  # the kept categories' combinations, or ("n",) without any
    design: Array  # batches x groups: numbers of samples
    share_before: float  # batch's share of the total variance, given the kept labels
    share_after: float
    scores_before: Array  # the rows of `Summary.scores` on the uncorrected data's leading components
    ratio_before: Array


@dataclass(frozen=True, kw_only=True)
class FlaggedRow:
    row: int  # in `OutlierPart.t2`, which has the rows of `Summary.scores`
    id: str
    t2: float
    spe: float
    explanation: tuple[Finding, ...]  # a clause for each of the cells most to blame


@dataclass(frozen=True, eq=False, kw_only=True)
class OutlierPart:
    """Distance within the kept components (T2) and away from them (SPE), for each row of `Summary.scores`."""

    t2: Array
    spe: Array
    t2_limit: float  # either limit is inf where there is nothing to test
    spe_limit: float
    confidence: float
    flagged: Array  # one boolean per row
    worst: tuple[FlaggedRow, ...]  # worst first; at most a few dozen
    expected: float  # rows that chance alone would flag
    explain: Callable[[Array], list[tuple[Finding, ...]]] | None = None  # any other rows, worked out on request
    whole_counts: tuple[int, int] | None = None  # `counts`, where the rows above are a sample

    @property
    def counts(self) -> tuple[int, int]:
        """How many rows are flagged, and of how many."""
        return self.whole_counts or (int(self.flagged.sum()), len(self.flagged))


@dataclass(frozen=True, kw_only=True)
class MethodsPart:
    """What is needed to describe and repeat the analysis."""

    method: str = "pca"
    command: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    input_sha256: str | None = None
    route: str | None = None
    accuracy: float | None = None  # the worst bound among the kept components
    findings: tuple[Finding, ...] = ()  # the route's reason, sampling


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary:
    data: DataPart
    variance: VariancePart
    scores: ScoresPart
    methods: MethodsPart
    findings: tuple[Finding, ...] = ()  # about the result; those on the data and the methods are in their parts
    meaning: MeaningPart | None = None
    association: AssociationPart | None = None
    batch: BatchPart | None = None
    outliers: OutlierPart | None = None
    discriminant: DiscriminantPart | None = None
    autoencoder: "AutoencoderModel | None" = None
    training: ScoresPart | None = None  # for `project`: the model's own rows, while `scores` has the new ones

    def __repr__(self) -> str:
        """Short, since the parts hold every sample's id."""
        return f"<eigenlens summary: {', '.join(name for name, part in vars(self).items() if part is not None)}>"

    @property
    def all_findings(self) -> tuple[Finding, ...]:
        """Every finding once: problems, then results, then notes."""
        every = (*self.findings, *self.data.findings, *self.methods.findings)
        distinct = [finding for i, finding in enumerate(every) if finding not in every[:i]]
        return tuple(sorted(distinct, key=lambda finding: ("problem", "result", "note").index(finding.level)))

    @property
    def headlines(self) -> tuple[Finding, ...]:
        """Every problem, then the leading results: about five in all."""
        problems = [finding for finding in self.all_findings if finding.level == "problem"]
        results = [finding for finding in self.all_findings if finding.level == "result"]
        return (*problems, *results[: max(HEADLINES - len(problems), 2)])
