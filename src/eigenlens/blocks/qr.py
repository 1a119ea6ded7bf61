"""R of the QR factorisation of one matrix on top of another, by LAPACK or by a team of threads."""

from functools import partial

import numpy as np

from eigenlens.arrays import Array
from eigenlens.threads import even_ranges, in_parallel, stop_if_cancelled, team_size

# One thread finds the reflections of so many columns, while the others wait. Then all apply them.
PANEL_COLUMNS = 32
FEWEST_COLUMNS_A_MEMBER = 128


def stacked_r(upper: Array, lower: Array) -> Array:
    """`upper` must be upper-triangular, and may have fewer rows than columns."""
    m, p = lower.shape
    team = team_size(m * p * p, most=p // FEWEST_COLUMNS_A_MEMBER)
    if team == 1 or len(upper) + m < p:
        return np.asarray(np.linalg.qr(np.concatenate([upper, lower]), mode="r"))
    factor, rows = np.zeros((p, p)), np.array(lower, np.float64, order="F")
    factor[: len(upper)] = upper
    for first in range(0, p, PANEL_COLUMNS):
        stop_if_cancelled()
        _clear_panel(factor[first : first + PANEL_COLUMNS, first:], rows[:, first:], team)
    return factor


def _clear_panel(top: Array, rows: Array, team: int) -> None:
    """Reflect both in place, so that the square at the start of `top` takes up the columns of `rows` beneath it.

    The reflections together are I - V T V' (Schreiber and Van Loan 1989). As `top` is triangular, V is the identity
    on top of `tails`.
    """
    width = len(top)
    packed, weights = np.linalg.qr(np.concatenate([top[:, :width], rows[:, :width]]), mode="raw")
    top[:, :width], tails = np.triu(packed.T[:width]), packed.T[width:]
    coupling = weights[:, None] * np.triu(tails.T @ tails, 1)
    mixing = np.linalg.solve(np.eye(width) + coupling, np.diag(weights))
    rest = top.shape[1] - width
    shares = even_ranges(rest, min(team, 1 + rest // FEWEST_COLUMNS_A_MEMBER))
    in_parallel(partial(_reflect, tails, mixing, top[:, width:], rows[:, width:]), shares)


def _reflect(tails: Array, mixing: Array, top: Array, rows: Array, columns: slice) -> None:
    amounts = mixing.T @ (top[:, columns] + tails.T @ rows[:, columns])
    top[:, columns] -= amounts
    rows[:, columns] -= (amounts.T @ tails.T).T  # in the order in which `rows` lies
