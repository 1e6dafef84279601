"""A fixed view of some parts of an audit."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from watchoa_assets.core.extensions.hooks import NO_EXTENSIONS, Extensions
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.tables import TABLES
from watchoa_assets.core.rows import Row
from watchoa_assets.store.database import Database, R


@dataclass
class Reading:
    """A fixed view of the parts that one part is made from. Rows never change, so it holds across parallel runs."""

    database: Database
    key: str
    settings: Any
    digests: dict[Part, str]  # none: the whole database, which a published audit may be read as
    kind: str | None = field(default=None, kw_only=True)
    extensions: Extensions = field(default=NO_EXTENSIONS, kw_only=True)  # those that its stage uses

    def rows(self, kind: type[R], *parts: Part, **equal: object) -> list[R]:
        """Rows of `kind` and of its subclasses, in the given parts or else in all that are in view."""
        within = self._within(parts)
        with self.database.session():
            return [
                row for table in TABLES if issubclass(table, kind) for row in self.database.rows(table, within, **equal)
            ]

    def values(self, kind: type[Row], fields: Sequence[str], *parts: Part, **equal: object) -> list[tuple[Any, ...]]:
        return self.database.values(kind, fields, self._within(parts), **equal)

    def trimmed(self, kind: type[R], without: Collection[str], **equal: object) -> Iterator[R]:
        """As `rows`, but in any order, and made only as they are taken. `without` names fields to leave at defaults."""
        tables = (table for table in TABLES if issubclass(table, kind))
        with self.database.session():
            return chain(*(self.database.trimmed(table, without, self._within(()), **equal) for table in tables))

    def by(self, name: str, kind: type[R], wanted: Iterable[str | None]) -> dict[str, R]:
        """The rows whose field has one of these values, under it."""
        return {getattr(row, name): row for row in self.rows(kind, **{name: set(filter(None, wanted))})}

    def grouped(self, name: str, kind: type[R], wanted: Iterable[str] | None = None) -> dict[str, list[R]]:
        groups = defaultdict(list)
        for row in self.rows(kind) if wanted is None else self.rows(kind, **{name: set(wanted)}):
            groups[getattr(row, name)].append(row)
        return groups

    def _within(self, parts: Iterable[Part]) -> list[str] | None:
        return [self.digests[part] for part in parts or self.digests] or None
