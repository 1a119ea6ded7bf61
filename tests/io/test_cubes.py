"""Arrays of three axes."""

import numpy as np
import pytest
from reading_cases import load
from scipy.ndimage import gaussian_filter

import eigenlens
from eigenlens.io.opening import open_file
from eigenlens.options import FileOptions


def pictures(seed, shape):
    return gaussian_filter(np.random.default_rng(seed).normal(size=shape), (0, 2, 2))


def cube(seed, height=30, width=24, bands=40):
    """Three materials, each with a map and a spectrum."""
    spectra = gaussian_filter(np.random.default_rng(seed + 1).normal(size=(3, bands)), (0, 1)) + 2
    return np.einsum("mhw,mb->hwb", pictures(seed, (3, height, width)) + 1, spectra)


def said(dataset):
    return [(found.code, found.level) for found in dataset.findings if found.code.startswith("read_")]


@pytest.mark.parametrize("seed", range(10))
def test_the_values_tell_a_cube_from_a_stack(seed):
    stack = pictures(seed, (30, 24, 40))
    assert (load(stack).values.shape, said(load(stack))) == ((30, 960), [("read_stack_smooth", "note")])
    np.testing.assert_array_equal(load(cube(seed)).values, cube(seed).reshape(-1, 40))
    assert said(load(cube(seed))) == [("read_cube", "note")]


def test_where_the_values_do_not_tell_the_option_is_asked_for():
    noise = np.random.default_rng(0).normal(size=(14, 12, 40))
    assert (load(noise).values.shape, said(load(noise))) == ((14, 480), [("read_stack_assumed", "problem")])
    assert said(load(noise, cube=False)) == [("read_flattened", "note")]
    assert load(noise, cube=True).values.shape == (168, 40)
    assert said(load(noise[:, :, :12])) == [("read_stack_square", "note")]


@pytest.mark.parametrize("order", "CF")
def test_a_cube_in_a_file_held_and_streamed(tmp_path, order):
    path, pixels = tmp_path / "cube.npy", cube(0).reshape(-1, 40)
    np.save(path, np.asarray(cube(0), order=order))
    np.testing.assert_array_equal(load(path).values, pixels)
    reader = open_file(path, FileOptions())
    np.testing.assert_array_equal(np.vstack([table.numbers for table in reader.batches(5000)]), pixels)
    np.testing.assert_array_equal(np.vstack([piece.load() for piece in reader.pieces(["V2"], 5000)]), pixels[:, [1]])
    assert eigenlens.analyze(path, memory="20KB", k=2).to_dict()["n_samples"] == 720
    assert eigenlens.analyze(path, memory="20KB", k=2, cube=False).to_dict()["n_samples"] == 30
    assert eigenlens.scan(path).shape == (30, 960)


def test_the_labels_in_an_npz(tmp_path):
    kinds = np.where(cube(0)[..., 0] > 6, "rock", "soil")
    np.savez(tmp_path / "cube.npz", cube=cube(0), kind=kinds, wavelength=np.arange(40))
    assert load(tmp_path / "cube.npz").labels["kind"].decoded().tolist() == kinds.ravel().tolist()
    np.savez(tmp_path / "stack.npz", images=cube(0), person=np.arange(30) // 10)
    assert said(load(tmp_path / "stack.npz")) == [("read_stack_labelled", "note")]
