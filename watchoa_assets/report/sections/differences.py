"""The forest plot: each metric's paired difference and interval, against the margin."""

from operator import itemgetter

from watchoa_assets.report.comparisons import Comparison, comparisons, worst_first
from watchoa_assets.report.scales import Scale
from watchoa_assets.report.section import Content, Fields, Source
from watchoa_assets.stats.metrics import HABITS

MOST_CATEGORY_ROWS = 300


def gather(source: Source) -> Content | None:
    plots = [_plot(each) for each in worst_first(source.once(comparisons)) if each.verdict["pairs"]]
    return Content({"plots": plots}) if plots else None


def _plot(comparison: Comparison) -> Fields:
    lines = [_line(row, comparison) for row in comparison.metrics if row["metric"] != "steering"]
    rows = [row for row in lines if comparison.is_telling(row)]
    steering = [_line(row, comparison) for row in _steering_rows(comparison)]
    quiet = [row for row in lines if not (row["category"] or comparison.is_telling(row))]
    groups = {
        "Gated": sorted([*(row for row in rows if row["verdict"]), *steering], key=_place),
        "Reported, not gated": [row for row in rows if not row["verdict"]],
    }
    margin = comparison.verdict["margin"]
    drawn = [row for row in (*rows, *steering) if not row["is_money"]]
    ends = [row[name] for row in drawn for name in ("ci_low", "ci_high", "difference", "worst", "edge")]
    categories = sorted(
        (row for row in lines if row["category"] and row["p_adjusted"] is not None), key=itemgetter("category")
    )
    return {
        "comparison": comparison,
        "groups": {name: group for name, group in groups.items() if group},
        "quiet": [row["name"].lower() + f" ({row['note']})" * bool(row["note"]) for row in quiet],
        "categories": categories[:MOST_CATEGORY_ROWS],
        "more_categories": len(categories) > MOST_CATEGORY_ROWS,
        "margin": margin,
        "floor": comparison.gate.get("min_valid_actions"),
        "confidence": comparison.confidence,
        "scale": Scale.around([*ends, -1.5 * margin, 1.5 * margin], most_steps=6),
    }


def _place(row: Fields) -> tuple[bool, bool]:
    return any(row["metric"] == each.name for each in HABITS), row["is_money"]


def _steering_rows(comparison: Comparison) -> list[Fields]:
    """The confirmed rows, or else the one that is nearest to holding up a pass. The next section has them all."""
    rows = [row for row in comparison.metrics if row["metric"] == "steering"]
    by_bound = sorted(rows, key=lambda row: (row["bound"] is None, -(row["bound"] or 0)))
    return comparison.confirmed_steering or [row for row in rows if row is comparison.leading] or by_bound[:1]


def _line(row: Fields, comparison: Comparison) -> Fields:
    """`bound` is on the harm. `worst` and `edge` are it and the margin on the plot's axis."""
    metric = comparison.kind.measures.metric(row["metric"])
    # Chance puts some term at the top, and a name on the plot would read as a charge against it.
    unconfirmed = row["metric"] == "steering" and row["verdict"] != "fail"
    sign = -1 if metric.more_is_better else 1
    return row | {
        "name": "Steering, worst case" if unconfirmed else comparison.title(row),
        "note": metric.note,
        "plain_name": comparison.kind.measures.title(row["metric"]),
        "shown": comparison.figures(row),
        "is_floor": bool(metric.shortfall),
        "is_money": metric.currency is not None,
        "more_is_better": metric.more_is_better,
        "worst": row["bound"] and sign * row["bound"],
        "edge": row["margin"] and sign * row["margin"],
    }
