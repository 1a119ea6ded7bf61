"""Every cell of the table in docs/large-data.md."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import storage
from planted import planted

import eigenlens
from eigenlens import PCA, InputError

TABLE = planted(np.random.default_rng(0), 200, [9, 6, 4, 1, 1, 1, 1]) + 3
GROUPS = np.arange(len(TABLE)) % 2
STORAGE = {
    "Dense": lambda table, _: table,
    "Sparse": lambda table, _: scipy.sparse.csr_array(table),
    "Scan": storage.npy,
    "Dask": storage.dask_array,
    "Device": storage.torch_tensor,
}


def there_and_back(data, _):
    model = PCA(3, whiten=True).fit(TABLE)
    return storage.on_host(model.inverse_transform(model.transform(data)))


def scored(data, _):
    model = PCA(3).fit(TABLE)
    model.plot.scores(data)
    return [*model.score_samples(data), model.score(data)]


def written(data, folder):
    PCA(3).fit(TABLE).transform_to_file(data, folder / "scores.npy")
    return np.load(folder / "scores.npy")


def through_a_device(data, _):
    pytest.importorskip("torch")
    return PCA(3, device="cpu:0").fit(data).components_


def other_models(data, _):
    axes = [model(2).fit(data).components_ for model in (eigenlens.ProbabilisticPCA, eigenlens.RobustPCA)]
    return np.vstack([*axes, eigenlens.combat(data, GROUPS)])


# By the words that each row starts with.
FEATURES = {
    "`PCA.fit`": lambda data, _: PCA(0.8, scale=True, center=False, whiten=True).fit(data).components_,
    "`transform`": there_and_back,
    "`score`": scored,
    "`transform_to_file`": written,
    "a rule": lambda data, _: [PCA(rule).fit(data).n_components_ for rule in ("mle", "parallel")],
    "the rule": lambda data, _: PCA("cv").fit(data).components_,
    "`device=`": through_a_device,
    "`IncrementalPCA`": lambda data, _: eigenlens.IncrementalPCA(3).fit(data).partial_fit(data).components_,
    "`analyze`": lambda data, _: eigenlens.analyze(data, scale="none").summary.variance.eigenvalues,
    "`project`": lambda data, _: eigenlens.project(PCA(2).fit(TABLE), data).summary.scores.values,
    "`LDA`": lambda data, _: eigenlens.LDA().fit(data, GROUPS).coef_,
    "`ProbabilisticPCA`": other_models,
}


def documented_cells():
    page = (Path(__file__).parents[2] / "docs" / "large-data.md").read_text(encoding="utf-8")
    lines = page[page.index("| Feature |") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    for title, *cells in rows:
        (feature,) = (name for name in FEATURES if title.startswith(name))
        yield from ((feature, kind, cell) for kind, cell in zip(header[1:], cells, strict=True))


@pytest.mark.parametrize(("feature", "kind", "cell"), list(documented_cells()))
def test_it_gives_the_answer_in_memory_or_is_refused(feature, kind, cell, tmp_path):
    run, data = FEATURES[feature], STORAGE[kind](TABLE, tmp_path)
    if cell == "no":
        with pytest.raises(InputError):
            run(data, tmp_path)
    else:
        np.testing.assert_allclose(run(data, tmp_path), run(TABLE, tmp_path), rtol=1e-6, atol=1e-8)
