import pkgutil
import subprocess
import sys

import numpy as np
import pytest

import eigenlens
from eigenlens import InputError, catalogue
from eigenlens.io.model_file import save
from eigenlens.io.model_file.kinds import homes

OUTSIDE = """
from dataclasses import dataclass

KINDS = {"outside_axes": "outside:Axes"}

@dataclass
class Axes:
    values: object

@dataclass
class Clip:
    limit: float
"""


@pytest.fixture
def outside(tmp_path, monkeypatch):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "__init__.py").write_text(OUTSIDE)
    monkeypatch.syspath_prepend(tmp_path)
    yield pkgutil.resolve_name("outside")
    del sys.modules["outside"]


def test_every_kind_names_a_class_by_its_own_module():
    for home in homes().values():
        try:
            cls = pkgutil.resolve_name(home)
        except (ImportError, InputError) as error:
            assert "torch" in str(error)
        else:
            assert f"{cls.__module__}:{cls.__qualname__}" == home


def test_listing_the_kinds_of_methods_and_tools_imports_no_numpy():
    packages = ", ".join([*catalogue.METHODS.values(), *catalogue.TOOLS])
    subprocess.run([sys.executable, "-c", f"import sys, {packages}; assert 'numpy' not in sys.modules"], check=True)


def test_a_step_is_saved_by_its_line_in_the_catalogue(outside, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot hold"):
        save(outside.Clip(3.0), tmp_path / "m.npz")
    monkeypatch.setitem(catalogue.STEPS, "clip", "outside:Clip")
    save(outside.Clip(3.0), tmp_path / "m.npz")
    assert eigenlens.load(tmp_path / "m.npz") == outside.Clip(3.0)
    assert homes()["step_clip"] == "outside:Clip"


def test_a_method_from_outside_lists_its_own_kinds(outside, tmp_path, monkeypatch):
    with monkeypatch.context() as added:
        added.setitem(catalogue.METHODS, "outside", "outside")
        save(outside.Axes(np.eye(2)), tmp_path / "m.npz")
        assert np.array_equal(eigenlens.load(tmp_path / "m.npz").values, np.eye(2))
    with pytest.raises(InputError, match="kind outside_axes"):
        eigenlens.load(tmp_path / "m.npz")


def test_a_kind_that_is_taken_is_refused(outside, monkeypatch):
    monkeypatch.setitem(catalogue.METHODS, "outside", "outside")
    outside.KINDS["pca"] = "outside:Axes"
    with pytest.raises(InputError, match="outside lists the kind 'pca'"):
        homes()
