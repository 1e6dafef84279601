"""Reads rows, from the private store or from a published file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec
import pyarrow as pa

from watchoa_assets.core.errors import StoreError
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.core.records.tables import ALL_TABLES
from watchoa_assets.core.rows import Row
from watchoa_assets.store.connection import Connection, literal
from watchoa_assets.store.schema import columns
from watchoa_assets.store.small_parts import SmallParts, Wanted

R = TypeVar("R", bound=Row)

FETCH_ROWS = 4096
_FEW, _PLAIN = 16, re.compile(r"[\w.+-]+", re.ASCII)


class UnreadableRow(StoreError):
    def __init__(self, path: Path, table: str, row_id: object, cause: str) -> None:
        super().__init__(f"{path}: {table}: row {row_id} cannot be read: {cause}")
        self.table, self.row_id, self.cause = table, str(row_id), cause


class Database(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._small = SmallParts(lambda kind, within: self._batches(kind, "*", within, {}))
        self._met: dict[tuple[type[Row], str, frozenset[str]], bool] = {}

    @abstractmethod
    def session(self) -> AbstractContextManager[Connection]:
        """A connection. Calls made inside share it, which saves opening the file again."""

    @abstractmethod
    def materializations(self) -> dict[Part, Materialization]:
        """The latest materialization of each part."""

    def _source(self, kind: type[Row]) -> str:
        """SQL for the table, with its columns named as the record's fields."""
        named = ", ".join(f'"{column.name}" AS "{column.field}"' for column in columns(kind))
        return f"(SELECT {named} FROM {kind.table})"

    def rows(self, kind: type[R], within: Collection[str] | None = None, **equal: object) -> list[R]:
        """Rows of one table, sorted by id.

        `within` keeps the rows of the parts with those digests. A keyword keeps rows whose field has that value, or
        one of those values if it is a set. For a field that is a list, any of its items may match.
        """
        return sorted(self.scan(kind, within, **equal), key=attrgetter("id"))

    def scan(self, kind: type[R], within: Collection[str] | None = None, **equal: object) -> Iterator[R]:
        """As `rows`, in any order and a batch at a time. Make no other call until it is used up."""
        for batch in self._fields(kind, kind.__struct_fields__, within, equal):
            yield from self._records(kind, batch)

    def trimmed(
        self, kind: type[R], without: Collection[str], within: Collection[str] | None = None, **equal: object
    ) -> Iterator[R]:
        """The rows are fetched now, and stay in Arrow's compact form until their turn comes."""
        fields = [name for name in kind.__struct_fields__ if name not in without]
        batches = list(self._fields(kind, fields, within, equal))
        return chain.from_iterable(self._records(kind, batch) for batch in batches)

    def values(
        self, kind: type[Row], fields: Sequence[str], within: Collection[str] | None = None, **equal: object
    ) -> list[tuple[Any, ...]]:
        """As `rows`, but only some fields, in any order."""
        if (table := self._small.select(kind, within, _wanted(equal))) is not None:
            return list(zip(*(table[name].to_pylist() for name in fields), strict=True))
        with self.session() as connection:
            return self._select(connection, kind, _quoted(fields), within, equal).fetchall()

    def member_ids(self, within: Collection[str]) -> list[str]:
        with self.session() as connection:
            return [row_id for (row_id,) in connection.execute(_members_of(within)).fetchall()]

    def holds(self, digest: str, row_id: str) -> bool:
        with self.session() as connection:
            return bool(connection.execute(f"{_members_of([digest])} AND row_id = ?", [row_id]).fetchall())

    def counts(self, within: Collection[str]) -> dict[str, int]:
        """How many rows each table has in these parts."""
        query = f"SELECT split_part(row_id, '_', 1), count(DISTINCT row_id) FROM ({_members_of(within)}) GROUP BY 1"
        found: dict[str, int] | None = self._small.sizes(within)
        if found is None:
            with self.session() as connection:
                found = dict(connection.execute(query).fetchall())
        return {kind.table: found[kind.prefix] for kind in ALL_TABLES if kind.prefix in found}

    def head(self, kind: type[R], within: Collection[str], limit: int) -> list[R]:
        if (table := self._small.select(kind, within, {})) is not None:
            return self.rows(kind, within, id=set(sorted(table["id"].to_pylist())[:limit]))
        query = f"{_members_of(within)} AND starts_with(row_id, '{kind.prefix}_') GROUP BY 1 ORDER BY 1 LIMIT {limit:d}"
        with self.session() as connection:
            return self.rows(kind, id={row_id for (row_id,) in connection.execute(query).fetchall()})

    def has(self, kind: type[Row], condition: str, within: Collection[str]) -> bool:
        """Whether a row of these parts meets a condition in SQL of ours."""
        if (asked := (kind, condition, frozenset(within))) not in self._met:
            self._met[asked] = True in self.distinct(kind, condition, within)
        return self._met[asked]

    def distinct(self, kind: type[Row], expression: str, within: Collection[str] | None) -> set[Any]:
        """The values that SQL of ours gives over a table, where loading its rows would take too long."""
        batches = self._batches(kind, f"DISTINCT {expression}", within, {})
        return set(chain.from_iterable(batch[0].to_pylist() for batch in batches))

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        """Ids of any table that start with `prefix`."""
        kinds = [kind for kind in ALL_TABLES if f"{kind.prefix}_".startswith(prefix[: len(kind.prefix) + 1])]
        query = "SELECT DISTINCT id FROM {} WHERE starts_with(id, ?) ORDER BY id LIMIT ?"
        with self.session() as connection:
            found = (connection.execute(query.format(self._source(kind)), [prefix, limit]).fetchall() for kind in kinds)
            return [row_id for rows in found for (row_id,) in rows][:limit]

    def _records(self, kind: type[R], batch: pa.RecordBatch) -> Iterator[R]:
        for fields in batch.to_pylist():
            try:
                yield msgspec.convert(fields, kind)
            except msgspec.ValidationError as error:
                raise UnreadableRow(self.path, kind.table, fields["id"], str(error)) from error

    def _fields(
        self, kind: type[Row], fields: Sequence[str], within: Collection[str] | None, equal: dict[str, object]
    ) -> Iterable[pa.RecordBatch]:
        if (table := self._small.select(kind, within, _wanted(equal))) is None:
            return self._batches(kind, _quoted(fields), within, equal)
        return list(table.select(fields).to_batches())

    def _batches(
        self, kind: type[Row], what: str, within: Collection[str] | None, equal: dict[str, object]
    ) -> Iterator[pa.RecordBatch]:
        with self.session() as connection:
            try:
                yield from self._select(connection, kind, what, within, equal).to_arrow_reader(FETCH_ROWS)
            except (OSError, pa.ArrowException) as error:  # what DuckDB's errors become on their way through Arrow
                raise StoreError(f"{self.path}: {error}") from error

    def _select(
        self,
        connection: Connection,
        kind: type[Row],
        what: str,
        within: Collection[str] | None,
        equal: dict[str, object],
    ) -> duckdb.DuckDBPyRelation:
        own = f"starts_with(row_id, '{kind.prefix}_')"  # or the join would hold the ids of every table
        conditions = ["true" if within is None else f"id IN ({_members_of(within)} AND {own})"]
        types = {column.field: column.sql_type for column in columns(kind)}
        for number, (field, choices) in enumerate(_wanted(equal).items()):
            is_wanted = f"IN ({_choices(connection, f'wanted_{number}', choices)})"
            if types[field].endswith("[]"):
                items = f'SELECT id, unnest("{field}") AS item FROM {self._source(kind)}'
                conditions.append(f"id IN (SELECT id FROM ({items}) WHERE item {is_wanted})")
            else:
                conditions.append(f'"{field}" {is_wanted}')
        query = f"SELECT {what} FROM {self._source(kind)} WHERE {' AND '.join(conditions)}"
        return connection.sql(query)


def _choices(connection: Connection, name: str, choices: Collection[object]) -> str:
    """SQL for a set of values. A few plain ones are written out, which spares a small query half its time."""
    if len(choices) <= _FEW and all(isinstance(each, str | int) and _PLAIN.fullmatch(str(each)) for each in choices):
        return ", ".join(literal(each) if isinstance(each, str) else str(each) for each in choices) or "NULL"
    connection.register(name, pa.table({"value": pa.array(choices)}))
    return f"SELECT value FROM {name}"


def _wanted(equal: dict[str, object]) -> Wanted:
    return {field: list(each) if isinstance(each, set | frozenset) else [each] for field, each in equal.items()}


def among(digests: Iterable[str]) -> str:
    """A condition on `members`. Unlike bound values, these let DuckDB pass over the blocks of other parts."""
    return f"digest IN ({', '.join(map(literal, digests)) or 'NULL'})"


def _members_of(digests: Collection[str]) -> str:
    return f"SELECT row_id FROM members WHERE {among(digests)}"


def _quoted(fields: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in fields)
