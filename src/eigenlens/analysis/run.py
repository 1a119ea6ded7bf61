"""An analysis: open, prepare, fit, then one pass that measures every row, and the parts."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

from eigenlens import catalogue
from eigenlens.analysis.method import Method, Outcome, method_named, study_of
from eigenlens.data.interpretation import Needs
from eigenlens.data.matrix import IsMatrix
from eigenlens.data.not_samples import of_samples, on_categories
from eigenlens.data.opening import open_rows
from eigenlens.data.rows import Rows
from eigenlens.data.streaming.workers import workers_at
from eigenlens.errors import InputError
from eigenlens.options import Options, command_text
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.training import prepare
from eigenlens.progress import Progress, silent


@runtime_checkable
class FitsCategories(Protocol):
    """A method that takes categories as features, each as the codes of `Schema.wordings`."""

    def categorical(self, options: Options) -> Sequence[str]:
        """The columns that the user calls categories."""

    def preparing(self, options: Options) -> Options:
        """The options under which preparation leaves the codes as they are."""


def run(
    data: object, options: Options, progress: Progress = silent, on_opened: Callable[[Rows], Rows] = lambda rows: rows
) -> Outcome:
    """A table's rows pass through `on_opened`, which so learns how it was understood even if the fit then fails."""
    if options.device is not None and options.scheduler is not None:
        raise InputError("--device computes on this machine, and --scheduler on others. Drop one of the two.")
    command = command_text(None, {"data": data}, options)
    if study := study_of(data, options):
        return study.run(data, options, command, progress)
    try:
        return _of_samples(data, options, command, progress, on_opened)
    except IsMatrix as found:
        return pkgutil.resolve_name(f"{catalogue.MATRICES}.study:run")(found, options, command)


def _of_samples(
    data: object, options: Options, command: str, progress: Progress, on_opened: Callable[[Rows], Rows]
) -> Outcome:
    method = method_named(options.method)
    method.check(options)
    design = tuple(name for name in (options.batch, *options.keep, options.weights) if name is not None)
    all_rows_for = "--matrix" if options.matrix not in (None, "no") else method.needs_all_rows(options)
    needs = Needs(labels=design, matrix=options.matrix, annotation=options.annotate, all_rows_for=all_rows_for)
    needs, preparing = _for_words(needs, method, options)
    with workers_at(options.scheduler) as workers:
        # No name holds the rows as read, so that their memory is freed when preparation replaces them.
        prepared = prepare(
            of_samples(on_opened(open_rows(data, options, needs, progress, workers)), options), preparing
        )
        prepared = _with_words_recorded(prepared)
        if options.n_samples is not None:
            raise InputError("--n-samples is for a matrix of correlations, and this table has samples. Drop it.")
        if needs.all_rows_for:
            prepared = prepared.held(needs.all_rows_for)
        progress("step_fitting")
        fitted = method.fit(prepared, options)
    return fitted.outcome(options, command)


def _for_words(needs: Needs, method: Method, options: Options) -> tuple[Needs, Options]:
    """Which columns of words are to be fitted, and the options to prepare them by."""
    if isinstance(method, FitsCategories):
        return needs._replace(categorical=method.categorical(options)), method.preparing(options)
    if options.recipe in ("auto", "survey"):
        return needs._replace(scales="auto" if options.recipe == "auto" else "yes"), options
    return needs, options


def _with_words_recorded(prepared: Prepared) -> Prepared:
    """The model keeps the numbers that words were given. Categories that were given none may be asked about."""
    sample = prepared.rows.sample
    prepared = replace(prepared, preparation=replace(prepared.preparation, wordings=sample.schema.wordings))
    # A questionnaire's categories are its background.
    return prepared if prepared.recipe == "survey" else prepared.noting(*on_categories(sample))
