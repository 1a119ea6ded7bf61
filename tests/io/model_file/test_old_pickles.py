"""Pickles that released versions wrote must always load. pickles/keep.py wrote them, with their answers."""

import importlib
import io
import os
import pickle
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest

import eigenlens
from eigenlens import old_pickles
from eigenlens.io.model_file import migrations
from eigenlens.io.model_file.kinds import class_of, homes, kind_of
from eigenlens.io.model_file.tree import flatten

KEPT = Path(__file__).parent / "pickles"
RELEASES = ["0.2.0", "after-0.2.0"]
answers = runpy.run_path(str(KEPT / "keep.py"))["answers"]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def run_python(code, **environment):
    subprocess.run([sys.executable, "-c", code], check=True, cwd=KEPT, env=os.environ | environment)


@pytest.mark.parametrize("path", sorted([*KEPT.glob("*.pickle"), *KEPT.glob("*.joblib")]), ids=lambda path: path.name)
def test_a_kept_pickle_gives_the_answers_it_gave_and_can_be_pickled_again(path):
    kept = joblib.load(path, mmap_mode="r") if path.suffix == ".joblib" else pickle.loads(path.read_bytes())
    for name, (model, expected) in kept.items():
        tolerance = 1e-5 if name in ("autoencoder", "compression") else 1e-9  # those two work in float32
        for loaded in model, pickle.loads(pickle.dumps(model)):
            np.testing.assert_allclose(answers(name, loaded), expected, tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_pickle_becomes_todays_classes_without_its_caches(release):
    kept = pickle.loads((KEPT / f"{release}.pickle").read_bytes())
    for model, _ in kept.values():
        assert flatten(model, {})["kind"] == kind_of(type(model))  # it refuses any class that is no kind
    assert "_latent" not in vars(kept["probabilistic"][0]._model)


def test_the_kept_pickles_use_every_old_name():
    used = set()

    class Listening(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("eigenlens."):
                used.add(f"{module.removeprefix('eigenlens.')}:{name}")
            return super().find_class(module, name)

    for release in RELEASES:
        Listening(io.BytesIO((KEPT / f"{release}.pickle").read_bytes())).load()
    assert used == {*old_pickles.OLD_HOMES, old_pickles.OLD_CACHE}


@pytest.mark.parametrize(("home", "kind"), old_pickles.OLD_HOMES.items())
def test_an_old_name_has_not_been_given_to_another_class(home, kind):
    module, name = home.split(":")
    assert issubclass(getattr(importlib.import_module(f"eigenlens.{module}"), name), class_of(kind))


def test_a_process_that_has_not_imported_eigenlens_loads_them():
    run_python(
        "import joblib, pickle\n"
        "assert joblib.load('0.2.0.joblib')['pipeline'][0].predict([[8, 8, 8, 8]]).shape == (1,)\n"
        "assert pickle.load(open('after-0.2.0.pickle', 'rb'))['recommender'][0].predict(['u1'], [1]).shape == (1,)"
    )


def test_pickles_outlive_moves_and_renames(tmp_path):
    package = shutil.copytree(Path(eigenlens.__file__).parent, tmp_path / "eigenlens")
    old_module = homes()["pca"].partition(":")[0]
    (tmp_path / f"{old_module.replace('.', '/')}.py").rename(package / "elsewhere.py")
    for path in package.rglob("*.py"):
        before = path.read_text(encoding="utf-8")
        after = re.sub(r"\b(Decomposition|Plan)\b", r"New\1", before.replace(old_module, "eigenlens.elsewhere"))
        if after != before and path.name != "old_pickles.py":
            path.write_text(after, encoding="utf-8")
    run_python(
        "import pickle\n"
        "for name in '0.2.0', 'kinds-1':\n"
        "    pca = pickle.load(open(name + '.pickle', 'rb'))['pca'][0]\n"
        "    names = type(pca).__module__, type(pca.decomposition_).__name__, type(pca.plan_).__name__\n"
        "    assert names == ('eigenlens.elsewhere', 'NewDecomposition', 'NewPlan'), names",
        PYTHONPATH=str(tmp_path),
    )


@pytest.mark.parametrize("name", ["0.2.0", "kinds-1"])
def test_old_shapes_go_through_the_migrations_once(name, monkeypatch):
    later = {
        "pca": lambda fields: fields | {"tol": fields["tol"] + 1},
        "batch_correction": lambda fields: fields | {"batch_name": fields["batch_name"] + "!"},
    }
    monkeypatch.setattr(migrations, "FORMAT_VERSION", migrations.FORMAT_VERSION + 1)
    monkeypatch.setitem(migrations.MIGRATIONS, migrations.FORMAT_VERSION, later)
    kept = pickle.loads((KEPT / f"{name}.pickle").read_bytes())
    for models in kept, pickle.loads(pickle.dumps(kept)):
        assert models["pca"][0].tol == 1
        assert models["combat"][0].correction.batch_name == "batch!"
        assert models["analysis_steps"][0].preparation.labels == ("day!", "group")


def test_the_hook_leaves_modules_as_they_are_and_imports_nothing_slow():
    run_python(
        "import importlib, sys, eigenlens.findings as findings\n"
        "assert 'numpy' not in sys.modules\n"
        "assert type(findings.__loader__) is type(sys.modules['eigenlens'].__loader__)\n"
        "assert not hasattr(findings, 'Absent')\n"
        "before = findings.Finding\n"
        "assert importlib.reload(findings).Finding is not before"
    )
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("eigenlens.methods.absent")
