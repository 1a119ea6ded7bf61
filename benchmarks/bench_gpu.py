"""A tensor on a GPU, against the fastest peer that keeps the accuracy promise on it.

`python benchmarks/bench_gpu.py [--device cuda] [--shrink 1]`. The targets are for an H100. `--device cpu --shrink 100`
only shows that the script runs.
"""

import argparse
import os

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # scikit-learn needs it before SciPy is imported

import numpy as np
import sklearn
import sklearn.decomposition
import torch
from harness import SUBJECT, report, seconds

from eigenlens import PCA

K = 64
CASES = [(4_000_000, 768, torch.float32, 3), (2_000_000, 768, torch.float64, 2), (1_000_000, 4096, torch.float32, 6)]
SLAB_ROWS = 50_000


def power_law(n, p, dtype, device):
    torch.manual_seed(0)
    rotation = torch.linalg.qr(torch.randn(p, p, dtype=dtype, device=device)).Q
    mixing = torch.arange(1, p + 1, dtype=dtype, device=device)[:, None] ** -0.5 * rotation
    table = torch.empty(n, p, dtype=dtype, device=device)
    for slab in table.split(SLAB_ROWS):
        slab.copy_(torch.randn_like(slab) @ mixing + 0.1)
    return table


def exact(table):
    """From the float64 scatter of the centred rows, which is ample for this spectrum."""
    mean = sum(slab.double().sum(0) for slab in table.split(SLAB_ROWS)) / len(table)
    scatter = sum((centred := slab.double() - mean).T @ centred for slab in table.split(SLAB_ROWS))
    values, vectors = torch.linalg.eigh(scatter / (len(table) - 1))
    return on_host(values.flip(0)), on_host(vectors.T.flip(0))


def on_host(values):
    return np.asarray(values.cpu() if isinstance(values, torch.Tensor) else values, np.float64)


def keeps_promise(found, truth, dtype):
    (values, axes), (true_values, true_axes) = map(on_host, found), truth
    gaps = np.array([np.delete(abs(true_values / true_values[i] - 1), i).min() for i in range(K)]).clip(max=1)
    angles = np.minimum(*(np.linalg.norm(axes + sign * true_axes[:K], axis=1) for sign in (1, -1)))
    tolerance = 1e-4 if dtype == torch.float32 else 1e-6
    allowed = tolerance + 100 * torch.finfo(dtype).eps * np.sqrt(true_values[0] / true_values[:K])
    return bool((np.maximum(abs(values / true_values[:K] - 1), angles * gaps) <= allowed).all())


def ours(table):
    model = PCA(K).fit(table)
    return model.explained_variance_, model.components_


def scikit_learn(table):
    with sklearn.config_context(array_api_dispatch=True):
        model = sklearn.decomposition.PCA(K, svd_solver="covariance_eigh").fit(table)
    return model.explained_variance_, model.components_


def cov_and_eigh(table):
    values, vectors = torch.linalg.eigh(torch.cov(table.T))
    return values.flip(0)[:K], vectors.T.flip(0)[:K]


def low_rank(table):
    _, singular, vectors = torch.pca_lowrank(table, q=K + 10)
    return singular[:K] ** 2 / (len(table) - 1), vectors.T[:K]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--shrink", type=int, default=1, help="divide the rows by this")
    arguments = parser.parse_args()
    if arguments.device.startswith("cuda") and not torch.cuda.is_available():
        print("There is no CUDA device, so nothing was measured.")
        return
    contenders = {SUBJECT: ours, "scikit-learn": scikit_learn, "cov + eigh": cov_and_eigh, "pca_lowrank": low_rank}
    for n, p, dtype, target in CASES:
        table = power_law(n // arguments.shrink, p, dtype, arguments.device)
        truth, case = exact(table), f"{len(table):,} x {p} {dtype}"
        kept = {name: run for name, run in contenders.items() if keeps_promise(run(table), truth, dtype)}
        if SUBJECT not in kept or len(kept) == 1:
            print(f"{case}: only {list(kept)} kept the promise")
            continue
        # Bringing the eigenvalues to the host waits for the device.
        times = {name: seconds(lambda run=run, table=table: on_host(run(table)[0])) for name, run in kept.items()}
        report(case, times, target, str(PCA(K).fit(table).plan_.precision))


if __name__ == "__main__":
    main()
