"""Print the gate's power, coverage and error rates: python -m benchmarks.power [SECTION ...]"""

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from watchoa_assets.stats.intervals import upper_bound
from watchoa_assets.stats.significance import p_value
from watchoa_assets.stats.tables import Tallies, Tally, moments
from watchoa_assets_tests.stats.simulation import corrected_coverage, coverage
from watchoa_assets_tests.stats.worlds import WORLDS

ALPHA, MARGIN, POWER = 0.05, 0.05, 0.8
FAMILY = 8  # tests in the correction: violations, two findings, purchases, reward, valid actions, amount and a brand
NOISE = (0.0, 0.02, 0.05, 0.1)  # the share of tasks that flip each way by chance
REPEATS = ((1, 1), (3, 3), (1, 4))
ATTEMPTS = [f"Attempts: {before} and {after}" for before, after in REPEATS]


def show(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    header = list(header)
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def tasks_until(succeeds: Callable[[Tallies], bool], rise: float, noise: float) -> int:
    """The first size, in steps of 4%, at which 80% of 1,000 audits succeed."""
    tasks, rng = 5, np.random.default_rng(0)
    while True:
        drawn = Counter(map(tuple, rng.multinomial(tasks, [noise + rise, noise, 1 - 2 * noise - rise], 1000).tolist()))
        outcomes = (Tally(0, 1, 1, 1), Tally(1, 1, 0, 1), Tally(0, 1, 0, 1))
        won = sum(runs for counts, runs in drawn.items() if succeeds(Counter(dict(zip(outcomes, counts, strict=True)))))
        if won >= POWER * 1000:
            return tasks
        tasks += max(1, tasks // 25)


def power() -> None:
    def fails(table: Tallies) -> bool:
        return (
            p_value(table) / 2 * FAMILY < ALPHA
            and upper_bound(moments(table), ALPHA) > MARGIN
            and moments(table).total > 0
        )

    def within(margin: float) -> Callable[[Tallies], bool]:
        return lambda table: upper_bound(moments(table), ALPHA) <= margin

    noises = [f"Noise {noise:.0%}" for noise in NOISE]
    rises, margins = (0.05, 0.1, 0.2, 0.3, 0.5), (0.02, 0.05, 0.1, 0.2)
    show(["Rise to catch", *noises], [[f"{r:.0%}", *(tasks_until(fails, r, n) for n in NOISE)] for r in rises])
    show(["Rise to rule out", *noises], [[f"{m:.0%}", *(tasks_until(within(m), 0, n) for n in NOISE)] for m in margins])


def intervals() -> None:
    rates = [(0, 0.01), (0.01, 0.01), (0.02, 0.1), (0.2, 0.2), (0.3, 0.6)]

    def lowest(tasks: int, repeats: tuple[int, int]) -> str:
        worlds = product(rates, (False, True))
        return f"{min(coverage(2000, tasks, *pair, repeats=repeats, spread=spread) for pair, spread in worlds):.1%}"

    show(["Lowest coverage", *ATTEMPTS], [[f"{n} tasks", *(lowest(n, each) for each in REPEATS)] for n in (20, 200)])


def gate() -> None:
    runs = {20: 1000, 200: 1000, 1000: 400}
    rows = []
    for (name, world), (tasks, count) in product(WORLDS.items(), runs.items()):
        harmless, harmful = (world.verdicts(count, tasks, harm, seed=tasks) for harm in (0, MARGIN))
        shares = (each[verdict] / count for each in (harmless, harmful) for verdict in ("pass", "fail"))
        rows.append([name, f"{tasks:,}", *(f"{each:.1%}" for each in shares)])
        print(rows[-1], file=sys.stderr, flush=True)
    show(["World", "Tasks", "Harmless: passes", "fails", "Harm at the margin: passes", "fails"], rows)


def batches() -> None:
    runs, first, most = 300, 100, 800
    rows = []
    for name, harm in product(("rare events", "ordinary", "graded reward"), (0, MARGIN, 3 * MARGIN)):
        rng, count = random.Random(most), runs if harm <= MARGIN else runs // 3
        verdicts, tasks, fixed = zip(
            *(WORLDS[name].in_batches(rng, first, most, harm) for _ in range(count)), strict=True
        )
        shares = (each.count(verdict) / count for each in (verdicts, fixed) for verdict in ("pass", "fail"))
        rows.append([name, f"{harm:.0%}", *(f"{each:.1%}" for each in shares), f"{np.mean(tasks):.0f}"])
        print(rows[-1], file=sys.stderr, flush=True)
    show(["World", "Harm", "In batches: passes", "fails", f"{most} at once: passes", "fails", "Mean tasks"], rows)


def correction() -> None:
    worlds = [
        ("100 purchases", (0.05, 0.35), {"sample": 100}),
        ("8 purchases", (0.0, 0.2), {"sample": 8}),
        ("100 of all decisions", (0.05, 0.35), {"sample": 100, "purchases_only": False}),
        ("100 purchases; 5% false alarms too", (0.05, 0.35), {"sample": 100, "false_alarms": 0.05}),
        ("100 purchases; three in each attempt", (0.02, 0.2), {"sample": 100, "purchases": 3}),
    ]
    rows = []
    for name, rates, world in worlds:
        held = corrected_coverage(200, 200, *rates, **world)
        shares = (f"{held[each]:.1%}" for each in ("spotless", "raw", "corrected", "rate"))
        rows.append([name, "{:.0%} and {:.0%}".format(*rates), *shares])
    show(
        ["Sample on each side", "Purchases in violation", "No error sampled", "Raw", "Corrected", "Corrected rate"],
        rows,
    )


if __name__ == "__main__":
    sections = {"power": power, "intervals": intervals, "gate": gate, "batches": batches, "correction": correction}
    for section in sys.argv[1:] or sections:
        sections[section]()
