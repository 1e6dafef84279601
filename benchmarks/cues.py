"""How often the search names a cue, in simulated audits that have one and in those that do not."""

import random

from benchmarks.power import show
from watchoa_assets_tests.blame.worlds import CUE, CUED, NO_CUE, cues, units

AUDITS, SIZES = 400, (40, 200)


def share(world: dict, tasks: int, right: bool) -> str:
    rng = random.Random(tasks)
    found = [cues(units(rng, tasks, **world)) for _ in range(AUDITS)]
    return f"{sum(bool(each) and (not right or CUE in each[0]) for each in found) / AUDITS:.1%}"


if __name__ == "__main__":
    for title, worlds in (("No cue: one is reported", NO_CUE), ("A cue: it is named", CUED)):
        rows = ([name, *(share(world, size, worlds is CUED) for size in SIZES)] for name, world in worlds.items())
        show([title, *(f"{size} tasks" for size in SIZES)], rows)
