"""Follows a row back to the files that it rests on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.records.audits import Audit, Materialization, Part
from watchoa_assets.core.records.evidence import Episode, EvidenceFile, Message, PurchaseContext
from watchoa_assets.core.records.labels import CanonicalLabel
from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.core.records.replies import Attempt, Generation
from watchoa_assets.core.records.tables import ALL_TABLES, TABLES
from watchoa_assets.core.rows import Row
from watchoa_assets.lineage.lookup import find_row, rows_by_id, run_named
from watchoa_assets.stages.stage import Current
from watchoa_assets.store.database import Database, R

_ORIGINS = {table.origin_of[0]: table for table in TABLES if table.origin_of}  # by the prefix of what was found there
MOST_EXPLAINING = 100  # of rows that have a rank
# Links that lead to the rest of an episode, which would bury the one decision that was asked about.
_NOT_FOLLOWED: dict[type[Row], tuple[str, ...]] = {
    Message: ("parent_id",),
    Episode: ("context_ids", "reply_ids"),
    Attempt: ("generation_ids",),
    AttemptOutcome: ("decision_ids", "acting_ids", "failed_ids"),
}


@dataclass(frozen=True)
class Link:
    row: Row
    current: bool  # false for a row that a later run has replaced

    def as_json(self) -> dict[str, Any]:
        return {"table": self.row.table, "current": self.current, **msgspec.to_builtins(self.row)}


def trace(database: Database, current: Current, prefix: str) -> list[Link]:
    """The row itself, then all that it comes from, ending with the files."""
    with database.session():
        tracer = _Tracer(database, current)
        start = tracer.start((run_named(database, tracer.digests, prefix) or prefix).strip().lower())
        found = {row.id: row for row in start}
        frontier = list(start)
        while frontier:
            wanted = [row_id for row in frontier for row_id in tracer.parents(row, start[0]) if row_id not in found]
            frontier = rows_by_id(database, wanted)
            found.update((row.id, row) for row in frontier)
        first, *rest = found.values()
        rest.sort(key=lambda row: (_rank(type(row)), getattr(row, "rank", 0)))
        live = tracer.current_ids(found)
        return [Link(row, row.id in live) for row in (first, *rest)]


def _rank(kind: type[Row]) -> int:
    last = (Message, Episode, *_ORIGINS.values(), EvidenceFile)
    return last.index(kind) + 1 if kind in last else 0 if kind is Materialization else -ALL_TABLES.index(kind)


class _Tracer:
    def __init__(self, database: Database, current: Current) -> None:
        self.database, self.current = database, current
        self.digests = [each.digest for each in current.values()]

    def start(self, prefix: str) -> list[Row]:
        """A task or a root digest is no row: it stands for its episodes, or its audit."""
        if prefix.startswith(("task_", "audit_")):
            kind, field = (Episode, "task_id") if prefix.startswith("task_") else (Audit, "root_digest")
            named = [each for each in self.database.values(kind, [field, "id"]) if each[0].startswith(prefix)]
            if len({name for name, _ in named}) != 1:
                raise ConfigError(f"{'More than one' if named else 'No'} id starts with {prefix!r}.")
            return rows_by_id(self.database, sorted(row_id for _, row_id in named))
        row = find_row(self.database, prefix)
        labels = self.database.rows(CanonicalLabel, self.digests, generation_id=row.id) if row.overridable else []
        return [row, *labels]

    def parents(self, row: Row, start: Row) -> Iterator[str]:
        for name in row.__struct_fields__:
            value = getattr(row, name)
            if value and name.endswith(("_id", "_ids")) and name not in _NOT_FOLLOWED.get(type(row), ()):
                yield from [value] if isinstance(value, str) else value
        for table in (table for table in TABLES if table.explains == row.id_column and row is start):
            found = self._holders(table, **{row.id_column: row.id})
            yield from (each.id for each in found if getattr(each, "rank", 0) <= MOST_EXPLAINING)
        if isinstance(row, Generation):
            yield from (each.id for each in self._holders(Attempt, generation_ids=row.id))
        elif (places := _ORIGINS.get(row.prefix)) and places.origin_of:
            yield from (each.id for each in self._holders(places, **{places.origin_of[1]: row.id}))
        elif isinstance(row, Materialization):
            yield from self._inputs(row)
        elif row is start:
            yield from self._entry(row)

    def _entry(self, row: Row) -> Iterator[str]:
        """The way back from a row that names no generation or episode."""
        if isinstance(row, Message):
            yield from self._episodes_with(row)
        elif context_id := row.id if isinstance(row, PurchaseContext) else getattr(row, "context_id", None):
            yield from (each.id for each in self._holders(Episode, context_ids=context_id))
        elif not any(hasattr(row, name) for name in ("generation_id", "episode_id", "run_id", "sha256")):
            yield from (each.id for each in self.current.values() if self.database.holds(each.digest, row.id))

    def _inputs(self, materialization: Materialization) -> Iterator[str]:
        parts = (each.part for each in materialization.inputs)
        yield from (self.current[part].id for part in parts if part in self.current)
        if materialization.part == Part("evidence_files", materialization.key):
            yield from self.database.member_ids([materialization.digest])

    def _episodes_with(self, message: Message) -> Iterator[str]:
        later = {message.id}
        while later:
            contexts = {each.id for each in self.database.rows(PurchaseContext, message_id=later)}
            if episodes := [*self._holders(Episode, reply_ids=later), *self._holders(Episode, context_ids=contexts)]:
                yield from (each.id for each in episodes)
                return
            later = {row_id for (row_id,) in self.database.values(Message, ["id"], parent_id=later)}

    def _holders(self, kind: type[R], **equal: object) -> list[R]:
        """Current rows if there are any, and else those of earlier runs."""
        return self.database.rows(kind, self.digests, **equal) or self.database.rows(kind, None, **equal)

    def current_ids(self, rows: dict[str, Row]) -> set[str]:
        kinds = {type(row) for row in rows.values()}
        live = {
            row_id
            for kind in kinds & set(TABLES)
            for (row_id,) in self.database.values(kind, ["id"], self.digests, id=set(rows))
        }
        parts = {each.id for each in self.current.values()}
        audits = {row.id for row in rows.values() if isinstance(row, Audit) and parts >= set(row.materialization_ids)}
        return live | parts | audits
