"""What only real hardware can show."""

import numpy as np
import pytest
from planted import KINDS, Case, assert_keeps_promise, planted

from eigenlens import PCA, IncrementalPCA
from eigenlens.blocks import backend as device
from eigenlens.blocks.device import fused
from eigenlens.pca import fit as pca
from eigenlens.solvers import planner
from eigenlens.sources.inputs import as_source

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture
def tensor_cores():
    if torch.__version__ < "2.8" or torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("needs torch 2.8 and compute capability 8")


@pytest.fixture
def as_if_large(tensor_cores, monkeypatch):
    """Small tables get the Triton kernels, the routes and the several tiles of large ones."""
    pytest.importorskip("triton")
    monkeypatch.setattr(fused, "FUSED_CELLS", 0)
    monkeypatch.setattr(device, "FEWEST_TILE_CELLS", 2**20)
    monkeypatch.setattr(planner, "repays_compiling", lambda *_: True)
    monkeypatch.setattr(pca, "SMALL_CELLS", 0)


def check(case, array):
    model = PCA(case.k, scale=case.scale)
    scores = model.fit_transform(array)
    assert type(scores) is type(array) and scores.device == array.device
    assert_keeps_promise(model.decomposition_, case, scores.cpu().numpy() if torch.is_tensor(array) else scores.get())
    return model


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_promise_holds(kind, library):
    case = KINDS[kind](np.random.default_rng(0), 12_000, 100)
    on_cuda = pytest.importorskip("cupy").array if library == "cupy" else lambda table: torch.tensor(table).cuda()
    check(case, on_cuda(case.table))


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("shape", [(9_001, 131), (131, 701)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_promise_holds_in_the_fused_kernels(kind, shape):
    case = KINDS[kind](np.random.default_rng(1), *shape)
    tables = [case.table]
    if case.table.dtype == np.float64 and 1e-30 < abs(case.table).max() < 1e30:
        tables.append(case.table.astype(np.float32))
    for table in tables:
        if np.ptp(table, axis=0).any():
            tensor = torch.tensor(table).cuda()
            assert isinstance(as_source(tensor).block, fused.FusedBlock) == tensor.is_floating_point()
            check(case._replace(table=table), tensor)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("layout", ["rows", "columns", "strided"])
def test_any_layout_takes_the_tensor_cores(layout, dtype):
    table = planted(np.random.default_rng(2), 30_000, np.arange(1, 401) ** -0.25) + 1
    tensor = torch.tensor(table).cuda().to(getattr(torch, dtype))
    tensor = {"rows": tensor, "columns": tensor.T.contiguous().T, "strided": tensor[1::2, 3:]}[layout]
    model = check(Case(tensor.float().cpu().numpy(), 70), tensor)
    assert model.plan_.precision == "float16"
    assert np.array_equal(PCA(70).fit(tensor).components_, model.components_)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_cell_is_named(value):
    tensor = torch.tensor(planted(np.random.default_rng(3), 30_000, np.ones(100)), dtype=torch.float32).cuda()
    model = PCA(3).fit(tensor)
    tensor[29_999, 98] = value
    for call in PCA(3).fit, model.transform:
        with pytest.raises(ValueError, match="row 29999, column 98 "):
            call(tensor)


@pytest.mark.usefixtures("as_if_large")
def test_array_operations_take_over_where_triton_cannot_compile(monkeypatch):
    monkeypatch.setattr(fused, "_kernels_run", fused._kernels_run.__wrapped__)
    monkeypatch.setattr("eigenlens.blocks.device.fused_kernels.project", None)
    case = KINDS["float32 far from zero"](np.random.default_rng(4), 30_000, 300)
    assert check(case, torch.tensor(case.table).cuda()).plan_.precision == "float16"


@pytest.mark.usefixtures("as_if_large")
def test_batches_and_likelihoods_are_as_on_the_host():
    table = planted(np.random.default_rng(5), 30_000, np.linspace(5, 1, 50))
    tensor, model, expected = torch.tensor(table).cuda(), IncrementalPCA(4), PCA(4).fit(table)
    for batch in tensor.split(12_000):
        model.partial_fit(batch)
    np.testing.assert_allclose(model.components_, expected.components_, atol=1e-9)
    np.testing.assert_allclose(model.score_samples(tensor), expected.score_samples(table))
    restored = model.inverse_transform(model.transform(tensor)).cpu().numpy()
    np.testing.assert_allclose(restored, expected.inverse_transform(expected.transform(table)), atol=1e-8)


@pytest.mark.usefixtures("as_if_large")
def test_a_host_table_is_sent_once_if_there_is_room_and_gives_the_same_bits_if_not(monkeypatch):
    case = KINDS["float32 far from zero"](np.random.default_rng(6), 30_000, 300)
    sent, upload = [], device.Device.upload
    monkeypatch.setattr(device.Device, "upload", lambda *given: sent.append(given[1].size) or upload(*given))
    model = PCA(case.k, device="cuda")
    scores = model.fit_transform(case.table)
    assert sum(sent) < 1.1 * case.table.size
    assert_keeps_promise(model.decomposition_, case, scores)
    monkeypatch.setattr(device.Device, "free_bytes", 0)
    assert np.array_equal(PCA(case.k, device="cuda").fit_transform(case.table), scores)
