"""Refusing, by its place, a cell that the steps or the fit cannot take."""

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.cells import LARGEST
from eigenlens.errors import InputError
from eigenlens.prepare.step import Step


def range_with_zero(batch: Batch) -> tuple[float, float]:
    """The lowest and the highest of the cells and zero."""
    cells = batch.stored_cells
    return float(np.fmin.reduce(cells, None, initial=0)), float(np.fmax.reduce(cells, None, initial=0))


def require_not_negative(batch: Batch, step: type[Step]) -> None:
    """Of training rows, whose treatment the user can still change."""
    if _lowest(batch) < 0:
        action = "a logarithm" if step.switch == "log" else "normalising"
        raise InputError(
            f"{batch.first_cell(batch.stored_cells < 0)}, and {action} needs values that are not negative. "
            f"If they are logged or centred already, use --no-{step.switch}."
        )


def require_sign_of_model(batch: Batch, *, may_be_zero: bool) -> None:
    is_wrong = np.less if may_be_zero else np.less_equal
    if is_wrong(_lowest(batch), 0):
        raise InputError(
            f"{batch.first_cell(is_wrong(batch.stored_cells, 0))}, and the model was fitted on totals or logarithms, "
            "which need values above zero. Correct that cell."
        )


def require_size(batch: Batch, *, is_training: bool) -> None:
    """Variances are squares, and must themselves fit in a float."""
    low, high = range_with_zero(batch)
    if max(-low, high) > LARGEST:
        raise InputError(
            f"{batch.first_cell(np.abs(batch.stored_cells) > LARGEST)}, and values may reach only {LARGEST:g}. "
            "Correct that cell, use a larger unit, or use --log."
        )
    if is_training and 0 < max(-low, high) < 1 / LARGEST:
        raise InputError(
            f"{batch.schema.source}: every value is under {1 / LARGEST:g} in size. Use a smaller unit, or --log."
        )


def _lowest(batch: Batch) -> float:
    return float(np.fmin.reduce(batch.stored_cells, None, initial=np.inf))
