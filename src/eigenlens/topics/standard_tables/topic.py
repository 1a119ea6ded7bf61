"""Every fit has the tables. They are on the page for tall tables of modest width, and written when asked for."""

from collections.abc import Sequence

from eigenlens.analysis.parts.base import OwnPart
from eigenlens.analysis.sample_tables import table_of_scored
from eigenlens.analysis.topic import Finished, Topic
from eigenlens.io.write.tables import by_component
from eigenlens.model import Decomposition
from eigenlens.topics.standard_tables.part import MOST_ROWS, StandardTablesPart, on_rotation
from eigenlens.topics.standard_tables.solution import Solution


class StandardTables(Topic):
    def of_fit(self, finished: Finished, pca: Decomposition) -> Sequence[OwnPart]:
        options, variance = finished.options, finished.summary.variance
        if options.method != "pca" and not (options.rotation or options.composite):
            return ()
        k, tables = variance.n_components, {}
        solution = Solution.of(pca.truncate(k), options.rotation, sums_positive=options.composite)
        if options.rotation:
            tables["rotated_scores"] = table_of_scored(
                finished.measured, lambda block: by_component(block.scores[:, :k] @ solution.from_scores, "RC")
            )
        is_modest = 1 < pca.n_features <= min(MOST_ROWS, pca.n_samples - 1)
        part = StandardTablesPart(
            solution=solution,
            variance=variance,
            is_asked=options.wants_standard_tables,
            is_shown=options.wants_standard_tables or is_modest,
            findings=tuple(on_rotation(solution)),
            row_tables=tables,
        )
        return [part]


TOPIC = StandardTables()
