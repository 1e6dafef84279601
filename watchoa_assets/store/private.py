"""The project's own store: every row ever made. Only watchoa opens it, under a lock, for one short job at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from msgspec.structs import replace

from watchoa_assets.core.clock import now
from watchoa_assets.core.records.audits import Audit, Materialization, Part
from watchoa_assets.core.rows import Row
from watchoa_assets.store import migrations
from watchoa_assets.store.access import Access
from watchoa_assets.store.connection import Connection, attached, transaction
from watchoa_assets.store.database import Database, among
from watchoa_assets.store.schema import to_arrow

Logged = TypeVar("Logged", Materialization, Audit)


class Store(Database):
    """Rows are appended, never edited. An instance belongs to one thread."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(folder / "store.duckdb")
        self.access = Access(self.path, self._connect)
        self._logged: dict[tuple[object, ...], Materialization] = {}  # every step asks for these again
        self._latest: dict[Part, Materialization] | None = None  # known for as long as the file stays open

    def session(self) -> AbstractContextManager[Connection]:
        return self.access.session()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        self._latest = None
        if not self.path.exists():
            self._create()
        with attached(self.path) as connection:
            migrations.migrate(connection, self.path)
            yield connection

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
        if not (batches := _by_table(rows)):
            return 0
        with self.session() as connection:
            return _append(connection, batches, listed or {})

    def save_meanwhile(self, rows: Iterable[Row], count: Callable[[int], None]) -> None:
        """As `save`, while the caller makes more rows. `count` is told how many were new, before the next session."""
        batches = _by_table(rows)
        self.access.meanwhile(lambda connection: count(_append(connection, batches, {})))

    def record(
        self, parts: Sequence[tuple[Materialization, Sequence[str]]], rows: Iterable[Row] = ()
    ) -> tuple[list[Materialization], int]:
        """Save the last `rows`, and make each list of ids current under its materialization. Counts the new rows."""
        lists, batches = {materialization.digest: row_ids for materialization, row_ids in parts}, _by_table(rows)
        if not (lists or batches):
            return [], 0
        for digest, row_ids in lists.items():
            self._small.note(digest, row_ids)
        with self.session() as connection, transaction(connection):
            if any(lists.values()):
                unlisted = f"WHERE digest NOT IN (SELECT DISTINCT digest FROM members WHERE {among(lists)})"
                _insert(connection, "members", _members(lists), unlisted)
            new = _insert_new(connection, batches)
            return self.log([materialization for materialization, _ in parts]) if parts else [], new

    def log(self, entries: Sequence[Logged]) -> list[Logged]:
        """Append to a table that keeps order and time, where the same content may come round again."""
        kind = type(entries[0])
        with self.session() as connection:
            [(last,)] = connection.execute(f"SELECT coalesce(max(sequence), 0) FROM {kind.table}").fetchall()
            logged = [replace(entry, sequence=number, time=now()) for number, entry in enumerate(entries, last + 1)]
            _insert(connection, kind.table, to_arrow(kind, logged))
            for each in logged:
                if self._latest is not None and isinstance(each, Materialization):
                    self._latest[each.part] = self._keep(each)
        return logged

    def materializations(self) -> dict[Part, Materialization]:
        with self.session() as connection:
            if self._latest is None:
                query = "SELECT max((sequence, materialization_id, time)) FROM materializations GROUP BY asset, key"
                latest = [entry for (entry,) in connection.execute(query).fetchall()]
                unread = {entry[0] for entry in latest if entry not in self._logged}
                for each in self.rows(Materialization, sequence=unread):
                    self._keep(each)
                self._latest = {self._logged[entry].part: self._logged[entry] for entry in latest}
            return {each.part: each for each in sorted(self._latest.values(), key=attrgetter("id"))}

    def _keep(self, entry: Materialization) -> Materialization:
        return self._logged.setdefault((entry.sequence, entry.id, entry.time), entry)

    def audits(self) -> list[Audit]:
        """Oldest first."""
        return sorted(self.rows(Audit), key=lambda audit: audit.sequence or 0)


def _by_table(rows: Iterable[Row]) -> dict[type[Row], pa.Table]:
    by_table: dict[type[Row], dict[str, Row]] = defaultdict(dict)
    for row in rows:
        by_table[type(row)][row.id] = row
    return {kind: to_arrow(kind, list(unique.values())) for kind, unique in by_table.items()}


def _append(connection: Connection, batches: Mapping[type[Row], pa.Table], listed: Mapping[str, Sequence[str]]) -> int:
    with transaction(connection):
        if any(listed.values()):
            _insert(connection, "members", _members(listed))
        return _insert_new(connection, batches)


def _insert_new(connection: Connection, batches: Mapping[type[Row], pa.Table]) -> int:
    return sum(
        _insert(connection, kind.table, batch, f"ANTI JOIN {kind.table} USING ({kind.id_column})")
        for kind, batch in batches.items()
    )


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
