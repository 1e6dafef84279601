"""The published copy: the current rows in one self-contained file, for people and auditors."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import duckdb
import msgspec

from watchoa_assets.core import ids
from watchoa_assets.core.errors import StoreError
from watchoa_assets.core.records.audits import Audit, Layout, Materialization, Part
from watchoa_assets.core.records.evidence import EvidenceFile
from watchoa_assets.core.records.tables import ALL_TABLES, TABLES
from watchoa_assets.core.rows import Row
from watchoa_assets.store.connection import COMPATIBLE, Connection, attach, attached, confine, connected, literal
from watchoa_assets.store.current import Queries, create_joined_views, current_connection
from watchoa_assets.store.database import Database
from watchoa_assets.store.migrations import existing_columns
from watchoa_assets.store.private import Store
from watchoa_assets.store.schema import columns, to_arrow

_COPYING_MEGABYTES = 256  # each block is read once, so a cache is wasted
_HELD_ELSEWHERE = re.compile(r"\block\b|already open|different configuration")


class Published(Database, Queries):
    """An open published file. Tables and columns that its release did not have read as empty."""

    def __init__(self, path: Path, connection: Connection) -> None:
        Queries.__init__(self, connection)
        Database.__init__(self, path)
        self.columns = existing_columns(connection)

    def session(self) -> nullcontext[Connection]:
        return nullcontext(self._connection)

    def materializations(self) -> dict[Part, Materialization]:
        return {each.part: each for each in self.rows(Materialization)}

    def audit(self) -> Audit:
        if len(found := self.rows(Audit)) != 1:
            raise StoreError(f"{self.path} is not a published audit: it should have one row in `audits`.")
        return found[0]

    def members(self) -> dict[str, list[str]]:
        """The ids under each digest."""
        return dict(self._connection.execute("SELECT digest, list(row_id) FROM members GROUP BY digest").fetchall())

    def seal(self) -> str:
        """A hash of the values that are stored beside rows, which the root digest must not depend on."""
        beside = {}
        for kind in ALL_TABLES:
            # A column that a later release added has no part in an earlier one's seal.
            names = [name for name in kind.beside if name != "seal" and name in self.columns.get(kind.table, ())]
            if names and (values := self.values(kind, ["id", *names])):
                beside[kind.table] = sorted(map(repr, values))
        return ids.digest("seal", beside)

    def _source(self, kind: type[Row]) -> str:
        present = self.columns.get(kind.table, ())
        named = ", ".join(
            f'"{each.name}" AS "{each.field}"' if each.name in present else f'NULL::{each.sql_type} AS "{each.field}"'
            for each in columns(kind)
        )
        return f"(SELECT {named} {f'FROM {kind.table}' if present else 'WHERE false'})"


@contextmanager
def open_published(path: Path) -> Iterator[Published]:
    if not path.is_file():
        raise StoreError(f"There is no {path}. `watchoa run` publishes it.")
    with ExitStack() as stack:
        try:
            connection = stack.enter_context(connected(path, read_only=True))
        except StoreError as error:
            if not _HELD_ELSEWHERE.search(cause := str(error.__cause__)):
                raise StoreError(
                    f"{path} cannot be opened as an audit ({cause.splitlines()[0]}). "
                    "Name an audit.duckdb that `watchoa run` published, or copy it again."
                ) from error
            # A notebook holds it for writing, which shuts out other readers.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "audit.duckdb"
            for suffix in ("", ".wal"):
                if Path(f"{path}{suffix}").exists():
                    shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
            connection = stack.enter_context(connected(copy, read_only=True, about=path))
        confine(connection)
        yield Published(path, connection)


def write_published(
    store: Store,
    materializations: Iterable[Materialization],
    audit: Audit,
    path: Path,
    write_report: Callable[[Published], Layout],
) -> None:
    """Write a new file at `path`, and the report from it. The caller swaps them in."""
    with current_connection(store, materializations) as connection:
        attach(connection, path, "published", COMPATIBLE)
        _copy(connection, [*(kind.table for kind in TABLES), "materializations", "members"])
    with attached(path) as connection:
        connection.begin()
        for kind in ALL_TABLES[:-1]:
            connection.execute(f"COMMENT ON TABLE {kind.table} IS {literal(kind.__doc__ or '')}")
        create_joined_views(connection)
        connection.commit()
        connection.register("batch", to_arrow(Audit, [msgspec.structs.replace(audit, seal=None)]))
        connection.execute("CREATE TABLE audits AS FROM batch")
        published = Published(path, connection)
        connection.execute("UPDATE audits SET layout = ?", [msgspec.to_builtins(write_report(published))])
        connection.execute("UPDATE audits SET seal = ?", [published.seal()])
        connection.execute("CHECKPOINT")  # closing would hide a failure to write, such as a full disk


def _copy(connection: Connection, tables: Sequence[str]) -> None:
    """Two at a time and with little memory, if that will do. Very long turns need more."""

    def copy(table: str) -> None:
        private = "REPLACE (NULL::VARCHAR AS location)" if table == EvidenceFile.table else ""
        with connection.cursor() as own:
            own.execute(f"CREATE TABLE IF NOT EXISTS published.{table} AS SELECT * {private} FROM memory.{table}")

    # Left to choose, DuckDB takes twice as long, to save a fifth.
    connection.execute(f"SET memory_limit = '{_COPYING_MEGABYTES}MB'; SET force_compression = 'zstd'")
    try:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(copy, tables))
    except duckdb.OutOfMemoryException:
        connection.execute("RESET memory_limit")
        for table in tables:
            copy(table)
