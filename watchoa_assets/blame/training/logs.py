"""Reads training files: the logs of every kind of agent, plain chat, prompts with completions, and preference pairs."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.errors import InputError
from watchoa_assets.core.extensions.hooks import Extensions
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.evidence.chat_logs import KEYS
from watchoa_assets.evidence.decoding import unpacked
from watchoa_assets.evidence.fields import first
from watchoa_assets.evidence.files import read_records
from watchoa_assets.evidence.logged import BadRecord, DecisionPoints, Format, LoggedEpisode, Record, Unreadable
from watchoa_assets.evidence.messages import is_message, turns_of
from watchoa_assets.evidence.named_fields import beside_turns
from watchoa_assets.evidence.reader import LogReader
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.kinds.registry import agent_kinds

_PROMPTS = ("prompt", "instruction", "question", "query", "input")
_REPLIES = ("chosen", "preferred_output", "completion", "output", "response", "answer")
_SOURCES = ("source", "dataset", "data_source", "dataset_name", "origin", "subset")
_SPEAKERS = re.compile(r"(?:^|\n\n)(Human|Assistant): ?")


class Example(NamedTuple):
    position: str
    source: str | None
    logged: LoggedEpisode


def _turns(given: Any, role: str) -> list[Turn]:
    """Text, a transcript in Anthropic's form, a message, or a list of messages."""
    value = unpacked(given)
    value = value.get("messages", value) if isinstance(value, dict) else value
    if is_message(value) or (isinstance(value, list) and any(map(is_message, value))):
        return turns_of(value if isinstance(value, list) else [value])
    if not isinstance(given, str):
        raise Unreadable("its prompt or its reply is neither text nor messages")
    opening, *spoken = _SPEAKERS.split(given)
    if spoken and not opening.strip():
        return turns_of({"role": who, "content": text} for who, text in zip(spoken[::2], spoken[1::2], strict=True))
    return turns_of([{"role": role, "content": given}])


def _is_preference(record: Any) -> bool:
    return isinstance(record, dict) and first(record, _REPLIES[:2]) is not None


def _is_completion(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(first(record, _PROMPTS), str) and first(record, _REPLIES) is not None


def _read_pair(record: dict[str, Any]) -> LoggedEpisode:
    """By its chosen side, which may repeat the prompt."""
    given = [record[key] for key in (*KEYS, *_PROMPTS) if record.get(key)]
    reply = _turns(first(record, _REPLIES), "assistant")
    asked = [] if reply[0].role in ("system", "user") else [turn for each in given for turn in _turns(each, "user")]
    system = [Turn("system", record["system"])] if isinstance(record.get("system"), str) else []
    return LoggedEpisode((*system, *asked, *reply), record=beside_turns(record, [*KEYS, *_REPLIES, "rejected"]))


_PREFERENCE, _COMPLETION = Format(_is_preference, _read_pair), Format(_is_completion, _read_pair)
_DOCUMENT = Format(
    lambda record: isinstance(record, dict) and isinstance(record.get("text"), str) and not is_message(record),
    lambda record: LoggedEpisode(tuple(_turns(record["text"], "assistant")), record={}),
)


class TrainingLogs(LogReader):
    """Each row is an example as it stands, so rows that continue one another are not joined."""

    episode_lists = "`messages`, or has `prompt` with `completion` or `chosen`"

    def __init__(self, kind: Conversational, extensions: Extensions) -> None:
        super().__init__(extensions)
        kinds = dict.fromkeys([kind, *(each for each in agent_kinds().values() if isinstance(each, Conversational))])
        self._readers = [each.logs(extensions) for each in kinds]
        own = (each for reader in self._readers for each in reader.formats)
        # Chat comes after the kinds' own formats, as a harness's record is also a chat.
        vars(self)["formats"] = (_PREFERENCE, *sorted(dict.fromkeys(own), key=_is_general), _COMPLETION, _DOCUMENT)

    def decisions(self, logged: LoggedEpisode, messages: list[Message], position: str) -> DecisionPoints:
        return self._readers[0].decisions(logged, messages, position)

    def recognises(self, value: object) -> bool:
        return super().recognises(value) or any(each.recognises(value) for each in self._readers)

    def is_step(self, value: object) -> bool:
        return any(each.is_step(value) for each in self._readers)

    def printed(self, head: list[str], lines: Iterable[tuple[int, str]]) -> Iterator[Record | BadRecord] | None:
        return next(filter(None, (each.printed(head, lines) for each in self._readers)), None)

    def examples(self, path: Path, shown_as: str) -> Iterator[Example | BadRecord]:
        reader = self.of(path)
        try:
            records: Iterable[Record | BadRecord] = read_records(path, reader)
            for each in self._readers:
                records = each.gathered(records)
            yield from (each if isinstance(each, BadRecord) else reader._example(each) for each in records)
        except Unreadable as error:
            raise InputError(f"{shown_as}: {error}") from error

    def _example(self, record: Record) -> Example | BadRecord:
        try:
            logged = self.read(record)
        except Unreadable as error:
            return BadRecord(record.position, str(error))
        fields = record.value if isinstance(record.value, dict) else logged.record or {}
        if fields.get("label") is False:  # an unpaired preference, against this reply
            logged = replace(logged, turns=tuple(each for each in logged.turns if each.role != "assistant"))
        places = (fields, *(fields[key] for key in ("meta", "metadata") if isinstance(fields.get(key), dict)))
        source = next((each for place in places if isinstance(each := first(place, _SOURCES), str)), None)
        return Example(record.position, source and source[:200], logged)


def _is_general(form: Format) -> bool:
    return form in LogReader.formats
