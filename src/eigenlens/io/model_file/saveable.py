"""`save` for every estimator."""

import os
from typing import Any, Self

import numpy as np


class Saveable:
    """Stores an estimator's attributes in a model file. The class needs a line in `catalogue.KINDS`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the estimator to a file without pickle. `eigenlens.load(path)` gives it back."""
        from eigenlens.io.model_file.archive import save

        save(self, path)

    def _saved_state(self) -> dict[str, Any]:
        """What the file holds. Override it to leave out caches, or to turn device tensors into arrays."""
        state = dict(vars(self))
        # A generator has done its work once the model is fitted.
        if isinstance(state.get("random_state"), np.random.RandomState | np.random.Generator):
            state["random_state"] = None
        return state

    @classmethod
    def _from_saved_state(cls, state: dict[str, Any]) -> Self:
        estimator = cls.__new__(cls)
        vars(estimator).update(state)
        return estimator
