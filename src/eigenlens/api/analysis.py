"""The result of `analyze` and `project`."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eigenlens.analysis import project as projection
from eigenlens.analysis.method import OwnModel
from eigenlens.analysis.model import AnalysisModel
from eigenlens.analysis.parts.base import View
from eigenlens.analysis.plots import Plots
from eigenlens.analysis.summary import Summary
from eigenlens.api.cells import write_back
from eigenlens.api.frames import as_frame, library_for
from eigenlens.data.held import own_index
from eigenlens.errors import InputError
from eigenlens.findings import Finding, Language
from eigenlens.io.write.outputs import PathLike, replacing
from eigenlens.json_values import JSON
from eigenlens.language import language
from eigenlens.options import Options, input_paths
from eigenlens.report.page import Grid
from eigenlens.report.result import MODEL, SUMMARY, Result, check_folder

if TYPE_CHECKING:
    from anndata import AnnData

_NEEDS = {
    "corrected": "batch=",
    "varimax": "varimax=True",
    "promax": "promax=True",
    "oblimin": "oblimin=True",
    "rotated_scores": "varimax=True",
    "composite": "composite=True",
    "loading_intervals": "bootstrap=",
    "supplementary_scores": "supplementary_rows=",
}


class Analysis:
    """Tables, findings, charts and a model, as `analyze` and `project` give them.

    Each name in `tables` is an attribute that gives a labelled frame in the caller's frame library.

    Parameters
    ----------
    summary, model, data, options
        What a run found and read. `analyze` and `project` pass them; there is no need to.

    Attributes
    ----------
    scores, loadings, variance, outliers : frame
        The usual tables.
    tables : tuple of str
        The names of all the tables that this analysis has.
    n_components : int
        How many components were kept.
    findings : tuple of Finding
        Every decision and observation, problems first. `finding.message(lang)` words one.
    summary : Summary
        Everything that the report shows, as typed parts. `summary.headlines` are the main findings.
    plot : Plots
        The charts: `.scree()`, `.scores()`, `.biplot()` and others.
    model : AnalysisModel
        The preparation, components and limits, for new samples. None for the analysis of a matrix.
    lang : {"en", "zh"}
        The language of the report and the charts.

    Examples
    --------
    >>> import eigenlens
    >>> analysis = eigenlens.analyze(eigenlens.example_path(), k=2)
    >>> len(analysis.scores), analysis.n_components
    (342, 2)
    >>> analysis.tables[:4]
    ('scores', 'loadings', 'variance', 'outliers')
    """

    def __init__(self, summary: Summary, model: AnalysisModel | OwnModel | None, data: object, options: Options):
        self.summary, self.model, self.lang = summary, model, language(options.lang)
        self._inputs, self._xlsx = (*input_paths(data, options), *summary.data.inputs), options.xlsx
        self._tables = self._result().tables()
        self._library = library_for(data)
        index = own_index(data, summary.data.id_column, summary.data.samples_in)
        self._index = None if index is None or summary.data.places is None else index[summary.data.places]

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Every decision and observation, problems first. `finding.message(lang)` words one."""
        return self.summary.all_findings

    @property
    def n_components(self) -> int:
        """How many components were kept."""
        return self.summary.variance.n_components

    @property
    def tables(self) -> tuple[str, ...]:
        """The names of the tables, each of which is an attribute."""
        return tuple(self._tables)

    @cached_property
    def plot(self) -> Plots:
        """The charts: `.scree()`, `.scores()`, `.biplot()` and others."""
        return Plots(self.summary, self.lang)

    def to_dict(self, lang: Language | None = None) -> dict[str, JSON]:
        """Give the content of summary.json.

        Parameters
        ----------
        lang : {"en", "zh"}, optional
            The language of the findings' messages. By default the analysis's own.

        Returns
        -------
        dict
            Only what strict JSON can hold. A part or a limit that does not apply is None.

        Examples
        --------
        >>> import eigenlens
        >>> eigenlens.analyze(eigenlens.example_path()).to_dict()["scale"]
        'unit'
        """
        return self._result(lang).json()

    def report(self, path: PathLike, lang: Language | None = None) -> Path:
        """Write the report as one HTML file that needs no network.

        Parameters
        ----------
        path : str or path
            The file to write.
        lang : {"en", "zh"}, optional
            By default the analysis's own.

        Returns
        -------
        Path
            The file.

        Examples
        --------
        >>> import eigenlens
        >>> eigenlens.analyze(eigenlens.example_path()).report("penguins.html", lang="zh").name
        'penguins.html'
        """
        return self._result(lang).save_page(path)

    def save(self, path: PathLike) -> None:
        """Write the model, with all its preparation, for `eigenlens.load` and `project`.

        Parameters
        ----------
        path : str or path
            The file to write. It holds no pickle.

        Examples
        --------
        >>> import eigenlens
        >>> eigenlens.analyze(eigenlens.example_path(), k=2).save("penguins.npz")
        >>> eigenlens.load("penguins.npz").n_components
        2
        """
        with replacing(path, self._inputs) as draft:
            self._saveable().save(draft)

    def write(
        self, folder: PathLike, *, figures: str | None = None, all_tables: bool = False, xlsx: bool = False
    ) -> Path:
        """Write the files that the command does: all of them, or none.

        Parameters
        ----------
        folder : str or path
            It is made if need be.
        figures : {"png", "svg", "pdf"}, optional
            Also write each chart, in the subfolder figures.
        all_tables : bool
            Also write correlations, contributions, cos2, associations, imputed values and the reconstruction.
        xlsx : bool
            Also write those tables as one workbook. `analyze(xlsx=True)` does so too, and adds the standard tables.

        Returns
        -------
        Path
            The folder.

        Examples
        --------
        >>> import eigenlens
        >>> folder = eigenlens.analyze(eigenlens.example_path()).write("penguins")
        >>> sorted(path.name for path in folder.iterdir())
        ['loadings.csv', 'model.npz', 'outliers.csv', 'report.html', 'scores.csv', 'summary.json', 'variance.csv']
        """
        check_results(folder, self._inputs, is_projection=self.summary.training is not None)
        self._result().write(folder, figures=figures, all_tables=all_tables, xlsx=xlsx or self._xlsx)
        return Path(folder)

    def project(self, data: object, **options: object) -> "Analysis":
        """Place new samples on these components, and test them against the outlier limits.

        Parameters
        ----------
        data : path, frame or array
            The new samples. Their columns are matched to the model's by name.
        **options
            Those of `analyze` that say how to read data.

        Returns
        -------
        Analysis
            Of the new samples.

        Examples
        --------
        >>> import eigenlens
        >>> analysis = eigenlens.analyze(eigenlens.example_path())
        >>> len(analysis.project([[39.1, 18.7, 181, 3750], [50.0, 15.2, 218, 5700]]).scores)
        2
        """
        return projected(self._saveable(), data, Options.from_keywords({"lang": self.lang} | options))

    def to_anndata(self, cells: "AnnData") -> "AnnData":
        """Write the components where scanpy looks for them: `obsm["X_pca"]`, `varm["PCs"]` and `uns["pca"]`.

        Cells and genes are matched by name, in any order. A cell that was not analysed gets NaN, and a gene that was
        not fitted gets 0. A projection, or a method without loadings, writes no `varm["PCs"]`.

        Parameters
        ----------
        cells : AnnData
            It is changed in place, but for its matrix.

        Returns
        -------
        AnnData
            The same object.

        Examples
        --------
        >>> import anndata, eigenlens, numpy
        >>> cells = anndata.AnnData(numpy.random.default_rng(0).normal(size=(30, 8)))
        >>> eigenlens.analyze(cells, k=3).to_anndata(cells).obsm["X_pca"].shape
        (30, 3)
        """
        names = [name for name in ("scores", "supplementary_scores") if name in self._tables]
        write_back(cells, self.summary, [self._tables[name] for name in names])
        return cells

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._tables:
            way_out = "" if name.startswith("_") else f" Its tables are {', '.join(self._tables)}."
            raise AttributeError(
                f"This analysis has no {name!r}." + (f" It needs {_NEEDS[name]}" if name in _NEEDS else way_out)
            )
        table = self._tables[name]
        frame = as_frame(table, self._library, self._index if table.by_sample else None)
        setattr(self, name, frame)
        return frame

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        result = self._result()
        return result.brief_text(self._variance_grid(result.say))

    def _repr_html_(self) -> str:
        result = self._result()
        return result.brief_html(self._variance_grid(result.say))

    def _saveable(self) -> AnalysisModel | OwnModel:
        if self.model is None:
            raise InputError(
                "A matrix does not say how to place new samples, so there is no model. Analyse the samples."
            )
        return self.model

    def _variance_grid(self, view: View) -> Grid | None:
        return None if view.cloud.shares is None else self.summary.variance.grid(view)

    def _result(self, lang: Language | None = None) -> Result[View]:
        return self.summary.result(lang or self.lang, self.model, self._inputs)


def projected(model: object, data: object, options: Options) -> Analysis:
    """The analysis of new samples on a model, an estimator or the path of either."""
    summary, frozen = projection.run(model, data, options)
    return Analysis(summary, frozen, data, options)


def check_results(folder: PathLike, inputs: Iterable[PathLike], *, is_projection: bool, corrects: bool = False) -> None:
    """Refuse at once a folder that the results could not go in."""
    names = ["scores.csv", "outliers.csv"]
    if not is_projection:
        names += [MODEL, "loadings.csv", "variance.csv"]
    elif Path(folder, MODEL).exists() and Path(folder, SUMMARY).exists():
        raise InputError(f"{folder} holds an analysis, whose results a projection would replace. Use another -o.")
    if corrects:
        names.append("corrected.csv")
    check_folder(folder, inputs, names)
