"""Says what holds an inconclusive verdict open, and the cheapest way to settle it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from watchoa_assets.stats.correction import CORRECTED
from watchoa_assets.stats.gate import Judged
from watchoa_assets.stats.intervals import upper_bound
from watchoa_assets.stats.metrics import STEERING, UNJUDGED
from watchoa_assets.stats.phrases import counted, listed, percent, points, rounded_up
from watchoa_assets.stats.power import (
    NO_EVENTS,
    repeats_to_rule_out,
    tasks_to_confirm,
    tasks_to_narrow,
    tasks_to_rule_out,
)
from watchoa_assets.stats.reasons import Reasons, change, name_of, where
from watchoa_assets.stats.unchecked import OpenCheck, why_unpaired


@dataclass(frozen=True)
class Doubts:
    reasons: Reasons
    checks: Sequence[OpenCheck]

    def why_it_is_open(self) -> Iterator[str]:
        reasons, pairing = self.reasons, self.reasons.pairing
        if not pairing.pairs:
            yield f"No task is on both sides, and a pass takes at least {self.tasks_needed}. {why_unpaired(pairing)}"
            return
        yield from (each.advice for each in self.checks)
        yield from self._floors()
        yield from reasons.dearer()
        yield from self._unproven_findings()
        yield from (reasons.against_ceiling(each) for each in reasons.ceilings if each.verdict == "inconclusive")
        if self._wide:
            yield from self._widest()
            yield from self._unjudged()
        if self._wide or any(each.name == "pairing" for each in self.checks):
            yield why_unpaired(pairing)
        yield from reasons.seldom_acts()
        if steps := list(self._steps()):
            yield f"To settle it, {', and '.join(steps)}."

    @cached_property
    def tasks_needed(self) -> int | None:
        """The tasks that would bring a pass or else a fail, if all were judged, at the rates and clusters seen."""
        reasons, gate = self.reasons, self.reasons.gate
        if not (pairs := len(reasons.pairing.pairs)):
            return tasks_to_rule_out(NO_EVENTS, gate.margin, gate.alpha)
        to_pass = [_in_cases(self._to_pass(row), row, pairs) for row in self._short_of_tasks]
        for own, limit in ((each.own, each.limit) for each in reasons.ceilings if each.verdict == "inconclusive"):
            clusters = tasks_to_rule_out(own.at_worst, limit, gate.alpha)
            to_pass.append(clusters and ceil(clusters * own.tasks / own.at_worst.tasks))
        level = gate.alpha / max(sum(row.verdict == "inconclusive" for row in reasons.rows), 1)
        can_fail = (
            row for row in self._short_of_tasks if row.measured.say == "fails" or reasons.metric(row) == STEERING
        )
        to_fail = [_in_cases(tasks_to_confirm(row.measured.judged_harm, level), row, pairs) for row in can_fail]
        needed = max(filter(None, to_pass), default=None) if all(to_pass) else min(filter(None, to_fail), default=None)
        return needed and max(needed, pairs + 1)

    @cached_property
    def _wide(self) -> list[Judged]:
        """The rows whose bound is past their margin, the furthest first."""
        held = (
            row for row in self.reasons.rows if row.measured.say in ("fails", "blocks") and not row.measured.category
        )
        return sorted((row for row in held if row.excess > 0), key=lambda row: -row.excess)

    @cached_property
    def _short_of_tasks(self) -> list[Judged]:
        """Those that would stay so if what is unjudged turned out like the rest."""

        def stays(row: Judged) -> bool:
            judged, tasks = row.measured.judged_harm, row.measured.harm.tasks
            if judged.tasks == tasks or row.measured.metric in CORRECTED:
                return True
            like_the_rest = (judged if judged.tasks else NO_EVENTS).scaled_to(tasks)
            return upper_bound(like_the_rest, self.reasons.gate.alpha) > (row.margin or 0)

        return [row for row in self._wide if stays(row)]

    def _to_pass(self, row: Judged) -> int | None:
        measured, margin = row.measured, row.margin or 0
        if measured.metric in CORRECTED:
            return tasks_to_narrow(measured.harm, row.bound or 0, margin)
        judged = measured.judged_harm if measured.judged_harm.tasks else NO_EVENTS
        if measured.metric == STEERING.name:  # chance puts some term at the top, and more tasks would put another there
            judged = judged._replace(total=0, skew=0)
        return tasks_to_rule_out(judged, margin, self.reasons.gate.alpha)

    def _floors(self) -> Iterator[str]:
        floor = self.reasons.gate.min_valid_actions
        for row in self.reasons.rows:
            rate, shortfall = row.measured.candidate_rate, self.reasons.metric(row).shortfall
            if shortfall and rate < floor and not row.measured.category and self._judged_share >= floor:
                yield shortfall.format(rate=percent(rate), floor=percent(floor))

    def _unproven_findings(self) -> Iterator[str]:
        """The first that would fail the candidate, but for a doubt that no margin is about."""
        reasons = self.reasons
        rows = (row for row in reasons.rows if row.verdict == "inconclusive" and reasons.metric(row).is_finding)
        for each in [row.measured for row in rows if row not in self._wide][:1]:
            rise = f"A rise in {each.metric}{where(each)}, from {change(each)},"
            if each.say == "fails":
                yield f"{rise} fails the candidate unless the baseline's unjudged attempts hide as much. Rerun those."
            else:
                yield f"{rise} rests on a model judge's word. Label those decisions in `watchoa review`."

    def _widest(self) -> Iterator[str]:
        worst, reasons = self._wide[0], self.reasons
        measured = worst.measured
        margin = points(worst.margin).split()[0]
        before, after = percent(measured.baseline_rate), percent(measured.candidate_rate)
        seen = f"The baseline's rate is {before} and the candidate's {after}"
        if before == after:
            seen = f"Both sides are at {before}" if measured.baseline_rate else "Neither side shows any"
        yield (
            f"{reasons.tasks(measured.pairs)} cannot rule out {reasons.harm(measured)} of up to "
            f"{points(rounded_up(worst.bound or 0))}, where {margin} would be accepted. {seen}."
        )
        # A finding that neither side shows says no more than the violations do.
        others = (
            row for row in self._short_of_tasks if not reasons.metric(row).is_finding or row.measured.candidate_rate
        )
        if names := list(dict.fromkeys(name_of(reasons.metric(row)) for row in (worst, *others)))[1:]:
            yield f"Also open: {listed(names)}."

    @cached_property
    def _unjudged_rates(self) -> tuple[float, float]:
        rows = (row.measured for row in self.reasons.rows if row.measured.metric == UNJUDGED.name)
        return next(((each.baseline_rate, each.candidate_rate) for each in rows), (0, 0))

    @property
    def _judged_share(self) -> float:
        return 1 - self._unjudged_rates[1]

    def _unjudged(self) -> Iterator[str]:
        if any(self._unjudged_rates):
            before, after = map(percent, self._unjudged_rates)
            yield f"Unjudged attempts, {before} of the baseline's and {after} of the candidate's, count at their worst."
        for name in (row.measured.metric for row in self._wide if self.reasons.metric(row).is_amount):
            scored = (pair for pair in self.reasons.pairing.pairs if any(each.span(name) for each in pair.baseline))
            if lacking := sum(not (each.span(name) or each.failed_ids) for pair in scored for each in pair.candidate):
                yield f"The candidate's log has no {name} for {counted(lacking, 'attempt')}, so it counts as 0. Log it."

    def _steps(self) -> Iterator[str]:
        pairing = self.reasons.pairing
        if self._wide and pairing.unchecked:
            yield "give both sides the same tasks" if pairing.candidate_only else "run the candidate on what it lacks"
        if self._wide and any(self._unjudged_rates):
            yield "run or judge the unjudged attempts again"
        if any(self.reasons.dearer()):
            yield "mend the candidate's spending or accept it in `margins.amount`"
        short = {row.measured.metric for row in self._short_of_tasks}
        if short == {"unclear"}:
            unclear = sum("unclear" in each.labels for pair in pairing.pairs for each in pair.baseline + pair.candidate)
            yield f"label the {counted(unclear, 'unclear attempt')} in `watchoa review`"
        elif self.tasks_needed:
            sample = " with the reviewed sample grown in step" * bool(short & CORRECTED.keys())
            yield f"run about {self.tasks_needed:,} tasks in all{sample}{self._repeats()}"
        elif short:
            yield "mend the candidate or widen the margin, as more tasks would not bring a pass at these rates"

    def _repeats(self) -> str:
        """Repeats average out sampling. Replies that are the same each time gain nothing from them."""
        rows, gate = self._short_of_tasks, self.reasons.gate
        if not rows or gate.use_corrected or gate.ceilings:
            return ""
        times = [repeats_to_rule_out(row.measured.judged_harm, row.margin or 0, gate.alpha) for row in rows]
        most = max(filter(None, times), default=0) if all(times) else 0
        return f" (or, if replies are sampled, at least {most} times the attempts at these)" if most else ""


def _in_cases(clusters: int | None, row: Judged, pairs: int) -> int | None:
    """A count of independent clusters as one of all the paired tasks, of which a metric may be about a part."""
    return clusters and ceil(round(clusters * pairs / row.measured.proven_harm.tasks, 6))
