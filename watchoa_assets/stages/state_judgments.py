"""The `state_judgments` asset: each judge's verdict on each action."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Input, Part
from watchoa_assets.core.records.labels import RULE_JUDGE, Judgment
from watchoa_assets.core.records.replies import Checkpoint, Generation, ParsedAction
from watchoa_assets.kinds.conversational import StatedGoal
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.kinds.rulebook import Rulebook, situated
from watchoa_assets.stages.judge_calls import CallsFor, JudgingStage
from watchoa_assets.stages.model_judgments import model_rows, panel_settings
from watchoa_assets.stages.sources import refuse_mistakes
from watchoa_assets.stages.stage import Building, Current, Produced
from watchoa_assets.stages.task_goals import CONTEXTS, borrowed_goals, has_goals, linked_contexts
from watchoa_assets.store.database import Database
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading


class StateJudgments(JudgingStage):
    asset = "state_judgments"
    table = Judgment
    lineage = {
        "generation_id": ("parsed_actions.generation_id",),
        "action_id": ("parsed_actions.action_id",),
        "label": (
            "parsed_actions.valid",
            "parsed_actions.failed",
            "parsed_actions.purchased",
            "parsed_actions.state_id",
            "purchase_contexts.goal",
        ),
        "goal_episode_id": ("purchase_contexts.task_id", "purchase_contexts.goal"),
        **dict.fromkeys(("findings", "price_status"), ("parsed_actions.purchased", "parsed_actions.state_id")),
    }
    preview = ("generation_id", "judge", "label", "price_status", "reason")
    version = "2"
    extended_by = ("rule",)

    def settings(self, project: Project, key: str) -> object:
        kind = conversational(kind_of(project, key))
        return kind.settings(project) | ({"judges": panel} if (panel := panel_settings(project, kind)) else {})

    def build(self, job: Building) -> Produced:
        refuse_mistakes(job)
        return super().build(job)

    def needs(self, project: Project, key: str) -> list[Part]:
        return [*super().needs(project, key), *linked_contexts(project, key)]

    def inputs(self, database: Database, current: Current, needs: Sequence[Part]) -> tuple[Input, ...]:
        """Other checkpoints' contexts count only once some context has a goal."""
        contexts = {need for need in needs if need.asset == CONTEXTS}
        own = {each.part for need in needs if need.asset == "generations" for each in current[need].inputs}
        if contexts - own and not has_goals(database, [current[part].digest for part in contexts]):
            needs = [need for need in needs if need not in contexts - own]
        return super().inputs(database, current, needs)

    def is_spared(self, project: Project, store: Store, current: Current, key: str, need: Part) -> bool:
        """Until that part is built, nothing says that it has gained a goal."""
        return need.asset == CONTEXTS and all(each.part != need for each in current[Part(self.asset, key)].inputs)

    def rows(self, reading: Reading, calls_for: CallsFor) -> Produced:
        known = {}
        with reading.database.session():
            goals, reading = borrowed_goals(reading), _own_parts(reading)
            rulebook = Rulebook(conversational(reading.kind).within(reading), rules=reading.extensions)
            actions = list(reading.trimmed(ParsedAction, ()))
            # A project's own rules may have changed their code.
            if isinstance(reading, Building) and rulebook.kind.reusable and not reading.extensions.rules:
                known = _stored(reading, goals)
            new = {each.generation_id: each for each in actions if each.id not in known}
            replies, table = reading.trimmed(Generation, (), id=set(new)), rulebook.kind.state_table
        yield from (known[each.id] for each in actions if each.id in known)
        for reply, place in situated(
            reading, table, replies, () if reading.extensions.rules else table.unread_by_rules
        ):
            if goal := goals.get(reply.id):
                yield rulebook.judge_by(goal, reply, new[reply.id], place)
            else:
                yield rulebook.judge(reply, new[reply.id], place)
        yield from model_rows(reading, calls_for)


def _own_parts(reading: Reading) -> Reading:
    """Nothing but goals may come from another checkpoint's evidence."""
    [checkpoint] = reading.rows(Checkpoint)
    source = conversational(reading.kind).source_in(checkpoint.mode, reading.key)
    own = {part: digest for part, digest in reading.digests.items() if part.asset != CONTEXTS or part.key == source}
    return replace(reading, digests=own)


def _stored(job: Building, goals: Mapping[str, StatedGoal]) -> dict[str, str]:
    """By action, the rules' judgments that were made against the goal that holds now."""
    own = {"checkpoint": job.key, "judge": RULE_JUDGE, "version": conversational(job.kind).rules_version}
    stored = job.store.values(Judgment, ["id", "action_id", "generation_id", "goal_episode_id"], None, **own)
    givers = {generation_id: each.episode_id for generation_id, each in goals.items()}
    return {action_id: row_id for row_id, action_id, reply_id, giver in stored if giver == givers.get(reply_id)}
