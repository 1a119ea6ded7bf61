"""PCA worked step by step on the caller's own numbers."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.analysis.run import read_options
from eigenlens.data.dataset import Dataset, load_dataset
from eigenlens.data.selection import missing_mask, take_rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language, phrase
from eigenlens.io.write.outputs import PathLike, replacing
from eigenlens.language import language
from eigenlens.options import Options, Reading, input_paths
from eigenlens.prepare.preparation import prepare
from eigenlens.report.page import render_page
from eigenlens.report.terminal import sections_text
from eigenlens.tools.explain.derivation import Derivation, derive
from eigenlens.tools.explain.narration import narrate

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
        # Without a base of its own, a link to a step would load the notebook's address into the frame.
        page = self.html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe srcdoc="{escape(page)}" width="100%" height="720" style="border: 0"></iframe>'

    def _title(self, lang: Language) -> str:
        title = phrase("explain_title", lang)
        return phrase("report_title", lang, method=title, name=self._name) if self._name else title


def explain(
    data: Any,
    k: int | float | str | None = None,
    *,
    scale: bool | str = False,
    log: bool | None = None,
    normalize: bool | None = None,
    lang: Language | None = None,
    **reading: Any,
) -> Explanation:
    """Derive PCA on a file, frame, array or list of rows.

    `k` is the number of components to keep, or a share of the variance. The data is centred, and scaled only if
    `scale` is True, "unit", "pareto" or "auto". `log`, `normalize` and the options in `reading`, which say how to read
    a table, are those of `analyze`: counts are brought to equal totals and logged by default.
    """
    k = reading.pop("n_components", k)
    if unknown := sorted(reading.keys() - set(Reading.declarations())):
        raise TypeError(
            f"explain has no option {unknown[0]!r}. "
            f"It has k, scale, log, normalize, lang, {', '.join(sorted(Reading.declarations()))}."
        )
    options = Options(k=k, scale=scale, log=log, normalize=normalize, lang=lang, **reading)  # type: ignore[arg-type]
    if isinstance(options.k, str):
        raise InputError(f"-k {options.k} is a rule, which explain does not apply. Give k as a number or a share.")
    prepared = prepare(load_dataset(data, read_options(options)), options)
    dataset, incomplete = _complete_rows(prepared.dataset)
    # The centring step tells of a scaling that was asked for.
    findings = [found for found in prepared.findings if not found.code.startswith("scale_asked")] + incomplete
    names = dataset.display_names or dataset.feature_names
    values = derive(dataset.values, dataset.sample_ids, names, options.k, prepared.scale)
    shares = (values.model.column_spreads / values.model.scale / values.model.total_spread) ** 2
    if prepared.scale == "none" and len(names) > 1 and shares.max() > DOMINANT_SHARE:
        findings.append(Finding("column_dominates", {"feature": names[shares.argmax()], "share": float(shares.max())}))
    name = Path(dataset.source).name if isinstance(data, PathLike) else ""
    return Explanation(values, [*dataset.findings, *findings], name, language(options.lang), input_paths(data, options))


def _complete_rows(dataset: Dataset) -> tuple[Dataset, list[Finding]]:
    """Estimating missing cells would be a second method to explain."""
    missing = missing_mask(dataset.values)
    if missing is None:
        return dataset, []
    rows = np.flatnonzero(~missing.any(axis=1))
    if len(rows) < 2:
        raise InputError(
            f"{dataset.source} has {len(rows)} rows with no missing cell, and explain needs at least 2. "
            "Leave out the emptiest columns with --ignore, or run the analysis, which estimates missing cells."
        )
    finding = Finding("explain_incomplete_rows", {"count": len(missing) - len(rows), "kept": len(rows)})
    return take_rows(dataset, rows), [finding]
