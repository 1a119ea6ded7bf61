"""Whether an analysis reads its files in pieces, and where it computes. Every run imports this file."""

import glob
import os
import sys
from typing import TYPE_CHECKING, Any

from eigenlens.errors import InputError
from eigenlens.options import Options
from eigenlens.sources.capacity import byte_count, memory_budget
from eigenlens.sources.inputs import as_source, is_dask_collection

if TYPE_CHECKING:
    from eigenlens.io.reader import Reader

# An analysis in memory holds about two copies of the values, and each row's id, scores and distances.
COPIES, BYTES_PER_ROW = 2, 250
# No format packs a real table so tightly that a file this many times under the budget could exceed it.
SURELY_SMALL = 200


def should_stream(data: Any, options: Options) -> bool:
    budget = budget_of(options)
    if options.device is not None and options.method not in ("pca", "autoencoder"):
        raise InputError(
            f"--device is for PCA and the autoencoder, not for --method {options.method}. Drop one of the two."
        )
    if options.device is not None and options.scheduler is not None:
        raise InputError("--device computes on this machine, and --scheduler on others. Drop one of the two.")
    if isinstance(data, str | os.PathLike):
        streams = _file_streams(os.path.expanduser(data), options, budget)
    elif is_dask_collection(data):
        raise InputError("analyze does not take a Dask collection. Give its files with scheduler=, or fit PCA to it.")
    else:
        streams = "eigenlens.io.scan" in sys.modules and isinstance(data, sys.modules["eigenlens.io.scan"].Scan)
    if options.scheduler is not None and not streams:
        raise InputError("--scheduler needs CSV, Parquet, .npy or .h5ad files, which can be read in pieces. Drop it.")
    return streams


def budget_of(options: Options) -> int:
    return byte_count(options.memory, "--memory") or memory_budget()


def placed(values: Any, options: Options) -> Any:
    """The values, or with --device a source that sends them through it."""
    if options.device is None:
        return values
    from eigenlens.sources.device import through_device

    return through_device(as_source(values), options.device)


def bytes_in_memory(files: "list[Reader]") -> int:
    """About what analysing the files whole would take."""
    values = sum(
        12 * file.extent.entries if file.extent.entries else file.extent.cells * file.dtype.itemsize for file in files
    )
    return COPIES * values + BYTES_PER_ROW * sum(file.extent.cells // len(file.blank.names) for file in files)


def _file_streams(name: str, options: Options, budget: int) -> bool:
    if not os.path.exists(name):
        return glob.has_magic(name) or options.scheduler is not None
    if os.path.isdir(name):
        return any(glob.iglob(os.path.join(glob.escape(name), "*.parquet")))
    is_small = options.memory is None and options.scheduler is None and os.path.getsize(name) * SURELY_SMALL < budget
    if is_small or not os.path.isfile(name):
        return False
    from pathlib import Path

    from eigenlens.analysis.run import read_options
    from eigenlens.io.opening import open_file

    if not (reader := open_file(Path(name), read_options(options))).can_stream:
        return False
    if options.scheduler is not None:
        return True
    try:
        return bytes_in_memory([reader]) > budget
    except InputError:
        # The ordinary reader takes more kinds of file, and words the refusal of the others.
        if os.path.getsize(name) > budget:
            raise
        return False
