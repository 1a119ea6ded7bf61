"""What users run today for a job that no single estimator does. As a script it stands beside the command.

python benchmarks/feature_peers.py NAME TABLE.csv OUT.csv K
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import pandas as pd


def model_named(name: str, k: float, n_features: int) -> Any:
    """Each imports only what it needs, as a user's script would."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if name == "lda":
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis()
    from sklearn.decomposition import PCA, KernelPCA

    return make_pipeline(
        StandardScaler(), KernelPCA(k, kernel="rbf", gamma=1 / n_features) if name == "kernel" else PCA(k)
    )


def placed(model: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """Scores, with the two distances that mark outliers."""
    standardised, pca = model[0].transform(frame.select_dtypes("number")), model[1]
    scores = pca.transform(standardised)
    t2 = (scores**2 / pca.explained_variance_).sum(axis=1)
    spe = ((standardised - pca.inverse_transform(scores)) ** 2).sum(axis=1)
    return pd.DataFrame(scores, frame.index).assign(t2=t2, spe=spe)


def analysed(name: str, frame: pd.DataFrame, k: float) -> pd.DataFrame:
    values = frame.select_dtypes("number")
    if name == "probabilistic":
        return pd.DataFrame(fill_em(values.to_numpy(), k).factors, frame.index)
    model = model_named(name, k, values.shape[1])
    if name == "pca":
        return placed(model.fit(values), frame)
    scores = pd.DataFrame(model.fit_transform(values, frame["group"]), frame.index)
    if name == "lda":
        from sklearn.model_selection import cross_val_predict

        scores["predicted"] = cross_val_predict(model, values, frame["group"])
    return scores


def fill_em(table: Any, k: float) -> Any:
    """statsmodels' quicker method for the shape."""
    from statsmodels.multivariate.pca import PCA

    return PCA(table, k, standardize=False, missing="fill-em", method="eig" if len(table) > table.shape[1] else "svd")


def surprise_model(ratings: pd.DataFrame) -> Any:
    """With the settings that bring it nearest to our error on MovieLens."""
    from surprise import SVD, Dataset, Reader

    scale = Reader(rating_scale=(ratings.rating.min(), ratings.rating.max()))
    trainset = Dataset.load_from_df(ratings, scale).build_full_trainset()
    return SVD(n_factors=100, n_epochs=50, lr_all=0.01, reg_all=0.1, random_state=0).fit(trainset)


def main(name: str, path: str, out: str, k: str) -> None:
    frame = pd.read_csv(path, index_col=0)
    if name == "project":
        placed(pickle.loads(Path(k).read_bytes()), frame).to_csv(out)
    elif name == "recommend":
        model = surprise_model(frame.reset_index())
        pd.DataFrame((model.pu @ model.qi.T + model.bi).argpartition(-10, axis=1)[:, -10:]).to_csv(out)
    else:
        analysed(name, frame, int(k)).to_csv(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
