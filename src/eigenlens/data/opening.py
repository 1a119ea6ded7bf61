"""The samples of whatever the user has: held if they fit in memory, and otherwise streamed."""

import glob
import os
from pathlib import Path

from eigenlens.data.held import read_rows
from eigenlens.data.interpretation import Needs
from eigenlens.data.rows import Rows
from eigenlens.errors import InputError
from eigenlens.io.formats.parquet.folders import is_parquet_folder
from eigenlens.options import Options
from eigenlens.progress import Progress, silent
from eigenlens.sources.capacity import byte_count, memory_budget
from eigenlens.sources.inputs import is_dask_collection
from eigenlens.sources.stream import StreamSource, Workers

# No format packs a real table so tightly that a file this many times under the budget could exceed it.
SURELY_SMALL = 200


def open_rows(
    data: object, options: Options, needs: Needs, progress: Progress = silent, workers: Workers | None = None
) -> Rows:
    if is_dask_collection(data):
        raise InputError("analyze does not take a Dask collection. Give its files with scheduler=, or fit PCA to it.")
    budget = byte_count(options.memory, "--memory") or memory_budget()
    if _may_be_streamed(data, options, budget):
        # Only now, since a small file would wait for these imports.
        from eigenlens.data.streaming.opening import files_to_stream, rows_of_files

        if files := files_to_stream(data, options, budget, progress, workers):
            return rows_of_files(files, data, options, needs)
    if workers:
        raise InputError("--scheduler needs CSV, Parquet, .npy or .h5ad files, which can be read in pieces. Drop it.")
    return read_rows(data, options, needs, progress)


def _may_be_streamed(data: object, options: Options, budget: int) -> bool:
    if not isinstance(data, str | os.PathLike):
        return isinstance(data, StreamSource)
    name = os.path.expanduser(data)
    if not os.path.exists(name):
        return glob.has_magic(name) or options.scheduler is not None
    if os.path.isdir(name):
        return is_parquet_folder(Path(name))
    is_asked = options.memory is not None or options.scheduler is not None
    return os.path.isfile(name) and (is_asked or os.path.getsize(name) * SURELY_SMALL >= budget)
