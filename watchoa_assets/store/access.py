"""How processes take turns at the store's file, which DuckDB lets only one of them have open."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from watchoa_assets.core.errors import StoreError
from watchoa_assets.store.connection import Connection

IDLE_SECONDS, LONGEST_SECONDS = 0.2, 2.0
_FOR_EVER = 10**9  # with no limit at all, filelock takes a wait for a file that is merely kept open for a deadlock
_LOOK_EVERY_SECONDS = 0.01


class Access:
    def __init__(self, path: Path, connect: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._lock, self._next = (
            FileLock(path.with_suffix(suffix), timeout=_FOR_EVER, thread_local=False) for suffix in (".lock", ".next")
        )
        self._connect = connect
        self._connection: Connection | None = None
        self._busy, self._in_session = threading.RLock(), False
        self._keeping, self._open = False, ExitStack()
        self._opened = self._used = 0.0
        self._under_way: list[Future[None]] = []

    def session(self) -> AbstractContextManager[Connection]:
        """An error that leaves the outermost one closes the file, which rolls back what it had begun."""
        self._wait()
        return self._session()

    def meanwhile(self, work: Callable[[Connection], None]) -> None:
        """On another core, as DuckDB lets go of Python's lock. The next session waits for it, and raises its error."""

        def in_a_session() -> None:
            with self._session() as connection:
                work(connection)

        self._wait()
        if self._in_session:
            in_a_session()
        else:
            self._under_way.append((worker := ThreadPoolExecutor(1)).submit(in_a_session))
            worker.shutdown(wait=False)

    def _wait(self) -> None:
        while self._under_way:
            self._under_way.pop().result()

    @contextmanager
    def _session(self) -> Iterator[Connection]:
        with self._busy, ExitStack() as closing:
            if self._connection is not None and self._in_session:
                yield self._connection
                return
            closing.push(self._open)
            if self._connection is None:
                self._open.enter_context(self._turn())
                self._connection = self._open.enter_context(self._connect())
                self._open.callback(setattr, self, "_connection", None)
                self._opened = time.monotonic()
            self._in_session = True
            try:
                yield self._connection
            finally:
                self._in_session, self._used = False, time.monotonic()
            if self._keeping and self._used < self._opened + LONGEST_SECONDS:
                closing.pop_all()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The file is closed, and no other process opens it."""
        with self._busy:
            self._open.close()
            with self._turn():
                yield

    def _turn(self) -> AbstractContextManager[object]:
        with self._next:  # whoever waits holds this, and so goes before a process that has just had its turn
            return self._lock.acquire(poll_interval=_LOOK_EVERY_SECONDS)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Within this, sessions that follow closely on one another share one opening of the file."""
        ended = threading.Event()

        def close_when_idle() -> None:
            while not ended.wait(IDLE_SECONDS / 2):
                with self._busy, suppress(StoreError):  # what was committed is in the log, for the next opening
                    if time.monotonic() >= self._used + IDLE_SECONDS:
                        self._open.close()

        threading.Thread(target=close_when_idle, daemon=True).start()
        self._keeping = True
        try:
            yield
        finally:
            ended.set()
            with self._busy:
                self._keeping = False
                self._open.close()
