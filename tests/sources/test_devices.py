"""Device code, run with torch on the CPU. Each test runs again on CUDA where there is one."""

import numpy as np
import pytest
import scipy.sparse
import storage
from planted import KINDS, Case, assert_keeps_promise, planted

import eigenlens
from eigenlens import PCA, InputError
from eigenlens.blocks.backend import Device
from eigenlens.blocks.base import FLOAT16
from eigenlens.blocks.device import block as on_device
from eigenlens.pca import fit as pca
from eigenlens.solvers import planner, subspace

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
# Plain "cpu" means NumPy. With an index it goes through torch, as any other device does.
pytestmark = pytest.mark.parametrize("where", ["cpu:0", pytest.param("cuda", marks=needs_cuda)])

TABLE = planted(np.random.default_rng(0), 900, np.linspace(4, 1, 9)) + 1e4


@pytest.fixture
def tensor_cores(monkeypatch):
    """The float16 route on small tables, and on the CPU with the same rounding of its inputs."""
    monkeypatch.setattr(Device, "rough_precision", FLOAT16)
    monkeypatch.setattr(planner, "repays_compiling", lambda *_: True)
    monkeypatch.setattr(on_device, "PANEL_COLUMNS", 32)


def test_scores_stay_on_the_device_and_the_rows_never_leave_it(where, monkeypatch):
    tensor = torch.tensor(np.tile(TABLE, (20, 1)), device=where, requires_grad=True)
    fetched, fetch = [], Device.fetch
    monkeypatch.setattr(Device, "fetch", lambda device, array: fetched.append(array.numel()) or fetch(device, array))
    model = PCA(9, whiten=True)
    scores = model.fit_transform(tensor)
    restored = model.inverse_transform(scores)
    assert scores.device == restored.device == tensor.device and sum(fetched) < tensor.numel() / 50
    torch.testing.assert_close(restored, tensor.detach(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "uint8", "int32", "bool"])
def test_narrow_types(where, dtype):
    tensor = torch.tensor(abs(TABLE - 1e4) // 1, device=where).to(getattr(torch, dtype))
    same = tensor.to(torch.float32 if tensor.is_floating_point() else torch.float64).cpu().numpy()
    model = PCA(3)
    scores = model.fit_transform(tensor)
    assert_keeps_promise(model._decomposition, Case(same, 3), scores.cpu().numpy())


@pytest.mark.parametrize(
    "kind", ["plain", "float32 far from zero", "float32 near 1e-25", "float32 near 1e30", "pareto"]
)
def test_float16_products_keep_the_promise(where, kind, tensor_cores):
    case = KINDS[kind](np.random.default_rng(0), 9000, 90)
    case = case._replace(table=case.table.astype(np.float32))
    model = PCA(case.k, scale=case.scale).fit(torch.tensor(case.table, device=where))
    assert (model.plan_.precision, model.plan_.reason.code) == ("float16", "route_tensor_cores")
    assert_keeps_promise(model._decomposition, case)


@pytest.mark.parametrize("kind", ["huge last cell", "two values", "low rank", "mixed units", "mostly zeros", "noise"])
def test_float16_gives_way_where_its_residuals_are_too_large(where, kind, tensor_cores):
    case = KINDS[kind](np.random.default_rng(0), 6000, 90)
    case = case._replace(table=case.table.astype(np.float32))
    assert_keeps_promise(PCA(case.k).fit(torch.tensor(case.table, device=where))._decomposition, case)


@pytest.mark.parametrize("later", [1e6, 1e-9])
def test_float16_columns_are_scaled_again_where_the_first_rows_mislead(where, later, tensor_cores):
    table = planted(np.random.default_rng(0), 40_000, 1 / np.arange(1, 81))
    table[: on_device.SAMPLE_ROWS, 0] = table[:: len(table) // 100, 0] = table[::2, 0] = 0
    table[:, 0] *= later
    case = Case(table.astype(np.float32), 3, scale=True)
    model = PCA(3, scale=True).fit(torch.tensor(case.table, device=where))
    assert model.plan_.precision == "float16"
    assert_keeps_promise(model._decomposition, case)


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_matrix_is_iterated_on_where_it_lies(where, kind, monkeypatch):
    monkeypatch.setattr(subspace, "SUBSPACE_ORDER", 0)
    monkeypatch.setattr(pca, "SMALL_CELLS", 0)
    solved, solve = [], subspace.all_eigenpairs
    monkeypatch.setattr(subspace, "all_eigenpairs", lambda *given: solved.append(1) or solve(*given))
    case = KINDS[kind](np.random.default_rng(0), 500, 240)
    assert_keeps_promise(PCA(case.k, scale=case.scale).fit(torch.tensor(case.table, device=where))._decomposition, case)
    assert not solved or kind not in ("plain", "noise", "repeated eigenvalues", "mostly zeros")


def test_wrong_float16_products_are_caught(where, tensor_cores, monkeypatch):
    def rounded(products):
        return products.bfloat16().float() if products.dtype == torch.float32 else products

    product = Device.product
    monkeypatch.setattr(Device, "product", lambda *given: rounded(product(*given)))
    case = Case(planted(np.random.default_rng(0), 6000, 1 / np.arange(1, 91)).astype(np.float32), 5)
    model = PCA(5).fit(torch.tensor(case.table, device=where))
    assert (model.plan_.precision, model.plan_.reason.code) == ("float64", "route_inexact")
    assert_keeps_promise(model._decomposition, case)


def test_the_callers_low_precision_settings_are_neither_changed_nor_trusted(where, tensor_cores):
    case = Case(planted(np.random.default_rng(0), 6000, 1 / np.arange(1, 91)).astype(np.float32), 5)
    tensor, before = torch.tensor(case.table, device=where), torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast(tensor.device.type):
            model = PCA(5)
            scores = model.fit_transform(tensor)
            assert torch.is_autocast_enabled(tensor.device.type)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision(before)
    assert_keeps_promise(model._decomposition, case, scores.cpu().numpy())


@pytest.mark.parametrize(
    "store", [lambda table, _: table, lambda table, _: table[::-1][::-1], storage.npy, storage.csv]
)
@pytest.mark.parametrize(("kind", "shape"), [("condition 1e11", (700, 14)), ("large mean", (30, 200))])
def test_host_data_and_files_are_streamed_through_a_device(where, store, kind, shape, tmp_path, monkeypatch):
    sweeps, sweep = [], on_device.DeviceBlock.sweep
    monkeypatch.setattr(on_device.DeviceBlock, "sweep", lambda *given: sweeps.append(1) or sweep(*given))
    case = KINDS[kind](np.random.default_rng(0), *shape)
    model = PCA(case.k, device=where)
    scores = model.fit_transform(store(case.table, tmp_path))
    assert sweeps and isinstance(scores, np.ndarray)
    assert_keeps_promise(model._decomposition, case, scores)


def test_long_integers_keep_their_digits_on_the_way_to_a_device(where):
    case = KINDS["nanoseconds"](np.random.default_rng(0), 700, 14)
    assert_keeps_promise(PCA(case.k, device=where).fit(case.table)._decomposition, case)


def test_a_model_fitted_on_a_device_is_saved_and_used_without_it(where, tmp_path):
    PCA(3, device=torch.device(where)).fit(torch.tensor(TABLE, device=where)).save(tmp_path / "model.npz")
    scores = eigenlens.load(tmp_path / "model.npz").transform(TABLE)
    np.testing.assert_allclose(scores, PCA(3).fit_transform(TABLE), atol=1e-9)


@pytest.mark.parametrize("memory", [None, "50KB"])
def test_an_analysis_takes_a_device(where, memory, tmp_path):
    np.save(tmp_path / "t.npy", TABLE)
    result = eigenlens.analyze(tmp_path / "t.npy", device=where, memory=memory, scale="none")
    np.testing.assert_allclose(result.summary.variance.eigenvalues, np.linalg.eigvalsh(np.cov(TABLE.T))[::-1])


def test_refusals(where):
    with pytest.raises(InputError, match="cannot use the device 'cuda:99'"):
        PCA(2, device="cuda:99").fit(TABLE)
    with pytest.raises(InputError, match="Sparse data is not sent"):
        PCA(2, device=where).fit(scipy.sparse.csr_array(TABLE))
    with pytest.raises(InputError, match="sparse tensor"):
        PCA(2).fit(torch.tensor(TABLE, device=where).to_sparse())
    with pytest.raises(InputError, match="Complex data"):
        PCA(2).fit(torch.tensor(TABLE + 1j, device=where))
    with pytest.raises(InputError, match="Expected a 2D array"):
        PCA(2).fit(torch.tensor(TABLE[0], device=where))
