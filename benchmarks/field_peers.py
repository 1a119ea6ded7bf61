"""Each field's usual steps, as its users write them with pandas. As a script it stands beside the command.

python benchmarks/field_peers.py NAME TABLE OUT.csv K
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".csv": pd.read_csv,
    ".gz": pd.read_csv,
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    ".parquet": pd.read_parquet,
    ".feather": pd.read_feather,
    ".sav": pd.read_spss,
    ".dta": pd.read_stata,
    ".json": pd.read_json,
}


def scores_of(values: pd.DataFrame, k: int) -> pd.DataFrame:
    from sklearn.decomposition import PCA

    return pd.DataFrame(PCA(k).fit_transform(values.to_numpy()), values.index)


def plain(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    values = frame.select_dtypes("number")
    return scores_of((values - values.mean()) / values.std(), k)


def proteomics(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    logs = np.log2(frame.where(frame > 0).dropna(thresh=frame.shape[1] // 2))
    logs -= logs.median()
    return scores_of(logs.fillna(logs.mean() - 1.8 * logs.std()).T, k)


def metabolomics(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    values = frame.where(frame > 0).dropna(thresh=frame.shape[1] // 2).T
    values = values.fillna(values.min() / 5)
    logs = np.log10(values.div((values / values.median()).median(axis=1), axis=0))
    return scores_of((logs - logs.mean()) / np.sqrt(logs.std()), k)


def composition(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    logs = np.log(frame.clip(lower=0.5))
    return scores_of((logs - logs.mean()).T, k)


def spectra(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    from scipy.signal import savgol_filter

    variates = frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1), axis=0)
    return scores_of(pd.DataFrame(savgol_filter(variates, 11, 2, deriv=1), frame.index), k)


def changes(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    return plain(frame.diff()[1:], k)


def weighted(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    weights, values = frame["wt"], frame.select_dtypes("number").drop(columns="wt")
    covariance = np.cov(values, rowvar=False, aweights=weights)
    spreads = np.sqrt(covariance.diagonal())
    axes = np.linalg.eigh(covariance / np.outer(spreads, spreads))[1][:, : -k - 1 : -1]
    return (values - np.average(values, axis=0, weights=weights)) / spreads @ axes


def distances(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    from sklearn.manifold import ClassicalMDS

    return pd.DataFrame(ClassicalMDS(k, metric="precomputed").fit_transform(frame), frame.index)


def mixed(frame: pd.DataFrame, k: int) -> pd.DataFrame:
    import prince

    return prince.FAMD(n_components=k, random_state=0).fit(frame).row_coordinates(frame)


def main(name: str, path: str, out: str, k: str) -> None:
    frame = READERS[Path(path).suffix](Path(path))
    globals()[name](frame.set_index(frame.columns[0]), int(k)).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
