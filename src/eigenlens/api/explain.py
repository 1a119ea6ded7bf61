"""PCA worked step by step on the caller's own numbers."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.analysis.dataset import Dataset, ReadOptions, load_dataset
from eigenlens.analysis.language import language
from eigenlens.analysis.options import Options
from eigenlens.analysis.selection import missing_mask, take_columns, take_rows
from eigenlens.api.entry import input_paths
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language, phrase
from eigenlens.io.outputs import PathLike, replacing
from eigenlens.report.explain.derivation import Derivation, derive
from eigenlens.report.explain.narration import narrate
from eigenlens.report.page import render_page
from eigenlens.report.plain import sections_text

READ_OPTIONS = ReadOptions.__dataclass_fields__.keys() & Options.__dataclass_fields__.keys()
DOMINANT_SHARE = 0.9


class Explanation:
    """Prints as text, shows in a notebook and saves as a page. `values` holds the numbers of each step."""

    def __init__(
        self, values: Derivation, findings: Sequence[Finding], name: str, lang: Language, inputs: Sequence[Path] = ()
    ) -> None:
        self.values, self.findings, self.lang = values, tuple(findings), lang
        self._name, self._inputs = name, inputs

    def text(self, lang: Language | None = None, width: int = 100) -> str:
        lang = lang or self.lang
        return sections_text(self._title(lang), narrate(self.values, self.findings, lang), width)

    def html(self, lang: Language | None = None) -> str:
        """One page that needs no network."""
        lang = lang or self.lang
        return render_page(self._title(lang), [], narrate(self.values, self.findings, lang), lang)

    def save(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the page."""
        with replacing(path, self._inputs) as draft:
            draft.write_text(self.html(lang), encoding="utf-8", errors="backslashreplace")
        return Path(path)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        # In a frame, since the page's styles and scripts must not reach the notebook's own.
        return f'<iframe srcdoc="{escape(self.html())}" width="100%" height="720" style="border: 0"></iframe>'

    def _title(self, lang: Language) -> str:
        title = phrase("explain_title", lang)
        return phrase("report_title", lang, method=title, name=self._name) if self._name else title


def explain(
    data: Any,
    k: int | float | str | None = None,
    *,
    scale: bool | str = False,
    lang: Language | None = None,
    **reading: Any,
) -> Explanation:
    """Derive PCA on a file, frame, array or list of rows.

    `k` is the number of components to keep, or a share of the variance. The data is centred, and scaled only if
    `scale` is True, "unit" or "pareto". `reading` takes the options of `analyze` that say how to read a table.
    """
    k = reading.pop("n_components", k)
    if unknown := sorted(reading.keys() - READ_OPTIONS):
        raise TypeError(
            f"explain has no option {unknown[0]!r}. It has k, scale, lang, {', '.join(sorted(READ_OPTIONS))}."
        )
    options = Options.from_keywords({"k": k, "scale": scale, "lang": lang, **reading})
    if isinstance(options.k, str) or options.scale == "auto":
        raise InputError("explain makes no choices of its own. Give k as a number, and scale as none, unit or pareto.")
    dataset = load_dataset(data, ReadOptions(**{name: getattr(options, name) for name in READ_OPTIONS}))
    complete, findings = _complete_rows(dataset)
    names = complete.display_names or complete.feature_names
    values = derive(complete.values, complete.sample_ids, names, options.k, options.scale)
    shares = (values.model.column_spreads / values.model.scale / values.model.total_spread) ** 2
    if options.scale == "none" and len(names) > 1 and shares.max() > DOMINANT_SHARE:
        findings.append(Finding("column_dominates", {"feature": names[shares.argmax()], "share": float(shares.max())}))
    name = Path(dataset.source).name if isinstance(data, PathLike) else ""
    return Explanation(values, [*dataset.findings, *findings], name, language(options.lang), input_paths(data, options))


def _complete_rows(dataset: Dataset) -> tuple[Dataset, list[Finding]]:
    """Estimating missing cells would be a second method to explain."""
    missing, findings = missing_mask(dataset.values), []
    if missing is None:
        return dataset, []
    empty = missing.all(axis=0)
    if empty.any() and not empty.all():
        names = [dataset.feature_names[j] for j in np.flatnonzero(empty)]
        findings.append(Finding("empty_features", {"count": len(names), "names": names}))
        dataset, missing = take_columns(dataset, np.flatnonzero(~empty)), missing[:, ~empty]
    rows = np.flatnonzero(~missing.any(axis=1))
    if len(rows) < 2:
        raise InputError(
            f"{dataset.source} has {len(rows)} rows with no missing cell, and explain needs at least 2. "
            "Leave out the emptiest columns with --ignore, or run the analysis, which estimates missing cells."
        )
    if len(rows) < len(missing):
        findings.append(Finding("explain_incomplete_rows", {"count": len(missing) - len(rows), "kept": len(rows)}))
    return take_rows(dataset, rows), findings
