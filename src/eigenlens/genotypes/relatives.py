"""Components that a few people make, and whether those are duplicates or close relatives."""

from collections.abc import Iterator, Sequence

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
    """`rows` are the variants that were fitted. A family is named once, for the first component that it makes."""
    shares = scores**2 / np.maximum((scores**2).sum(axis=0), np.finfo(float).tiny)
    suspects = {column: _farthest(own) for column, own in enumerate(shares.T)}
    suspects = {column: people for column, people in suspects.items() if shares[people, column].sum() >= LEAST_SHARE}
    if not suspects:
        return
    everyone, ids = np.unique(np.concatenate(list(suspects.values()))), panel.people.sample_ids
    copies = copies_of(panel.codes, rows[sample_indices(len(rows), COMPARED_VARIANTS)], everyone)
    is_named, made_again = np.zeros(len(scores), bool), []
    for column, people in suspects.items():
        component, own_shares = f"PC{column + 1}", shares[:, column]
        kinships, sides = kinship(copies[:, np.searchsorted(everyone, people)]), np.sign(scores[people, column])
        are_close = np.triu((kinships > CLOSE) & (sides[:, None] == sides) & (len(rows) >= FEWEST_VARIANTS), 1)
        pairs = people[np.argwhere(are_close)]
        related = np.unique(pairs)
        if (share := float(own_shares[related].sum())) < LEAST_SHARE:
            yield from _on_lone(component, own_shares, ids)
        elif own_shares[related[~is_named[related]]].sum() < share / 2:
            made_again.append(component)
        else:
            is_named[related] = True
            names = [f"{ids[min(pair)]} & {ids[max(pair)]}" for pair in pairs]
            code = "genotypes_duplicates" if kinships[are_close].min() > DUPLICATE else "genotypes_relatives"
            sizes = {"count": len(names), "share": share, "kinship": float(kinships[are_close].max())}
            yield Finding(code, {"component": component, "names": names, **sizes}, "problem")
    if made_again:
        yield Finding("genotypes_same_relatives", {"names": made_again}, "problem")


def _on_lone(component: str, shares: Array, ids: Sequence[str]) -> Iterator[Finding]:
    lone = np.flatnonzero(shares * len(shares) > LONE_DEVIATIONS**2)
    if len(lone) <= MOST_LONE and (share := float(shares[lone].sum())) >= LEAST_SHARE:
        params = {
            "component": component,
            "count": len(lone),
            "names": [ids[row] for row in lone.tolist()],
            "share": share,
        }
        yield Finding("genotypes_lone", params, "problem")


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
