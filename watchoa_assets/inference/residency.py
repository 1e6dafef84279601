"""Which models this process holds, and the locks by which the runs of one project take turns."""

import gc
import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from watchoa_assets.core import ids
from watchoa_assets.core.project import state_folder

if TYPE_CHECKING:
    from watchoa_assets.inference.local.loading import Base

_bases: dict[str, "Base"] = {}
_users: Counter[str] = Counter()
_locks: dict[Path, FileLock] = {}
_KEEPER = "keep_loaded"


@contextmanager
def resident(key: str, root: Path, load: Callable[[], "Base"]) -> Iterator["Base"]:
    _users[key] += 1
    try:
        _unload_idle()
        _lock(root)
        if key not in _bases:
            _bases[key] = load()
        yield _bases[key]
    finally:
        _leave(key)


@contextmanager
def keep_loaded() -> Iterator[None]:
    """Within this, a closed backend's base stays until another is needed, so that a run of adapters loads it once."""
    _users[_KEEPER] += 1
    try:
        yield
    finally:
        _leave(_KEEPER)


@contextmanager
def one_at_a_time(root: Path, work: str) -> Iterator[None]:
    """Two runs would ask a model the same questions; the second waits, and then finds the answers."""
    (folder := state_folder(root) / "locks").mkdir(exist_ok=True)
    lock = FileLock(folder / ids.make_id("work", work))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        logging.getLogger("watchoa").warning("Waiting for another run of this project to finish %s.", work)
        _unload_idle()  # it may be waiting to load its own model
        _unlock()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _lock(root: Path) -> None:
    """The system releases the lock of a run that is killed, which Dagster's pools do not."""
    path = state_folder(root.resolve()) / "model.lock"
    if path in _locks or not os.access(root, os.W_OK):
        return
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        logging.getLogger("watchoa").warning("Waiting for another run of this project to unload its model.")
        lock.acquire()
    _locks[path] = lock


def _leave(key: str) -> None:
    _users[key] -= 1
    if not _users[_KEEPER]:
        _unload_idle()
    _unlock()


def _unlock() -> None:
    while _locks and not _bases:
        _locks.popitem()[1].release()


def _unload_idle() -> None:
    for key in [key for key in _bases if not _users[key]]:
        _bases.pop(key).unload()
        gc.collect()
        sys.modules["torch"].cuda.empty_cache()
