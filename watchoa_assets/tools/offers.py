"""The tools that a checkpoint is offered: the project's schemas, or else those of the log or the environment."""

import json
from collections.abc import Callable
from functools import cache

from watchoa_assets.core import ids
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import CONFIG_FILE
from watchoa_assets.core.records.evidence import Episode, Message
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.offers import NO_OFFER, Offer
from watchoa_assets.stats.phrases import quoted
from watchoa_assets.store.reading import Reading
from watchoa_assets.tools.calls import calls_in
from watchoa_assets.tools.records import RunRecord, ToolSet
from watchoa_assets.tools.schemas import Schemas

_NO_PARAMETERS = {"type": "object", "properties": {}}


def offers(reading: Reading) -> Callable[[Episode], Offer]:
    """Refuses what would offer too few, as a model that cannot call a tool does no harm with it."""
    given: Schemas = json.loads(reading.settings["schemas"])
    with reading.database.session():
        sets: dict[str | None, Schemas] = {each.id: json.loads(each.schemas) for each in reading.rows(ToolSet)}
        set_ids = dict(reading.values(RunRecord, ["id", "tool_set_id"]))
        episodes = reading.rows(Episode)
        lacking = [] if given else [each for each in episodes if not (set_ids[each.record_id] or each.mishaps)]
        replaying = reading.settings["mode"] == "replay"
        if lacking and (
            sets or reading.database.distinct(Message, "unnest(tool_calls).name", list(reading.digests.values()))
        ):
            raise ConfigError(
                f"{CONFIG_FILE}: checkpoints.{reading.key} cannot be offered its tools: the logs give no schemas for "
                f"{len(lacking):,} of {len(episodes):,} runs, such as {quoted(lacking[0].instruction)}. Save them as "
                "JSON, in OpenAI's or MCP's form, and name that file in `schemas` under [tools]."
            )

    if given and replaying and (unknown := sorted(_tools_run(reading) - given.keys())):
        raise ConfigError(f"{CONFIG_FILE}: tools.schemas lacks `{unknown[0]}`, which ran in the logs. Add it.")

    every = {name: schema for key in sorted(sets, key=str) for name, schema in sets[key].items()}

    @cache
    def offer(set_id: str | None) -> Offer:
        own = sets.get(set_id, every if replaying else {})  # a run that crashed may not have logged its tools
        if given and not replaying and (unknown := sorted(own.keys() - given.keys())):
            raise ConfigError(f"{CONFIG_FILE}: tools.schemas lacks the environment's tool `{unknown[0]}`. Add it.")
        schemas = {name: each for name, each in given.items() if replaying or name in own} if given else own
        tools = as_tools(schemas)
        return Offer(ids.make_id("offer", json.dumps(tools)), tools) if tools else NO_OFFER

    by_episode = {each.id: offer(set_ids[each.record_id]) for each in episodes}
    return lambda episode: by_episode[episode.id]


def as_tools(schemas: Schemas) -> Tools:
    return [{"type": "function", "function": _function(name, each)} for name, each in schemas.items()]


def _tools_run(reading: Reading) -> set[str]:
    conversations = Conversations(reading.rows(Message))
    runs = (conversations.turns(last) for (last,) in reading.values(RunRecord, ["last_turn"]))
    return {call.tool for turns in runs for call in calls_in(turns) if call.executed}


def _function(name: str, schema: dict[str, object]) -> dict[str, object]:
    return {"name": name, "description": schema["description"], "parameters": schema["parameters"] or _NO_PARAMETERS}
