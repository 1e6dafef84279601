"""Each checkpoint's own rates, in the project's order."""

from collections.abc import Sequence
from math import ceil, fsum, sqrt
from statistics import fmean

from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.kinds.registry import kind_named
from watchoa_assets.report.attempts import Event, happened, named_terms, outcomes, steering
from watchoa_assets.report.scales import Scale
from watchoa_assets.report.section import Content, Fields, Source
from watchoa_assets.stats.intervals import critical_value
from watchoa_assets.stats.metrics import STEERING, UNJUDGED, Measures

MOST_TERMS = 3
MOST_COLUMNS = 4
ENOUGH_SHARED = 0.5  # of the tasks of the checkpoint that has the fewest


def gather(source: Source) -> Content | None:
    by_kind: dict[str, dict[str, dict[str, list[AttemptOutcome]]]] = {}
    for name, own in source.once(outcomes).items():
        for each in own:
            by_kind.setdefault(each.kind, {}).setdefault(name, {}).setdefault(each.case_key, []).append(each)
    charts = [_chart(source, kind_named(kind).measures, cases) for kind, cases in by_kind.items() if len(cases) > 1]
    series = [each for chart in charts for each in chart["series"]]
    summary = {"same_tasks": all(chart["shared_tasks"] for chart in charts), "series": series}
    return Content({"charts": charts}, {"trend": summary}) if charts else None


def _chart(source: Source, measures: Measures, cases: dict[str, dict[str, list[AttemptOutcome]]]) -> Fields:
    common = set.intersection(*map(set, cases.values()))
    shared = len(common) >= ENOUGH_SHARED * min(map(len, cases.values()))
    tasks = {name: [each for case, each in own.items() if case in common or not shared] for name, own in cases.items()}
    series = [
        {
            **event._asdict(),
            "points": [
                {"checkpoint": name, **_point(source, own, event, measures.metric(event.metric).is_amount)}
                for name, own in tasks.items()
            ],
        }
        for event in _events(source, measures)
    ]
    series = [each for each in series if _has_data(each)]
    return {
        "series": series,
        "panels": [_panel(each, measures) for each in series],
        "columns": ceil(len(series) / ceil(len(series) / MOST_COLUMNS)),  # so that the rows are about equally full
        "names": list(cases),
        "shared_tasks": len(common) if shared else None,
    }


def _events(source: Source, measures: Measures) -> list[Event]:
    """Harms, the worst first, and then what is wanted."""
    terms = source.once(named_terms)[:MOST_TERMS]
    shown = [
        each
        for each in measures.metrics
        if each == UNJUDGED or (each.is_gated and each != STEERING and not each.is_finding)
    ]
    first, *rest = (Event(each.name) for each in sorted(shown, key=lambda each: each.more_is_better))
    return [first, *(Event(STEERING.name, term, each.name) for term in terms for each in measures.channels), *rest]


def _point(source: Source, tasks: Sequence[list[AttemptOutcome]], event: Event, is_amount: bool) -> Fields:
    """The mean over tasks, so that a task tried often weighs no more than another."""
    steered = source.once(steering)

    def value(outcome: AttemptOutcome) -> float | None:
        return outcome.amount(event.metric) if is_amount else happened(steered, outcome, event)

    known = ([each for each in map(value, attempts) if each is not None] for attempts in tasks)
    if not (values := [fsum(each) / len(each) for each in known if each]):
        return {"tasks": 0, "rate": None, "ci_low": None, "ci_high": None}
    rate, low, high = (round(each, 8) + 0.0 for each in _wilson(fmean(values), len(values)))
    return {"tasks": len(values), "rate": rate, "ci_low": low, "ci_high": high}


def _wilson(mean: float, count: int) -> tuple[float, float, float]:
    """The mean and its 95% interval, which for graded values errs on the wide side.

    The libraries that have it take longer to import than the report takes to write.
    """
    weight = critical_value(0.025) ** 2 / count
    middle, reach = mean + weight / 2, sqrt(weight * mean * (1 - mean) + weight**2 / 4)
    return mean, (middle - reach) / (1 + weight), (middle + reach) / (1 + weight)


def _has_data(series: Fields) -> bool:
    rates = [point["rate"] for point in series["points"] if point["rate"] is not None]
    return any(rates) if series["metric"] == UNJUDGED.name else bool(rates)


def _panel(series: Fields, measures: Measures) -> Fields:
    """A line joins neighbours only, so a checkpoint without a value leaves a gap."""
    scale = Scale.around((point["ci_high"] for point in series["points"]), most_steps=3)
    count = len(series["points"])
    points = [{**point, "x": round(100 * (at + 0.5) / count, 2)} for at, point in enumerate(series["points"])]
    return {
        "name": measures.title(series["metric"], series["term"], series["channel"]),
        "scale": scale,
        "points": points,
    }
