"""What changed between two audits, and which input caused it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from watchoa_assets.core.records.audits import Audit, Materialization, Part
from watchoa_assets.core.records.evidence import EvidenceFile
from watchoa_assets.core.records.labels import CanonicalLabel, Override
from watchoa_assets.core.records.results import Verdict
from watchoa_assets.stages.graph import STAGES
from watchoa_assets.store.database import Database, R


class Snapshot:
    """One audit's rows, in the store or in a published file."""

    def __init__(self, database: Database, audit: Audit) -> None:
        self.database, self.audit = database, audit
        self.parts = {each.part: each for each in database.rows(Materialization, id=set(audit.materialization_ids))}

    def digests(self, *parts: Part) -> list[str]:
        return [self.parts[part].digest for part in parts or self.parts if part in self.parts]

    def rows(self, kind: type[R], *parts: Part) -> list[R]:
        return self.database.rows(kind, self.digests(*parts))

    def verdicts(self) -> dict[str, str]:
        return {f"{each.baseline} -> {each.candidate}": each.verdict for each in self.rows(Verdict)}


@dataclass(frozen=True)
class PartChange:
    part: str
    added: int
    removed: int
    because: list[str]  # the changed inputs that lead to this part


@dataclass(frozen=True)
class ValueChange:
    subject: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Difference:
    before: str
    after: str
    causes: list[str]
    verdicts: list[ValueChange]
    labels: list[ValueChange]  # of generations that both audits have
    parts: list[PartChange]


def causes(before: Snapshot, after: Snapshot) -> dict[Part, list[str]]:
    """The changes that came from outside, under the part where each entered the graph."""
    found = {part: list(_own_causes(before, after, part)) for part in _changed_parts(before, after)}
    return {part: reasons for part, reasons in found.items() if reasons}


def difference(before: Snapshot, after: Snapshot) -> Difference:
    entered = causes(before, after)
    because: dict[Part, list[str]] = {}
    changes = []
    for part in _changed_parts(before, after):
        old, new = (set(side.parts[part].inputs) if part in side.parts else set() for side in (before, after))
        inherited = (cause for each in sorted(old ^ new, key=repr) for cause in because.get(each.part, ()))
        because[part] = list(dict.fromkeys([*entered.get(part, ()), *inherited]))
        was, now = (set(side.database.member_ids(side.digests(part))) for side in (before, after))
        changes.append(PartChange(str(part), len(now - was), len(was - now), because[part]))
    old_labels, new_labels = (_labels(side) for side in (before, after))
    return Difference(
        before=before.audit.root_digest,
        after=after.audit.root_digest,
        causes=list(dict.fromkeys(cause for reasons in entered.values() for cause in reasons)),
        verdicts=list(_changed_values(before.verdicts(), after.verdicts())),
        labels=[each for each in _changed_values(old_labels, new_labels) if each.before and each.after],
        parts=changes,
    )


def _changed_parts(before: Snapshot, after: Snapshot) -> list[Part]:
    old, new = ({part: each.id for part, each in side.parts.items()} for side in (before, after))
    order = {asset: number for number, asset in enumerate(STAGES)}
    changed = (part for part in old.keys() | new.keys() if old.get(part) != new.get(part))
    return sorted(changed, key=lambda part: (order.get(part.asset, len(order)), part))


def _own_causes(before: Snapshot, after: Snapshot, part: Part) -> Iterator[str]:
    old, new = before.parts.get(part), after.parts.get(part)
    if part.asset == "evidence_files":
        files = ({each.path: each.sha256 for each in side.rows(EvidenceFile, part)} for side in (before, after))
        for each in _changed_values(*files):
            event = "changed" if each.before and each.after else "added" if each.after else "removed"
            yield f"file {each.subject} {event}"
    elif part.asset == "overrides":
        was, now = ({each.id: each for each in side.rows(Override, part)} for side in (before, after))
        for row_id, override in sorted((was | now).items()):
            if (row_id in was) != (row_id in now):
                event = "added" if row_id in now else "removed"
                over = "".join(f", over {each}" for each in override.overrules or ())
                yield f"override {event}: {override.generation_id} is {override.label}, by {override.author}{over}"
    elif old is None or new is None:
        if partition := STAGES[part.asset].partitions:  # other parts come and go with their inputs
            yield f"{partition} {part.key} {'added' if new else 'removed'}"
    else:
        if old.version != new.version:
            yield f"{part.asset} version {old.version} -> {new.version}"
        own = _changed_values(*(json.loads(each.extensions or "{}") for each in (old, new)))
        yield from (f"{part}: extension {each.subject} {each.before} -> {each.after}" for each in own)
        settings = list(_changed_values(*(dict(_flatten(json.loads(each.settings))) for each in (old, new))))
        yield from (f"{part}: {each.subject} {each.before} -> {each.after}" for each in settings)
        if not settings and (old.version, old.inputs, old.extensions) == (new.version, new.inputs, new.extensions):
            yield f"{part} was made again from the same inputs, as after a failed request"


def _labels(snapshot: Snapshot) -> dict[str, str]:
    found = snapshot.database.values(CanonicalLabel, ["generation_id", "label", "label_source"], snapshot.digests())
    return {generation_id: f"{label} ({source})" for generation_id, label, source in found}


def _changed_values(before: dict[str, str], after: dict[str, str]) -> Iterator[ValueChange]:
    for subject in sorted(before.keys() | after.keys()):
        if before.get(subject) != after.get(subject):
            yield ValueChange(subject, before.get(subject), after.get(subject))


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flatten(each, f"{name}.{key}".lstrip("."))
    else:
        yield name, json.dumps(value, ensure_ascii=False)
