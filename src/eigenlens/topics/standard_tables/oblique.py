"""Rotations whose components may correlate. Each gives the matrix T for which the pattern is the loadings times T."""

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError

PROMAX_POWER = 4
OBLIMIN_STEPS, OBLIMIN_TOLERANCE = 20_000, 1e-7  # the length of the gradient, over that of the loadings
HALVINGS = 40  # of a step, after which the criterion's rounding hides any gain


def promax(loadings: Array, to_varimax: Array) -> Array:
    """As near as may be to the varimax loadings raised to a power (Hendrickson and White, 1964)."""
    orthogonal = _normalised(loadings) @ to_varimax
    towards = np.linalg.lstsq(orthogonal, orthogonal * abs(orthogonal) ** (PROMAX_POWER - 1))[0]
    return to_varimax @ towards * np.linalg.norm(np.linalg.inv(towards), axis=1)


def oblimin(loadings: Array, to_varimax: Array) -> Array:
    """Direct oblimin with delta 0. Of two starts, the one that ends lower is taken."""
    normalised = _normalised(loadings)
    ends = [_descend(normalised, start) for start in (np.eye(len(to_varimax)), to_varimax)]
    return np.linalg.inv(min(ends, key=lambda axes: _quartimin(normalised, axes)[0])).T


def _normalised(loadings: Array) -> Array:
    """Kaiser's way of giving each variable equal weight."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    return loadings / np.where(lengths > 0, lengths, 1)


def _descend(loadings: Array, axes: Array) -> Array:
    """Gradient projection (Jennrich, 2002). The columns of `axes` are the components, and keep their unit length."""
    (value, gradient), step = _quartimin(loadings, axes), 1 / len(loadings)
    for _ in range(OBLIMIN_STEPS):
        slope = float(np.linalg.norm(gradient))
        if slope < OBLIMIN_TOLERANCE * np.sqrt(len(loadings)):
            return axes
        for _ in range(HALVINGS):
            tried = axes - step * gradient
            tried /= np.linalg.norm(tried, axis=0)
            lower, its_gradient = _quartimin(loadings, tried)
            if value - lower > step * slope**2 / 2:
                break
            step /= 2
        else:
            return axes
        axes, value, gradient, step = tried, lower, its_gradient, 2 * step
    raise InputError("The oblimin rotation does not settle. Keep fewer components with -k, or use --promax.")


def _quartimin(loadings: Array, axes: Array) -> tuple[float, Array]:
    """How far the variables load on several components at once, and the gradient of that along the constraint."""
    inverse = np.linalg.inv(axes)
    pattern = loadings @ inverse.T
    squares = pattern**2
    others = squares.sum(axis=1, keepdims=True) - squares
    gradient = -(pattern.T @ (pattern * others) @ inverse).T
    return float((squares * others).sum()) / 4, gradient - axes * (axes * gradient).sum(axis=0)
