"""The options of `eigenlens recommend`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.options import FileOptions, option


@dataclass(frozen=True, kw_only=True)
class RatingsFile(FileOptions):
    """Overrides for what is otherwise worked out from a file of ratings."""

    title = FileOptions.title

    user: str | None = option(None, "The column of users, by name or number, if it is not found.")
    item: str | None = option(None, "The column of items.")
    rating: str | None = option(None, "The column of ratings.")


@dataclass(frozen=True, kw_only=True)
class RecommendOptions(RatingsFile):
    title = "Options"

    top: int = option(10, "How many items to list, 10 by default.", alias="n")
    for_: Sequence[str] = option((), "List items for this user only.")
    similar: Sequence[str] = option((), "Also list the items most like this one.")
    predict: Path | None = option(
        None, "A table of users and items to predict ratings for. If it has ratings too, the error is reported."
    )
    names: Path | None = option(None, "A table of item ids and their titles.")
    model: Path | None = option(None, "A saved model.npz. The users of RATINGS are then placed on it, with no new fit.")
    k: int | None = option(None, "The most factors to fit, 31 by default.")
    regularization: float | None = option(
        None, "The penalty on the factors. By default it is chosen on held-out ratings."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.top < 1:
            raise InputError(f"--top {self.top} lists nothing. Give a number of items, such as 10.")
        if self.model and self.chosen().keys() & {"k", "regularization", "predict"}:
            raise InputError("With --model nothing is fitted, so -k, --regularization and --predict do not apply.")
