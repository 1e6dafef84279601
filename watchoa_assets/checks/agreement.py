"""Checks that the judges agree with people well enough to be relied on."""

import msgspec

from watchoa_assets.checks.check import Checked, CheckResult
from watchoa_assets.core.records.calibration import JudgeAgreement
from watchoa_assets.stats.agreement import held_to_floor


def agreement_floor(checked: Checked) -> CheckResult:
    """On the random review sample, is each judge's kappa against people at least `[checks] min_kappa`?"""
    floor = checked.project.config.checks.min_kappa
    rows = held_to_floor(msgspec.convert(checked.rows("FROM judge_agreement"), list[JudgeAgreement]))
    kappas = {row.rater: row.kappa for row in rows if row.kappa is not None}
    lowest = f"lowest kappa against people: {min(kappas.values()):.2f}" if kappas else "agreement is not measured yet"
    if floor is None:
        return CheckResult("pass", f"{lowest} (no floor is set)", kappas)
    problems = [
        f"{row.rater}: kappa {row.kappa:.2f} ({row.kappa_low:.2f} to {row.kappa_high:.2f}) on {row.decisions} decisions"
        for row in rows
        if row.kappa is not None and row.kappa < floor
    ]
    if not rows or len(kappas) < len(rows):
        problems.append(
            "Kappa needs a random sample with more than one kind of label. Label more with `watchoa review`."
        )
    return checked.blocking("agreement_floor", problems, f"{lowest} (floor {floor:.2f})", kappas)
