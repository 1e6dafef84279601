"""The project's own store: every row ever made. Only watchoa opens it, under a lock, for one short job at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from filelock import FileLock
from msgspec.structs import replace

from watchoa_assets.core.clock import now
from watchoa_assets.core.records.audits import Audit, Materialization, Part
from watchoa_assets.core.rows import Row
from watchoa_assets.store import migrations
from watchoa_assets.store.connection import Connection, attached, transaction
from watchoa_assets.store.database import Database, among
from watchoa_assets.store.schema import to_arrow

Logged = TypeVar("Logged", Materialization, Audit)


class Store(Database):
    """Rows are appended, never edited. An instance belongs to one thread."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / "store.duckdb"
        self.lock = FileLock(folder / "store.lock")
        self._connection: Connection | None = None
        self._logged: dict[tuple[object, ...], Materialization] = {}  # every step asks for these again

    @contextmanager
    def session(self) -> Iterator[Connection]:
        if self._connection is not None:
            yield self._connection
            return
        with self.lock:
            if not self.path.exists():
                self._create()
            with attached(self.path) as self._connection:
                try:
                    migrations.migrate(self._connection, self.path)
                    yield self._connection
                finally:
                    self._connection = None

    def _create(self) -> None:
        """Under another name first, so that a kill cannot leave a file without a header."""
        draft = self.path.with_suffix(".new")
        for leftover in (draft, Path(f"{draft}.wal"), Path(f"{self.path}.wal")):
            leftover.unlink(missing_ok=True)
        with attached(draft) as connection:
            migrations.start(connection)
            connection.execute("CHECKPOINT")
        draft.replace(self.path)

    def save(self, rows: Iterable[Row], listed: Mapping[str, Sequence[str]] | None = None) -> int:
        """Append the rows that are new, and add ids to named lists, in one transaction. Returns how many were new."""
        by_table: dict[type[Row], dict[str, Row]] = defaultdict(dict)
        for row in rows:
            by_table[type(row)][row.id] = row
        batches = {kind: to_arrow(kind, list(unique.values())) for kind, unique in by_table.items()}
        if not batches:
            return 0
        with self.session() as connection, transaction(connection):
            if listed and any(listed.values()):
                _insert(connection, "members", _members(listed))
            return sum(
                _insert(connection, kind.table, batch, f"ANTI JOIN {kind.table} USING ({kind.id_column})")
                for kind, batch in batches.items()
            )

    def record(self, parts: Sequence[tuple[Materialization, Sequence[str]]]) -> list[Materialization]:
        """Make saved rows current: each list of ids, under its materialization."""
        if not parts:
            return []
        lists = {materialization.digest: row_ids for materialization, row_ids in parts}
        with self.session() as connection, transaction(connection):
            for (listed,) in connection.execute(f"SELECT DISTINCT digest FROM members WHERE {among(lists)}").fetchall():
                del lists[listed]
            if lists:
                _insert(connection, "members", _members(lists))
            return self.log([materialization for materialization, _ in parts])

    def log(self, entries: Sequence[Logged]) -> list[Logged]:
        """Append to a table that keeps order and time, where the same content may come round again."""
        kind = type(entries[0])
        with self.session() as connection:
            [(last,)] = connection.execute(f"SELECT coalesce(max(sequence), 0) FROM {kind.table}").fetchall()
            logged = [replace(entry, sequence=number, time=now()) for number, entry in enumerate(entries, last + 1)]
            _insert(connection, kind.table, to_arrow(kind, logged))
        return logged

    def materializations(self) -> dict[Part, Materialization]:
        with self.session() as connection:
            query = "SELECT max((sequence, materialization_id, time)) FROM materializations GROUP BY asset, key"
            latest = [entry for (entry,) in connection.execute(query).fetchall()]
            if unread := {entry[0] for entry in latest if entry not in self._logged}:
                self._logged |= {(e.sequence, e.id, e.time): e for e in self.rows(Materialization, sequence=unread)}
        found = sorted((self._logged[entry] for entry in latest), key=attrgetter("id"))
        return {each.part: each for each in found}

    def audits(self) -> list[Audit]:
        """Oldest first."""
        return sorted(self.rows(Audit), key=lambda audit: audit.sequence or 0)


def _members(lists: Mapping[str, Sequence[str]]) -> pa.Table:
    return pa.concat_tables(
        pa.table({"digest": pa.repeat(digest, len(row_ids)), "row_id": pa.array(row_ids, pa.string())})
        for digest, row_ids in lists.items()
    )


def _insert(connection: Connection, table: str, batch: pa.Table, unless: str = "") -> int:
    connection.register("batch", batch)
    [(count,)] = connection.execute(f"INSERT INTO {table} BY NAME SELECT batch.* FROM batch {unless}").fetchall()
    connection.unregister("batch")
    return int(count)
