"""What a step of preparation is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

from eigenlens.arrays import Array
from eigenlens.data.batch import Batch
from eigenlens.data.census import LeftOut
from eigenlens.data.rows import Change, Rows
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.treatment import Treatment


class Cell(NamedTuple):
    """Some values that one cell could have, such as its own and the expected one."""

    row: int
    column: int
    values: Array


class Step(ABC):
    """A frozen dataclass, chosen once from the training rows and saved in the model, which repeats it on new ones."""

    # Whether `apply` gives the same result for a feature whichever others are there, and in whatever order.
    treats_features_alike: ClassVar[bool] = False
    # Whether it makes or fills missing cells.
    changes_gaps: ClassVar[bool] = False
    # Whether `undo` gives the cell as it was. If not, outliers are explained by the prepared values.
    can_be_undone: ClassVar[bool] = True
    # The option that turns it off or replaces it, where it is a recipe's way to normalise or to take logarithms.
    switch: ClassVar[Literal["normalize", "log"] | None] = None
    # The name of the CSV file in which the table is written as this step leaves it, if it is.
    written_as: ClassVar[str | None] = None

    @classmethod
    @abstractmethod
    def fit(cls, rows: Rows, options: Preparing, treatment: Treatment) -> "Decision | None":
        """None where the step is not called for. The rows have been through the earlier steps."""

    @abstractmethod
    def apply(self, batch: Batch) -> Batch:
        """Each sample's result depends on that sample alone. A step that needs others overrides `bind`."""

    def bind(self, rows: Rows, excluded: Rows | None, *, is_training: bool) -> "Binding":
        """What is done to these rows, training or new. `excluded` are the table's samples that the user left out.

        A step that needs other samples looks them up here, and gives a change that again treats each by itself.
        """
        return Binding(self)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that `apply` reads, and so that new data must have."""
        return ()

    def unfit_among(self, rows: Rows) -> LeftOut | None:
        """The new samples that `apply` cannot take."""
        return None

    def undo(self, batch: Batch, cell: Cell) -> Cell:
        """The cell as it was before this step, so that an outlier is explained in the data's own units."""
        return cell


class Binding(NamedTuple):
    change: Change
    findings: Sequence[Finding] = ()
    unfit: Sequence[LeftOut] = ()  # the samples that get no result


class Decision(NamedTuple):
    step: Step | None  # None where there is only something to say
    findings: Sequence[Finding] = ()
    unfit: LeftOut | None = None  # the training samples that the step cannot take
