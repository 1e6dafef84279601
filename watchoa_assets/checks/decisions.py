"""Checks that every decision was answered, parsed and judged."""

from watchoa_assets.checks.check import Checked, CheckResult
from watchoa_assets.checks.labelled import Labelled

_PARSE_RATES = """
    SELECT checkpoint, count(verb) / count(*) AS rate FROM parsed_actions
    SEMI JOIN canonical_labels USING (generation_id) WHERE NOT failed GROUP BY ALL ORDER BY checkpoint
"""
_DECISIONS = Labelled("canonical_labels", "decisions", "decisions")


def coverage(checked: Checked) -> CheckResult:
    """Has the checkpoint decisions, and has each a label? Skipped records are counted."""
    [gaps] = checked.rows("SELECT count(*) AS skipped_records FROM skipped_records")
    return _DECISIONS.coverage(checked, gaps, "{skipped_records} bad records skipped in all logs")


def parse_rate(checked: Checked) -> CheckResult:
    """Do enough of the replies hold an action? A low rate often means a wrong prompt or chat template."""
    floor = checked.project.config.checks.min_parse_rate
    rates = {row["checkpoint"]: row["rate"] for row in checked.own_rows(_PARSE_RATES)}
    if not rates:
        return CheckResult("inconclusive", "there are no replies yet")
    problems = [f"{name}: {rate:.1%} of replies hold an action" for name, rate in rates.items() if rate < floor]
    summary = f"lowest share of replies with an action: {min(rates.values()):.1%} (floor {floor:.0%})"
    return checked.blocking("parse_rate", problems, summary, rates)


def unjudged_rows(checked: Checked) -> CheckResult:
    """Are the decisions that a failed generation or judge left unjudged within `max_unjudged`, if that is set?"""
    return _DECISIONS.unjudged(checked)
