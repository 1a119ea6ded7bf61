"""Components that a few people make, and whether those are duplicates or close relatives."""

from collections.abc import Iterator

import numpy as np

from eigenlens.arrays import Array
from eigenlens.findings import Finding
from eigenlens.genotypes.calls import copies_of
from eigenlens.genotypes.panel import Panel
from eigenlens.stats.tables import sample_indices

# KING's bounds on kinship (Manichaikul et al., 2010), under which a pair is no duplicate, or beyond the second degree.
DUPLICATE, CLOSE = 2**-1.5, 2**-3.5
MOST_COMPARED, COMPARED_VARIANTS = 60, 20_000
FEWEST_VARIANTS = 500  # among fewer, unrelated people pass for close relatives
FAR_OUT = 2.0  # standard deviations, from which a person helps to make a component
LEAST_SHARE = 0.3  # of a component's variance
LONE_DEVIATIONS, MOST_LONE = 6, 5  # smartpca's bound for an outlier


def on_few_people(scores: Array, panel: Panel, rows: Array) -> Iterator[Finding]:
    """`rows` are the variants that were fitted. Each pair is named once, for the first component that it makes."""
    shares = scores**2 / np.maximum((scores**2).sum(axis=0), np.finfo(float).tiny)
    suspects = {column: _farthest(own) for column, own in enumerate(shares.T)}
    suspects = {column: people for column, people in suspects.items() if shares[people, column].sum() >= LEAST_SHARE}
    if not suspects:
        return
    everyone, ids, named = np.unique(np.concatenate(list(suspects.values()))), panel.people.sample_ids, set[str]()
    copies = copies_of(panel.codes, rows[sample_indices(len(rows), COMPARED_VARIANTS)], everyone)
    for column, people in suspects.items():
        kinships = kinship(copies[:, np.searchsorted(everyone, people)])
        sides = np.sign(scores[people, column])
        are_close = np.triu((kinships > CLOSE) & (sides[:, None] == sides) & (len(rows) >= FEWEST_VARIANTS), 1)
        component = {"component": f"PC{column + 1}"}
        if (share := shares[people[are_close.any(axis=0) | are_close.any(axis=1)], column].sum()) >= LEAST_SHARE:
            pairs = {
                " & ".join(ids[row] for row in sorted(people[pair])): kinships[*pair] for pair in np.argwhere(are_close)
            }
            if not named.issuperset(pairs):
                code = "genotypes_duplicates" if min(pairs.values()) > DUPLICATE else "genotypes_relatives"
                sizes = {"share": float(share), "kinship": float(max(pairs.values()))}
                yield Finding(code, component | {"count": len(pairs), "names": list(pairs), **sizes}, "problem")
            named.update(pairs)
        elif 0 < len(lone := people[shares[people, column] * len(scores) > LONE_DEVIATIONS**2]) <= MOST_LONE:
            params = {
                "count": len(lone),
                "names": [ids[row] for row in lone],
                "share": float(shares[lone, column].sum()),
            }
            if params["share"] >= LEAST_SHARE:  # type: ignore[operator]
                yield Finding("genotypes_lone", component | params, "problem")


def kinship(copies: Array) -> Array:
    """KING's estimate for each pair of columns, which holds whatever their populations are."""
    is_called, is_mixed, has_none, has_two = (
        marks.astype(np.float32) for marks in (copies >= 0, copies == 1, copies == 0, copies == 2)
    )
    opposite, mixed = has_none.T @ has_two, is_mixed.T @ is_called
    fewer = np.maximum(np.minimum(mixed, mixed.T), 1)
    squares = 4 * (opposite + opposite.T) + mixed + mixed.T - 2 * is_mixed.T @ is_mixed
    return np.where(fewer > 1, 0.5 - squares / (4 * fewer), 0)


def _farthest(shares: Array) -> Array:
    far = np.flatnonzero(shares * len(shares) > FAR_OUT**2)
    return far[np.argsort(-shares[far], kind="stable")[:MOST_COMPARED]]
