"""The first screen: each verdict, the worst first, with its cause, an example and what was not checked."""

from watchoa_assets.core import ids
from watchoa_assets.report import outlines
from watchoa_assets.report.comparisons import Comparison, comparisons, worst_first
from watchoa_assets.report.gaps import gaps
from watchoa_assets.report.section import Content, Fields, Source
from watchoa_assets.report.sections.pairs import ShownPair, shown_pairs
from watchoa_assets.stats.gate import worst_of
from watchoa_assets.stats.phrases import NOT_CHECKED, sentences, without_example, without_p_values

MOST_GAPS = 3  # under a verdict. The coverage has them all


def gather(source: Source) -> Content:
    found = source.once(comparisons)
    worst = worst_of([each.verdict["verdict"] for each in found])
    rows = [{**each.verdict, "metrics": each.metrics} for each in found]
    cards = [_card(source, each) for each in worst_first(found)]
    shown = {"cards": cards, "worst": worst, "most_gaps": MOST_GAPS}
    return Content(shown, {"verdict": worst, "comparisons": rows})


def _card(source: Source, comparison: Comparison) -> Fields:
    own = (each for each in source.once(shown_pairs) if each.lapse.comparison == comparison.name)
    example = next((each for each in own if each.lapse.side != "baseline"), None)
    reason = without_example(comparison.verdict["reason"])
    said = [each for each in sentences(reason) if not each.startswith(NOT_CHECKED)]
    return {
        "comparison": comparison,
        "reason": " ".join(said),
        "cause": without_p_values("".join(said[:1])),  # they are in the row that it leads to
        "evidence": _evidence(comparison),
        "rest": " ".join(said[1:]),
        "example": example,
        "gist": example and _gist(source, example),
        "gaps": source.once(gaps)[comparison.key],
    }


def _evidence(comparison: Comparison) -> str:
    """The anchor of what the cause rests on."""
    checks, row = comparison.verdict["open_checks"] or (), comparison.leading
    if comparison.verdict["verdict"] == "inconclusive" and "conflicting_overrides" in checks:
        return "conflicts"
    if not row or (checks and row["verdict"] == "inconclusive" and not row["term"]):
        return "coverage"
    return "term-" * bool(comparison.confirmed_steering) + ids.short(row["summary_id"])


def _gist(source: Source, example: ShownPair) -> str:
    """What was found wrong, or else what was done."""
    metric, decision_id = example.lapse.harm.metric, example.did.showing.opened[0]
    if metric.is_amount:
        amounts = (side.outcome.amount(metric.name) or 0 for side in (example.did, example.other))
        return "{:.2f} against the baseline's {:.2f}".format(*amounts)
    notes = [each for each in source.once(outlines.notes).get(decision_id, ()) if each.label != "ok" and each.text]
    if notes and not example.did.showing.terms:
        return sentences(min(notes, key=lambda each: each.label != metric.name).text)[0]
    return next((each.did or each.said for each in reversed(source.once(outlines.steps).get(decision_id, ()))), "")
