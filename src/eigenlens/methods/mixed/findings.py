"""What there is to say of the variables of a mixed fit."""

from collections.abc import Iterator

import numpy as np

from eigenlens.data.batch import items_at
from eigenlens.findings import Finding
from eigenlens.io.table import about
from eigenlens.methods.mixed.axes import MixedAxes
from eigenlens.methods.mixed.coding import MISSING
from eigenlens.methods.mixed.terms import Terms
from eigenlens.prepare.prepared import Prepared

PLOTTED, NAMED_VARIABLES = 2, 3
# Categories with under this share of the samples are rare, and a component is theirs if they give it this much.
RARE, MOST_OF_A_COMPONENT = 0.02, 0.5


def on_links(model: MixedAxes, terms: Terms) -> Iterator[Finding]:
    is_rare = ~model.coding.is_number & (model.coding.counts < RARE * len(terms.sample))
    for component, links in enumerate(model.links.T[:PLOTTED]):
        closest = np.argsort(-links.round(9), kind="stable")[:NAMED_VARIABLES].tolist()
        names = [f"{terms.variables[variable]} ({links[variable]:.2f})" for variable in closest]
        yield Finding("mixed_links", {"component": f"PC{component + 1}", "names": names}, "result")
        shares = model.axes[:, component] ** 2 * is_rare
        if shares.sum() > MOST_OF_A_COMPONENT:
            largest = [term for term in np.argsort(-shares)[:NAMED_VARIABLES] if shares[term] > shares.max() / 10]
            params = about([terms.names[term] for term in largest], component=f"PC{component + 1}", rare=RARE)
            yield Finding("mixed_rare", params, "problem")


def on_variables(model: MixedAxes, terms: Terms) -> Iterator[Finding]:
    coding, n = model.coding, len(terms.sample)
    numbers = int(coding.is_number.sum())
    sizes = {"numbers": numbers, "variables": len(coding.starts) - numbers, "categories": len(terms.categories)}
    if not len(terms.categories):
        yield Finding("mixed_only_numbers", level="problem")
    else:
        yield Finding("mixed_correspondence" if model.is_correspondence else "mixed_both", sizes)
    gaps = {
        "mixed_missing_numbers": np.where(coding.is_number, n - coding.counts, 0),
        "mixed_missing_categories": np.where(coding.codes == MISSING, coding.counts, 0),
    }
    for code, counts in gaps.items():
        if counts.any():
            names = items_at(terms.variables, coding.variables[counts > 0])
            yield Finding(code, about(names, cells=int(counts.sum())), "problem")
    if len(constant := np.flatnonzero(coding.dimensions == 0)):
        yield Finding("mixed_constant", about(items_at(terms.variables, constant)))


def on_supplementary(terms: Terms, prepared: Prepared) -> Iterator[Finding]:
    """Supplementary rows may have categories that no fitted row has."""
    if prepared.supplementary is None:
        return
    values, names, count = prepared.supplementary.sample.values, list[str](), 0
    for variable in np.unique(terms.coding.variables[terms.categories]).tolist():
        column = values[:, variable]
        new = column[(terms.coding.terms_of(variable, column) < 0) & ~np.isnan(column)]
        names += [f"{terms.variables[variable]} = {terms.level(variable, int(code))}" for code in np.unique(new)]
        count += len(new)
    if names:
        yield Finding("cells_of_new_categories", about(names, cells=count), "problem")
