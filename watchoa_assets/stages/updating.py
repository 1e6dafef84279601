"""Brings parts up to date, with all that they need."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby

from watchoa_assets.core import ids
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.stages.batches import awaiting_a_batch
from watchoa_assets.stages.freshness import BACKFILL, STARTS_AFRESH, asks_a_model, last_finish, outdated
from watchoa_assets.stages.graph import REPORT, STAGES, required, with_needs
from watchoa_assets.stages.materialize import Built, materialize
from watchoa_assets.store.private import Store


def update(
    project: Project,
    store: Store,
    wanted: Collection[Part],
    tell: Callable[[str], object],
    *,
    other_checkpoints: bool = True,
) -> Iterator[Built]:
    """Each part as it is built. Under `max_tasks` it starts over while a comparison asks for another batch.

    Without `other_checkpoints` it builds none for the first time and asks none, and leaves what rests on that. Failed
    requests and expired replies are asked for again only in the wanted parts, or in all if that is the whole audit.
    """
    scope = with_needs(project, wanted)
    compared = [part for part in scope if STAGES[part.asset].partitions == "comparison"]
    renewed = set(scope if other_checkpoints and Part(REPORT.asset) in wanted else wanted)
    while True:
        waiting = awaiting_a_batch(project, store, compared)
        changed = outdated(project, store, scope, unfinished=False)  # and refuses bad settings before any work
        left = set() if other_checkpoints else _left_alone(project, store, scope, changed.keys() | waiting)
        for asset, own in groupby((part for part in scope if part not in left), lambda part: part.asset):
            partitions = STAGES[asset].partitions
            if work := _due(project, store, list(own), renewed | waiting):
                tell(f"Building {asset}" + f" for {', '.join(part.key for part in work)}" * bool(partitions))
            for part in work:
                yield materialize(project, store, part)
            if partitions == "comparison" and awaiting_a_batch(project, store, work):
                break
        else:
            return


def _due(project: Project, store: Store, parts: Sequence[Part], renewed: Collection[Part]) -> list[Part]:
    """Asked at each asset's turn, as what was built before may have outdated more, or have come out the same."""
    due = outdated(project, store, [part for part in parts if part in renewed], new_run=True)
    due |= outdated(project, store, [part for part in parts if part not in renewed], unfinished=False)
    return [part for part in parts if part in due]


def _left_alone(project: Project, store: Store, scope: Iterable[Part], behind: Collection[Part]) -> set[Part]:
    built, left = store.materializations(), set[Part]()
    for part in scope:
        own = part in behind and STAGES[part.asset].partitions == "checkpoint"
        if (own and (part not in built or asks_a_model(project, part))) or left & required(project, part):
            left.add(part)
    return left


def note_backfill(store: Store, name: str) -> None:
    """A backfill may never reach the report. So if the last one gave a verdict, this one is a new run."""
    with store.session():
        if Part(BACKFILL, name) in (current := store.materializations()):
            return
        verdicts = (each for part, each in current.items() if part.asset == "paired_summaries")
        afresh = any((each.sequence or 0) > last_finish(current, Part(REPORT.asset)) for each in verdicts)
        digest, settings = ids.rows_digest(()), STARTS_AFRESH if afresh else "{}"
        store.log([Materialization(asset=BACKFILL, key=name, digest=digest, inputs=(), version="1", settings=settings)])
