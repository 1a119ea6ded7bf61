"""One fit to about 90,000 ratings, with the search for its regularization, against one tuned fit of Surprise's SVD.

python benchmarks/bench_recommend.py [RATINGS.csv]

The file's first three columns are user, item and rating. Every tenth row is held out.
"""

import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import report, seconds

from eigenlens import Recommender


def ratings() -> pd.DataFrame:
    if len(sys.argv) == 2:
        return pd.read_csv(sys.argv[1]).iloc[:, :3].set_axis(["user", "item", "rating"], axis=1)
    return generated_ratings(610, 9724, 100_836)


def generated_ratings(n_users: int, n_items: int, count: int, seed: int = 0) -> pd.DataFrame:
    rng, shape = np.random.default_rng(seed), (n_users, n_items)
    chances = np.outer(rng.lognormal(0, 1.1, shape[0]), rng.lognormal(0, 1.7, shape[1]))
    cells = rng.choice(chances.size, count, replace=False, p=chances.ravel() / chances.sum())
    users, items = np.unravel_index(cells, shape)
    left, right = (rng.normal(size=(size, 41)) / np.arange(1, 42) ** 0.25 for size in shape)
    values = 3.5 + 0.4 * (left[users, 0] + right[items, 0]) + 0.25 * np.vecdot(left[users, 1:], right[items, 1:])
    stars = (np.round(2 * (values + rng.normal(0, 0.7, len(values)))) / 2).clip(0.5, 5)
    return pd.DataFrame({"user": users, "item": items, "rating": stars})


def main() -> None:
    rows = ratings()
    test = rows.iloc[9::10]
    train, model = rows.drop(test.index), Recommender()

    def rmse(predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - test.rating) ** 2)))

    case = f"recommend {len(train):,} ratings"
    times = {"eigenlens": seconds(lambda: model.fit(train.user, train.item, train.rating))}
    note = f"RMSE {rmse(model.predict(test.user, test.item)):.4f}"
    if not find_spec("surprise"):
        print(f"{case}: {times['eigenlens'] * 1e3:.2f} ms, {note}. Surprise is skipped: it is not installed.")
        return
    from surprise import SVD, Dataset, Reader

    scale = Reader(rating_scale=(train.rating.min(), train.rating.max()))
    trainset = Dataset.load_from_df(train, scale).build_full_trainset()
    peer = SVD(n_factors=100, n_epochs=50, lr_all=0.01, reg_all=0.1, random_state=0)
    times["Surprise"] = seconds(lambda: peer.fit(trainset))
    theirs = np.array([peer.predict(user, item).est for user, item in zip(test.user, test.item, strict=True)])
    report(case, times, target=2, note=f"{note} against {rmse(theirs):.4f}")


if __name__ == "__main__":
    main()
