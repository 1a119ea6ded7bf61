"""What a method is: from prepared rows to a fit, which can then sum itself up."""

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from eigenlens import catalogue
from eigenlens.analysis.model import AnalysisModel
from eigenlens.analysis.parts.variance import VariancePart
from eigenlens.analysis.summary import Summary
from eigenlens.errors import InputError
from eigenlens.findings import phrase
from eigenlens.io.model_file.saveable import Saveable
from eigenlens.options import Options, flag
from eigenlens.pca.missing.model import ProbabilisticModel
from eigenlens.prepare.prepared import Prepared
from eigenlens.progress import Progress


class OwnModel(Saveable, ABC):
    """The model of a study, which projects new data in its own way."""

    @abstractmethod
    def project(self, data: object, options: Options, command: str, progress: Progress) -> Summary: ...


class Outcome(NamedTuple):
    summary: Summary
    model: AnalysisModel | OwnModel | None


class Study(Protocol):
    """The study.py of a package in `catalogue.STUDIES`."""

    def claims(self, data: object, options: Options) -> bool: ...

    def run(self, data: object, options: Options, command: str, progress: Progress) -> Outcome: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted(ABC):
    """A method gives a `PrincipalFit` if it has principal axes, and otherwise a `ScoredFit`."""

    prepared: Prepared  # as it was fitted, with any missing cells estimated
    variance: VariancePart
    imputer: ProbabilisticModel | None = None  # which estimated them

    @abstractmethod
    def outcome(self, options: Options, command: str) -> Outcome:
        """Measure every row, and make the parts and the model. `command` repeats the run."""


class Method(ABC):
    """A package in `catalogue.METHODS` has one, as METHOD in its method.py. Only `fit` has to be written."""

    def check(self, options: Options) -> None:
        """Refuse the options that it cannot honour, before anything is read."""
        refuse_device(options)
        refuse_options_of_axes(options)
        refuse_rule(options)
        refuse_weights(options)

    def needs_all_rows(self, options: Options) -> str | None:
        """The option for which `prepared.rows.sample` must be every row, or None if `fit` makes its own passes."""
        return f"--method {options.method}"

    @abstractmethod
    def fit(self, prepared: Prepared, options: Options) -> Fitted: ...


def method_named(name: str) -> Method:
    return pkgutil.resolve_name(f"{catalogue.METHODS[name]}.method:METHOD")


def study_of(data: object, options: Options) -> Study | None:
    studies: list[Study] = [pkgutil.resolve_name(f"{home}.study") for home in catalogue.STUDIES.values()]
    return next((study for study in studies if study.claims(data, options)), None)


def refuse_device(options: Options) -> None:
    if options.device is not None:
        raise InputError(
            f"--device is for PCA and the autoencoder, not for --method {options.method}. Drop one of the two."
        )


def refuse_options_of_axes(options: Options) -> None:
    for name in "varimax", "promax", "oblimin", "composite", "bootstrap":
        if getattr(options, name):
            raise InputError(f"{flag(name)} is for the axes of PCA, which --method {options.method} lacks. Drop it.")


def refuse_weights(options: Options) -> None:
    if options.weights is not None:
        raise InputError(phrase("weights_refused", method=options.method))


def refuse_rule(options: Options) -> None:
    if isinstance(options.k, str):
        raise InputError(
            f"-k {options.k} is a rule for ordinary PCA. With --method {options.method} give a number or a share."
        )
