"""A summary, with the views of it that the report and the plots both draw."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.analysis.summary import BatchPart, Summary
from eigenlens.findings import Language, phrase, phrases
from eigenlens.report.cloud import MOST_COMPONENTS, MOST_LEVELS, Cloud


@dataclass(frozen=True, eq=False)
class Subject:
    summary: Summary
    lang: Language

    def say(self, code: str, /, **params: object) -> str:
        return phrase(code, self.lang, **params)

    def say_of_method(self, code: str, /, **params: object) -> str:
        """In the method's own words, where the catalogue has its name before the code."""
        own = f"{self.summary.methods.method}_{code}"
        return self.say(own if own in phrases(self.lang) else code, **params)

    def joined(self, sentences: Iterable[str]) -> str:
        return self.say("report_sentence_separator").join(sentences)

    def cloud_of(self, n_components: int) -> Cloud:
        scores, training, outliers = self.summary.scores, self.summary.training, self.summary.outliers
        k = min(n_components, scores.values.shape[1])
        ratio = self.summary.variance.ratio
        return Cloud(
            values=scores.values[:, :k],
            names=[f"{scores.prefix}{i + 1}" for i in range(k)],
            shares=ratio if len(ratio) >= k and np.isfinite(ratio[:k]).all() else None,
            ids=scores.ids,
            labels=scores.labels,
            keep=[row.row for row in outliers.worst] if outliers else (),
            behind=training.values[:, :k] if training and training.values.shape[1] >= k else None,
            lang=self.lang,
        )

    @cached_property
    def cloud(self) -> Cloud:
        return self.cloud_of(MOST_COMPONENTS)

    def before_correction(self, batch: BatchPart) -> Cloud:
        k = min(self.cloud.n_components, batch.scores_before.shape[1])
        values, names = batch.scores_before[:, :k], self.cloud.names[:k]
        return replace(self.cloud, values=values, names=names, shares=batch.ratio_before)

    @cached_property
    def colour(self) -> str | None:
        """The label that best accounts for the first two components, allowing for its number of levels."""
        summary = self.summary
        if summary.discriminant:
            return summary.discriminant.label
        n, association = len(summary.scores.values), summary.association
        explained = {}
        if association is not None:
            leading = np.nan_to_num(association.r_squared[:, :2])
            weights = np.ones(leading.shape[1]) if self.cloud.shares is None else self.cloud.shares[: leading.shape[1]]
            explained = dict(zip(association.labels, np.average(leading, axis=1, weights=weights), strict=True))

        def rank(name: str, levels: tuple[str, ...] | None) -> tuple[bool, float]:
            if summary.batch and name in summary.batch.kept:
                return True, 2
            # Each further colour must earn its place, or a finer split of the same groups would always win.
            merit = explained[name] - 0.03 * len(levels or ()) if name in explained else -2
            return 1 < len(levels or ()) <= min(MOST_LEVELS, n / 2), merit

        usable = [label for label in summary.scores.labels if label.levels is None or 1 < len(label.levels) < n]
        return max(usable, key=lambda label: rank(label.name, label.levels)).name if usable else None
