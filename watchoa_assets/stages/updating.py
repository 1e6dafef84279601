"""Brings parts up to date, with all that they need."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.stages.batches import awaits_a_batch
from watchoa_assets.stages.freshness import asks_a_model, outdated
from watchoa_assets.stages.graph import STAGES, required, with_needs
from watchoa_assets.stages.materialize import Built, materialize
from watchoa_assets.store.private import Store


def update(
    project: Project,
    store: Store,
    wanted: Iterable[Part],
    tell: Callable[[str], object],
    *,
    other_checkpoints: bool = True,
) -> Iterator[Built]:
    """Each part as it is built. Under `max_tasks` it starts over while a comparison asks for another batch.

    Without `other_checkpoints` it builds none for the first time and asks none, and leaves what rests on that.
    """
    scope, again = with_needs(project, wanted), True
    while again:
        again, behind = False, outdated(project, store, scope, new_run=True)
        left = set() if other_checkpoints else _left_alone(project, store, behind)
        started = False
        for asset, own in groupby((part for part in scope if part not in left), lambda part: part.asset):
            parts, partitions = list(own), STAGES[asset].partitions
            # What was built before may have outdated more, or have come out the same.
            work = list(outdated(project, store, parts, new_run=True) if started else filter(behind.get, parts))
            if work:
                started = True
                tell(f"Building {asset}" + f" for {', '.join(part.key for part in work)}" * bool(partitions))
            for part in work:
                yield materialize(project, store, part)
            if work and partitions == "comparison" and (again := awaits_a_batch(project, store, work)):
                break


def _left_alone(project: Project, store: Store, behind: Iterable[Part]) -> set[Part]:
    built, left = store.materializations(), set[Part]()
    for part in behind:
        costly = STAGES[part.asset].partitions == "checkpoint" and (part not in built or asks_a_model(project, part))
        if costly or left & required(project, part):
            left.add(part)
    return left
