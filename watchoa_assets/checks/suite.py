"""The list of checks, and one call that runs them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from watchoa_assets.checks import agreement, decisions, overrides, results
from watchoa_assets.checks.check import Check, Checked, CheckResult
from watchoa_assets.core.plugins import provided
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.inference.hub.revisions import resolve_once
from watchoa_assets.stages.freshness import current_parts, outdated
from watchoa_assets.stages.graph import graph_of
from watchoa_assets.store.current import current_queries
from watchoa_assets.store.private import Store

CHECKS: tuple[Check, ...] = (
    Check("canonical_labels", decisions.coverage),
    Check("parsed_actions", decisions.parse_rate),
    Check("canonical_labels", decisions.unjudged_rows),
    Check("overrides", overrides.stale_overrides),
    Check("overrides", overrides.conflicting_overrides),
    Check("judge_agreement", agreement.agreement_floor),
    Check("audit_report", results.stale_results),
    Check("paired_summaries", results.pairing),
    Check("paired_summaries", results.gate),
    *provided("checks", "CHECKS"),
)


def checks_of(project: Project) -> list[Check]:
    """The checks on the assets that this project has."""
    assets = {stage.asset for stage in graph_of(project) if stage.partitions or stage.keys(project)}
    return [check for check in CHECKS if check.asset in assets]


@contextmanager
def checking(project: Project, behind: Mapping[Part, str]) -> Iterator[Checked]:
    """Holds the store's lock. A query is run once, however many partitions ask it."""
    store = Store(project.state_folder)
    with current_queries(store, current_parts(project, store).values()) as queries:
        once = cache(queries.dicts)
        yield Checked(project, lambda sql, *values: queries.dicts(sql, *values) if values else once(sql), behind)


def run_checks(project: Project, checks: Iterable[Check]) -> dict[Check, CheckResult]:
    with resolve_once():
        behind = outdated(project, Store(project.state_folder))
    with checking(project, behind) as checked:
        return {check: check.ask(checked) for check in checks}


def overall(answers: Mapping[Check, CheckResult]) -> CheckResult:
    """What a release rests on: the worst of the answers, led by the gate's own cause."""
    open_ones = [(check, each) for check, each in answers.items() if each.status in ("fail", "inconclusive")]
    open_ones.sort(key=lambda pair: pair[0].ask is not results.gate)
    lines = [
        each.details[0] if check.ask is results.gate and each.details else f"{check.name}: {each.summary}"
        for check, each in open_ones
    ]
    if not lines:
        return CheckResult("pass", "Every verdict and every check is a pass.")
    failed = any(each.status == "fail" for _, each in open_ones)
    return CheckResult("fail" if failed else "inconclusive", f"No release. {lines[0]}", details=lines[1:])
