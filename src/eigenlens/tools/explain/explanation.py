"""PCA worked step by step on the caller's own numbers."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np

from eigenlens.data.batch import Batch
from eigenlens.data.held import read_rows
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io.write.outputs import PathLike
from eigenlens.language import language
from eigenlens.options import Options, command_text, input_paths
from eigenlens.prepare.training import prepare
from eigenlens.report.part import Say
from eigenlens.report.result import Result
from eigenlens.report.terminal import sections_text
from eigenlens.tools.explain.derivation import Derivation, derive
from eigenlens.tools.explain.narration import DerivationPart
from eigenlens.tools.explain.options import EXPLAINING

DOMINANT_SHARE = 0.9


class Explanation:
    """The result of `explain`. It prints as text, shows in a notebook and saves as a page.

    Attributes
    ----------
    values : Derivation
        The numbers of each step: `mean`, `centred`, `covariance`, `eigenvalues`, `eigenvectors` (features x
        components), `variance_ratio`, `scores` and `singular_values`. Of a large table they hold a corner.
    findings : tuple of Finding
        What was decided in reading and preparing the table.
    lang : {"en", "zh"}
        The language of the text and the page, unless they are asked for in another.

    Examples
    --------
    >>> import eigenlens
    >>> explanation = eigenlens.explain([(1, 2), (3, 4), (5, 1), (2, 3)])
    >>> explanation.values.mean
    array([2.75, 2.5 ])
    """

    def __init__(
        self,
        values: Derivation,
        findings: Sequence[Finding],
        name: str,
        lang: Language,
        inputs: Sequence[Path] = (),
        command: str = "",
    ) -> None:
        self.values, self.findings, self.lang = values, tuple(findings), lang
        self._name, self._inputs, self._command = name, inputs, command

    def text(self, lang: Language | None = None, width: int = 100) -> str:
        """The steps as plain text, without the drawings.

        Parameters
        ----------
        lang : {"en", "zh"}, optional
            By default the explanation's own.
        width : int, default 100
            The columns at which prose is wrapped.

        Returns
        -------
        str

        Examples
        --------
        >>> import eigenlens
        >>> eigenlens.explain([(1, 2), (3, 4), (5, 1), (2, 3)]).text("en").splitlines()[0]
        'PCA step by step'
        """
        result = result_of(self, lang)
        return sections_text(result.title, result.parts[0].sections(result.say), width)

    def html(self, lang: Language | None = None) -> str:
        """The steps as one page that needs no network.

        Parameters
        ----------
        lang : {"en", "zh"}, optional
            By default the explanation's own.

        Returns
        -------
        str

        Examples
        --------
        >>> import eigenlens
        >>> "<math" in eigenlens.explain([(1, 2), (3, 4), (5, 1), (2, 3)]).html()
        True
        """
        return result_of(self, lang).page()

    def save(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the page.

        Parameters
        ----------
        path : str or path
            The file to write.
        lang : {"en", "zh"}, optional
            By default the explanation's own.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import eigenlens
        >>> eigenlens.explain([(1, 2), (3, 4), (5, 1), (2, 3)]).save("steps.html").name
        'steps.html'
        """
        return result_of(self, lang).save_page(path)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        # In a frame, since the page's styles and scripts must not reach the notebook's own.
        # Without a base of its own, a link to a step would load the notebook's address into the frame.
        page = self.html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        frame = f'<iframe srcdoc="{escape(page)}" width="100%" height="720" style="border: 0"></iframe>'
        # An untrusted notebook drops the frame. The text is hidden only where it follows one.
        text = f'<pre class="eigenlens-steps">{escape(self.text())}</pre>'
        return f"{frame}{text}<style>iframe + .eigenlens-steps {{ display: none !important; }}</style>"


def result_of(explanation: Explanation, lang: Language | None = None) -> Result[Say]:
    """The steps as a result, with no findings above them."""
    say = Say(lang or explanation.lang)
    title = say("explain_title")
    return Result(
        say=say,
        parts=[
            DerivationPart(derivation=explanation.values, command=explanation._command, findings=explanation.findings)
        ],
        title=say("report_title", method=title, name=explanation._name) if explanation._name else title,
        headlines=(),
        inputs=explanation._inputs,
    )


def explain(
    data: object,
    k: int | float | str | None = None,
    *,
    scale: bool | str = False,
    log: bool | None = None,
    normalize: bool | None = None,
    lang: Language | None = None,
    **reading: object,
) -> Explanation:
    """Derive PCA step by step on a table's own numbers.

    Parameters
    ----------
    data : path, frame, array or list of rows
        The table. Rows with a missing cell are left out.
    k : int or float, optional
        The components to keep, or a share of the variance. By default 1 of two columns, and otherwise 2.
    scale : bool or {"none", "unit", "pareto", "auto"}, default False
        By default the data is only centred, as in a textbook. True is "unit", and "auto" chooses as `analyze` does.
    log, normalize : bool, optional
        As in `analyze`: by default the data gets its field's recipe.
    lang : {"en", "zh"}, optional
        By default that of the locale.
    **reading
        The options of `analyze` that say how to read and prepare a table, such as `ignore` or `recipe`.

    Returns
    -------
    Explanation
        Print it, show it in a notebook, or save it as a page.

    Examples
    --------
    >>> import eigenlens
    >>> explanation = eigenlens.explain([(1, 2), (3, 4), (5, 1), (2, 3)])
    >>> explanation.values.eigenvalues.round(4)
    array([3.3333, 1.25  ])
    """
    count = reading.pop("n_components", k)
    if unknown := sorted(reading.keys() - EXPLAINING.keys()):
        raise TypeError(f"explain has no option {unknown[0]!r}. It has {', '.join(EXPLAINING)}.")
    options = Options.from_keywords(dict(reading, k=count, scale=scale, log=log, normalize=normalize, lang=lang))
    if isinstance(options.k, str):
        raise InputError(f"-k {options.k} is a rule, which explain does not apply. Give k as a number or a share.")
    prepared = prepare(read_rows(data, options), options)
    samples, incomplete = _complete_rows(prepared.rows.sample)
    # The centring step tells of a scaling that was asked for.
    findings = [found for found in prepared.findings if not found.code.startswith("scale_asked")] + incomplete
    names = samples.display_names or samples.feature_names
    values = derive(samples.values, samples.sample_ids, names, options.k, prepared.scale)
    findings += _dominant_column(values, names)
    name = Path(samples.schema.source).name if isinstance(data, PathLike) else ""
    command = command_text(None, {"data": data}, Options.from_keywords(dict(reading, log=log, normalize=normalize)))
    findings = [*prepared.rows.findings, *findings]
    return Explanation(values, findings, name, language(options.lang), input_paths(data, options), command)


def _dominant_column(values: Derivation, names: Sequence[str]) -> list[Finding]:
    """A note if nearly all the variance is that of one unscaled column."""
    shares = (values.model.column_spreads / values.model.total_spread) ** 2
    if values.scale == "none" and len(names) > 1 and shares.max() > DOMINANT_SHARE:
        return [Finding("column_dominates", {"feature": names[int(shares.argmax())], "share": float(shares.max())})]
    return []


def _complete_rows(samples: Batch) -> tuple[Batch, list[Finding]]:
    """Estimating missing cells would be a second method to explain."""
    missing = samples.missing_cells()
    if missing is None:
        return samples, []
    rows = np.flatnonzero(~missing.any(axis=1))
    if len(rows) < 2:
        raise InputError(
            f"{samples.schema.source} has {len(rows)} rows with no missing cell, and explain needs at least 2. "
            "Leave out the emptiest columns with --ignore, or run the analysis, which estimates missing cells."
        )
    finding = Finding("explain_incomplete_rows", {"count": len(missing) - len(rows), "kept": len(rows)})
    return samples.take(rows), [finding]
