"""Which rows of a comparison name something that can be traced."""

from collections.abc import Iterable

from watchoa_assets.core.records.results import PairedSummary
from watchoa_assets.stats.metrics import STEERING, UNNAMED, Measures


def causes_among(rows: Iterable[PairedSummary], measures: Measures) -> dict[str, tuple[str, ...]]:
    """Each finding and term that fails the candidate, the surest first, with a term's channels."""
    found: dict[str, set[str]] = {}
    for row in sorted((each for each in rows if each.verdict == "fail"), key=_sureness):
        metric = measures.metric(row.metric)
        if metric == STEERING and row.term and row.channel:
            found.setdefault(row.term, set()).add(row.channel)
        elif metric.is_finding and metric != UNNAMED:
            found.setdefault(metric.name, set())
    return {name: tuple(sorted(channels)) for name, channels in found.items()}


def _sureness(row: PairedSummary) -> tuple[float, str]:
    return 1.0 if row.p_adjusted is None else row.p_adjusted, row.term or row.metric
