import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

import eigenlens
from eigenlens import Autoencoder, InputError
from eigenlens.cli import main
from eigenlens.methods.autoencoder.network import Coder, Network
from eigenlens.methods.autoencoder.training import Schedule, train

torch = pytest.importorskip("torch")

QUICK = {"hidden": (16,), "max_steps": 100}


def gaussian(n=400, p=6, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, p)) * 0.6 ** np.arange(p) @ np.linalg.qr(rng.standard_normal((p, p)))[0] + 3


def arc(n=400):
    t = np.random.default_rng(0).uniform(-2, 2, n)
    return np.column_stack([t, t**2 / 2, np.sin(2 * t) / 2])


def errors(model, X):
    return (model.inverse_transform(model.transform(X)) - X) ** 2


@pytest.fixture(scope="module")
def curved():
    return Autoencoder(1, **QUICK).fit(arc())


def test_digits_in_two_dimensions_have_at_most_six_tenths_of_the_error_of_pca():
    known, fresh = np.split(np.random.default_rng(0).permutation(load_digits().data), [1400])
    model = Autoencoder(2).fit(known)
    assert errors(model, fresh).mean() <= 0.6 * errors(PCA(2).fit(known), fresh).mean()
    assert model.held_out_error_ <= 0.6 * model.pca_held_out_error_
    assert model.beats_pca_ and model.findings_[0].code == "autoencoder_better"
    held, match = known[model.held_out_rows_], model.findings_[1].params["match"]
    others = np.delete(known, model.held_out_rows_, axis=0)
    assert errors(PCA(match + 1).fit(others), held).mean() < model.held_out_error_
    assert errors(PCA(match - 2).fit(others), held).mean() > model.held_out_error_
    assert model.n_steps_ < model.max_steps
    codes = model.transform(known)
    assert codes.mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert np.corrcoef(codes.T)[0, 1] == pytest.approx(0, abs=1e-9) and codes[:, 0].var() > codes[:, 1].var()


@settings(max_examples=15)
@given(st.integers(12, 200), st.integers(1, 6), st.booleans(), st.integers(0, 99))
def test_without_a_hidden_layer_it_is_pca(n, k, scale, seed):
    X = gaussian(n, seed=seed)
    centred = (X - X.mean(axis=0)) / (X.std(axis=0, ddof=1) if scale else 1)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    model = Autoencoder(k, hidden=(), scale=scale).fit(X)
    assert np.abs(model.transform(X)) == pytest.approx(np.abs(left * sizes)[:, :k], abs=1e-8)
    assert model._model.variance_ratio == pytest.approx((sizes**2 / (sizes**2).sum())[:k], abs=1e-6)
    assert not model.beats_pca_


def test_training_takes_a_random_linear_network_to_the_subspace_of_pca():
    X, rng = gaussian(1000), np.random.default_rng(0)
    rows = ((X - X.mean(axis=0)) * 2).astype(np.float32)
    start = [Coder.starting_as(rng.normal(0, 0.3, shape), (), rng) for shape in ((6, 2), (2, 6))]
    trained = train(Network(*start), rows, rows, Schedule(), rng)
    assert subspace_angles(trained.network.decoder.linear.T, PCA(2).fit(X).components_.T).max() < 0.02


def test_gaussian_data_is_said_to_be_as_well_served_by_pca():
    model = Autoencoder(2, hidden=(32,)).fit(gaussian(1000))
    assert model.findings_[0].code == "autoencoder_pca_as_good" and not model.beats_pca_
    assert model.held_out_error_ == pytest.approx(model.pca_held_out_error_, rel=0.05)


def test_the_reported_error_is_that_of_the_held_out_rows(curved):
    assert curved.held_out_error_ == pytest.approx(errors(curved, arc()[curved.held_out_rows_]).mean(), rel=1e-4)


def test_the_held_out_rows_have_no_part_in_the_training(curved):
    X, rows = arc(), curved.held_out_rows_
    X[rows] = np.random.default_rng(1).permuted(X[rows], axis=0)  # off the curve, with the same means and spreads
    other = Autoencoder(1, **QUICK).fit(X)
    assert errors(other, arc()) == pytest.approx(errors(curved, arc()), abs=1e-5)
    assert other.held_out_error_ > 2 * curved.held_out_error_


def test_a_fit_repeats_and_leaves_global_state_alone(curved):
    def state():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), numpy_state[1].tolist(), numpy_state[2], torch.get_num_threads()

    before = state()
    with torch.inference_mode():
        again = Autoencoder(1, **QUICK).fit(arc())
    assert state() == before
    assert np.array_equal(again.transform(arc()), curved.transform(arc()))
    assert not np.allclose(Autoencoder(1, random_state=1, **QUICK).fit_transform(arc()), curved.transform(arc()))


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e8)])
def test_units_and_a_large_mean_change_nothing(curved, factor, shift):
    model = Autoencoder(1, **QUICK)
    codes = model.fit_transform(arc() * factor + shift)
    assert model.beats_pca_ and curved.beats_pca_
    assert codes / factor == pytest.approx(curved.transform(arc()), abs=1e-3)


@pytest.mark.parametrize("store", [scipy.sparse.csr_array, torch.tensor])
def test_other_storage_gives_the_same_codes(curved, store):
    assert Autoencoder(1, **QUICK).fit_transform(store(arc())) == pytest.approx(curved.transform(arc()), abs=1e-3)


def test_fewer_varying_columns_than_codes():
    X = np.column_stack([arc()[:, 0], np.ones(400), np.zeros(400)])
    model = Autoencoder(2, **QUICK).fit(X)
    assert errors(model, X).max() < 1e-10 and not model.beats_pca_


def test_a_saved_model_works_without_torch(curved, tmp_path):
    curved.save(tmp_path / "model.npz")
    np.save(tmp_path / "x.npy", arc())
    script = """
import sys, numpy as np, eigenlens
X = np.load("x.npy")
np.save("codes.npy", eigenlens.load("model.npz").transform(X))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "codes.npy"), curved.transform(arc()))


def test_training_without_torch_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install .*\[torch\]"):
        Autoencoder(1).fit(arc())


def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(Autoencoder(1, hidden=(4,), max_steps=3), on_skip=None)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_as_the_cpu_does():
    cpu, cuda = (Autoencoder(1, device=device, **QUICK).fit_transform(arc()) for device in ("cpu", "cuda"))
    assert cuda == pytest.approx(cpu, abs=1e-2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 4}, "from 1 to n_features=3"),
        ({"n_components": 0.9}, "whole number"),
        ({"hidden": (8, 0)}, "widths"),
        ({"hidden": (10**6, 10**6)}, "GB of memory"),
        ({"max_steps": 0}, "max_steps=0"),
        ({"learning_rate": -1}, "learning_rate=-1"),
        ({"device": "abacus"}, "cannot use the device 'abacus'"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Autoencoder(**options).fit(arc())


def test_bad_data_is_named(curved):
    X = arc()
    X[7, 2] = np.nan
    for use in (Autoencoder().fit, curved.transform):
        with pytest.raises(InputError, match="NaN at row 7, column 2"):
            use(X)
    with pytest.raises(InputError, match="needs 10"):
        Autoencoder().fit(arc(9))


@pytest.mark.parametrize(("lang", "title"), [("en", "The autoencoder beside PCA"), ("zh", "自编码器与 PCA 对比")])
def test_the_command_compares_with_pca_and_its_model_projects(tmp_path, capsys, lang, title):
    data, out, new = str(eigenlens.example_path()), tmp_path / "out", tmp_path / "new"
    options = ["--method", "autoencoder", "--hidden", "16,8", "--max-steps", "50", "--lang", lang]
    assert main([data, *options, "-o", str(out), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    verdict = summary["autoencoder"]
    assert summary["n_components"] == 2 and verdict["ratio"] == pytest.approx(verdict["error"] / verdict["pca_error"])
    assert title in (out / "report.html").read_text(encoding="utf-8")
    assert main(["project", str(out / "model.npz"), data, "-o", str(new)]) == 0
    assert (new / "scores.csv").read_text() == (out / "scores.csv").read_text()


@pytest.mark.parametrize("options", [["-k", "0.9"], ["-k", "elbow"], ["--hidden", "wide"], ["--varimax"]])
def test_the_command_refuses_what_does_not_apply(tmp_path, capsys, options):
    assert main(["--example", "--method", "autoencoder", *options, "-o", str(tmp_path / "out")]) == 2
    assert options[0] in capsys.readouterr().err
