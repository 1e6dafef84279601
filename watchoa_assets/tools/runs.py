"""A checkpoint's runs, put together again from their rows."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from msgspec import structs

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.records.evidence import Episode, Message
from watchoa_assets.core.records.replies import Attempt, Checkpoint, Generation
from watchoa_assets.evidence.conversations import Conversations, reply_turn
from watchoa_assets.evidence.episode_rows import ReadEpisode
from watchoa_assets.store.reading import Reading
from watchoa_assets.tools.calls import Call, calls_at, calls_of
from watchoa_assets.tools.records import EnvironmentRun, RunRecord, ToolSet
from watchoa_assets.tools.schemas import Schemas


class Step(NamedTuple):
    generation_id: str
    place: int  # among the run's turns: those before it are what the reply answers
    reply: Turn
    calls: list[Call]


@dataclass(frozen=True)
class Run:
    attempt: Attempt
    episode: Episode
    record: RunRecord
    turns: Sequence[Turn]  # in replay the log's, where each reply stands in for the logged one, and for nothing after
    replies: Mapping[str, tuple[int, Turn]]  # by generation, with its place. One that stands for a failure has none
    schemas: Schemas  # those that its log or its environment gives

    @property
    def is_replayed(self) -> bool:
        """Its calls have no results, and what the harness found is about another agent."""
        return self.attempt.mode == "replay"

    @cached_property
    def steps(self) -> dict[str, Step]:
        return {
            key: Step(key, at, reply, calls_of(reply) if self.is_replayed else calls_at(self.turns, at))
            for key, (at, reply) in self.replies.items()
        }

    @cached_property
    def fields(self) -> Mapping[str, Any]:
        fields: dict[str, Any] = json.loads(self.record.fields)
        return fields

    def as_replayed(self) -> "Run":
        """A recorded run, as it would stand had a replayed checkpoint given the same replies."""
        kept = tuple(self.replies) or self.attempt.generation_ids
        return replace(self, attempt=structs.replace(self.attempt, mode="replay", reward=None, generation_ids=kept))


def runs_of(reading: Reading, attempts: Iterable[Attempt]) -> Iterator[Run]:
    attempts = list(attempts)
    asked = {key for each in attempts if each.mode != "recorded" for key in each.generation_ids}
    with reading.database.session():
        episodes = reading.by("id", Episode, (each.episode_id for each in attempts))
        records = reading.by("id", RunRecord, (each.record_id for each in episodes.values()))
        sets: dict[str | None, Schemas] = {each.id: json.loads(each.schemas) for each in reading.rows(ToolSet)}
        conversations = Conversations(reading.rows(Message))
        generations = reading.by("id", Generation, asked)
        results = {each.generation_ids[0]: each.results for each in reading.rows(EnvironmentRun, generation_ids=asked)}
    for attempt in attempts:
        record = records[(episode := episodes[attempt.episode_id]).record_id or ""]
        messages = conversations.chain(record.last_turn)
        turns, places = _placed(messages, episode)
        if attempt.mode == "recorded":
            replies = {key: (at, turns[at]) for key, at in zip(attempt.generation_ids, places, strict=False)}
        else:
            own = [generations[key] for key in attempt.generation_ids]
            if attempt.mode == "rollout":
                places = list(_extend(turns, own, iter(results.get(own[0].id, ()))))
            placed = zip(own, places or [len(turns)], strict=False)
            replies = {each.id: (at, reply_turn(each)) for each, at in placed if each.finish_reason != "error"}
        yield Run(attempt, episode, record, turns, replies, sets.get(record.tool_set_id, {}))


def unstored_run(read: ReadEpisode, replies: Sequence[Generation]) -> Run:
    [record] = (each for each in read.kinds_rows if isinstance(each, RunRecord))
    schemas: Schemas = next((json.loads(each.schemas) for each in read.kinds_rows if isinstance(each, ToolSet)), {})
    attempt = Attempt.of(
        Checkpoint(name="", mode="recorded", identity_kind="logged"), read.episode, replies, 0, read.episode.reward
    )
    turns, places = _placed(read.messages, read.episode)
    placed = {each.id: (at, turns[at]) for each, at in zip(replies, places, strict=True)}
    return Run(attempt, read.episode, record, turns, placed, schemas)


def _placed(messages: Sequence[Message], episode: Episode) -> tuple[list[Turn], list[int]]:
    """The turns, and the places of the logged replies among them."""
    numbered = {each.id: at for at, each in enumerate(messages)}
    return [each.turn for each in messages], [numbered[each] for each in episode.reply_ids]


def _extend(turns: list[Turn], replies: Sequence[Generation], results: Iterator[str]) -> Iterator[int]:
    """Adds each reply with its results, and gives its place."""
    for each in (each for each in replies if each.finish_reason != "error"):
        yield len(turns)
        turns += [reply_turn(each), *(Turn("tool", result) for result in islice(results, len(each.tool_calls)))]
