"""Opens DuckDB files with the same settings everywhere, and turns DuckDB's errors into ours."""

import os
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from watchoa_assets.core.errors import StoreError

Connection = duckdb.DuckDBPyConnection

SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",  # files that an older DuckDB in a notebook can open
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
    "allocator_flush_threshold": "16MB",  # with the next: or what one stage has freed is still held in the next
    "allocator_bulk_deallocation_flush_threshold": "16MB",
    "default_block_size": 65536,  # of new files. Most tables are small, and each takes whole blocks
    # Or it spills into the current folder, or beside an audit, and either may be read-only.
    "temp_directory": str(Path(tempfile.gettempdir()) / f"watchoa-{os.urandom(8).hex()}"),
}
# Closing a file writes each table's last group of rows again, and each thread holds a whole group while it writes.
COMPATIBLE = f"STORAGE_VERSION '{SETTINGS['storage_compatibility_version']}', ROW_GROUP_SIZE 8192"

_idle: deque[Connection] = deque()


@contextmanager
def connected(path: Path | None, *, read_only: bool = False, about: Path | None = None) -> Iterator[Connection]:
    """A connection of its own to a file, or to memory. Errors name `about`, or else the file."""
    with _errors_about(about or path), _connect(path, read_only) as connection:
        yield connection


@contextmanager
def attached(path: Path) -> Iterator[Connection]:
    """As `connected`, on an engine that the process keeps: starting one costs far more than opening a file."""
    with _errors_about(path):
        connection = _engine()
        try:
            attach(connection, path, "attached", COMPATIBLE)
            connection.execute("USE attached")
            yield connection
            connection.execute("USE memory; DETACH attached")
        except BaseException:
            connection.close()  # rolls back, and lets go of the file
            raise
        _idle.append(connection)
        pa.default_memory_pool().release_unused()


def _engine() -> Connection:
    with suppress(IndexError):
        return _idle.pop()
    connection = _connect(None, read_only=False)
    # These would be redone each time the file is closed. The published copy is still compressed.
    connection.execute("SET disabled_compression_methods = 'dict_fsst,fsst,zstd'")
    return connection


def _connect(path: Path | None, read_only: bool) -> Connection:
    connection = duckdb.connect(path.absolute() if path else ":memory:", read_only=read_only, config=SETTINGS)
    connection.execute("SET enable_progress_bar = false")
    return connection


@contextmanager
def _errors_about(path: Path | None) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException as error:
        raise KeyboardInterrupt from error
    except duckdb.Error as error:
        raise StoreError(f"{path}: {error}") from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # what Ctrl-C becomes while a query runs
            raise KeyboardInterrupt from error
        raise


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """All or nothing. After an error the connection is closed, which rolls the work back."""
    connection.begin()
    yield
    connection.commit()


def attach(connection: Connection, path: Path, name: str, options: str) -> None:
    if "?" in str(path).removeprefix(path.drive):  # DuckDB takes the rest for a URL's query, and misplaces its log
        raise StoreError(f"DuckDB cannot write {path}, as the path has a `?` in it. Rename that folder.")
    connection.execute(f"ATTACH {literal(str(path))} AS {name} ({options})")


def literal(text: str) -> str:
    """For the few statements that take no bound values."""
    return "'{}'".format(text.replace("'", "''"))


def confine(connection: Connection) -> None:
    """From here on, no query on this connection reaches another file."""
    connection.execute("SET enable_external_access = false")
