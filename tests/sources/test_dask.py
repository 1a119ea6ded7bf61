"""Dask collections, on threads and on worker processes that the tests start on loopback."""

import json
import os
import socket
import subprocess
import sys

import both_ways
import numpy as np
import pytest
import storage
from planted import Case, assert_keeps_promise, planted

from eigenlens import PCA, InputError, analyze, combat
from eigenlens.data.streaming import workers

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

TABLE = planted(np.random.default_rng(0), 20_000, np.logspace(0, -2, 12)) + 1e6


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.mark.parametrize("store", storage.PARTITIONED)
def test_a_fit_is_one_pass_and_a_transform_none_until_computed(store):
    from dask.callbacks import Callback

    runs, data = [], store(TABLE)
    with Callback(start=runs.append):
        model = PCA(4)
        scores = model.fit_transform(data)
        restored = model.inverse_transform(scores)
    assert len(runs) == 1 and isinstance(scores, da.Array) and isinstance(restored, da.Array)
    assert_keeps_promise(model._decomposition, Case(TABLE, 4), scores.compute())


def test_an_array_whose_chunks_have_unknown_heights():
    array, chosen = da.from_array(TABLE, (3000, 5)), TABLE[:, 0] > 1e6
    model = PCA(4)
    scores = model.fit_transform(array[array[:, 0] > 1e6]).compute()
    assert_keeps_promise(model._decomposition, Case(TABLE[chosen], 4), scores)
    with pytest.raises(InputError, match="no rows"):
        PCA(1).fit(array[array[:, 0] < 0])


def test_a_frame_is_matched_by_name_and_must_hold_numbers():
    frame = storage.dask_frame(TABLE)
    model = PCA(2).fit(frame)
    turned = frame[frame.columns[::-1].tolist()].assign(site="north")
    np.testing.assert_allclose(model.transform(turned).compute(), PCA(2).fit_transform(TABLE), atol=1e-9)
    with pytest.raises(InputError, match="Column 'site' holds"):
        PCA(2).fit(turned)


def test_chunks_that_are_not_as_declared_are_an_error():
    with pytest.raises(InputError, match="do not have the rows"):
        PCA(2).fit(da.from_array(TABLE, (5000, -1)).map_blocks(lambda chunk: chunk[1:]))


@pytest.mark.parametrize("store", storage.PARTITIONED)
def test_on_worker_processes(client, store):
    table = planted(np.random.default_rng(1), 2000, np.logspace(0, -9, 12))
    model = PCA(12)
    scores = model.fit_transform(store(table)).compute()
    assert_keeps_promise(model._decomposition, Case(table, 12), scores)


def test_only_the_merged_result_comes_to_the_client(client, monkeypatch):
    array = da.random.default_rng(0).normal(size=(100_000, 12), chunks=(5000, 12)).persist()
    gathered, gather = [], client.gather
    monkeypatch.setattr(
        client, "gather", lambda *given, **more: gathered.append(gather(*given, **more)) or gathered[-1]
    )
    PCA(3).fit(array)
    assert len(gathered) == 1 and len(distributed.protocol.pickle.dumps(gathered)) < 10_000


def test_a_worker_killed_mid_fit_does_not_change_the_result(client, tmp_path):
    marker = str(tmp_path / "killed")

    def die_once(chunk, block_id=None):
        if block_id[0] == 13 and not os.path.exists(marker):
            open(marker, "w").close()
            os._exit(1)
        return chunk

    array = da.from_array(TABLE, (1000, -1))
    model = PCA(5).fit(array.map_blocks(die_once, meta=array._meta))
    assert os.path.exists(marker)
    np.testing.assert_array_equal(model.components_, PCA(5).fit(array).components_)
    assert_keeps_promise(model._decomposition, Case(TABLE, 5))


@pytest.mark.parametrize("store", [storage.npy, storage.parquet, storage.csv])
def test_an_analysis_is_fitted_by_the_schedulers_workers(store, client, cluster, tmp_path):
    table = np.exp(TABLE[:3000] - 1e6)
    pattern = str(store(table, tmp_path).files[0].path.with_stem("*"))
    with distributed.get_task_stream(client) as tasks:
        result = analyze(pattern, scheduler=cluster.scheduler_address, log=True, scale="none")
    assert tasks.data and "streamed_scheduler" in [finding.code for finding in result.findings]
    exact = np.linalg.svd(np.log(table) - np.log(table).mean(axis=0), compute_uv=False) ** 2 / 2999
    np.testing.assert_allclose(result.summary.variance.eigenvalues, exact, rtol=1e-9)


@pytest.mark.parametrize(("layout", "gaps"), both_ways.LAYOUTS)
def test_the_workers_correct_batches_in_any_layout(layout, gaps, client, cluster, tmp_path, monkeypatch):
    both_ways.keep_the_sample_small(monkeypatch)
    frame = both_ways.amounts(gaps=gaps)
    path = both_ways.saved(frame, layout, tmp_path)
    options = {"k": 2, "log": True, "batch": "plate", "keep": "site", "exclude_rows": "s3", **both_ways.reading(layout)}
    with distributed.get_task_stream(client) as tasks:
        result = analyze(path, scheduler=cluster.scheduler_address, memory=both_ways.BUDGET, **options)
    assert len(tasks.data) > 1 and len(result.summary.scores.ids) < both_ways.ROWS / 2
    rows = frame.drop("s3")
    expected = combat(np.log1p(rows[both_ways.FEATURES]), rows.plate, rows.site)
    np.testing.assert_allclose(both_ways.by_sample(result.corrected, layout), expected, 1e-9)
    if gaps:
        both_ways.assert_same_table(analyze(path, **options).scores, result.scores, 0.02)
    else:
        both_ways.assert_scores_of(expected, result.scores)


@pytest.mark.parametrize(
    ("layout", "shrinkage"), [("rows", None), ("rows", 0.2), ("columns", "auto"), ("sparse", None)]
)
def test_the_workers_fit_lda(layout, shrinkage, client, cluster, tmp_path, monkeypatch):
    both_ways.keep_the_sample_small(monkeypatch)
    path = both_ways.saved(both_ways.amounts(), layout, tmp_path)
    options = {
        "method": "lda",
        "label": "site",
        "shrinkage": shrinkage,
        "batch": "plate",
        "keep": "site",
        **both_ways.reading(layout),
    }
    with distributed.get_task_stream(client) as tasks:
        result = analyze(path, scheduler=cluster.scheduler_address, memory=both_ways.BUDGET, **options)
    assert len(tasks.data) > 1
    both_ways.assert_same(analyze(path, **options), result)


def test_the_command_takes_a_scheduler(client, cluster, tmp_path):
    np.save(tmp_path / "t.npy", TABLE)
    command = [sys.executable, "-m", "eigenlens", "t.npy", "--json", "--scale", "none", "--scheduler"]
    done = subprocess.run([*command, cluster.scheduler_address], cwd=tmp_path, capture_output=True, check=True)
    np.testing.assert_allclose(json.loads(done.stdout)["eigenvalues"], PCA().fit(TABLE).explained_variance_, rtol=1e-8)


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    np.save(tmp_path / "t.npy", TABLE)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # held, and not listening
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            analyze(tmp_path / "t.npy", scheduler=f"tcp://127.0.0.1:{own.getsockname()[1]}")


def test_partitions_are_lined_up_by_the_names_of_their_columns(tmp_path):
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame(TABLE[:600, :3], columns=list("abc"))
    frame[:300].to_csv(tmp_path / "1.csv", index=False)
    frame[300:][list("cab")].to_csv(tmp_path / "2.csv", index=False)
    parts, model = dd.read_csv(tmp_path / "*.csv"), PCA(2)
    np.testing.assert_allclose(model.fit_transform(parts).compute(), PCA(2).fit_transform(frame), atol=1e-8)
    renamed = dd.from_map(lambda part: part, [frame, frame.rename(columns={"c": "d"})], enforce_metadata=False)
    with pytest.raises(InputError, match="Give every partition the same columns"):
        model.fit(renamed)
