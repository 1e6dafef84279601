"""The goals that a checkpoint's tasks take from the evidence of the checkpoints that it is compared with."""

from collections.abc import Collection, Iterator

from watchoa_assets.core.errors import InputError
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.evidence import Episode, EpisodeSource, EvidenceFile, PurchaseContext
from watchoa_assets.core.records.replies import Generation
from watchoa_assets.kinds.conversational import GoalConflict, StatedGoal
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.store.database import Database
from watchoa_assets.store.reading import Reading

CONTEXTS = "purchase_contexts"


def linked_contexts(project: Project, checkpoint: str) -> list[Part]:
    """Of the checkpoints that any chain of comparisons links to this one, since each is judged once for all of them."""
    pairs = [{each.baseline, each.candidate} for each in project.config.comparisons]
    linked = {checkpoint}
    while further := {name for pair in pairs if pair & linked for name in pair - linked}:
        linked |= further
    kind = conversational(kind_of(project, checkpoint))
    parts = {kind.contexts(project, name) for name in linked if kind_of(project, name) is kind}
    return sorted(parts - {kind.contexts(project, checkpoint)})


def has_goals(database: Database, digests: Collection[str]) -> bool:
    return database.has(PurchaseContext, "goal IS NOT NULL", digests)


def borrowed_goals(reading: Reading) -> dict[str, StatedGoal]:
    """By generation, where its context has another goal or none, from all the contexts that are in view."""
    parts = sorted(part for part in reading.digests if part.asset == CONTEXTS)
    if not has_goals(reading.database, [reading.digests[part] for part in parts]):
        return {}
    try:
        shared = conversational(reading.kind).shared_goals([each for part in parts for each in _stated(reading, part)])
        goals = {each.task_id: each for each in shared}
    except GoalConflict as conflict:
        first, second = (_place(reading, each) for each in conflict.args)
        raise InputError(
            f"{first} and {second} give different goals for the task {conflict.args[0].instruction[:200]!r}, so its "
            "attempts would be judged by different standards. Give them the same `goal`, or remove the wrong one."
        ) from conflict
    contexts = reading.rows(PurchaseContext, task_id=set(goals))
    lacking = {each.id: goals[each.task_id] for each in contexts if each.goal != goals[each.task_id].goal}
    replies = reading.values(Generation, ["id", "context_id"], context_id=set(lacking))
    return {generation_id: lacking[context_id] for generation_id, context_id in replies}


def _stated(reading: Reading, part: Part) -> Iterator[StatedGoal]:
    episodes = reading.rows(Episode, part)
    openings = reading.by("id", PurchaseContext, (each.context_ids[0] for each in episodes))
    for each in episodes:
        yield StatedGoal(part.key, each.id, each.task_id, each.instruction, openings[each.context_ids[0]].goal)


def _place(reading: Reading, stated: StatedGoal) -> str:
    for place in reading.rows(EpisodeSource, episode_id=stated.episode_id):
        for file in reading.database.rows(EvidenceFile, id=place.file_id):
            return f"{file.location or file.path} ({place.position})"
    return f"the tasks of {stated.source}"
