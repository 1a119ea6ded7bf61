"""A Dask array against dask-ml's exact solver, on the same scheduler. Needs `pip install dask-ml`."""

import dask.array as da
import numpy as np
from dask_ml.decomposition import PCA as PeerPCA
from distributed import Client, LocalCluster, wait
from harness import power_law, report, seconds

from eigenlens import PCA

ROWS, COLUMNS, K, CHUNK_ROWS = 200_000, 200, 20, 20_000


def compare(scheduler, array):
    ours, peer = PCA(K), PeerPCA(K, svd_solver="full")
    times = {"eigenlens": seconds(lambda: ours.fit(array)), "dask-ml": seconds(lambda: peer.fit(array))}
    apart = np.abs(ours.explained_variance_ / peer.explained_variance_ - 1).max()
    report(f"Dask 200,000 x 200, {scheduler}", times, 5, f"eigenvalues agree to {apart:.0e}")


def main():
    array = da.from_array(power_law(ROWS, COLUMNS), chunks=(CHUNK_ROWS, -1))
    compare("threads", array)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        array = array.persist()
        wait(array)
        compare("two worker processes", array)


if __name__ == "__main__":
    main()
