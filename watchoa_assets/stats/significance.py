"""Two-sided paired tests: exact McNemar for one attempt a task, and its generalisations for repeats."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import comb, erfc, exp, fsum, lgamma, sqrt

from watchoa_assets.stats.multiplicity import Test
from watchoa_assets.stats.tables import Tallies, Tally, moments

EXACT_UP_TO = 150  # tasks that differ; beyond, the normal curve is close enough
FINEST_GRID = 120  # differences are counted in steps of at least 1/120, which is exact for most numbers of repeats
DIGITS = 8  # the rest could differ between maths libraries

Chances = tuple[tuple[float, float], ...]  # the differences that one task could have shown, each with its chance


def p_value(table: Tallies) -> float:
    """The sign-flip test, which is exact McNemar when all differences are of one size.

    Flipping signs assumes that a difference is as likely as its opposite. With unequal repeats it is not: ten
    attempts against one show many small rises and a rare large fall. The p-value is then the larger of that test's
    and of one that deals each task's attempts out to the two sides afresh.
    """
    return _p_value(frozenset(table.items()))


def smallest_p_value(table: Tallies) -> float:
    """The p-value if every task that differs had differed the same way."""
    return 2.0 ** (1 - sum(tasks for tally, tasks in table.items() if tally.difference))


def paired_test(table: Tallies) -> Test:
    return Test(p_value(table), smallest_p_value(table))


def graded_test(differences: Sequence[float]) -> Test:
    """The sign-flip test takes no notice of scale, but it counts on a grid, so small differences are scaled up."""
    largest = max(map(abs, differences)) or 1.0
    table = Counter(Tally(0, 1, round(difference / largest, DIGITS), 1) for difference in differences)
    return paired_test(table)


@lru_cache(maxsize=4096)
def _p_value(counted: frozenset[tuple[Tally, int]]) -> float:
    table = Counter(dict(sorted(counted)))
    p = _sign_flip(table)
    if p < 1 and any(_can_be_dealt(tally) for tally in table):
        p = max(p, _two_sided(table, deal=True))
    return float(f"{min(p, 1.0):.{DIGITS}g}")


def _sign_flip(table: Tallies) -> float:
    if len({round(abs(tally.difference), 9) for tally in table} - {0}) > 1:
        return _two_sided(table, deal=False)
    rose = sum(tasks for tally, tasks in table.items() if tally.difference > 1e-9)
    fell = sum(tasks for tally, tasks in table.items() if tally.difference < -1e-9)
    return 2 * sign_test(max(rose, fell), min(rose, fell))


def sign_test(more: int, fewer: int, chance: float = 0.5) -> float:
    """One-sided and exact: the chance of so few the other way, if each goes the first way with this `chance`."""
    from scipy.special import bdtr

    # An exact answer such as 23/1024 lies halfway at `DIGITS`, where the library's last bit would decide the rounding.
    return float(f"{bdtr(fewer, more + fewer, 1 - chance):.12g}") if more else 1.0


def fisher_test(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """One-sided and exact: the chance of so many hits in the first group, if the groups are alike."""
    both = hits + other_hits

    def log_ways(size: int, taken: int) -> float:
        return lgamma(size + 1) - lgamma(taken + 1) - lgamma(size - taken + 1)

    every = log_ways(size + other_size, both)  # SciPy's takes longer to import than a small audit takes to compare
    chances = (
        exp(log_ways(size, e) + log_ways(other_size, both - e) - every) for e in range(hits, min(size, both) + 1)
    )
    return float(f"{min(fsum(chances), 1.0):.6g}")


def _can_be_dealt(tally: Tally) -> bool:
    return tally.baseline_attempts != tally.candidate_attempts and not (tally.baseline % 1 or tally.candidate % 1)


def _chances(tally: Tally, deal: bool) -> Chances:
    if not (deal and _can_be_dealt(tally)):
        return ((-tally.difference, 0.5), (tally.difference, 0.5))
    before, after, events = tally.baseline_attempts, tally.candidate_attempts, int(tally.baseline + tally.candidate)
    deals = comb(before + after, events)
    return tuple(
        (dealt / after - (events - dealt) / before, comb(after, dealt) * comb(before, events - dealt) / deals)
        for dealt in range(max(0, events - before), min(events, after) + 1)
    )


def _two_sided(table: Tallies, deal: bool) -> float:
    """Twice the smaller tail of the sum of the tasks' differences."""
    every = {tally: _chances(tally, deal) for tally in table}
    free = {tally: chances for tally, chances in every.items() if any(value for value, _ in chances)}
    if sum(table[tally] for tally in free) <= EXACT_UP_TO:
        return 2 * _exact_tail(table, free)
    variance = fsum(table[tally] * chance * value**2 for tally, chances in free.items() for value, chance in chances)
    return erfc(max(abs(moments(table).total) - 1 / _grid(free), 0) / sqrt(2 * variance))


def _grid(free: dict[Tally, Chances]) -> int:
    values = {value for chances in free.values() for value, _ in chances}
    exact = (n for n in range(1, FINEST_GRID) if all(abs(value * n - round(value * n)) < 1e-6 for value in values))
    return next(exact, FINEST_GRID)


def _exact_tail(table: Tallies, free: dict[Tally, Chances]) -> float:
    import numpy as np

    grid, spread, observed = _grid(free), np.ones(1), 0
    for tally, chances in free.items():
        steps = [round(value * grid) for value, _ in chances]
        least, span = min(steps), max(steps) - min(steps)
        for _ in range(table[tally]):
            wider = np.zeros(len(spread) + span)
            for step, (_, chance) in zip(steps, chances, strict=True):
                wider[step - least : step - least + len(spread)] += chance * spread
            spread = wider
        observed += table[tally] * (round(tally.difference * grid) - least)
    return float(min(spread[: observed + 1].sum(), spread[observed:].sum()))
