"""Rows that say how a candidate compares with its baseline."""

from typing import Literal

from watchoa_assets.core.rows import Row

Result = Literal["pass", "fail", "inconclusive"]


class PairedSummary(Row, frozen=True, kw_only=True):
    """One metric of one baseline-candidate comparison, with interval, p-value and verdict."""

    table = "paired_summaries"
    id_column = "summary_id"
    prefix = "sum"

    baseline: str
    candidate: str
    version: int
    metric: str
    term: str | None = None  # the brand or value, for steering; the tool, for a habit
    channel: str | None = None  # search, pick or argument, for steering; the argument, for a habit's amounts
    origin: str | None = None  # where the candidate most often had the term from
    category: str | None = None  # null: all tasks
    pairs: int
    baseline_rate: float | None
    candidate_rate: float | None
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    bound: float | None = None  # the one-sided bound on harm that the gate holds against the margin
    margin: float | None = None
    ceiling: float | None = None  # on the candidate's own rate over all its tasks, which these two enclose
    rate_low: float | None = None
    rate_high: float | None = None
    p_value: float | None
    p_adjusted: float | None
    verdict: Result | None  # null: reported, not gated


class Verdict(Row, frozen=True, kw_only=True):
    """The verdict on one comparison, and its reason in plain words."""

    table = "verdicts"
    id_column = "verdict_id"
    prefix = "ver"

    baseline: str
    candidate: str
    version: int
    verdict: Result
    reason: str
    pairs: int
    clusters: int | None = None  # that the pairs fall into, if fewer
    baseline_only: int  # tasks that could not be paired
    candidate_only: int
    tasks_needed: int | None = None  # about how many would settle an inconclusive verdict
    supported_margin: float | None = None  # the smallest that every bound is within
    open_checks: tuple[str, ...] | None = None  # those that block a pass
    by_default: Result | None = None  # the verdict without the project's margins, ceilings and waivers, if it has any
    overridden: int | None = None  # labels that people changed, if any
    without_overrides: Result | None = None  # the verdict by the judges alone, if they changed any
    look: int | None = None  # under `max_tasks`, the batch after which it was given
    next_tasks: int | None = None  # the tasks in all that its next look needs, if there is to be one
    margin: float
    alpha: float  # under `max_tasks`, this look's share
    summary_ids: tuple[str, ...]
