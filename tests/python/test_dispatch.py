"""Against a real scheduler and two worker processes, which these tests start on the loopback address."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import residlens as rl
from national import national_table, write_by_site
from residlens import dispatch
from residlens.dispatch import LOCAL, connect
from residlens.partitions import batches
from residlens.regionalisation import prediction
from roughness import PREDICTORS, bent_law, generated_reaches, with_noise


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **options) as started,
        Client(started, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    started = []
    yield started
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def client(cluster, processes):
    """Replaces a killed worker itself, since Dask's nanny sometimes fails to."""
    command = [sys.executable, "-m", "dask", "worker", cluster.scheduler.address, "--host", "127.0.0.1"]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
    while sum(process.poll() is None for process in processes) < 2:
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    cluster.wait_for_workers(2, timeout=60)
    return cluster


def tasks_run(client):
    return client.cluster.scheduler.n_tasks


@contextmanager
def killing_a_worker(client, at=3):
    """Kill the worker that has just been given the `at`th task."""
    from distributed.diagnostics.plugin import SchedulerPlugin

    pids, killed, scheduler = client.run(os.getpid), [], client.cluster.scheduler

    class Killer(SchedulerPlugin):
        name, started = "killer", 0

        def transition(self, key, start, finish, *args, **kwargs):
            if finish == "processing" and key.startswith(("run", "_run")):
                self.started += 1
                if self.started == at:
                    killed.append(pids[scheduler.tasks[key].processing_on.address])
                    os.kill(killed[0], signal.SIGKILL)

    scheduler.add_plugin(Killer())
    try:
        yield
    finally:
        scheduler.remove_plugin("killer")
    assert killed, "the work never reached the cluster"


def run_table(rows=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": pd.date_range("2020-01-01", periods=rows), "rain": rng.gamma(0.5, 8, rows)})
    table = table.assign(pet=2 + rng.random(rows), observed=rng.gamma(4, 0.5, rows))
    return table.assign(simulated=table["observed"] + (table["rain"] > 4) + rng.normal(0, 0.2, rows))


REACHES = generated_reaches(400, regions=4).assign(n=lambda table: with_noise(bent_law(table)))


def diagnosed(scheduler):
    return rl.diagnose(run_table(), trials=3, lags=1, scheduler=scheduler).table()


def corrected(scheduler):
    return rl.correct(run_table(), scheduler=scheduler).predict(run_table())


def glue_scores(scheduler):
    return rl.glue.run(
        rl.models.pdm, run_table().drop(columns="simulated"), n=6000, warmup=30, scheduler=scheduler
    ).scores


def regionalised(scheduler):
    result = rl.regionalise(REACHES, target="n", predictors=PREDICTORS, trials=4, folds=3, scheduler=scheduler)
    return pd.concat([result.table(), result.trials], axis=1)


@pytest.mark.parametrize("workflow", [diagnosed, corrected, glue_scores, regionalised])
def test_a_workflow_gives_the_local_result_on_a_cluster_even_if_a_worker_is_killed(client, workflow):
    local = workflow(None)
    pd.testing.assert_frame_equal(workflow(client.scheduler.address), local, check_exact=True)
    with killing_a_worker(client):
        pd.testing.assert_frame_equal(workflow(client), local, check_exact=True)


def test_prediction_chunks_give_the_local_file_even_if_a_worker_is_killed(client, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(prediction, "CHUNK", 40)
    result = rl.regionalise(REACHES, target="n", predictors=PREDICTORS, trials=1, folds=2)
    network = REACHES.assign(slope=REACHES["slope"].mask(REACHES.index % 7 == 0))
    network.to_csv(source := tmp_path / "network.csv", index=False)
    result.predict_file(source, tmp_path / "local.csv")
    pd.testing.assert_series_equal(result.predict(network, scheduler=client), result.predict(network), check_exact=True)
    with killing_a_worker(client):
        result.predict_file(source, tmp_path / "killed.csv", scheduler=client, rows=40)
    before, saved = tasks_run(client), result.save(tmp_path / "model.rlens")
    assert cli("predict", saved, source, "-o", tmp_path / "verb.csv", "--scheduler", client.scheduler.address)[0] == 0
    assert tasks_run(client) > before
    assert len({(tmp_path / name).read_text() for name in ("local.csv", "killed.csv", "verb.csv")}) == 1


def test_tasks_run_in_both_worker_processes_on_one_core_and_return_in_order(client):
    def task(pause, item):
        time.sleep(pause * (item % 3))
        return item, os.getpid(), dispatch.cores()

    with connect(client) as workers:
        items, pids, cores = zip(*workers.map(task, 0.05, range(24)), strict=True)
    assert (items, set(pids), set(cores)) == (tuple(range(24)), set(client.run(os.getpid).values()), {1})
    assert client.status == "running"


def test_an_item_that_looks_like_a_dask_task_arrives_as_it_is(client):
    with connect(client) as workers:
        assert list(workers.map(lambda shared, item: (shared, item), (abs, -1), [(abs, -2)])) == [
            ((abs, -1), (abs, -2))
        ]


def test_a_task_s_error_reaches_the_caller(client):
    with connect(client) as workers, pytest.raises(ZeroDivisionError):
        list(workers.map(lambda one, item: one / item, 1, [2, 1, 0, 3]))


def test_work_that_cannot_be_sent_is_refused(client):
    with connect(client) as workers, pytest.raises(rl.ResidlensError, match="cannot be sent"):
        list(workers.map(max, threading.Lock(), [1]))


def test_a_module_that_the_workers_lack_is_named(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def task(shared, item): return item")
    monkeypatch.syspath_prepend(tmp_path)
    with connect(client) as workers, pytest.raises(rl.ResidlensError, match="cannot import 'only_here'"):
        list(workers.map(__import__("only_here").task, 0, [1]))


@pytest.mark.r
def test_a_learner_of_r_is_refused_on_a_cluster(client):
    with pytest.raises(rl.ResidlensError, match="leave out scheduler="):
        rl.regionalise(REACHES, target="n", learner="gbm", trials=1, scheduler=client)


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(rl, "__version__", "0.0.0")
    with connect(client) as workers, pytest.raises(rl.ResidlensError, match=r"not 0\.0\.0"):
        list(workers.map(max, 0, [1]))


def test_a_closed_client_is_refused(client):
    with Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    with pytest.raises(rl.ResidlensError, match="Client is closed"), connect(closed):
        pass


def test_an_address_where_no_scheduler_answers_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr(dispatch, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound.getsockname()[1]}"
    with pytest.raises(rl.ResidlensError, match="No Dask scheduler answered"):
        rl.regionalise(REACHES, target="n", scheduler=address)


@pytest.mark.parametrize("scheduler", [8786, "", True])
def test_a_scheduler_that_is_no_address_is_refused(scheduler):
    with pytest.raises(rl.ResidlensError, match="must be a Dask Client"), connect(scheduler):
        pass


def test_local_threads_take_items_only_a_little_ahead():
    taken = []
    results = LOCAL.map(max, 0, (taken.append(item) or item for item in range(10_000)), threads=True)
    assert [next(results), next(results)] == [0, 1]
    assert len(taken) <= 2 * dispatch.cores() + 1


def test_the_default_never_imports_dask():
    code = (
        "import sys, numpy, pandas, residlens; x = numpy.arange(20.0);"
        "table = pandas.DataFrame({'x': x, 'y': x + x % 3});"
        "residlens.regionalise(table, target='y', trials=1).predict(table);"
        "sys.exit('dask' in sys.modules or 'distributed' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("sample_rows", [10_000, 1200])
def test_a_folder_gives_the_same_on_workers_of_which_one_is_killed(client, tmp_path, monkeypatch, sample_rows):
    monkeypatch.setattr(batches, "SAMPLE_ROWS", sample_rows)
    monkeypatch.setattr(batches, "BATCH_ROWS", 400)
    table, options = national_table(6, days=400), {"lags": 0, "trials": 1, "clusters": 2, "drivers": ["air_temp"]}
    folder = write_by_site((part for _, part in table.groupby("site")), tmp_path / "sites")
    if sample_rows > len(table):
        expected = rl.diagnose(table, **options)
        rows = expected.table().astype({"site": "string"})
    else:
        expected = rl.diagnose(folder, output=tmp_path / "here", **options)
        rows = pd.read_parquet(tmp_path / "here")
    with killing_a_worker(client, at=11):  # in the reading of the sample, or of the first batches after it
        found = rl.diagnose(folder, output=tmp_path / "there", scheduler=client, **options)
    pd.testing.assert_frame_equal(found.site_table(), expected.site_table(), check_exact=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "there"), rows, check_exact=True, check_dtype=False)
    assert found.predict(folder, output=tmp_path / "new", scheduler=client)["written"] == len(table)


def test_workers_make_a_dask_frame_and_name_a_partition_that_fails(client, tmp_path):
    import dask.dataframe as dd

    table = national_table(3, days=100)
    frame = dd.from_pandas(table, npartitions=4)
    with killing_a_worker(client, at=7):  # as the rows are written
        found = rl.compare(frame, output=tmp_path / "rows", scheduler=client)
    pd.testing.assert_frame_equal(found.sites, rl.compare(table).sites)
    assert len(pd.read_parquet(tmp_path / "rows")) == len(table)
    failing = frame.map_partitions(lambda part: part if part.index[0] else part["absent"], meta=table[:0])
    with pytest.raises(rl.ResidlensError, match="partition 0 of the Dask data frame"):
        rl.compare(failing, scheduler=client)
