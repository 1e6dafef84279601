"""Checks that results are fresh, well paired, and good enough to release on."""

from collections import Counter

from watchoa_assets.checks.check import Checked, CheckResult, Status, failing_on
from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.records.audits import Part
from watchoa_assets.stats.gate import WORST_FIRST


def stale_results(checked: Checked) -> CheckResult:
    """Does every partition reflect today's files, weights, settings and overrides?"""
    problems = [f"{part}: {reason}" for part, reason in checked.outdated.items()]
    summary = "1 partition is out of date" if len(problems) == 1 else f"{len(problems)} partitions are out of date"
    summary += "; use `watchoa run`" * bool(problems)
    return failing_on(problems, summary, {"outdated": len(problems)})


def pairing(checked: Checked) -> CheckResult:
    """Were enough of the comparison's tasks done by both checkpoints?"""
    floor = checked.project.config.checks.min_paired
    shares, problems = {}, []
    for key, row in checked.verdicts().items():
        shares[key] = row["pairs"] / max(1, row["pairs"] + row["baseline_only"] + row["candidate_only"])
        if shares[key] < floor:
            problems.append(
                "{baseline} -> {candidate}: {pairs} tasks pair; {baseline_only} are only the baseline's, "
                "{candidate_only} only the candidate's.".format(**row)
            )
    if not shares:
        return CheckResult("inconclusive", "there is nothing to pair")
    summary = f"lowest share of tasks paired: {min(shares.values()):.1%} (floor {floor:.0%})"
    return checked.blocking("pairing", problems, summary, shares)


def gate(checked: Checked) -> CheckResult:
    """Is the verdict `pass`? Each result gives the verdict and its cause."""
    verdicts = checked.verdicts()
    if not checked.project.comparisons:
        return CheckResult("inconclusive", "the project has no [[comparisons]]")
    said: list[tuple[Status, str]] = []
    for key in filter(checked.covers, checked.project.comparisons):
        row = verdicts.get(key, {"verdict": "inconclusive", "reason": "It has not been run."})
        verdict, reason = row["verdict"], row["reason"]
        if key in verdicts and (why := checked.outdated.get(Part("paired_summaries", key))):
            reason = f"Its last {'pass' if verdict == 'pass' else 'verdict'} is out of date: {why}."
            verdict, reason = ("fail", f"{reason} {row['reason']}") if verdict == "fail" else ("inconclusive", reason)
        said.append((verdict, f"{key.replace(PAIR_SEPARATOR, ' -> ')}: {verdict}. {reason}"))
    counts = Counter(verdict for verdict, _ in said)
    worst = next(status for status in WORST_FIRST if counts[status])
    if checked.key:
        return CheckResult(worst, said[0][1])
    summary = ", ".join(f"{counts[status]} {status}" for status in WORST_FIRST)
    details = [line for status in WORST_FIRST for verdict, line in said if verdict == status]
    return CheckResult(worst, summary, {each: counts[each] for each in WORST_FIRST}, details)
