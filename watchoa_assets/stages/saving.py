"""Saves rows as a model gives them. Opening the store for each is too slow, so they wait in a journal."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from watchoa_assets.core.records.tables import table_of
from watchoa_assets.core.rows import Row
from watchoa_assets.stages.stage import Building
from watchoa_assets.store.private import Store

_SHARE_OF_TIME = 0.1  # that saving may take


@contextmanager
def saving(job: Building) -> Iterator[Callable[[Iterable[Row]], None]]:
    """Rows that are given together are saved together. After a kill, `recover` finds those that were waiting."""
    path = job.store.path.with_name(f"{job.run_id}.{uuid.uuid4().hex}.journal")
    unsaved: list[Row] = []
    due = 0.0

    def save(rows: Iterable[Row]) -> None:
        nonlocal due
        unsaved.extend(given := list(rows))
        journal.write(msgspec.json.encode(given) + b"\n")
        if (start := time.monotonic()) >= due:
            job.save(unsaved)
            unsaved.clear()
            journal.truncate(0)
            due = start + (time.monotonic() - start) / _SHARE_OF_TIME

    with _held(path), path.open("ab", buffering=0) as journal:
        try:
            yield save
        finally:
            job.save(unsaved)
            journal.close()
            path.unlink()


def recover(store: Store) -> None:
    """Save what is left in the journals of processes that have died."""
    for path in store.path.parent.glob("*.journal"):
        with suppress(Timeout, FileNotFoundError), _held(path):  # its process is alive, or has just finished
            rows = [row for line in path.read_bytes().splitlines() for row in _rows_in(line)]
            store.save(rows, {path.name.partition(".")[0]: [row.id for row in rows]})
            path.unlink()


@contextmanager
def _held(journal: Path) -> Iterator[None]:
    lock = FileLock(journal.with_suffix(".lock"), timeout=0)
    lock.acquire()
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def _rows_in(line: bytes) -> list[Row]:
    """A line that was cut short or damaged has none."""
    try:
        given = msgspec.json.decode(line, type=list[dict[str, object]])
        rows = [msgspec.convert(each, kind) for each in given if (kind := table_of(str(each.get("id"))))]
    except (ValueError, msgspec.MsgspecError):
        return []
    return rows if sum(row.id == row.content_id() for row in rows) == len(given) else []
