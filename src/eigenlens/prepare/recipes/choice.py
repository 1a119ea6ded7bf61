"""Which recipe a table gets, and what the options change of it."""

import math
import pkgutil
from typing import NamedTuple, Protocol

from eigenlens import catalogue
from eigenlens.data.batch import Batch
from eigenlens.findings import Finding
from eigenlens.options import Preparing
from eigenlens.prepare.recipes.clues import Clues, Evidence
from eigenlens.prepare.recipes.plain import by_kind_of_data
from eigenlens.prepare.step import Step
from eigenlens.prepare.steps.logarithm import Logarithm
from eigenlens.prepare.steps.totals import EqualTotals
from eigenlens.prepare.treatment import Treatment


class Recipe(Protocol):
    """A module. Its findings are `recipe_NAME`, `recipe_NAME_asked` and, if it can be that, `recipe_NAME_likely`."""

    def evidence(self, clues: Clues) -> Evidence:
        """How surely the table is of its field."""

    def treatment(self, clues: Clues, options: Preparing) -> Treatment: ...


class Choice(NamedTuple):
    treatment: Treatment
    findings: list[Finding]
    likely: Treatment | None = None  # of a recipe that may suit the table, and is only asked about


def choose_treatment(sample: Batch, options: Preparing, as_read: Batch | None = None) -> Choice:
    """What the data calls for, wherever the options are silent."""
    clues = Clues(sample, as_read)
    if options.recipe in catalogue.RECIPES:
        return _following(options.recipe, clues, options, is_asked=True)
    if options.recipe == "none" or None not in (options.normalize, options.log):  # which leave nothing to choose
        return Choice(_overruled(by_kind_of_data(sample, options)[0]._replace(steps=frozenset()), options), [])
    likely = None
    for name in catalogue.RECIPES:
        if (evidence := _recipe(name).evidence(clues)) == "clear":
            return _following(name, clues, options, is_asked=False)
        if evidence == "likely" and likely is None:
            likely = _following(name, clues, options, is_asked=False).treatment
    treatment, findings = by_kind_of_data(sample, options)
    return Choice(_overruled(treatment, options), findings, likely)


def _recipe(name: str) -> Recipe:
    return pkgutil.resolve_name(catalogue.RECIPES[name])


def _following(name: str, clues: Clues, options: Preparing, *, is_asked: bool) -> Choice:
    treatment = _recipe(name).treatment(clues, options)._replace(recipe=name)
    code = "recipe_" + name.replace("-", "_") + ("_asked" if is_asked else "")
    taken = _overruled(treatment, options)
    said = Finding(code) if taken.steps == treatment.steps else Finding("recipe_overruled", {"recipe": name})
    return Choice(taken, [said, *treatment.findings])


def _overruled(treatment: Treatment, options: Preparing) -> Treatment:
    """--no-normalize and --no-log drop a recipe's own step. --normalize and --log put the plain one in its place."""
    steps = set(treatment.steps)
    for plain, is_wanted in (EqualTotals, options.normalize), (Logarithm, options.log):
        if is_wanted is not None:
            steps = {step for step in steps if not (issubclass(step, Step) and step.switch == plain.switch)}
            steps |= {plain} if is_wanted else set()
    return treatment._replace(steps=frozenset(steps), log_base=math.e if options.log else treatment.log_base)
