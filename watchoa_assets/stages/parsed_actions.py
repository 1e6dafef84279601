"""The `parsed_actions` asset: what each reply would do."""

from itertools import chain

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.replies import Checkpoint, Generation, ParsedAction
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.kinds.rulebook import Rulebook, situated
from watchoa_assets.stages.stage import Building, CheckpointStage, Produced
from watchoa_assets.store.reading import Reading


class ParsedActions(CheckpointStage):
    asset = "parsed_actions"
    table = ParsedAction
    lineage = {
        "generation_id": ("generations.generation_id",),
        "state_id": ("generations.context_id",),
        **dict.fromkeys(("verb", "argument"), ("generations.reply", "generations.tool_calls")),
        **dict.fromkeys(
            ("valid", "picked", "purchased", "item_title"), ("generations.reply", "generations.context_id")
        ),
        "failed": ("generations.finish_reason",),
    }
    preview = ("generation_id", "verb", "argument", "valid", "purchased")
    version = ""
    extended_by = ("action_format",)

    def settings(self, project: Project, key: str) -> object:
        return conversational(kind_of(project, key)).settings(project)

    def build(self, job: Building) -> Produced:
        """States are most of an audit's size, so only those of replies with no stored action are loaded."""
        kind = conversational(job.kind)
        if job.extensions.action_formats or not kind.reusable:  # their code may have changed
            return self.derive(job)
        with job.store.session():
            fields = ["generation_id", "state_id", "id", "extensions"]
            stored = job.store.values(ParsedAction, fields, checkpoint=job.key, version=kind.parser_version)
            known = {(generation_id, state_id): row_id for generation_id, state_id, row_id, own in stored if not own}
            state_ids = dict(job.values(kind.state_table, ["context_id", "id"]))
            replies = {
                generation_id: known.get((generation_id, state_ids[context_id]))
                for generation_id, context_id in job.values(Generation, ["id", "context_id"])
            }
            new = _actions(job, id={generation_id for generation_id, row_id in replies.items() if not row_id})
        return chain(filter(None, replies.values()), new)

    def derive(self, reading: Reading) -> Produced:
        if reading.extensions.action_formats and reading.rows(Checkpoint, mode="rollout"):
            raise ConfigError(
                f"checkpoints.{reading.key} is a rollout, and its environment takes only its own actions. "
                "Record or replay it, or take the action format out of `extensions`."
            )
        return _actions(reading)


def _actions(reading: Reading, **which: object) -> Produced:
    rulebook = Rulebook(conversational(reading.kind).within(reading), formats=reading.extensions)
    table = rulebook.kind.state_table
    found = situated(reading, table, reading.trimmed(Generation, (), **which), table.unread_by_parser)
    return (rulebook.parse(generation, place) for generation, place in found)
