"""--composite."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eigenlens.analysis.measuring import Scored
from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.sample_tables import table_of_scored
from eigenlens.analysis.topic import Finished, Topic
from eigenlens.arrays import Array
from eigenlens.data.batch import items_at
from eigenlens.data.infer import vocabulary as said
from eigenlens.data.infer.keys import key_columns
from eigenlens.findings import Finding
from eigenlens.io.table import about
from eigenlens.io.write.tables import Columns
from eigenlens.model import Decomposition
from eigenlens.options import Options
from eigenlens.stats.labels import Label
from eigenlens.topics.composite.part import CompositePart, Movement
from eigenlens.topics.composite.ranking import Formula, ranks
from eigenlens.topics.standard_tables.part import StandardTablesPart
from eigenlens.topics.standard_tables.solution import Solution

FURTHER_COMPONENTS, MOST_COMPARED = 2, 10
AGAINST = -0.3  # an indicator's correlation with the score, from which it is asked about
_YEAR = re.compile(r"(19|20)\d\d年?")


class Composite(Topic):
    def oriented(self, pca: Decomposition, options: Options) -> Decomposition:
        """A high score must mean high indicators, or adding up the components would rank the best last."""
        if not options.composite:
            return pca
        return replace(pca, axes=np.where(pca.axes.sum(axis=1, keepdims=True) < -1e-9, -pca.axes, pca.axes))

    def of_fit(self, finished: Finished, pca: Decomposition) -> Sequence[OwnPart]:
        if not finished.options.composite:
            return ()
        tables, measured = finished.summary.rotation, finished.measured
        assert isinstance(tables, StandardTablesPart)
        formula = Formula.of(tables.solution)
        scores = np.concatenate([formula.scores(block.scores) for block in measured.blocks])
        columns = {"score": scores, "rank": ranks(scores)}
        if (years := _years(finished)) is not None:
            columns["rank_in_year"] = ranks(scores, years)

        def of_block(block: Scored) -> Columns:
            return {name: column[block.rows] for name, column in columns.items()}

        movements = list(_movements(measured.scores, pca, tables.solution))
        part = CompositePart(
            formula=formula,
            prefix=tables.solution.prefix,
            ids=measured.in_hand.sample_ids,
            columns={name: column[measured.positions] for name, column in columns.items()},
            movements=movements,
            findings=tuple(_findings(finished, formula, tables.solution, movements)),
            row_tables={"composite": table_of_scored(measured, of_block)},
        )
        return [part]


TOPIC = Composite()


def _years(finished: Finished) -> Array | None:
    """A code for each sample's year, where several samples share each of several."""
    sample, rows = finished.prepared.rows.sample, finished.prepared.rows
    key = sample.schema.key
    written = dict(key_columns(key, sample.sample_ids)) if key else {}
    named = [name for name in (*key, *sample.labels) if said.is_named(name, said.YEAR)]
    named += [name for name, cells in written.items() if all(map(_YEAR.fullmatch, cells))]
    if not named:
        return None
    if named[0] in key:
        cells = (cell for block in finished.measured.blocks for cell in key_columns(key, block.ids)[named[0]])
        codes = Label.category(named[0], cells).values
    else:
        codes = np.nan_to_num(rows.labels(named[:1])[named[0]].values, nan=-1)
    return codes if 1 < len(np.unique(codes)) <= len(codes) / 2 else None


def _movements(scores: Array, pca: Decomposition, kept: Solution) -> Iterator[Movement]:
    """Among the samples in hand, for each number of components near the kept one."""
    k, own = kept.pca.n_components, ranks(Formula.of(kept).scores(scores))
    most = min(k + FURTHER_COMPONENTS, pca.rank, scores.shape[1])
    for count in range(max(most - MOST_COMPARED, 0) + 1, most + 1):
        solution = kept if count == k else Solution.of(pca.truncate(count), kept.rotation, sums_positive=True)
        other = ranks(Formula.of(solution).scores(scores))
        moves = abs(other - own)
        agreement = float(np.corrcoef(own, other)[0, 1]) if moves.any() else 1.0
        share = float(pca.variance_ratio[:count].sum())
        yield Movement(count, share, agreement, float(moves.mean()), int(moves.max()))


def _findings(finished: Finished, formula: Formula, kept: Solution, movements: list[Movement]) -> Iterator[Finding]:
    in_hand, k = finished.measured.in_hand, kept.pca.n_components
    scores = formula.scores(finished.measured.scores)
    ends = {"first": in_hand.sample_ids[int(scores.argmax())], "last": in_hand.sample_ids[int(scores.argmin())]}
    yield Finding("composite_rotated" if kept.rotation else "composite_weighted", {"count": k})
    if len(in_hand) == finished.measured.count:
        yield Finding("composite_ranked", ends, "result")
    if near := [movement for movement in movements if abs(movement.k - k) == 1]:
        moves = {"mean": max(each.mean_move for each in near), "most": max(each.largest_move for each in near)}
        yield Finding("composite_moves", moves, "result")
    in_deviations = formula.of_scores * kept.pca.spreads
    correlations = kept.loadings @ in_deviations / np.linalg.norm(in_deviations)
    are_negated = np.array([name in in_hand.schema.negated for name in in_hand.feature_names])
    for code, are_meant in ("composite_against", ~are_negated), ("composite_against_reversed", are_negated):
        if len(against := np.flatnonzero(are_meant & (correlations < AGAINST))):
            yield Finding(code, about(items_at(in_hand.display_names or in_hand.feature_names, against)), "problem")
