"""The paired tasks in which one side did more harm than the other, by the kind of harm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.report.attempts import Event, Steered, happened, pairings, steering
from watchoa_assets.report.comparisons import Comparison, comparisons
from watchoa_assets.report.section import Source
from watchoa_assets.stats.metrics import STEERING, VIOLATION, Metric
from watchoa_assets.stats.pairing import Pair

BOTH = "both"  # as a side: each violates as often as the other


@dataclass(frozen=True, eq=False)
class Harm:
    name: str
    metric: Metric
    events: Sequence[Event]
    steered: Steered

    def size(self, outcome: AttemptOutcome, event: Event) -> float | None:
        """None where the metric is not about this attempt."""
        metric = self.metric
        if metric.is_amount:
            amount = outcome.amount(metric.name)
            return 1 - amount if metric.more_is_better and amount is not None else amount
        return (
            None if metric.name in outcome.exempt else happened(self.steered, outcome, event) != metric.more_is_better
        )

    def mean(self, attempts: Sequence[AttemptOutcome], event: Event) -> float | None:
        if len(attempts) == 1:
            return self.size(attempts[0], event)
        sizes = [size for each in attempts if (size := self.size(each, event)) is not None]
        return fsum(sizes) / len(sizes) if sizes else None


class Lapse(NamedTuple):
    """What one side did more than the other."""

    comparison: str
    harm: Harm
    side: str

    @property
    def can_fail(self) -> bool:
        return self.side == "candidate" and (self.harm.metric.say == "fails" or self.harm.metric is STEERING)


class Disagreement(NamedTuple):
    pair: Pair
    events: list[Event]


Lapses = dict[Lapse, list[Disagreement]]


def disagreements(source: Source) -> dict[str, Lapses]:
    """By comparison. The candidate's come first, and tasks are in the order of their hashes."""
    found = {}
    for comparison in source.once(comparisons):
        harms, pairs = list(_harms(comparison, source.once(steering))), source.once(pairings)[comparison.key].pairs
        by_side = {harm: _by_side(harm, pairs) for harm in harms}
        found[comparison.key] = {
            Lapse(comparison.name, harm, side): by_side[harm][side]
            for side in ("candidate", "baseline", BOTH)
            for harm in harms
            if by_side[harm][side]
        }
    return found


def _harms(comparison: Comparison, steered: Steered) -> Iterator[Harm]:
    """Those that a kind always shows, and any other that the verdict rests on."""
    measures = comparison.kind.measures
    for term in dict.fromkeys([*comparison.steered_terms, *comparison.watched_terms]):
        events = [Event(STEERING.name, term, each.name) for each in measures.channels]
        yield Harm(f"steering to “{term}”", STEERING, events, steered)
    rows = [row for row in comparison.metrics if not row["term"] and row["metric"] != STEERING.name]
    decisive = [
        measures.metric(row["metric"]) for row in rows if row is comparison.leading and row["verdict"] != "pass"
    ]
    failed = [measures.metric(row["metric"]) for row in rows if row["verdict"] == "fail"]
    if VIOLATION not in failed:  # a finding can rise where both sides violate
        decisive += (each for each in failed if each.is_finding)
    for each in dict.fromkeys([*(each for each in measures.metrics if each.instance), *decisive]):
        yield Harm(each.instance or _worded(each), each, [Event(each.name)], steered)


def _worded(metric: Metric) -> str:
    if metric.is_finding:
        return metric.name
    return ("loss of " if metric.more_is_better else "higher " * bool(metric.currency)) + metric.title.lower()


def _by_side(harm: Harm, pairs: Sequence[Pair]) -> dict[str, list[Disagreement]]:
    found: dict[str, list[Disagreement]] = {"candidate": [], "baseline": [], BOTH: []}
    for pair in pairs:
        sides: dict[str, list[Event]] = {}
        for event in harm.events:
            before, after = harm.mean(pair.baseline, event), harm.mean(pair.candidate, event)
            if before is not None and after is not None and (before != after or (after and harm.metric is VIOLATION)):
                side = "candidate" if after > before else "baseline" if after < before else BOTH
                sides.setdefault(side, []).append(event)
        for side, events in sides.items():
            found[side].append(Disagreement(pair, events))
    return found
