"""`save` and pickling for every model that a user holds."""

import os
from typing import Self

import numpy as np

from eigenlens.io.model_file import archive, pickles
from eigenlens.io.model_file.migrations import Fields


class Saveable:
    """Stores a model in a model file or a pickle, under its kind. The class needs a line in a `KINDS`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file without pickle. `eigenlens.load(path)` gives it back.

        Parameters
        ----------
        path : str or path
            The file's exact name. An earlier file is replaced only once the new one is complete.
        """
        archive.save(self, path)

    def __reduce__(self) -> pickles.Reduced:
        return pickles.reduce(self)

    def __setstate__(self, state: Fields) -> None:
        pickles.set_state(self, state)

    def _saved_state(self) -> Fields:
        """What a model file holds. Override it to leave out what can be derived, or to turn a device into its name."""
        state = dict(vars(self))
        # A generator has done its work once the model is fitted.
        if isinstance(state.get("random_state"), np.random.RandomState | np.random.Generator):
            state["random_state"] = None
        return state

    @classmethod
    def _from_saved_state(cls, state: Fields) -> Self:
        model = cls.__new__(cls)
        vars(model).update(state)
        return model
