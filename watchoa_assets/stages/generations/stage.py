"""Identifies a checkpoint, and hands it to the code for its mode."""

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.core.records.replies import ActionProbability, Attempt, Generation
from watchoa_assets.inference.identity import identity_settings
from watchoa_assets.inference.offers import by_request
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.rollouts.loop import resume
from watchoa_assets.stages.batches import FIRST_BATCH, batch_settings, tasks_done, tasks_wanted
from watchoa_assets.stages.generations.asking import answered, checkpoint_row, generation_settings, requests_to_retry
from watchoa_assets.stages.generations.recorded import recorded_rows
from watchoa_assets.stages.generations.replay import replay_missing, replayed_rows
from watchoa_assets.stages.generations.rollout import opened_rollouts, roll_on, rollout_rows
from watchoa_assets.stages.generations.scoring import score_missing
from watchoa_assets.stages.sources import refuse_mistakes
from watchoa_assets.stages.stage import Building, CheckpointStage, Produced, encode_settings
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading


class Generations(CheckpointStage):
    asset = "generations"
    table = Generation
    lineage = {
        "context_id": ("purchase_contexts.context_id",),
        "reply": ("purchase_contexts.message_id",),
        "tool_calls": ("purchase_contexts.message_id",),
    }
    preview = ("id", "finish_reason", "reply")

    def settings(self, project: Project, key: str) -> object:
        config = project.config.checkpoints[key]
        if config.mode == "recorded":
            return {"mode": config.mode, "identity_kind": "logged"}
        kind = conversational(kind_of(project, key))
        own = kind.offer_settings(project)
        if config.mode == "rollout":
            own |= kind.environment.settings(project) | batch_settings(project, key)
        return {
            **own,
            "mode": config.mode,
            **model_settings(project, key),
            "samples": project.config.generation.samples,
            "score_actions": config.score_actions,
        }

    def unfinished(self, project: Project, store: Store, built: Materialization) -> str | None:
        if wanted := tasks_wanted(project, store, built):
            return f"a comparison is not settled, and goes on to {wanted:,} tasks"
        return requests_to_retry(store, built) if project.config.checkpoints[built.key].base_url else None

    def build(self, job: Building) -> Produced:
        checkpoint = checkpoint_row(job.key, job.settings)
        yield checkpoint
        if checkpoint.mode == "recorded":
            yield from recorded_rows(job, checkpoint)
            return
        refuse_mistakes(job)
        if checkpoint.mode == "rollout":
            known = answered(job, checkpoint)
            roll_on(job, job.key, checkpoint, rollouts := opened_rollouts(job, known, self._tasks(job)), known)
            yield from rollout_rows(job, checkpoint, rollouts)
        else:
            yield from replayed_rows(job, checkpoint, replay_missing(job, checkpoint))
            yield from score_missing(job, checkpoint) if job.settings["score_actions"] else ()

    def _tasks(self, job: Building) -> int | None:
        """Under `max_tasks` the first batch, or as far as the same checkpoint has got to or is wanted."""
        first: int | None = job.settings.get(FIRST_BATCH)
        built = job.current.get(Part(self.asset, job.key))
        if not (first and built and built.settings == encode_settings(job.settings)):
            return first
        if {each.part: each.digest for each in built.inputs} != job.digests:
            return first
        return tasks_wanted(job.project, job.store, built) or tasks_done(job.store, built)

    def derive(self, reading: Reading) -> Produced:
        checkpoint = checkpoint_row(reading.key, reading.settings)
        yield checkpoint
        if checkpoint.mode == "recorded":
            yield from recorded_rows(reading, checkpoint)
            return
        known = by_request(reading.rows(Generation, checkpoint_id=checkpoint.id))
        if checkpoint.mode == "rollout":
            done = len(set(reading.values(Attempt, ["episode_id"], checkpoint=reading.key)))
            resume(
                rollouts := opened_rollouts(reading, known, done if FIRST_BATCH in reading.settings else None), known
            )
            yield from rollout_rows(reading, checkpoint, rollouts)
        else:
            yield from replayed_rows(reading, checkpoint, known)
            yield from reading.rows(ActionProbability, checkpoint_id=checkpoint.id)


def model_settings(project: Project, name: str) -> dict[str, object]:
    """Who a model is, and every setting that can change one of its replies."""
    config = project.config.checkpoints[name]
    asking = generation_settings(project, name).model_dump(exclude={"samples"})  # more samples keep the earlier ones
    if config.tools and conversational(kind_of(project, name)).tools:
        asking |= {"tools": True} if config.base_url else {"tools": True, "calls": "read by the template"}
    return {**identity_settings(config, project.root), "generation": asking}
