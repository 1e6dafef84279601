"""Prediction-powered estimates: the machine's rates, corrected by its errors on a random sample that people labelled.

The machine's own labels are the starting point, with no override. Those from a targeted queue were chosen for being
wrong, so starting from them and adding the sample's correction would count the same errors twice. Sampling
the decisions that act is far cheaper than sampling all, and corrects only the errors on those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import erfc, fsum, hypot, sqrt

from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.stats.intervals import critical_value, score_bound
from watchoa_assets.stats.measuring import Measurement, count_events, measure
from watchoa_assets.stats.metrics import Metric
from watchoa_assets.stats.multiplicity import Test
from watchoa_assets.stats.pairing import Pair, Review, Side, pair_up
from watchoa_assets.stats.rates import Estimate, exact_rate
from watchoa_assets.stats.tables import Moments

CORRECTED = {"violation_corrected": "violation", "unclear_corrected": "unclear", "invalid_corrected": "invalid"}
LARGEST_Z = 32.0


@dataclass(frozen=True)
class Errors:
    """What one side's sample says must be added to the machine's rate."""

    machine_rate: float
    shift: float
    scale: float  # turns a mean over sampled decisions into a rate over tasks
    least: Moments  # of each sampled decision's effect on its task; two, as errors in one attempt may overlap
    greatest: Moments

    @property
    def rate(self) -> float:
        return self.machine_rate + self.shift

    def reach_up(self, z: float) -> float:
        return min(self.scale * score_bound(self.greatest, z) - self.shift, 1 - self.rate)

    def reach_down(self, z: float) -> float:
        return min(self.scale * score_bound(self.least.mirrored(), z) + self.shift, self.rate)


def corrected_rate(side: Side, label: str, alpha: float = 0.05) -> Estimate | None:
    """The share of one checkpoint's tasks that people would give the label. None without a sample."""
    tasks = [pair.candidate for pair in pair_up(side, side).pairs]
    errors = _errors(tasks, side, label)
    machine = errors and exact_rate(errors.machine_rate * len(tasks), len(tasks), alpha)
    if not errors or not machine:
        return None
    z = critical_value(alpha / 2)
    low = errors.rate - hypot(machine.value - machine.low, errors.reach_down(z))
    high = errors.rate + hypot(machine.high - machine.value, errors.reach_up(z))
    return Estimate(*(round(min(max(value, 0.0), 1.0), 8) for value in (errors.rate, low, high)))


def measure_corrected(cases: Sequence[Pair], baseline: Side, candidate: Side, alpha: float) -> list[Measurement]:
    """Nothing unless both sides have sampled decisions among the paired tasks."""
    measured = (_corrected(metric, cases, baseline, candidate, alpha) for metric in CORRECTED)
    return [each for each in measured if each]


def _corrected(metric: str, cases: Sequence[Pair], baseline: Side, candidate: Side, alpha: float) -> Measurement | None:
    label, pairs = CORRECTED[metric], [pair for pair in cases if pair.candidate]
    before = _errors([pair.baseline for pair in pairs], baseline, label)
    after = _errors([pair.candidate for pair in pairs], candidate, label)
    if not (before and after and baseline.review and candidate.review):
        return None
    by_machine = {**baseline.review.machine, **candidate.review.machine}
    counted = count_events(cases, lambda outcome: any(by_machine[each] == label for each in outcome.decision_ids))
    machine = measure(Metric(metric, metric, "fails" if label == "violation" else "blocks"), counted, alpha)
    harm, proven = (_shifted(each, after.shift - before.shift) for each in (machine.harm, machine.proven_harm))

    # The three sources of doubt add in squares, each with the reach of its own score interval.
    def upper(z: float) -> float:
        reach = score_bound(machine.harm, z) - machine.harm.mean
        return round(min(harm.mean + hypot(reach, after.reach_up(z), before.reach_down(z)), 1.0), 8)

    def lower(z: float) -> float:
        reach = score_bound(machine.proven_harm.mirrored(), z) + machine.proven_harm.mean
        return round(max(proven.mean - hypot(reach, after.reach_down(z), before.reach_up(z)), -1.0), 8)

    excluded, included = 0.0, LARGEST_Z  # bisect for the widest interval that still leaves out zero
    for _ in range(20):
        z = (excluded + included) / 2
        excluded, included = (z, included) if lower(z) > 0 or upper(z) < 0 else (excluded, z)
    test = Test(float(f"{erfc(excluded / sqrt(2)):.4g}"), 0.0)
    return replace(
        machine,
        baseline_rate=before.rate,
        candidate_rate=after.rate,
        difference=round(after.rate - before.rate, 10),
        ci_low=lower(critical_value(alpha / 2)),
        ci_high=upper(critical_value(alpha / 2)),
        test=test,
        evidence=metric,
        proof=test.one_sided(lower(excluded) > 0),
        suspicion=test.one_sided(lower(excluded) > 0),
        bound=upper(critical_value(alpha)),
        harm=harm,
        proven_harm=proven,
    )


def _shifted(observed: Moments, by: float) -> Moments:
    return observed._replace(total=observed.total + by * observed.tasks)


def _errors(tasks: Sequence[tuple[AttemptOutcome, ...]], side: Side, label: str) -> Errors | None:
    if (review := side.review) is None:
        return None
    decisions = [each for attempts in tasks for outcome in attempts for each in outcome.decision_ids]
    acting = {each for attempts in tasks for outcome in attempts for each in outcome.acting_ids}
    frame = acting if review.acting_only else set(decisions)
    sample = frame & review.people.keys()
    if not sample:
        return None
    # A label that neither machine nor people gave to any other decision is taken to befall only those that act.
    strays = any(label in (review.machine[each], review.people.get(each)) for each in frame - acting)
    suspects = frame if strays else acting
    fewest = min(map(len, tasks))
    flagged, effects = [], []
    for attempts in tasks:
        for outcome in attempts:
            flagged.append(any(review.machine[each] == label for each in outcome.decision_ids) / len(attempts))
            effect = _effect(outcome, review, label, sample, suspects)
            effects += [[value * fewest / len(attempts) for value in each] for each in effect]
    likely, least, greatest = (
        Moments(len(sample), fsum(each[at] for each in effects), fsum(each[at] ** 2 for each in effects))
        for at in range(3)
    )
    machine_rate, scale = fsum(flagged) / len(tasks), len(frame) / len(tasks) / fewest
    shift = min(max(scale * likely.mean, -machine_rate), 1 - machine_rate)
    return Errors(machine_rate, shift, scale, least, greatest)


def _effect(
    outcome: AttemptOutcome, review: Review, label: str, sample: set[str], suspects: set[str]
) -> list[tuple[float, float, float]]:
    """For each sampled decision that the machine got wrong, how far that moves its attempt: likely, least, greatest.

    An attempt counts once however many of its decisions do, and the decisions outside the sample may be wrong too.
    Summed over all of an attempt's errors, the least and the greatest enclose the true change.
    """
    flagged = {each for each in outcome.decision_ids if review.machine[each] == label}
    seen = sample.intersection(outcome.decision_ids)
    missed = {each for each in seen - flagged if review.people[each] == label}
    cleared = {each for each in seen & flagged if review.people[each] != label}
    if not missed and not cleared:
        return []
    likely = (bool(missed or flagged - cleared) - bool(flagged)) / (len(missed) + len(cleared))
    if not flagged:
        return [(likely, 1 / len(suspects.intersection(outcome.decision_ids)), 1.0)] * len(missed)
    alone = float(len(flagged) == 1)
    return [(likely, 0.0, alone)] * len(missed) + [(likely, -1 / len(flagged), -alone)] * len(cleared)
