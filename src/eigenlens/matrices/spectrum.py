"""A symmetric matrix's components, and how many to keep where no number of samples says what noise would give."""

import numpy as np

from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.findings import Finding
from eigenlens.pca.choose import rule_named
from eigenlens.solvers.eigen import dense_eigenpairs
from eigenlens.stats import rules
from eigenlens.stats.spectrum import Spectrum

ROUNDING = 1e-13  # of an eigenvalue, over the largest
RULES = "cumulative", "cumulative-85", "elbow", "kaiser", "broken-stick"  # those that need only the eigenvalues


def eigenpairs_of(matrix: Array) -> tuple[Array, Array]:
    """Every eigenvalue, falling, and the vectors as rows, each with its largest entry positive."""
    pairs = dense_eigenpairs(matrix, len(matrix))
    values = np.where(abs(pairs.values) > ROUNDING * len(matrix) ** 0.5 * pairs.values[0], pairs.values, 0)
    largest = np.take_along_axis(pairs.vectors, abs(pairs.vectors).argmax(axis=1)[:, None], axis=1)
    return values, pairs.vectors * np.sign(largest)


def variance_of(eigenvalues: Array, total: float, k: int | float | str | None, usual_rule: str) -> VariancePart:
    ratio, count = eigenvalues / total, len(eigenvalues)
    spectrum = Spectrum(ratio.clip(0), np.full(count, 1 / count), dof=count, n_features=count)
    verdicts = {name: rules.SPECTRUM_RULES[name](spectrum) for name in RULES}

    def said(code: str, kept: int, **params: object) -> Finding:
        return Finding(code, {"count": kept, "share": float(ratio[:kept].sum()), **params}, "result")

    recommended = max(verdicts[usual_rule].k, 1)
    reason = said(f"matrix_k_{usual_rule}", recommended)
    if k is None:
        kept = reason
    elif isinstance(k, str):
        if (rule := rule_named(k)) not in RULES:
            raise InputError(f"-k {k} needs more than this matrix tells. Give a number, or one of {', '.join(RULES)}.")
        kept = said("kept_by_rule", max(verdicts[rule].k, 1), rule=rule)
    elif k > count:
        raise InputError(f"-k is {k}, but this matrix has {count:,} components. Ask for fewer.")
    else:
        kept = said("kept_as_asked", k if isinstance(k, int) else rules.cumulative(spectrum, k).k)
    return VariancePart(
        eigenvalues=eigenvalues,
        ratio=ratio,
        n_components=kept.params["count"],
        recommended=recommended,
        reason=reason,
        verdicts=tuple(verdicts.values()),
        deciding_rule=usual_rule,
        findings=(kept,),
    )
