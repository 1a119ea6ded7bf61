"""Files that eigenlens wrote, or that come with it."""

import os
from pathlib import Path
from typing import Any

from eigenlens.options.repeat import EXAMPLE


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model or estimator. Loading runs no code from the file.

    Parameters
    ----------
    path
        A file that a `save` method wrote, or the command's model.npz.

    Returns
    -------
    object
        What was saved: a fitted estimator, or the model of an analysis, which `project` takes.

    Examples
    --------
    >>> import eigenlens
    >>> eigenlens.PCA(1).fit([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]]).save("pca.npz")
    >>> eigenlens.load("pca.npz").components_.round(2).tolist()
    [[0.6, 0.8]]
    """
    from eigenlens.io import model_file

    return model_file.load(path)


def example_path() -> Path:
    """The Palmer penguins table that ships with eigenlens (Gorman, Williams and Fraser 2014; CC0).

    Returns
    -------
    Path
        A CSV file with four measurements of 344 penguins, and labels such as their species.

    Examples
    --------
    >>> import eigenlens
    >>> eigenlens.example_path().name
    'penguins.csv'
    """
    return EXAMPLE
