"""Result tables in the caller's own frame library."""

import importlib
import sys
from importlib.util import find_spec

import numpy as np
import pyarrow as pa

from eigenlens.io.write.csv import arrow_column
from eigenlens.io.write.tables import LazyTable

LIBRARIES = ("pandas", "polars", "pyarrow")


def library_for(data: object) -> str:
    """That of `data`; for a path or an array one that is already imported, or else the first one installed."""
    own = type(data).__module__.partition(".")[0]
    if own in LIBRARIES:
        return own
    return next((name for name in LIBRARIES[:2] if name in sys.modules), None) or next(filter(find_spec, LIBRARIES))


def as_frame(table: LazyTable, library: str, index: object = None) -> object:
    """The table as a frame. In pandas the columns that name the rows become the index, or give way to `index`."""
    if library == "pandas":
        pandas = importlib.import_module("pandas")
        frames = [
            pandas.DataFrame(
                {name: cells if isinstance(cells, np.ndarray) else list(cells) for name, cells in block.items()}
            )
            for block in table.blocks()
        ]
        frame = pandas.concat(frames).set_index(list(frames[0].columns[: table.key_width]))
        if index is not None:
            frame.index = index
        return frame
    arrow = pa.concat_tables(
        pa.Table.from_arrays([arrow_column(cells) for cells in block.values()], list(block)) for block in table.blocks()
    )
    return importlib.import_module("polars").from_arrow(arrow) if library == "polars" else arrow
