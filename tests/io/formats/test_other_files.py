"""A file is read alone: it cannot name another one to be read in its place."""

import numpy as np
import pytest

from eigenlens import InputError, analyze

h5py = pytest.importorskip("h5py")


@pytest.mark.parametrize("way", ["external", "virtual", "link"])
def test_an_hdf5_file_cannot_show_another_file(tmp_path, way):
    values = np.random.default_rng(0).normal(size=(20, 5))
    values.tofile(tmp_path / "other.bin")
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["values"] = values
    with h5py.File(tmp_path / "cells.loom", "w") as store:
        store.create_group("row_attrs")
        store.create_group("col_attrs")
        if way == "external":
            store.create_dataset("matrix", (20, 5), "f8", external=[(str(tmp_path / "other.bin"), 0, values.nbytes)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((20, 5), "f8")
            layout[:] = h5py.VirtualSource(tmp_path / "other.h5", "values", (20, 5))
            store.create_virtual_dataset("matrix", layout)
        else:
            store["matrix"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "values")
    with pytest.raises(InputError, match="keeps matrix in another file"):
        analyze(tmp_path / "cells.loom")
