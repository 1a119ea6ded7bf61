"""The options of `explain`: some of those of an analysis, and all that say how to read a table."""

from dataclasses import replace

from eigenlens.options import Options, Reading, SingleSteps

_SHARED = Options.declarations()

EXPLAINING = {
    "k": replace(_SHARED["k"], help="Components to keep: a number, or a share of the variance such as 0.9."),
    "scale": replace(
        _SHARED["scale"],
        default="none",
        help="Divide each feature by its standard deviation (unit) or the root of that (pareto), "
        "or choose as eigenlens DATA does (auto). The default is none.",
    ),
    **{name: _SHARED[name] for name in ("recipe", "log", "normalize", "top_variable", *SingleSteps.declarations())},
    **{name: _SHARED[name] for name in (*Reading.declarations(), "lang")},
}
