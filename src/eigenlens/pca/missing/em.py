"""Maximum likelihood for probabilistic PCA with missing cells.

Plain EM crawls in two ways. When the noise is small it barely moves the size of the loadings; parameter expansion
(Liu, Rubin and Wu 1998) cures that. When eigenvalues are close it turns the axes at the pace of power iteration;
quasi-Newton steps cure that. Their preconditioner is the EM step (Jamshidian and Jennrich 1997), plus what
`Curvature` knows that it misses.

The plain likelihood also lets a feature with few observed cells take huge loadings, and fill its gaps with absurd
values. So each missing cell counts as a very faint observation of its column's mean, with precision `restraint`.
"""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.arrays import Array
from eigenlens.errors import InputError
from eigenlens.pca.missing.curvature import Curvature
from eigenlens.pca.missing.posterior import LatentModel
from eigenlens.pca.missing.sums import ColumnMoments, LatentRows, column_moments, expanded
from eigenlens.stats.stacks import each_times, inverse_cholesky, solve_with, unpacked

MAX_PASSES = 10_000
REMEMBERED_STEPS = 12
NEAR = 0.05  # after a longer EM step, the curvature would soon be out of date
SLOW = 0.15  # where a pass leaves more than this of the EM step, measuring the curvature repays its cost of a pass
# Where the data hardly determines a component, the likelihood levels off long before the steps vanish.
# A gain this small is a move of a twentieth of a standard error.
LEVEL_STEPS, LEVEL_GAIN = 50, 1e-3


class Estimate(NamedTuple):
    mean: Array
    loadings: Array  # components x features; orthogonal rows, longest first
    noise_variance: float
    columns: ColumnMoments
    passes: int = 0
    last_change: float = 0.0

    def rescaled(self, ratio: Array) -> "Estimate":
        """For a table whose columns are multiplied by `ratio`. The noise follows a typical column."""
        columns = ColumnMoments(*(variances * ratio**2 for variances in self.columns))
        noise = self.noise_variance * float(np.median(ratio)) ** 2
        return self._replace(
            mean=self.mean * ratio, loadings=self.loadings * ratio, noise_variance=noise, columns=columns
        )


class _Point(NamedTuple):
    """Vectors hold the loadings, the mean and the log of the noise variance, end to end."""

    position: Array
    log_likelihood: float
    gradient: Array
    em_step: Array
    turn: Array  # of the latent space, onto the principal axes
    columns: Callable[[], ColumnMoments]


class _Move(NamedTuple):
    """How the position rose, and the gradient and the EM step fell, from one point to the next."""

    position: Array
    gradient: Array
    em_step: Array


class _Likelihood:
    def __init__(self, rows: LatentRows, k: int, restraint: Array, noise_floor: float) -> None:
        self.rows, self.k, self.restraint, self.log_floor, self.passes = rows, k, restraint, np.log(noise_floor), 0
        self.n_rows, self.n_cells, self.seen = rows.n_rows, int(rows.counts.sum()), rows.counts / rows.n_rows

    def split(self, vector: Array) -> tuple[Array, Array, float]:
        matrix = vector[:-1].reshape(self.k + 1, -1)
        return matrix[:-1], matrix[-1], vector[-1]

    def at(self, position: Array) -> _Point:
        """One pass over the data: the E step, and from it the likelihood, its gradient and the M step."""
        self.passes += 1
        k, position = self.k, position.copy()
        position[-1] = np.clip(position[-1], self.log_floor, 100)
        loadings, mean, log_noise = self.split(position)
        noise = np.exp(log_noise)
        # Along the principal axes, components of very different sizes do not cancel in the precision matrices.
        turn = np.eye(k + 1)
        turn[:k, :k] = _principal_turn(loadings)
        faint = np.minimum(noise * self.restraint, 1)  # a gap that outweighed a cell would cancel it in the sums
        model = LatentModel(mean, turn[:k, :k] @ loadings, np.sqrt(noise), faint)
        sums = self.rows.sums(model)
        seen, cross, pooled, log_likelihood, misfit = sums

        log_likelihood -= self.n_cells * log_noise / 2
        unseen = np.where(self.seen < 1, model.faint, 0) * (pooled[:, None] - seen)
        restrained, products = each_times(unpacked(unseen, k + 1), model.with_mean), unpacked(seen, k + 1)
        pull = cross - each_times(products, model.with_mean) - restrained
        step = solve_with(inverse_cholesky(seen + unseen, k + 1), pull)
        misfit -= np.vdot(model.with_mean, restrained) / noise
        gain = np.vdot(step, 2 * (pull + restrained) - each_times(products, step)) / noise
        noise_step = max(np.log(max((misfit - gain) / self.n_cells, 1e-6)), self.log_floor - log_noise)

        updated = expanded(model.with_mean + step, pooled / self.n_rows)
        noise_gradient = (misfit - self.n_cells) / 2 if noise_step else 0.0
        return _Point(
            position,
            log_likelihood,
            np.append(turn.T @ pull / noise, noise_gradient),
            np.append(turn.T @ (updated - model.with_mean), noise_step),
            turn[:k, :k],
            partial(column_moments, model.with_mean + step, sums, self.rows.squares, noise),
        )

    def stepped(self, point: _Point, change: float) -> Estimate:
        loadings, mean, log_noise = self.split(point.position + point.em_step)
        loadings = _principal_turn(loadings) @ loadings
        return Estimate(mean, loadings, np.exp(log_noise), point.columns(), self.passes, change)

    def curvature(self, point: _Point) -> Curvature:
        loadings, mean, log_noise = self.split(point.position)
        model = LatentModel(mean, point.turn @ loadings, np.exp(log_noise / 2))
        # Weak components settle on the fuller features, so those count for more. The plain share would overshoot.
        return Curvature.at(model, self.rows.blocks, float(np.average(self.seen, weights=self.seen**2)))

    def missed_step(self, point: _Point, curvature: Curvature | None, gradient: Array) -> Array | float:
        (loadings, mean, log_noise), turn = self.split(point.position), point.turn
        if curvature is None or log_noise <= self.log_floor:  # without noise there are no rivals
            return 0.0
        step = curvature.missed_step(turn @ self.split(gradient)[0], turn @ loadings, np.exp(log_noise))
        return np.append(turn.T @ step, np.zeros(len(mean) + 1))

    def relative_size(self, step: Array, point: _Point) -> float:
        """The largest change in a component relative to its own spread, in the mean, or in the noise."""
        (loadings, _, log_noise), (d_loadings, d_mean, d_log_noise) = self.split(point.position), self.split(step)
        principal, moves = point.turn @ loadings, point.turn @ d_loadings
        sizes = np.linalg.norm(principal, axis=1)
        axes, variances = principal / np.maximum(sizes, 1e-300)[:, None], sizes**2 + np.exp(log_noise)
        # A move along a larger component only mixes the two, so it counts against the larger.
        along = moves @ axes.T
        changes = (along**2 / np.maximum.outer(variances, variances)).sum(axis=1)
        changes += ((moves - along @ axes) ** 2).sum(axis=1) / variances
        return float(np.sqrt(max(changes.max(), d_mean @ d_mean / variances[0], d_log_noise**2)))


def maximise_likelihood(
    rows: LatentRows, start: Estimate, restraint: Array, noise_floor: float, tol: float
) -> Estimate:
    """Climb from `start` until neither the EM step nor the quasi-Newton step exceeds `tol`, or the ground is level."""
    likelihood = _Likelihood(rows, len(start.loadings), restraint, noise_floor)
    likelihood.passes = start.passes
    point = likelihood.at(_position(start))
    history: deque[_Move] = deque(maxlen=REMEMBERED_STEPS)
    heights = deque([-np.inf], maxlen=LEVEL_STEPS)
    curvature, due, plain = None, 0, np.inf
    while likelihood.passes < MAX_PASSES:
        heights.append(point.log_likelihood)
        before, plain = plain, likelihood.relative_size(point.em_step, point)
        if likelihood.passes >= due and max(before * SLOW, 10 * tol) < plain < NEAR:
            curvature, due = likelihood.curvature(point), 3 * likelihood.passes + 3
        direction = _quasi_newton_step(point, history, partial(likelihood.missed_step, point, curvature))
        stride = likelihood.relative_size(direction, point)
        change = max(plain, stride)
        if change <= tol or (len(heights) == LEVEL_STEPS and heights[-1] - heights[0] < LEVEL_GAIN):
            return likelihood.stepped(point, change)
        following = _line_search(likelihood, point, direction, stride)
        if following is None:  # an EM step never loses likelihood
            history.clear()
            following = likelihood.at(point.position + point.em_step)
        moved = following.position - point.position
        difference = _Move(moved, point.gradient - following.gradient, point.em_step - following.em_step)
        if moved @ difference.gradient > 0:
            history.append(difference)
        point = following
    raise InputError(
        f"The observed cells do not settle {likelihood.k} components: the fit was still moving after "
        f"{MAX_PASSES:,} passes. Ask for fewer components, or leave out the emptiest rows and columns."
    )


def _position(estimate: Estimate) -> Array:
    return np.concatenate([estimate.loadings.ravel(), estimate.mean, [np.log(estimate.noise_variance)]])


def _quasi_newton_step(point: _Point, history: deque[_Move], missed: Callable[[Array], Array | float]) -> Array:
    """The two loops of L-BFGS. EM's part of the preconditioner is known only by its steps, which is all they need."""
    gradient, direction, weights = point.gradient.copy(), point.em_step.copy(), []
    for past in reversed(history):
        curvature = past.position @ past.gradient
        weight = past.position @ gradient / curvature
        gradient -= weight * past.gradient
        direction -= weight * past.em_step
        weights.append((weight, curvature))
    direction += missed(gradient)
    for past, (weight, curvature) in zip(history, reversed(weights), strict=True):
        direction += (weight - past.gradient @ direction / curvature) * past.position
    return direction


def _line_search(likelihood: _Likelihood, point: _Point, direction: Array, stride: float) -> _Point | None:
    """`stride` is the relative size of `direction`."""
    slope = point.gradient @ direction
    if not slope > 0:
        return None
    rounding = 1e-13 * (abs(point.log_likelihood) + likelihood.n_cells)
    length = min(1.0, 3 / stride)
    for _ in range(3):
        best = likelihood.at(point.position + length * direction)
        if best.log_likelihood >= point.log_likelihood - rounding:
            break
        length /= 4
    else:
        return None
    # Still as steep as at the start: this is the way out of a saddle, so stride.
    while best.gradient @ direction > 0.9 * slope and length * stride < 1:
        length *= 4
        further = likelihood.at(point.position + length * direction)
        if not further.log_likelihood > best.log_likelihood:
            break
        best = further
    return best


def _principal_turn(loadings: Array) -> Array:
    """The rotation of the latent space that makes the loadings' rows orthogonal, longest first."""
    return np.linalg.svd(np.linalg.qr(loadings.T, mode="r"))[2]
