"""Rollouts under `max_tasks`: a comparison stops at the first batch that settles it, or asks for the next."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Input, Materialization, Part
from watchoa_assets.core.records.evidence import Episode
from watchoa_assets.core.records.replies import Attempt, Generation
from watchoa_assets.core.records.results import PairedSummary, Verdict
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.stats.batches import looks
from watchoa_assets.stats.pairing import Side
from watchoa_assets.store.private import Store

FIRST_BATCH = "first_batch"  # among the settings of a part
_BEYOND_MORE_TASKS = {"outcome_measured", "parse_rate"}  # open checks


class Stop(NamedTuple):
    """The look at which a comparison stands."""

    sides: Sequence[Side]
    look: int
    tasks: int
    alpha: float
    most_tasks: int
    next_tasks: int | None

    @property
    def sentence(self) -> str:
        said = (
            f"Look {self.look}, at {self.tasks:,} of up to {self.most_tasks:,} tasks, had an alpha of {self.alpha:.2g}."
        )
        return said + (f" `watchoa run` goes on to {self.next_tasks:,}." if self.next_tasks else "")


def batch_settings(project: Project, checkpoint: str) -> dict[str, int]:
    if project.config.checkpoints[checkpoint].mode != "rollout":
        return {}
    first = conversational(kind_of(project, checkpoint)).environment.first_batch(project)
    return {FIRST_BATCH: first} if first else {}


def in_batch_order(episodes: Iterable[Episode]) -> list[Episode]:
    """By hash, so that each batch is a random sample of all tasks, however those were sorted."""
    return sorted(episodes, key=lambda each: (each.task_id, each.id))


def tasks_done(store: Store, built: Materialization) -> int:
    return len(set(store.values(Attempt, ["episode_id"], [built.digest])))


def tasks_wanted(project: Project, store: Store, built: Materialization) -> int | None:
    """More than a part of `generations` has, if a comparison of it is waiting for them."""
    if FIRST_BATCH not in json.loads(built.settings):
        return None
    own = Input(*built.part, built.digest)
    compared = [
        each.digest
        for part, each in store.materializations().items()
        if part.asset == PairedSummary.table and part.key in project.comparisons and own in each.inputs
    ]
    wanted = max((each or 0 for (each,) in store.values(Verdict, ["next_tasks"], compared)), default=0)
    return wanted if wanted and wanted > tasks_done(store, built) else None


def awaiting_a_batch(project: Project, store: Store, comparisons: Iterable[Part]) -> set[Part]:
    """The generations of these comparisons' sides that are to go on."""
    sides = {Part(Generation.table, name) for part in comparisons for name in part.key.split(PAIR_SEPARATOR)}
    with store.session():
        built = store.materializations()
        return {part for part in sides if part in built and tasks_wanted(project, store, built[part])}


def stopping_point(
    sides: Sequence[Side],
    episodes: Iterable[Episode],
    first: int,
    alpha: float,
    verdict_on: Callable[[Sequence[Side], float], Verdict],
) -> Stop:
    """The first look that settles it, unless a later one that both sides have reached fails it."""
    order = [each.id for each in in_batch_order(episodes)]
    plan = looks(first, len(order), alpha)
    done = min(len({each.episode_id for each in side.attempts}) for side in sides)
    stop = None
    for number, look in enumerate((each for each in plan if each.tasks <= done), 1):
        taken = set(order[: look.tasks])
        within = [replace(side, attempts=[e for e in side.attempts if e.episode_id in taken]) for side in sides]
        verdict = verdict_on(within, look.alpha)
        goes_on = number < len(plan) and _more_would_help(verdict, within)
        if not stop or stop.next_tasks or verdict.verdict == "fail":
            stop = Stop(within, number, look.tasks, look.alpha, len(order), plan[number].tasks if goes_on else None)
        if verdict.verdict == "fail":
            break
    if not stop:
        raise LookupError("a side has not done the first batch")
    return stop


def _more_would_help(verdict: Verdict, sides: Sequence[Side]) -> bool:
    broken = any(2 * sum(bool(each.failed_ids) for each in side.attempts) > len(side.attempts) for side in sides)
    return verdict.verdict == "inconclusive" and not broken and _BEYOND_MORE_TASKS.isdisjoint(verdict.open_checks or ())
