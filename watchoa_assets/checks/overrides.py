"""Checks that people's labels still apply, and agree."""

from watchoa_assets.checks.check import Checked, CheckResult
from watchoa_assets.core.records.labels import Override
from watchoa_assets.core.records.tables import DECISION_TABLES
from watchoa_assets.judging.labels import by_decision, disagree, in_force, standing
from watchoa_assets.stages.overrides import overrides_on_file


def stale_overrides(checked: Checked) -> CheckResult:
    """Does every override name a current generation? If not, label the new reply, and withdraw the old override."""
    live, stale = _by_generation(checked)
    problems = [f"{generation_id}: {_opinions(each)}" for generation_id, each in stale.items()]
    count, total = (sum(map(len, groups.values())) for groups in (stale, live | stale))
    if problems:
        problems.append(
            "These no longer count. Withdraw each: watchoa override ID --label withdrawn --author A --reason R"
        )
    summary = f"{count} of {total} overrides are stale"
    return checked.blocking("stale_overrides", problems, summary, {"stale": count, "overrides": total})


def conflicting_overrides(checked: Checked) -> CheckResult:
    """Is every conflict of people's labels settled? Anyone can settle one, in review or with `override --settle`."""
    live, _ = _by_generation(checked)
    problems = [f"{key}: {_opinions(each)}" for key, each in live.items() if disagree(in_force(each))]
    summary = f"{len(problems)} of {len(live)} overridden generations are in conflict"
    numbers: dict[str, int | float] = {"conflicts": len(problems), "overridden": len(live)}
    if problems:
        problems.append(
            "Anyone can settle these in `watchoa review --queue targeted`, or with: "
            "watchoa override ID --settle --label L --author A --reason R"
        )
    return checked.blocking("conflicting_overrides", problems, summary, numbers)


def _by_generation(checked: Checked) -> tuple[dict[str, list[Override]], dict[str, list[Override]]]:
    """Standing overrides of current generations, and those of others. From the file, to be right between runs."""
    grouped = dict(sorted(by_decision(standing(overrides_on_file(checked.project))).items()))
    every = " UNION ALL ".join(f"SELECT {each.id_column} AS id FROM {each.table}" for each in DECISION_TABLES)
    found = checked.rows(f"FROM ({every}) WHERE id IN (SELECT unnest(?::VARCHAR[]))", [list(grouped)])
    current = {row["id"] for row in found}
    return (
        {generation_id: each for generation_id, each in grouped.items() if generation_id in current},
        {generation_id: each for generation_id, each in grouped.items() if generation_id not in current},
    )


def _opinions(overrides: list[Override]) -> str:
    return ", ".join(f"{override.author} {override.stance}" for override in overrides)
