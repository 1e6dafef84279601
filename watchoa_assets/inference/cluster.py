"""A local model on a Dask cluster. Whole episodes go to the workers, and their replies come back to the one writer."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import distributed

from watchoa_assets.core.config import Config, EngineConfig, GenerationConfig, ModelConfig
from watchoa_assets.core.errors import ModelError, RunStopped, WatchoaError
from watchoa_assets.inference.addresses import public_url
from watchoa_assets.inference.backend import (
    Backend,
    Completion,
    JsonSchema,
    Question,
    Request,
    Scores,
    StopRule,
    Tools,
    notify,
)
from watchoa_assets.inference.identity import Identity, measure
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.inference.messages import Asked, chains
from watchoa_assets.inference.model_files import locate
from watchoa_assets.inference.residency import keep_loaded

_SHARES_PER_WORKER = 4  # so that the work evens out, and little is lost with a worker
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _Model:
    config: ModelConfig
    engine: EngineConfig
    identity: Identity
    commits: dict[str, str] | None = None  # a branch may move before a worker fetches it


class ClusterBackend:
    def __init__(self, client: distributed.Client, model: _Model, wait_seconds: float) -> None:
        self.identity = model.identity
        self.notices: list[str] = []
        self._client = client
        self._model = model
        self._wait_seconds = wait_seconds

    def generate(
        self,
        requests: Sequence[Request],
        settings: GenerationConfig,
        stop: StopRule | None = None,
        tools: Tools | None = None,
        schema: JsonSchema | None = None,
    ) -> Iterator[Completion]:
        return self._spread("generate", requests, settings=settings, stop=stop, tools=tools, schema=schema)

    def score(self, questions: Sequence[Question], tools: Tools | None = None) -> Iterator[Scores]:
        return self._spread("score", questions, tools=tools)

    def _spread(self, method: str, asked: Sequence[Asked], **options: Any) -> Iterator[Any]:
        """The scheduler gives a lost worker's share to another."""
        size = min(self._model.engine.batch_size, len(asked) // (_SHARES_PER_WORKER * max(1, self._workers())))
        pending = {
            self._client.submit(_work, self._model, method, share, options, pure=False)
            for share in _shares(asked, size)
        }
        try:
            while pending:
                for future in self._finished(pending):
                    results, notices = self._result(future)
                    pending.remove(future)
                    for notice in notices:
                        notify(self.notices, notice)
                    yield from results
        finally:
            for future in pending:
                future.release()

    def _finished(self, pending: set[Any]) -> list[Any]:
        deadline = time.monotonic() + self._wait_seconds
        while not (finished := [future for future in pending if future.done()]):
            if self._workers():
                deadline = time.monotonic() + self._wait_seconds
            elif time.monotonic() > deadline:
                raise _stopped(f"The cluster has had no worker for {self._wait_seconds:g} s")
            time.sleep(_POLL_SECONDS)
        return finished

    def _workers(self) -> int:
        try:
            return len(self._client.nthreads())
        except Exception as error:
            raise _stopped(f"The cluster's scheduler was lost ({type(error).__name__})") from error

    def _result(self, future: "distributed.Future[Any]") -> Any:
        try:
            return future.result(timeout=self._wait_seconds)
        except WatchoaError:
            raise
        except distributed.KilledWorker as error:
            hint = "perhaps for want of memory (start them with --memory-limit 0)"
            raise _stopped(f"The same episodes killed several workers, {hint}") from error
        except Exception as error:  # anything at all can go wrong on another machine
            cause = f"{type(error).__name__}: {error}"
            raise _stopped(f"The cluster failed ({cause}); each worker needs this version of watchoa") from error


@contextmanager
def open_cluster(config: ModelConfig, root: Path, project: Config) -> Iterator[ClusterBackend]:
    address, wait_seconds = project.cluster.scheduler or "", project.cluster.wait_seconds
    named = {"model": config.model, "adapter": config.adapter}
    folders = {key: (root / Path(name).expanduser()).resolve() for key, name in named.items() if name}
    shared = config.model_copy(update={key: str(folder) for key, folder in folders.items() if folder.is_dir()})
    files = locate(config, root)
    model = _Model(shared, project.engine, measure(files, config, root), files.commits)
    try:
        client = distributed.Client(address, timeout=min(wait_seconds, 15), set_as_default=False)
    except (OSError, ValueError) as error:
        shown = public_url(address) if "://" in address else address
        raise ModelError(f"No Dask scheduler answers at {shown}. Start one, or remove [cluster] scheduler.") from error
    try:
        yield ClusterBackend(client, model, wait_seconds)
    finally:
        client.close()


def _shares(asked: Sequence[Asked], size: int) -> list[list[Asked]]:
    shares: list[list[Asked]] = []
    for episode in chains(asked):
        if not shares or len(shares[-1]) + len(episode) > size:
            shares.append([])
        shares[-1] += episode
    return shares


def _stopped(cause: str) -> RunStopped:
    return RunStopped(f"{cause}. What finished is saved: see to the cluster, and run again.")


# What follows runs on a worker, which keeps one model from task to task.

_one_at_a_time = threading.Lock()
_held = ExitStack()
_loaded: list[tuple[_Model, Backend]] = []


def _work(model: _Model, method: str, share: list[Any], options: dict[str, Any]) -> tuple[list[Any], list[str]]:
    with _one_at_a_time:
        backend = _loaded[0][1] if _loaded and _loaded[0][0] == model else _load(model)
        return list(getattr(backend, method)(share, **options)), backend.notices


def _load(model: _Model) -> Backend:
    worker = distributed.get_worker()
    try:
        with keep_loaded():  # the next model may be another adapter on the same base
            _loaded.clear()
            _held.close()
            root = Path(worker.local_directory)
            local = open_local(model.config, root, model.engine, model.identity, commits=model.commits)
            backend = _held.enter_context(local)
    except WatchoaError as error:
        raise ModelError(f"Worker {worker.name}: {error}") from error
    if (wanted := os.environ.get("OMP_NUM_THREADS", "1")) != "1" and os.environ.get("MKL_NUM_THREADS") == "1":
        cause = "torch follows MKL_NUM_THREADS, which Dask sets to 1. Set both"
        notify(backend.notices, f"Worker {worker.name} computes on one thread and not {wanted}: {cause}.")
    worker.log_event("watchoa", {"loaded": model.identity.facts})
    _loaded.append((model, backend))
    return backend
