"""Kernel PCA of 8,000 x 50 with the rbf kernel and k=10, against scikit-learn's ARPACK setting."""

import numpy as np
from harness import power_law, report, seconds
from sklearn import decomposition

import eigenlens


def compare(name: str, table: np.ndarray) -> None:
    ours = eigenlens.KernelPCA(10, kernel="rbf")
    peer = decomposition.KernelPCA(10, kernel="rbf", eigen_solver="arpack", random_state=0)
    times = {
        "eigenlens": seconds(lambda: ours.fit_transform(table)),
        "arpack": seconds(lambda: peer.fit_transform(table)),
    }
    error = np.abs(ours.eigenvalues_ / peer.eigenvalues_ - 1).max()
    report(f"kernel PCA 8,000 x 50, {name}", times, target=2, note=f"eigenvalues within {error:.0e}")


def main() -> None:
    compare("falling spectrum", power_law(8000, 50))
    compare("flat spectrum", power_law(8000, 50, decay=0))
    compare("float32", power_law(8000, 50, np.float32))


if __name__ == "__main__":
    main()
