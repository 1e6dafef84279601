import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import msgspec
import pytest

from watchoa_assets.core.config import ClusterConfig, Config, ModelConfig
from watchoa_assets.core.errors import ModelError, RunStopped
from watchoa_assets.inference.opening import open_backend
from watchoa_assets_tests.inference.asking import SHORT, episodes
from watchoa_assets_tests.inference.test_replay import project
from watchoa_assets_tests.servers import free_port
from watchoa_assets_tests.shopping import build, environment, root_digest

distributed = pytest.importorskip("distributed", reason='needs the "cluster" extra')
cluster = pytest.importorskip("watchoa_assets.inference.cluster")


@pytest.fixture
def client():
    """Of a scheduler on loopback, with no workers yet."""
    scheduler = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=0, **scheduler) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def worker(client, name, folder):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address, "--name", name]
    command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--local-directory", folder]
    command += ["--dashboard-address", "127.0.0.1:0"]
    process = subprocess.Popen(command, env=environment() | {"OMP_NUM_THREADS": "1"}, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def on_cluster(address, model, root, wait_seconds=60):
    config = Config(cluster=ClusterConfig(scheduler=address, wait_seconds=wait_seconds))
    return open_backend(ModelConfig(model=os.fspath(model)), root, config)


def test_a_cluster_that_loses_a_worker_gives_the_root_digest_of_a_local_run(client, tiny, tmp_path):
    settings = (f'model = "{tiny()}"', "temperature = 1.0")
    here = project(tmp_path / "here", *settings, tasks=8)
    there = project(tmp_path / "there", *settings, f'[cluster]\nscheduler = "{client.scheduler.address}"', tasks=8)
    with worker(client, "doomed", tmp_path) as doomed, worker(client, "steady", tmp_path), ThreadPoolExecutor() as pool:
        build(here)
        client.wait_for_workers(2, timeout=180)
        run = pool.submit(build, there)
        while sum(map(bool, client.processing().values())) < 2:
            assert not run.done(), run.result()
            time.sleep(0.01)
        doomed.kill()
        run.result()
        assert root_digest(there) == root_digest(here)
        assert len(client.get_events("watchoa")) == 1  # the model was loaded once for all eight episodes

        with on_cluster(client.scheduler.address, tiny(), tmp_path) as backend:
            other_files = msgspec.structs.replace(backend.identity, facts=backend.identity.facts | {"weights": "other"})
            backend._model = type(backend._model)(backend._model.config, backend._model.engine, other_files)
            with pytest.raises(ModelError, match=r"Worker steady: The weights of .* differ"):
                list(backend.generate(episodes(1), SHORT))


@pytest.mark.parametrize(("mkl_threads", "is_said"), [("1", True), ("8", False)])
def test_a_worker_that_dask_holds_to_one_thread_says_so(mkl_threads, is_said, client, tiny, tmp_path, monkeypatch):
    folder = tiny()  # which imports torch, so that the variables below change nothing in this process
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setenv("MKL_NUM_THREADS", mkl_threads)
    monkeypatch.setattr(cluster, "_loaded", [])
    stand_in = SimpleNamespace(name="w", local_directory=tmp_path, log_event=lambda *_: None)
    monkeypatch.setattr(distributed, "get_worker", lambda: stand_in)
    with on_cluster(client.scheduler.address, folder, tmp_path) as backend, cluster._held:
        _, notices = cluster._work(backend._model, "generate", [], {"settings": SHORT})
    assert any("Worker w computes on one thread and not 8" in each for each in notices) == is_said


def test_a_cluster_with_no_workers_stops_the_run(client, tiny, tmp_path):
    with (
        on_cluster(client.scheduler.address, tiny(), tmp_path, 2) as backend,
        pytest.raises(RunStopped, match="no worker"),
    ):
        list(backend.generate(episodes(1), SHORT))


def test_a_scheduler_that_is_not_there_is_named(tiny, tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(ModelError, match=address), on_cluster(address, tiny(), tmp_path, 0.3):
        pass
