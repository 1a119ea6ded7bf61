"""Refusing, by its place, a cell that the steps or the fit cannot take."""

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.cells import LARGEST
from eigenlens.errors import InputError
from eigenlens.prepare.treatment import Treatment, range_with_zero


def require_not_negative(batch: Batch, treatment: Treatment) -> None:
    """Of training rows, whose treatment the user can still change."""
    if (is_negative := batch.stored_cells < 0).any():
        step, option = ("a logarithm", "--no-log") if treatment.log else ("scaling to equal totals", "--no-normalize")
        raise InputError(
            f"{batch.first_cell(is_negative)}, and {step} needs values that are not negative. "
            f"If they are logged or centred already, use {option}."
        )


def require_sign_of_model(batch: Batch, *, may_be_zero: bool) -> None:
    if (is_wrong := batch.stored_cells < 0 if may_be_zero else batch.stored_cells <= 0).any():
        raise InputError(
            f"{batch.first_cell(is_wrong)}, and the model was fitted on totals or logarithms, which need values "
            "above zero. Correct that cell."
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
