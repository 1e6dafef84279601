"""SQL over the current rows: one table or view for each asset, and the joined views."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.plugins import folders
from watchoa_assets.core.records.audits import Materialization
from watchoa_assets.core.records.tables import TABLES
from watchoa_assets.core.rows import Row
from watchoa_assets.store.connection import Connection, attach, confine, connected
from watchoa_assets.store.database import among
from watchoa_assets.store.private import Store
from watchoa_assets.store.schema import to_arrow


def _only_reads(statement: duckdb.Statement) -> bool:
    if statement.type == duckdb.StatementType.MULTI:  # a PIVOT first makes a temporary type of its column names
        return bool(re.match(r"\s*(PIVOT|SELECT|FROM|WITH)\b", statement.query, re.IGNORECASE))
    return statement.type in (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


def joined_views() -> dict[str, str]:
    """Each view's name and query. A view reads tables, never another view."""
    paths = (path for folder in (Path(__file__).with_name("views"), *folders("views")) for path in folder.glob("*.sql"))
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(paths)}


@cache
def named_queries(path: Path) -> dict[str, str]:
    """What follows each `-- name: NAME` in a file."""
    _, *pieces = re.split(r"^-- name: (\w+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def create_joined_views(connection: Connection) -> None:
    for name, query in joined_views().items():
        connection.execute(f"CREATE VIEW {name} AS {query}")


class Queries:
    """Runs SQL that only reads."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def arrow(self, sql: str, values: Sequence[object] | dict[str, object] = ()) -> pa.Table:
        try:
            statements = self._connection.extract_statements(sql)
            if len(statements) != 1 or not _only_reads(statements[0]):
                raise ConfigError("Give one query that only reads. To change a label, use `watchoa override`.")
            return self._connection.sql(sql, params=values or None).to_arrow_table()
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException) as error:
            raise ConfigError(f"The query failed: {error}") from error

    def dicts(self, sql: str, values: Sequence[object] | dict[str, object] = ()) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.arrow(sql, values).to_pylist()
        return rows


@contextmanager
def current_connection(store: Store, materializations: Iterable[Materialization]) -> Iterator[Connection]:
    """An in-memory database with a view of the given parts' rows for each table of the store."""
    with store.session():
        pass  # creates or migrates the file, which a read-only connection cannot
    with store.access.locked(), connected(None, about=store.path) as connection:
        attach(connection, store.path, "store", "READ_ONLY")
        connection.register("batch", to_arrow(Materialization, parts := list(materializations)))
        connection.execute("CREATE TABLE materializations AS FROM batch")
        connection.unregister("batch")
        connection.execute(f"CREATE VIEW members AS FROM store.members WHERE {among(e.digest for e in parts)}")
        present = connection.execute("SELECT DISTINCT split_part(row_id, '_', 1) FROM members").fetchall()
        connection.execute(";".join(_view_of(kind, (kind.prefix,) in present) for kind in TABLES))
        yield connection


def _view_of(kind: type[Row], has_rows: bool) -> str:
    """Most tables are of other kinds of agent, and a query is planned much sooner without their joins."""
    current = f"{kind.id_column} IN (SELECT row_id FROM memory.members WHERE starts_with(row_id, '{kind.prefix}_'))"
    return f"CREATE VIEW {kind.table} AS FROM store.{kind.table} WHERE {current if has_rows else 'false'}"


@contextmanager
def current_queries(store: Store, materializations: Iterable[Materialization]) -> Iterator[Queries]:
    """Holds the store's lock, so keep it short."""
    with current_connection(store, materializations) as connection:
        create_joined_views(connection)
        confine(connection)
        yield Queries(connection)
