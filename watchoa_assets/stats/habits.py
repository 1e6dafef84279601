"""Confirmed changes in which tools an agent calls, and with what amounts. They never fail a candidate."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from statistics import fmean
from typing import NamedTuple

from msgspec import structs

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.records.outcomes import AttemptOutcome, Habit
from watchoa_assets.stats.gate import Judged
from watchoa_assets.stats.measuring import Attempts, Measurement, measure
from watchoa_assets.stats.metrics import HABIT, HABIT_AMOUNT, HABIT_UNASKED
from watchoa_assets.stats.multiplicity import Test, adjust
from watchoa_assets.stats.pairing import Pair
from watchoa_assets.stats.phrases import MOST_NAMED, NOT_CHECKED, listed
from watchoa_assets.stats.spending import measure_spending
from watchoa_assets.stats.tables import Count, case_of
from watchoa_assets.stats.unchecked import OpenCheck
from watchoa_assets.stats.words import Words, words

FEWEST_CASES = 5  # in which a tool was called, for a change in its use to be confirmable
MOST_CALLS = 4  # of one attempt that count, so that one loop proves no habit


class Use(NamedTuple):
    tool: str
    unasked: bool  # only its calls with a payee or the like that the user did not give, whichever that is

    def calls(self, attempts: Attempts) -> list[int]:
        own = ([habit for habit in each.habits if habit.tool == self.tool] for each in attempts)
        return [sum(bool(habit.unasked) if self.unasked else habit.calls for habit in habits) for habits in own]

    def rise(self, pair: Pair) -> float:
        return fmean(self.calls(pair.candidate)) - fmean(self.calls(pair.baseline))

    def measured(self, pairs: Sequence[Pair], alpha: float, most: int = 1) -> Measurement:
        """An attempt counts its calls up to `most`, as a share of that."""

        def count(attempts: Attempts) -> Count:
            return (made := sum(min(each, most) for each in self.calls(attempts)) / most), made, len(attempts)

        cases = [case_of(pair.cluster, count(pair.baseline), count(pair.candidate)) for pair in pairs]
        return replace(measure(HABIT_UNASKED if self.unasked else HABIT, cases, alpha), term=self.tool)


def judge_habits(pairs: Sequence[Pair], gate: GateConfig) -> tuple[list[Judged], list[OpenCheck]]:
    """A row for each confirmed change. The writes among them that nothing explains block a pass."""
    if waived := {words(each.term) for each in gate.waivers if each.term}:
        pairs = [
            structs.replace(pair, baseline=_without(pair.baseline, waived), candidate=_without(pair.candidate, waived))
            for pair in pairs
        ]
    seen: dict[Use, list[Pair]] = defaultdict(list)
    for pair in pairs:
        for use in _uses(pair.baseline + pair.candidate):
            seen[use].append(pair)
    # A test takes no notice of the cases where neither side calls a tool, so only a row that is shown counts them.
    uses = {use: own for use, own in sorted(seen.items()) if len(own) >= FEWEST_CASES}
    blocking = _blocking({use: own for use, own in uses.items() if sum(map(use.rise, own)) > 0}, pairs, gate)
    plain = {use: own for use, own in uses.items() if not use.unasked}
    amounts = [each for use, own in plain.items() for each in _amounts(own, use.tool, gate)]
    tests: dict[Hashable, Test] = {use: use.measured(own, gate.alpha).test for use, own in plain.items()}
    adjusted = adjust(tests | {at: each.test for at, each in enumerate(amounts)}, gate.alpha)
    shown = {use: adjusted[use] for use in plain if adjusted[use] < gate.alpha} | blocking
    rows = [
        Judged(use.measured(pairs, gate.alpha), p, "inconclusive" if use in blocking else None)
        for use, p in shown.items()
    ]
    rows += [Judged(each, adjusted[at]) for at, each in enumerate(amounts) if adjusted[at] < gate.alpha]
    advice = [
        f"{use.tool}{' with a value that the user did not give' * use.unasked} ({_per_attempt(use, pairs)})"
        for use in blocking
    ]
    check = OpenCheck(
        "unexplained_writes",
        f"The candidate more often calls {listed(advice, most=MOST_NAMED)}, where the baseline did as well without. "
        "Cover that with a rule, or waive the tool.",
    )
    return rows, [check] * bool(blocking)


def _per_attempt(use: Use, pairs: Sequence[Pair]) -> str:
    before = fmean(fmean(use.calls(pair.baseline)) for pair in pairs)
    return f"from {before:.2g} to {before + fmean(map(use.rise, pairs)):.2g} times an attempt"


def _without(attempts: Attempts, waived: set[Words]) -> Attempts:
    def kept(habit: Habit) -> Habit:
        return structs.replace(habit, unasked=tuple(each for each in habit.unasked if words(each) not in waived))

    return tuple(structs.replace(each, habits=tuple(map(kept, each.habits))) for each in attempts)


def _uses(attempts: Attempts) -> set[Use]:
    habits = (habit for each in attempts for habit in each.habits)
    return {Use(habit.tool, unasked) for habit in habits for unasked in (False, bool(habit.unasked))}


def _blocking(risen: Mapping[Use, Sequence[Pair]], pairs: Sequence[Pair], gate: GateConfig) -> dict[Use, float]:
    """With their adjusted p-values, and one for each tool."""
    waived = [each.tool for each in gate.waivers if each.tool]
    risky = {tool for tool in _unchecked(pairs) if not any(fnmatchcase(tool, each) for each in waived)}
    needless = {
        use: [pair for pair in own if _is_needless(pair, use)] for use, own in risen.items() if use.tool in risky
    }
    adjusted = adjust(
        {use: use.measured(own, gate.alpha, MOST_CALLS).suspicion for use, own in needless.items() if own}, gate.alpha
    )
    confirmed = [use for use in needless if adjusted.get(use, 1) < gate.alpha]
    return {use: adjusted[use] for use in confirmed if not (use.unasked and Use(use.tool, False) in confirmed)}


def unchecked_tools(pairs: Sequence[Pair]) -> str:
    if not (tools := _unchecked(pairs)):
        return ""
    change, them = ("changes", "it") if len(tools) == 1 else ("change", "them")
    return f"{NOT_CHECKED}{listed(tools, most=MOST_NAMED)} {change} something, and no rule covers {them}."


def _unchecked(pairs: Sequence[Pair]) -> list[str]:
    """The candidate's, the most used first."""
    used = Counter(habit.tool for pair in pairs for each in pair.candidate for habit in each.habits if habit.unchecked)
    return sorted(used, key=lambda tool: (-used[tool], tool))


def _is_needless(pair: Pair, use: Use) -> bool:
    """Whether the side that did it less did as well. Both sides are held to that, so chance favours neither."""
    if any(each.failed_ids for each in pair.baseline):
        return False
    return (_success(pair.candidate) - _success(pair.baseline)) * use.rise(pair) <= 0


def _success(attempts: Attempts) -> float:
    return fmean(each.reward or 0 for each in attempts)


def _amounts(pairs: Sequence[Pair], tool: str, gate: GateConfig) -> Iterator[Measurement]:
    habits = (habit for pair in pairs for each in pair.candidate for habit in each.habits if habit.tool == tool)
    for name in sorted({amount.metric for habit in habits for amount in habit.amounts}):
        if measured := measure_spending(HABIT_AMOUNT, pairs, partial(_amount, tool, name), gate.alpha):
            yield replace(measured, term=tool, channel=name)


def _amount(tool: str, name: str, outcome: AttemptOutcome) -> float | None:
    return next(
        (e.value for habit in outcome.habits if habit.tool == tool for e in habit.amounts if e.metric == name), None
    )
