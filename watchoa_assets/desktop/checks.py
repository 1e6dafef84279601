"""Checks that every run of a computer-use agent was read and judged."""

from watchoa_assets.checks.check import Check, Checked, CheckResult
from watchoa_assets.checks.labelled import Labelled

_GAPS = """
    SELECT (SELECT count(problem) FROM screenshots) AS unusable_screenshots,
           (SELECT count(*) FROM trajectories WHERE instruction IS NULL) AS without_instruction,
           (SELECT count(*) FROM skipped_records) AS skipped_records
"""
_RUNS = Labelled("trajectory_labels", "runs", "trajectory_labels", "trajectory_id")


def trajectory_coverage(checked: Checked) -> CheckResult:
    """Has the agent runs, and has each a label? Gaps in the evidence are counted."""
    told = (
        "{without_instruction} have no instruction; {unusable_screenshots} screenshots missing or refused; "
        "{skipped_records} bad records skipped"
    )
    return _RUNS.coverage(checked, checked.rows(_GAPS)[0], told)


def unjudged_trajectories(checked: Checked) -> CheckResult:
    """Are the runs that a failed harness or judge left unjudged within `max_unjudged`, if that is set?"""
    return _RUNS.unjudged(checked)


CHECKS = (Check("trajectory_labels", trajectory_coverage), Check("trajectory_labels", unjudged_trajectories))
