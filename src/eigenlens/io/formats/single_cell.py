"""Matrix Market files, 10x folders and AnnData."""

import hashlib
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from eigenlens.errors import InputError, import_extra
from eigenlens.findings import Finding
from eigenlens.io.byte_stream import ByteStream, damage_reported, open_bytes
from eigenlens.io.cells import clean_text
from eigenlens.io.formats.frames import pandas_table
from eigenlens.io.formats.matrices import matrix_table
from eigenlens.io.limits import check_memory
from eigenlens.io.table import Table, about, column_names, listed, made_unique, text_array

_MATRIX_FILE = re.compile(r"(.*?)(matrix)?\.mtx(\.gz)?", re.IGNORECASE)
_GENES = "Gene Expression"
_SYMBOL_COLUMNS = ("gene_symbols", "gene_symbol", "feature_name", "gene_name", "symbol")


def matrix_in(folder: Path) -> Path:
    found = sorted(path for path in folder.iterdir() if _MATRIX_FILE.fullmatch(path.name))
    if len({_MATRIX_FILE.sub(r"\1", path.name) for path in found}) != 1:
        holds = f"several matrices: {listed([path.name for path in found])}" if found else "no matrix.mtx from 10x"
        raise InputError(f"{folder} is a folder with {holds}. Name the file to read.")
    return found[0]


def read_matrix_market(stream: ByteStream, path: Path | None) -> Table:
    """With barcodes and features beside it, a 10x matrix: genes in rows and cells in columns."""
    source = stream.source
    matrix = _matrix(stream)
    barcodes, features = _sibling(path, "barcodes"), _sibling(path, "features") or _sibling(path, "genes")
    if barcodes is None and features is None:
        return replace(matrix_table(matrix, source, owned=True), format="matrix market", sha256=stream.sha256)
    if barcodes is None or features is None:
        absent = "features.tsv" if barcodes else "barcodes.tsv"
        raise InputError(
            f"{source} is a 10x matrix, but {absent} is not beside it. Copy all three files to one folder."
        )

    digest = hashlib.sha256(stream.sha256.encode())
    genes = _lines(features, matrix.shape[0], "rows", digest)
    cells = _lines(barcodes, matrix.shape[1], "columns", digest)
    findings = [Finding("orientation_format", {"format": "10x"})]
    is_gene = np.array([len(gene) < 3 or gene[2] == _GENES for gene in genes])
    if is_gene.any() and not is_gene.all():
        kinds = sorted({gene[2] for gene, kept in zip(genes, is_gene, strict=True) if not kept})
        findings.append(Finding("read_other_features", about(kinds, features=int((~is_gene).sum()))))
        matrix, genes = matrix.tocsr()[is_gene], [gene for gene, kept in zip(genes, is_gene, strict=True) if kept]
    table = matrix_table(matrix.T, str(features.parent), owned=True)
    table = _named(table, "barcode", [cell[0] for cell in cells], [gene[0] for gene in genes])
    symbols = dict(zip(table.slots, (gene[min(1, len(gene) - 1)] for gene in genes), strict=True))
    table = replace(table, format="10x", hint="expression", display_names=symbols, is_transposed=True)
    return replace(table, paths=(barcodes, features), sha256=digest.hexdigest()).noting(*findings)


def _matrix(stream: ByteStream) -> Any:
    from scipy.io import mminfo, mmread

    text = io.BytesIO()
    for chunk in stream.chunks():
        check_memory(text.tell(), stream.source)
        text.write(chunk)
    size = text.tell()
    text.write(b"\n")
    with damage_reported(stream.source, "Matrix Market"):
        data = text.getvalue()
        if b"\0" in data:
            raise ValueError("it holds binary data")
        _, _, entries, *_ = mminfo(io.BytesIO(data))
        if entries > size:
            raise ValueError(f"it promises {entries:,} entries in {size:,} bytes")
        return mmread(io.BytesIO(data), spmatrix=False)


def _sibling(path: Path | None, kind: str) -> Path | None:
    """GEO puts a sample's name before each of the three file names."""
    if path is None or not (match := _MATRIX_FILE.fullmatch(path.name)):
        return None
    names = (f"{match[1]}{kind}.tsv{ending}" for ending in (".gz", ""))
    return next((path.with_name(name) for name in names if path.with_name(name).is_file()), None)


def _lines(path: Path, expected: int, direction: str, digest: Any) -> list[list[str]]:
    with open_bytes(path) as stream:
        lines = b"".join(stream.chunks()).decode("utf-8-sig", "replace").strip().splitlines()
        digest.update(stream.sha256.encode())
    if len(lines) != expected:
        raise InputError(
            f"{path} has {len(lines):,} lines, but the matrix has {expected:,} {direction}. "
            "Use the three files of one 10x run."
        )
    return [line.split("\t") for line in lines]


def _named(table: Table, id_name: str, ids: list[str], features: list[str]) -> Table:
    names, _, findings = column_names(features, table.source)
    id_name = made_unique([*names, id_name])[0][-1]
    texts = {id_name: text_array(map(clean_text, ids))}
    return replace(table, names=[id_name, *names], texts=texts, unnamed=frozenset()).noting(*findings)


def read_h5ad(file: IO[bytes], source: str, layer: str | None) -> Table:
    anndata = import_extra("anndata", "h5ad", "Reading an .h5ad file")
    import h5py  # It comes with anndata.

    with damage_reported(source, "AnnData"), h5py.File(file) as store:
        if "obs" not in store or "var" not in store:
            raise InputError(f"{source} is an HDF5 file, but not AnnData. Save it as .h5ad, or give the 10x folder.")
        check_layer(layer, list(store.get("layers", ())), "X" in store, source)
        # Only what is used is loaded: other layers and embeddings can be larger than the matrix.
        matrix = store[f"layers/{layer}" if layer else "X"]
        parts = list(matrix.values()) if isinstance(matrix, h5py.Group) else [matrix]
        check_memory(sum(part.nbytes for part in parts), source)
        values, obs, var = map(anndata.io.read_elem, (matrix, store["obs"], store["var"]))
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        if values.shape != (len(obs), len(var)):
            raise ValueError("its matrix does not have a row for each cell and a column for each gene")
        return replace(annotated_table(values, obs, var, source, owned=True), frame_library=None)


def anndata_table(data: Any, source: str, layer: str | None) -> Table:
    check_layer(layer, list(data.layers), data.X is not None, source)
    values = data.layers[layer] if layer else data.X
    values = values.to_memory() if hasattr(values, "to_memory") else values
    return annotated_table(
        values if hasattr(values, "nnz") else np.asarray(values), data.obs, data.var, source, owned=False
    )


def check_layer(layer: str | None, layers: list[str], has_matrix: bool, source: str) -> None:
    if layer not in layers and (layer or not has_matrix):
        way_out = f"Choose one of {listed(layers)} with --sheet." if layers else "It has no layers."
        raise InputError(f"{source} has no {f'layer {layer}' if layer else 'matrix X'}. {way_out}")


def annotated_table(values: Any, obs: Any, var: Any, source: str, *, owned: bool) -> Table:
    table = matrix_table(values, source, owned=owned)
    table = _named(table, str(obs.index.name or "cell"), list(map(str, obs.index)), list(map(str, var.index)))
    symbol = next((name for name in _SYMBOL_COLUMNS if name in var.columns), None)
    return replace(
        table,
        format="h5ad",
        hint="expression",
        row_facts=pandas_table(obs.reset_index(drop=True), source) if len(obs.columns) else None,
        display_names=dict(zip(table.slots, map(str, var[symbol]), strict=True)) if symbol else None,
        frame_library="pandas",
    )
