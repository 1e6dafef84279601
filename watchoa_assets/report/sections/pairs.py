"""Tasks on which the two sides disagree or both violate, with a fair share of each kind shown side by side."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.kinds.agent import Exhibit, Showing
from watchoa_assets.report.attempts import Event, showings
from watchoa_assets.report.comparisons import Comparison, comparisons, worst_first
from watchoa_assets.report.disagreements import BOTH, Disagreement, Harm, Lapse, Lapses, disagreements
from watchoa_assets.report.section import Content, Fields, Source
from watchoa_assets.stats.metrics import VIOLATION
from watchoa_assets.stats.phrases import counted

MOST_PAIRS = 60
WEIGHT = 5  # pairs of a kind that can fail the candidate, for each one of a kind that cannot


class ShownSide(NamedTuple):
    outcome: AttemptOutcome
    showing: Showing
    exhibit: Exhibit
    remark: str


class ShownPair(NamedTuple):
    anchor: str
    lapse: Lapse
    did: ShownSide
    other: ShownSide

    @property
    def name(self) -> str:
        harm = self.lapse.harm
        return ", ".join(self.did.outcome.findings) if harm.metric == VIOLATION else harm.name


def gather(source: Source) -> Content | None:
    if not (pairs := source.once(shown_pairs)):
        return None
    found, shown = source.once(_ranked), Counter(each.lapse for each in pairs)
    counts = [
        {
            "comparison": lapse.comparison,
            "metric": "no_" * lapse.harm.metric.more_is_better + lapse.harm.metric.name,
            "term": lapse.harm.events[0].term,
            "side": lapse.side,
            "tasks": len(tasks),
            "shown": shown[lapse],
        }
        for own in source.once(disagreements).values()
        for lapse, tasks in own.items()
        if lapse.side != BOTH
    ]
    values = {"pairs": pairs, "counts": _count_table(found, shown), "total": sum(map(len, found.values()))}
    return Content(values | {"several": len({each.comparison for each in found}) > 1}, {"disagreements": counts})


def shown_pairs(source: Source) -> list[ShownPair]:
    """A comparison's first is its verdict's example. Of repeated attempts, the two that differ most are shown."""
    found = source.once(_ranked)
    quotas = _quotas(found)
    chosen = [(lapse, each) for lapse, tasks in found.items() for each in tasks[: quotas[lapse]]]
    sides = [_most_different(lapse, each) for lapse, each in chosen]
    wanted = showings(
        source,
        "pair",
        [
            (did, [event for event in each.events if lapse.harm.size(did, event)] or each.events)
            for (lapse, each), (did, _) in zip(chosen, sides, strict=True)
        ],
    )
    wanted += [
        (kind, Showing("pair", other.attempt_id, (), showing.opened, showing.terms))
        for (kind, showing), (_, other) in zip(wanted, sides, strict=True)
    ]
    exhibits, pairs = source.exhibits(wanted), []
    for at, (lapse, each) in enumerate(chosen):
        repeated = len(each.pair.baseline + each.pair.candidate) > 2 and not lapse.harm.metric.currency
        both = (
            ShownSide(outcome, wanted[place][1], exhibits[place], _how_often(lapse.harm, own, each.events) * repeated)
            for outcome, own, place in zip(sides[at], _attempts(lapse, each), (at, len(chosen) + at), strict=True)
        )
        pairs.append(ShownPair(f"pair-{at + 1}", lapse, *both))
    return pairs


def _ranked(source: Source) -> Lapses:
    """The worst verdict's first, and within a comparison the tasks that show what its verdict rests on."""
    found: Lapses = {}
    for comparison in worst_first(source.once(comparisons)):
        own = source.once(disagreements)[comparison.key]
        telling = ((lapse, each) for lapse in own for each in own[lapse] if _shows_cause(comparison, lapse, each))
        if first := next(telling, None):
            found[first[0]] = [first[1], *(each for each in own[first[0]] if each is not first[1])]
        found |= {lapse: tasks for lapse, tasks in own.items() if lapse not in found}
    return found


def _shows_cause(comparison: Comparison, lapse: Lapse, task: Disagreement) -> bool:
    if (
        not (row := comparison.leading)
        or lapse.side != "candidate"
        or row["category"] not in (None, task.pair.category)
    ):
        return False
    metric = comparison.kind.measures.metric(row["metric"])
    return Event(metric.name, row["term"], row["channel"]) in task.events


def _quotas(found: Lapses) -> Counter[Lapse]:
    """The kinds take turns, so that a common one cannot crowd out the rest. Each comparison's first goes first."""
    firsts = {lapse.comparison: lapse for lapse in reversed(found)}.values()
    turns = [
        (turn / (WEIGHT if lapse.can_fail else 1), lapse not in firsts, not lapse.can_fail, lapse)
        for lapse, tasks in found.items()
        for turn in range(min(len(tasks), MOST_PAIRS))
    ]
    return Counter(lapse for *_, lapse in sorted(turns, key=lambda turn: turn[:-1])[:MOST_PAIRS])


def _attempts(lapse: Lapse, task: Disagreement) -> tuple[Sequence[AttemptOutcome], Sequence[AttemptOutcome]]:
    """Those of the side that did it, and the other's."""
    sides = (task.pair.candidate, task.pair.baseline)
    return sides[::-1] if lapse.side == "baseline" else sides


def _most_different(lapse: Lapse, task: Disagreement) -> tuple[AttemptOutcome, AttemptOutcome]:
    """On the same episode, if they can be."""

    def size(outcome: AttemptOutcome) -> float:
        return sum(lapse.harm.size(outcome, event) or 0 for event in task.events)

    more, less = (
        [each for each in own if lapse.harm.size(each, task.events[0]) is not None] for own in _attempts(lapse, task)
    )
    did, sign = max(more, key=size), -1 if lapse.side == BOTH else 1
    return did, min(less, key=lambda each: (sign * size(each), each.episode_id != did.episode_id))


def _how_often(harm: Harm, attempts: Sequence[AttemptOutcome], events: Sequence[Event]) -> str:
    times = sum(any(harm.size(each, event) for event in events) for each in attempts)
    return f"in {times} of its {counted(len(attempts), 'attempt')}"


def _count_table(found: Lapses, shown: Counter[Lapse]) -> list[Fields]:
    rows: dict[Harm, Fields] = {}
    for lapse, tasks in found.items():
        row = rows.setdefault(lapse.harm, {"comparison": lapse.comparison, "name": lapse.harm.name, "shown": 0})
        row[lapse.side] = len(tasks)
        row["shown"] += shown[lapse]
    return list(rows.values())
