"""How much of the evidence the verdicts rest on: what was unpaired, unclear, unjudged, overridden, stale or skipped."""

import msgspec

from watchoa_assets.core.records.labels import LABELS, Override
from watchoa_assets.judging.labels import standing
from watchoa_assets.report.comparisons import comparisons, worst_first
from watchoa_assets.report.gaps import gaps
from watchoa_assets.report.section import Content, Fields, Source

MOST_LISTED = 10


def gather(source: Source) -> Content | None:
    checkpoints = _checkpoints(source)
    stale = standing(msgspec.convert(source.query("coverage.stale"), list[Override]))
    skipped = source.query("coverage.skipped", most=MOST_LISTED)
    passed_over = source.query("coverage.passed_over", most=MOST_LISTED)
    if not (checkpoints or stale or skipped):
        return None
    names = ("baseline", "candidate", "pairs", "baseline_only", "candidate_only")
    coverage = {
        "checkpoints": checkpoints,
        "comparisons": [{name: each.verdict[name] for name in names} for each in source.once(comparisons)],
        "stale_overrides": len(stale),
        "skipped_records": skipped[0]["total"] if skipped else 0,
        "files_passed_over": passed_over[0]["total"] if passed_over else 0,
    }
    unjudged = any(each["labels"]["unjudged"] for each in checkpoints)
    causes = source.query("coverage.causes", most=MOST_LISTED) if unjudged else []
    shown = {**coverage, "labels": LABELS, "stale": stale[:MOST_LISTED], "skipped": skipped, "causes": causes}
    shown["gaps"] = [(each, source.once(gaps)[each.key]) for each in worst_first(source.once(comparisons))]
    return Content(shown | {"passed_over": passed_over}, {"coverage": coverage})


def _checkpoints(source: Source) -> list[Fields]:
    counts = source.query("coverage.labels")
    attempts = {row["checkpoint"]: row for row in source.query("coverage.attempts")}
    found = []
    for name in source.checkpoints:
        if name in attempts:
            own = [row for row in counts if row["checkpoint"] == name]
            totals = {key: sum(row[key] for row in own) for key in ("decisions", "overridden", "conflicts")}
            labels = dict.fromkeys(LABELS, 0) | {row["label"]: row["decisions"] for row in own}
            found.append({**attempts[name], **totals, "labels": labels})
    return found
