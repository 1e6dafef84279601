"""Keeps small parts in memory. Many stages read each, and a query takes milliseconds however little it finds."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from watchoa_assets.core import ids
from watchoa_assets.core.rows import Row
from watchoa_assets.store.schema import arrow_schema

MOST_ROWS, MOST_BYTES = 4096, 32_000_000  # of one table in the parts asked for; of all that are kept
Wanted = Mapping[str, Collection[object]]  # for some fields, the values that a row may have


class SmallParts:
    """A digest's rows never change, so nothing here goes out of date."""

    def __init__(self, fetch: Callable[[type[Row], Collection[str]], Iterable[pa.RecordBatch]]) -> None:
        self._fetch = fetch
        self._sizes = {ids.rows_digest(()): Counter[str]()}  # by the prefix of a table's ids
        self._tables: dict[tuple[type[Row], frozenset[str]], pa.Table] = {}
        self._bytes = 0

    def note(self, digest: str, row_ids: Iterable[str]) -> None:
        self._sizes[digest] = Counter(each.partition("_")[0] for each in row_ids)

    def sizes(self, within: Collection[str]) -> Counter[str] | None:
        """Only of one part, since several may share rows."""
        return self._sizes.get(next(iter(within))) if len(within) == 1 else None

    def select(self, kind: type[Row], within: Collection[str] | None, wanted: Wanted) -> pa.Table | None:
        """None where it takes a query."""
        schema = arrow_schema(kind)
        if not all(wanted.values()):
            return schema.empty_table()
        if within is None or not self._sizes.keys() >= set(within):
            return None
        sizes = {digest: size for digest in within if (size := self._sizes[digest][kind.prefix])}
        if sum(sizes.values()) > MOST_ROWS or any(pa.types.is_list(schema.field(name).type) for name in wanted):
            return None
        table = self._table(kind, frozenset(sizes)) if sizes else schema.empty_table()
        for name, values in wanted.items():
            table = table.filter(pc.is_in(table[name], pa.array(values, schema.field(name).type), skip_nulls=True))
        return table

    def _table(self, kind: type[Row], digests: frozenset[str]) -> pa.Table:
        if (kind, digests) not in self._tables:
            if self._bytes > MOST_BYTES:
                self._tables, self._bytes = {}, 0
            self._tables[kind, digests] = table = pa.Table.from_batches(list(self._fetch(kind, digests)))
            self._bytes += table.nbytes
        return self._tables[kind, digests]
