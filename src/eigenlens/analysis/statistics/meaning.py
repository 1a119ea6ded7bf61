"""What the leading components are made of."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from eigenlens.analysis.parts.meaning import MeaningPart, TopFeatures
from eigenlens.analysis.statistics.labels import ROWS_FOR_TESTS
from eigenlens.analysis.statistics.observations import Observations
from eigenlens.analysis.statistics.regular import regular_part, regular_rows
from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.model import Decomposition
from eigenlens.pca.fit import fit
from eigenlens.pca.missing.components import fit_with_gaps
from eigenlens.solvers.scaling import Scale
from eigenlens.sources.weights import RowWeights
from eigenlens.stats import meaning
from eigenlens.stats.association import is_testable
from eigenlens.stats.labels import Label
from eigenlens.stats.tables import sample_indices

TOP_FEATURES = 10
NAMED_FEATURES = 3
VISIBLE_SHARE = 0.1
NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def describe_meaning(
    model: Decomposition,
    k: int,
    table: Observations,
    scores: Array,
    *,
    scale: Scale = "none",
    bootstrap: int = 0,
) -> MeaningPart:
    """Intervals are for the k kept components; the rest is for all that `model` has."""
    top = tuple(map(top_features, model.axes))
    # A robust fit takes the spreads of features and of components from different rows, so they need not agree.
    # Estimated cells, though, follow the components more closely than measured ones, and there the model is better.
    is_measured = table.regular is not None and table.estimated is None
    table, scores = regular_part(table), scores[regular_rows(table)]
    correlations = (
        meaning.correlations_in(table.values, scores) if is_measured else meaning.variable_correlations(model)
    )
    # The second component is always plotted, so it is described unless it is small.
    described = 2 if k > 1 or model.variance_ratio[1:2].sum() >= VISIBLE_SHARE else 1
    findings = (_in_words(model, i, top[i], table) for i in range(described) if model.spreads[i] > 0)
    return MeaningPart(
        names=table.shown_names,
        loadings=model.axes.T,
        top=top,
        correlations=correlations,
        contributions=meaning.variable_contributions(model),
        positions=_positions(table.features) if table.is_spectrum else None,
        supplementary=_supplementary(table.labels, scores, table.weights),
        loading_intervals=_intervals(model.truncate(k), table, scale, bootstrap) if bootstrap else None,
        findings=tuple(findings) if model.n_features > 1 else (),
    )


def top_features(loadings: Array) -> TopFeatures:
    positive, negative = (tuple(meaning.strongest(side, TOP_FEATURES).tolist()) for side in (loadings, -loadings))
    return TopFeatures(positive, negative)


def _supplementary(labels: Sequence[Label], scores: Array, weights: Array | None) -> dict[str, Array]:
    """Each quantity's correlation with each component."""
    rows = sample_indices(len(scores), ROWS_FOR_TESTS)
    quantities = filter(is_testable, (label.take(rows) for label in labels if not label.is_category))
    own = None if weights is None else weights[rows]
    return {label.name: meaning.supplementary_correlations(scores[rows], label.values, own) for label in quantities}


def _intervals(model: Decomposition, table: Observations, scale: Scale, draws: int) -> tuple[Array, Array]:
    """Each draw estimates its own gaps. Resampled estimates would pass for data, and make the intervals too narrow."""
    k = model.n_components
    weights = None if table.weights is None else RowWeights.of(table.weights, relative=True)
    intervals = partial(meaning.bootstrap_intervals, model, draws=draws, weights=weights)
    if table.estimated is None:
        return intervals(table.values, partial(fit, n_components=k, scale=scale))

    def refit(rows: Array, weights: RowWeights | None = None) -> Decomposition:
        # A draw can miss every observed cell of a sparse column, which then has no weight in it.
        rows[:, np.isnan(rows).all(axis=0)] = 0
        return fit_with_gaps(rows, k, scale=scale, weights=weights)

    return intervals(np.where(table.estimated, np.nan, table.values), refit)


def _in_words(model: Decomposition, index: int, top: TopFeatures, table: Observations) -> Finding:
    sizes = np.abs(model.axes[index])
    if table.negated:  # a sentence is about the features as the reader has them
        top = top_features(model.axes[index] * [-1 if name in table.negated else 1 for name in table.features])
    # Neighbouring wavelengths all say the same thing.
    count = 1 if table.is_spectrum else NAMED_FEATURES
    positive, negative = (
        list(dict.fromkeys(table.shown_names[j] for j in side[:count] if sizes[j] >= sizes.max() / 2))
        for side in (top.positive, top.negative)
    )
    params = {"component": f"PC{index + 1}", "share": float(model.variance_ratio[index]), "positive": positive}
    if not positive:
        return Finding("component_falls_with", params | {"negative": negative}, "result")
    if negative:
        return Finding("component_contrasts", params | {"negative": negative}, "result")
    return Finding("component_rises_with", params, "result")


def _positions(features: tuple[str, ...]) -> Array:
    """The wavelengths in the names, or the column numbers where the names hold none."""
    matches = [NUMBER.findall(name) for name in features]
    if all(matches):
        for place in (0, -1):
            positions = np.array([float(found[place].replace(",", ".")) for found in matches])
            if (np.diff(positions) > 0).all() or (np.diff(positions) < 0).all():
                return positions
    return np.arange(1.0, len(features) + 1)
