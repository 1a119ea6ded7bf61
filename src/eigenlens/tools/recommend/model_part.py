"""A recommender's report: how well it predicts, what its factors mean, and what it suggests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eigenlens.arrays import Array
from eigenlens.report.charts.basic import bar_chart, histogram, line_chart
from eigenlens.report.charts.scores import score_chart
from eigenlens.report.cloud import Cloud
from eigenlens.report.next_steps import NextStep
from eigenlens.report.page import Block, Figure, Grid, Section, Text
from eigenlens.report.part import Part, Say
from eigenlens.tools.recommend.model import RatingModel, best_rows
from eigenlens.version import __version__

POPULAR_ITEMS = 300
SHOWN_FACTORS = 3
LISTED_AT_AN_END = 5
LISTED_FAVOURITES = 10
COMPARED_ITEMS = 8
LISTED_ALIKE = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class RatingModelPart(Part[Say]):
    """The model itself. It names items, but no user."""

    model: RatingModel
    titles: Sequence[str]  # of all the items
    is_saved: bool = False  # it was fitted earlier, to other ratings than the reader's
    command: str = ""  # which places new users on it

    def next_steps(self, say: Say, files: Sequence[str], /) -> list[NextStep]:
        if not files:
            return [NextStep(say("next_save"), 'model.save("model.npz")')]
        return [NextStep(say("ratings_next"), self.command)]

    def json(self, say: Say, /) -> Mapping[str, object]:
        model = self.model
        return {
            "version": __version__,
            "method": "recommend",
            "n_ratings": len(model.rated_items),
            "n_users": len(model.users),
            "n_items": len(model.items),
            "n_components": model.rank,
            "regularization": model.penalty.factors,
            "bias_regularization": model.penalty.biases,
            "validation_rmse": model.validation.rmse if model.validation else None,
        }

    def sections(self, say: Say, /) -> list[Section]:
        say = say.under("ratings")
        if self.is_saved:
            return [Section(say("saved"), [self._origin(say)])]
        sections = [Section(say("accuracy"), self._accuracy(say)), Section(say("favourites"), self._favourites(say))]
        if self.model.rank:
            popular = best_rows(self.model.item_counts, POPULAR_ITEMS)
            sections.append(Section(say("tastes"), self._tastes(say, popular)))
            sections.append(Section(say("alike"), self._alike(say, popular[:COMPARED_ITEMS])))
        return [*sections, Section(say("data"), self._counts(say))]

    def _origin(self, say: Say) -> Text:
        model = self.model
        sizes = {"ratings": len(model.rated_items), "users": len(model.users), "items": len(model.items)}
        return Text(say("saved_text", **sizes))

    def _accuracy(self, say: Say) -> list[Block]:
        if (held_out := self.model.validation) is None:
            return []
        names = [say("mean_only"), say("biases_only"), say("with_factors")]
        errors = [held_out.mean_rmse, held_out.bias_rmse, held_out.rmses.min()]
        curve = {say("with_factors"): (held_out.penalties, held_out.rmses)}
        chosen = (self.model.penalty.factors, say("chosen"))
        by_penalty = line_chart(curve, say("penalty"), say("rmse"), log_x=True, x_mark=chosen)
        return [
            Text(say("accuracy_text", held_out=held_out.n_held_out)),
            Figure(bar_chart(names, errors, say("rmse"), ".3f"), say("baselines_caption"), half=True),
            Figure(by_penalty, say("path_caption"), half=True),
        ]

    def _favourites(self, say: Say) -> list[Block]:
        biases, counts = self.model.factors.items[:, 0], self.model.item_counts
        expected = self.model.in_rating_units(biases)
        rows = [(self.titles[row], expected[row], counts[row]) for row in best_rows(biases, LISTED_FAVOURITES)]
        return [Text(say("favourites_text")), Grid([say("item"), say("expected"), say("count")], rows)]

    def _tastes(self, say: Say, popular: Array) -> list[Block]:
        """The popular items at each end of the leading factors, and a map of them."""
        places = self.model.factors.items[popular, 1 : SHOWN_FACTORS + 1].astype(np.float64)
        names = [say("factor", number=number + 1) for number in range(places.shape[1])]
        count, rows = max(1, min(LISTED_AT_AN_END, len(popular) // 2)), []
        for name, column in zip(names, places.T, strict=True):
            rising = popular[np.argsort(column)]
            rows.append([name, self._listed(rising[::-1][:count]), self._listed(rising[:count])])
        blocks: list[Block] = [
            Text(say("tastes_text", count=len(popular))),
            Grid(["", say("one_end"), say("other_end")], rows),
        ]
        if len(names) > 1:
            cloud = Cloud.of(places, names=names, ids=[self.titles[row] for row in popular], lang=say.lang)
            blocks.append(Figure(score_chart(cloud), say("map_caption")))
        return blocks

    def _alike(self, say: Say, items: Array) -> list[Block]:
        rows = [(self.titles[item], self._listed(self.model.most_alike(item, LISTED_ALIKE).rows)) for item in items]
        return [Grid([say("item"), say("most_alike")], rows)]

    def _counts(self, say: Say) -> list[Block]:
        """How many ratings each user and each item has."""
        counts = {"users": np.diff(self.model.rated_starts), "items": self.model.item_counts}
        return [
            Figure(
                histogram({say(side): np.log10(values)}, say("log_count"), say(side)),
                say(f"{side}_caption", median=float(np.median(values))),
                half=True,
            )
            for side, values in counts.items()
        ]

    def _listed(self, items: Array) -> str:
        return " · ".join(self.titles[item] for item in items)
