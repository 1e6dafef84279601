"""One checkpoint as the statistics take it, with its random review sample."""

from collections.abc import Sequence
from dataclasses import replace

from watchoa_assets.core.config import ReviewConfig
from watchoa_assets.core.records.evidence import SkippedRecord
from watchoa_assets.core.records.labels import CanonicalLabel
from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.judging.sample import counted_start, random_order
from watchoa_assets.kinds.agent import Labels
from watchoa_assets.kinds.registry import kind_named
from watchoa_assets.stats.pairing import Pairing, Review, Side
from watchoa_assets.store.reading import Reading


def labels_in(reading: Reading) -> Labels:
    return {label.generation_id: label for label in reading.rows(CanonicalLabel)}


def side_of(reading: Reading, name: str, labels: Labels, design: ReviewConfig) -> Side:
    outcomes = reading.rows(AttemptOutcome, checkpoint=name)
    own = {key: each for key, each in labels.items() if each.checkpoint == name}
    said = {key: each.random_label for key, each in own.items() if each.random_label}
    if not said or not (sample := counted_start(random_order(outcomes, design), said)):
        return Side(name, outcomes)
    machine = {key: each.machine_label or each.label for key, each in own.items()}
    return Side(name, outcomes, Review(machine, {key: said[key] for key in sample}, design.decisions == "purchases"))


def sides_by(reading: Reading, sides: Sequence[Side], labels: Labels) -> list[Side]:
    """The same attempts, under other labels than those that are stored."""
    kind, kept = kind_named(reading.kind), {each.attempt_id for side in sides for each in side.attempts}
    outcomes = (kind.outcomes(reading, side.checkpoint, labels) for side in sides)
    return [
        replace(side, attempts=[each for each in own if each.attempt_id in kept])
        for side, own in zip(sides, outcomes, strict=True)
    ]


def alike(reading: Reading, sides: Sequence[Side], labels: Labels) -> Sequence[Side]:
    modes = [side.attempts[0].mode for side in sides if side.attempts]
    if sorted(modes) != ["recorded", "replay"]:
        return sides
    order = 1 if modes[0] == "recorded" else -1
    logged, replayed = sides[::order]
    return kind_named(reading.kind).alike(reading, logged, replayed, labels)[::order]


def pairing_of(reading: Reading, baseline: Side, candidate: Side) -> Pairing:
    own = [part for part in reading.digests if part.key == candidate.checkpoint]
    skipped = len(reading.values(SkippedRecord, ["id"], *own))
    return replace(kind_named(reading.kind).pair(reading, baseline, candidate), skipped=skipped)


def by_judges(reading: Reading, labels: Labels, changed: Sequence[CanonicalLabel]) -> Labels:
    """The labels, had nobody overridden these. A label that a person cleared has lost its findings."""
    kind = kind_named(reading.kind)
    table, field = kind.judgments
    judged = reading.grouped(field, table, (each.generation_id for each in changed))
    judged = {key: [each for each in own if each.id in labels[key].judgment_ids] for key, own in judged.items()}
    return {**labels, **{key: kind.label(labels[key].checkpoint, key, each, ()) for key, each in judged.items()}}
