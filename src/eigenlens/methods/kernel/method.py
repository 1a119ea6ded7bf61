"""`--method kernel`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.analysis.gaps import completed
from eigenlens.analysis.method import Method
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.scored import ScoredFit, standardiser_of
from eigenlens.arrays import Array, Matrix
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.methods.kernel.functions import Kernel, squared_lengths
from eigenlens.methods.kernel.model import MOST_EXACT_ROWS, KernelModel, fit_kernel, rows_of
from eigenlens.methods.kernel.options import KernelOptions
from eigenlens.options import Options
from eigenlens.prepare.prepared import Prepared
from eigenlens.solvers.share import count_for_share
from eigenlens.solvers.spectrum import EPS
from eigenlens.stats.tables import dense, sample_indices

COMPUTED = 10
DEFAULT_SHARE = 0.8
ROWS_FOR_GAMMA = 1000
# The mean rbf kernel between samples, which is about 0.4 with the default gamma. It is too narrow below the first
# whatever the size, and below the second if a sample's kernel with all the others adds up to so few neighbours.
HOPELESS_LIKENESS, SLIGHT_LIKENESS, FEW_NEIGHBOURS = 0.005, 0.05, 2


@dataclass(frozen=True, eq=False)
class ScaledKernelModel:
    standardiser: Standardiser
    model: KernelModel

    def transform(self, data: Matrix) -> Array:
        return self.model.transform(_standardised(rows_of(data), self.standardiser))


class KernelMethod(Method):
    def fit(self, prepared: Prepared, options: Options) -> ScoredFit:
        own = options.of(KernelOptions)
        _check_size(prepared, own)
        if prepared.scale != "none" and own.name not in ("linear", "rbf"):
            prepared = prepared.dense(f"centring for the {own.name} kernel")
        prepared, imputer = completed(prepared)
        rows = prepared.rows.sample
        standardiser = standardiser_of(rows.values, prepared.scale)
        if prepared.scale == "none" or rows.is_sparse:
            standardiser = Standardiser.about(np.zeros(len(standardiser.factor)), 1 / standardiser.factor)
        values, eps = _standardised(rows_of(rows.values), standardiser), EPS[rows.values.dtype]

        kernel, findings = _chosen_kernel(values, own)
        model, scores = _fitted(values, kernel, options, eps)
        variance = _variance(model, len(scores), options.k, eps)
        k = variance.n_components
        findings.append(Finding("kernel_share", {"count": k, "share": float(variance.ratio[:k].sum())}, "result"))
        if own.name == "rbf" and own.gamma is not None and _is_too_narrow(kernel, values):
            findings.append(Finding("kernel_too_narrow", {"gamma": kernel.gamma}, "problem"))
        return ScoredFit(
            prepared=prepared,
            variance=replace(variance, findings=(*findings, Finding("kernel_model_holds_rows"))),
            imputer=imputer,
            projector=ScaledKernelModel(standardiser, model),
            scores=scores,
            plan=model.plan,
        )


METHOD = KernelMethod()


def _check_size(prepared: Prepared, own: KernelOptions) -> None:
    if (n := prepared.rows.count) > MOST_EXACT_ROWS and own.landmarks is None and own.name != "linear":
        raise InputError(
            f"{prepared.rows.sample.schema.source} has {n:,} samples. Exact kernel PCA compares every pair, and the "
            f"command stops at {MOST_EXACT_ROWS:,}. Approximate it with --landmarks 2000."
        )


def _standardised(values: Matrix, standardiser: Standardiser) -> Matrix:
    if isinstance(values, np.ndarray) or standardiser.mean.any():
        return standardiser.apply(dense(values))
    return (values * standardiser.factor).tocsr()


def _chosen_kernel(values: Matrix, own: KernelOptions) -> tuple[Kernel, list[Finding]]:
    name, findings = own.name, []
    given: dict[str, Any] = own.parameters
    if "gamma" in given and own.gamma is None:
        given["gamma"] = _gamma_for(name, values[sample_indices(values.shape[0], ROWS_FOR_GAMMA)])
        code = "kernel_gamma_from_distances" if name == "rbf" else "kernel_gamma_from_lengths"
        findings.append(Finding(code, {"gamma": given["gamma"]}, "result"))
    kernel = Kernel(name, **{key: value for key, value in given.items() if value is not None})
    settings = [name, *(f"{key} = {getattr(kernel, key):g}" for key in given)]
    return kernel, [*findings, Finding("kernel_used", {"settings": settings})]


def _gamma_for(name: str, rows: Matrix) -> float:
    """One over the median squared distance between different rows (rbf), or over their median squared length."""
    squares = _squared_distances(rows) if name == "rbf" else squared_lengths(Kernel("linear").prepared(rows))
    # Three digits, so that the figure that is shown repeats the run exactly.
    return float(f"{1 / np.median(squares[squares > 0], overwrite_input=True):.3g}") if squares.any() else 1.0


def _squared_distances(rows: Matrix) -> Array:
    """Between each two rows that differ."""
    linear = Kernel("linear").suited_to(rows)
    rows = linear.prepared(rows)
    lengths = squared_lengths(rows)
    pairs = np.tri(len(lengths), k=-1, dtype=bool)
    sums = (lengths + lengths[:, None])[pairs]
    squares = sums - 2 * linear.tile(rows, rows)[pairs]
    return squares[squares > 1e-12 * sums]


def _is_too_narrow(kernel: Kernel, values: Matrix) -> bool:
    """Copies of a sample do not count: they resemble it at any width."""
    rows = values[sample_indices(values.shape[0], ROWS_FOR_GAMMA)]
    if not (squares := _squared_distances(rows)).size:
        return False
    likeness = float(np.exp(-kernel.gamma * squares).mean())
    neighbours = likeness * (values.shape[0] - 1)
    return likeness < HOPELESS_LIKENESS or (likeness < SLIGHT_LIKENESS and neighbours < FEW_NEIGHBOURS)


def _fitted(values: Matrix, kernel: Kernel, options: Options, eps: float) -> tuple[KernelModel, Array]:
    """With enough components for the scree plot and for the number or share asked for, and none that is null."""
    k, landmarks, most = options.k, options.of(KernelOptions).landmarks, values.shape[0] - 1
    # Far enough down, such a kernel's eigenvalues are negative, which is an error only if they were asked for.
    indefinite = kernel.name == "sigmoid" or kernel.coef0 < 0
    usual = min(COMPUTED, most // 4 + 1) if indefinite else COMPUTED
    count = min(max(usual, k if isinstance(k, int) else 0), most)
    while True:
        model, scores = fit_kernel(values, kernel, count, landmarks=landmarks, keep_null=False)
        exhausted = len(model.eigenvalues) < count or count == most
        if exhausted or not isinstance(k, float):
            break
        if count_for_share(model.eigenvalues, k, total=model.total, eps=eps) <= count:
            break
        count = min(4 * count, most)
    found = len(model.eigenvalues)
    if not found:
        raise InputError("To this kernel all samples look alike, so it has no components. Try another --gamma.")
    if isinstance(k, int) and k > found:
        raise InputError(f"-k is {k}, but this kernel gives the data only {found} components. Ask for at most {found}.")
    return model, scores


def _variance(model: KernelModel, n: int, k: int | float | str | None, eps: float) -> VariancePart:
    # A kernel with negative eigenvalues can have a trace below the sum of its leading ones.
    ratio, reason = model.eigenvalues / max(model.total, model.eigenvalues.sum()), None
    if k is None:
        reason = Finding("kernel_kept", {"share": DEFAULT_SHARE, "most": COMPUTED})
    if not isinstance(k, int):
        k = min(count_for_share(ratio, float(float(k or DEFAULT_SHARE)), eps=eps), len(ratio))
    return VariancePart(eigenvalues=model.eigenvalues / (n - 1), ratio=ratio, n_components=k, reason=reason)
