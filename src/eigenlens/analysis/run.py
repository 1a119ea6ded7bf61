"""An analysis: open, prepare, fit, then one pass that measures every row, and the parts."""

import pkgutil

from eigenlens import catalogue
from eigenlens.analysis.method import Outcome, method_named, study_of
from eigenlens.data.interpretation import Needs
from eigenlens.data.matrix import IsMatrix
from eigenlens.data.not_samples import of_samples
from eigenlens.data.opening import open_rows
from eigenlens.data.streaming.workers import workers_at
from eigenlens.errors import InputError
from eigenlens.options import Options, command_text
from eigenlens.prepare.training import prepare
from eigenlens.progress import Progress, silent


def run(data: object, options: Options, progress: Progress = silent) -> Outcome:
    if options.device is not None and options.scheduler is not None:
        raise InputError("--device computes on this machine, and --scheduler on others. Drop one of the two.")
    command = command_text(None, {"data": data}, options)
    if study := study_of(data, options):
        return study.run(data, options, command, progress)
    try:
        return _of_samples(data, options, command, progress)
    except IsMatrix as found:
        return pkgutil.resolve_name(f"{catalogue.MATRICES}.study:run")(found, options, command)


def _of_samples(data: object, options: Options, command: str, progress: Progress) -> Outcome:
    method = method_named(options.method)
    method.check(options)
    design = tuple(name for name in (options.batch, *options.keep, options.weights) if name is not None)
    all_rows_for = "--matrix" if options.matrix not in (None, "no") else method.needs_all_rows(options)
    needs = Needs(labels=design, matrix=options.matrix, annotation=options.annotate, all_rows_for=all_rows_for)
    with workers_at(options.scheduler) as workers:
        # No name holds the rows as read, so that their memory is freed when preparation replaces them.
        prepared = prepare(of_samples(open_rows(data, options, needs, progress, workers), options), options)
        if needs.all_rows_for:
            prepared = prepared.held(needs.all_rows_for)
        progress("step_fitting")
        fitted = method.fit(prepared, options)
    return fitted.outcome(options, command)
