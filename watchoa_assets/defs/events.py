"""The events that make Dagster's log say what the store holds, so that it calls unsynced exactly what is out of date.

Dagster calls a partition unsynced when a parent has a new data version. That is too much where the change is to
another checkpoint's rows, so such a partition is recorded again. It is too little where a file has changed, so each
partition has its own of `project_files` as a parent, which gets a new version then.
"""

from collections.abc import Iterable, Iterator, Mapping

import dagster as dg

from watchoa_assets.core import ids
from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.layout import FILES, RELEASE, Layout, Node, files_of, is_partitioned
from watchoa_assets.defs.metadata import describe, digest_of
from watchoa_assets.stages.graph import REPORT
from watchoa_assets.stages.stage import Current
from watchoa_assets.store.private import Store

VERSION = "dagster/data_version"
_CODE, _INPUT, _POINTER = "dagster/code_version", "dagster/input_data_version/", "dagster/input_event_pointer/"
_NONE = "NULL"
MOST_REASONS = 10


class EventLog:
    """Each event that is yielded must be stored before the next is asked for."""

    def __init__(self, instance: dg.DagsterInstance, layout: Layout) -> None:
        self.layout, self.store = layout, Store(layout.project.state_folder)
        self.computed: dict[Part, int] = {}  # rows, by this run
        self.touched: dict[Node, None] = {}
        self.marks: list[dg.AssetObservation] = []  # stored after the checks, so that a crash between repeats both
        self._instance = instance
        self._latest: dict[Node, dg.EventLogRecord | None] = {}

    def latest(self, node: Node) -> dg.EventLogRecord | None:
        if node not in self._latest:
            wanted = dg.AssetRecordsFilter(
                self.layout.key(node.asset), asset_partitions=[node.key] if node.key else None
            )
            fetch = self._instance.fetch_observations if node.asset == FILES else self._instance.fetch_materializations
            self._latest[node] = next(iter(fetch(wanted, limit=1).records), None)
        return self._latest[node]

    def last_events(self) -> dict[str, int]:
        """By asset, the storage id of its latest materialization."""
        found = ((node.asset, record.storage_id) for node in self.layout.nodes() if (record := self.latest(node)))
        return dict(sorted(found))

    def stored(self, node: Node) -> None:
        self._latest.pop(node, None)
        self.touched[node] = None

    def materialization(self, node: Node, current: Current) -> dg.AssetMaterialization:
        return dg.AssetMaterialization(
            self.layout.key(node.asset),
            partition=node.key or None,
            metadata=describe(self.layout, self.store, node, current, self.computed),
            tags={VERSION: self._version(node, current) or _NONE, **self._provenance(node), **self._pointers(node)},
        )

    def news(self, nodes: Iterable[Node], current: Current) -> Iterator[dg.AssetMaterialization]:
        """Of those whose rows Dagster has not heard of."""
        for node in nodes:
            built = not self.computed.keys().isdisjoint(self.layout.parts(node))
            if (version := self._version(node, current)) and (built or version != self._tags(node).get(VERSION)):
                yield from self.record(node, current)

    def record(self, node: Node, current: Current) -> Iterator[dg.AssetMaterialization]:
        yield self.materialization(node, current)
        self.stored(node)
        for part in self.layout.parts(node):
            self.computed.pop(part, None)

    def corrections(self, nodes: Iterable[Node], behind: Mapping[Part, str]) -> Iterator[dg.AssetMaterialization]:
        """`behind` is of the whole project. A release is never recorded here."""
        current = self.store.materializations()
        for node in nodes:
            parts = behind if node.asset in (REPORT.asset, RELEASE) else self.layout.parts(node)
            reasons = [f"{part}: {behind[part]}" for part in parts if part in behind]
            if node.asset != RELEASE:
                yield from self.news([node], current)
                if not reasons and not self.is_synced(node, current):
                    yield from self.record(node, current)
            if reasons:
                self.mark(node, reasons)

    def is_synced(self, node: Node, current: Current) -> bool:
        tags = self._tags(node)
        heard = {name: tags[name] for name in tags if name in (VERSION, _CODE) or name.startswith(_INPUT)}
        return heard == {VERSION: self._version(node, current), **self._provenance(node)}

    def mark(self, node: Node, reasons: list[str]) -> None:
        """As out of date, once for each materialization and set of reasons."""
        own, files = self.latest(node), files_of(node)
        version = ids.make_id("change", [own and own.storage_id, reasons])
        if (own or node.asset == REPORT.asset) and self._tags(files).get(VERSION) != version:
            shown = {"out_of_date": "; ".join(reasons[:MOST_REASONS]) + "; …" * (len(reasons) > MOST_REASONS)}
            self.touched[node] = None
            self.marks.append(
                dg.AssetObservation(
                    self.layout.key(FILES), partition=files.key, metadata=shown, tags={VERSION: version}
                )
            )

    def _version(self, node: Node, current: Current) -> str | None:
        """None while nothing of it is built."""
        parts = [Part(REPORT.asset)] if node.asset == RELEASE else self.layout.parts(node)
        digests = [current[part].digest for part in parts if part in current]
        return digest_of(digests) if digests or not parts else None

    def _tags(self, node: Node) -> Mapping[str, str]:
        record = self.latest(node)
        event = record and (record.asset_materialization or record.asset_observation)
        return event.tags or {} if event else {}

    def _parents(self, node: Node) -> Iterator[tuple[str, str, list[Node]]]:
        for parent in (*self.layout.parents[node.asset], FILES):
            yield parent, self.layout.key(parent).to_user_string(), self.layout.read_by(node, parent)

    def _provenance(self, node: Node) -> dict[str, str]:
        """What Dagster notes for a step, made here since one step may record many partitions."""
        tags = {_CODE: self.layout.versions[node.asset]}
        for parent, name, read in self._parents(node):
            versions = [self._tags(each).get(VERSION, _NONE) for each in read]
            tags[_INPUT + name] = ids.make_id("versions", versions) if is_partitioned(parent) else versions[0]
        return tags

    def _pointers(self, node: Node) -> dict[str, str]:
        """With none, Dagster would overlook a parent's first event."""
        return {
            _POINTER + name: str(max((each.storage_id for each in map(self.latest, read) if each), default=1))
            for _, name, read in self._parents(node)
        }
