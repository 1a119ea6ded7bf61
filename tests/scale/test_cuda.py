"""What only real hardware can show."""

import numpy as np
import pytest
from engine.cases import KINDS, assert_keeps_promise

from eigenlens import PCA

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_promise_holds(kind, library):
    case = KINDS[kind](np.random.default_rng(0), 50_000, 100)
    array = (
        torch.tensor(case.table, device="cuda") if library == "torch" else pytest.importorskip("cupy").array(case.table)
    )
    model = PCA(case.k, scale=case.scale)
    scores = model.fit_transform(array)
    assert type(scores) is type(array) and scores.device == array.device
    assert_keeps_promise(model._decomposition, case, scores.cpu().numpy() if library == "torch" else scores.get())


def test_a_large_float32_tensor_takes_the_tensor_cores():
    if torch.__version__ < "2.8" or torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("needs torch 2.8 and compute capability 8")
    case = KINDS["float32 far from zero"](np.random.default_rng(0), 100_000, 300)
    model = PCA(case.k).fit(torch.tensor(case.table, device="cuda"))
    assert model.plan_.precision == "float16"
    assert_keeps_promise(model._decomposition, case)
