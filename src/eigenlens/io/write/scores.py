"""Scores written to a file as they are computed."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np

from eigenlens.arrays import Array
from eigenlens.blocks.standardiser import Standardiser
from eigenlens.errors import InputError
from eigenlens.io.write.outputs import is_among, replacing
from eigenlens.io.write.tables import by_component
from eigenlens.sources.base import Source, block_scores
from eigenlens.sources.stream import StreamSource


def write_scores(path: str | os.PathLike[str], source: Source, standardiser: Standardiser, axes: Array) -> None:
    """The file appears only when it is complete."""
    path = Path(path)
    write = {".npy": _write_npy, ".parquet": _write_parquet, ".csv": _write_csv}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path} does not say which format to write. End its name with .npy, .parquet or .csv.")
    if is_among(path, (file.path for file in getattr(source, "files", ()))):
        raise InputError(f"{path} is the data itself, which the scores would replace. Give another name.")
    with closing(_blocks(source, standardiser, axes)) as blocks, replacing(path) as draft:  # type: ignore[type-var]
        write(draft, blocks)


def _blocks(source: Source, standardiser: Standardiser, axes: Array) -> Iterator[Array]:
    dtype = np.promote_types(source.dtype, axes.dtype)
    if isinstance(source, StreamSource):
        yield from source.results(lambda block: block_scores(block, standardiser, axes, dtype))
    elif source.resident:
        scores = source.scores(standardiser, axes)
        yield source.device.fetch(scores) if source.device else scores
    else:
        raise InputError(
            "The scores of a Dask collection are a lazy Dask array. Call transform, and let Dask write it."
        )


def _write_npy(path: Path, blocks: Iterator[Array]) -> None:
    first, rows = next(blocks), 0
    header = np.lib.format.header_data_from_array_1_0(first)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in chain([first], blocks):
            file.write(block.data)
            rows += len(block)
        file.seek(0)  # NumPy pads the header, so that the number of rows can grow in place
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, first.shape[1])})


def _write_parquet(path: Path, blocks: Iterator[Array]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    from eigenlens.io.write.csv import arrow_column

    named = map(by_component, blocks)
    tables = (pa.table({name: arrow_column(cells) for name, cells in columns.items()}) for columns in named)
    first = next(tables)
    with ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_csv(path: Path, blocks: Iterator[Array]) -> None:
    from eigenlens.io.write.csv import write_csv

    write_csv(path, map(by_component, blocks))
