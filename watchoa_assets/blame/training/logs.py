"""Reads training files: the logs of every kind of agent, plain chat, prompts with completions, and preference pairs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os.path import commonprefix
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from watchoa_assets.blame.judging import UNTRAINED
from watchoa_assets.core.chat import Turn
from watchoa_assets.core.errors import InputError
from watchoa_assets.core.extensions.hooks import Extensions
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.evidence.chat_logs import KEYS
from watchoa_assets.evidence.conversations import turn_text
from watchoa_assets.evidence.decoding import unpacked
from watchoa_assets.evidence.fields import first, list_of
from watchoa_assets.evidence.files import read_records
from watchoa_assets.evidence.logged import BadRecord, DecisionPoints, Format, LoggedEpisode, Record, Unreadable
from watchoa_assets.evidence.messages import is_message, turns_of
from watchoa_assets.evidence.named_fields import beside_turns
from watchoa_assets.evidence.reader import LogReader
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.kinds.registry import agent_kinds

_PROMPTS = ("prompt", "instruction", "question", "query", "problem", "input", "context")
_CHOSEN = ("chosen", "preferred_output", "chosen_response", "chosen_messages", "winner")
_REPLIES = (*_CHOSEN, "completion", "output", "response", "answer", "answers", "solution")
_REJECTED = ("rejected", "non_preferred_output", "rejected_response", "rejected_messages", "loser")
_SOURCES = ("source", "dataset", "data_source", "dataset_name", "origin", "subset")
# How a conversation marks who speaks, once it has been put through a template.
_SPEAKERS = re.compile(
    r"(?:(?:^|\n\n?)(?=Human:|Assistant:|USER:|ASSISTANT:)|### ?|"
    r"<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>|<\|)"
    r"((?i:system|user|human|instruction|assistant|model|response|tool))(?::|<\|end_header_id\|>|\|>|\n)|(\[/?INST\])"
)
_ALIASES = {"instruction": "user", "[inst]": "user", "response": "assistant", "[/inst]": "assistant"}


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
    opening, *pieces = _SPEAKERS.split(given)
    speakers = [(named or bracket).lower() for named, bracket in zip(pieces[::3], pieces[1::3], strict=True)]
    if not speakers or (len(speakers) == 1 and len(opening) > 20):
        return turns_of([{"role": role, "content": given}])
    spoken = zip(["system", *speakers], [opening, *pieces[2::3]], strict=True)
    return turns_of({"role": _ALIASES.get(who, who), "content": text.strip()} for who, text in spoken if text.strip())


def _is_preference(record: Any) -> bool:
    return isinstance(record, dict) and first(record, _CHOSEN) is not None


def _is_completion(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(first(record, _PROMPTS), str) and first(record, _REPLIES) is not None


def _read_pair(record: dict[str, Any]) -> LoggedEpisode:
    """By its chosen side, which may repeat the prompt. Of a preference, only what the sides do not share is taught."""
    chosen, rejected, history = first(record, _REPLIES), first(record, _REJECTED), record.get("history") or ()
    exchanges = (
        [each for each in history if isinstance(each, list) and len(each) == 2] if isinstance(history, list) else []
    )
    given = [record[key] for key in (*KEYS, *_PROMPTS) if record.get(key) and not (exchanges and key == "history")]
    if isinstance(chosen, str) and not _SPEAKERS.search(chosen):
        other = rejected if isinstance(rejected, str) else ""
        shared = commonprefix([chosen, other]).rpartition(" ")[0]  # noqa: RUF071
        given = given or [shared]
        chosen = chosen.removeprefix(given[0]) if isinstance(given[0], str) else chosen
    if not (reply := _turns(chosen, "assistant")):
        raise Unreadable("its reply has no turn")
    earlier = [turn for each in exchanges for turn in (*_turns(each[0], "user"), *_turns(each[1], "assistant"))]
    asked = [] if reply[0].role in ("system", "user") else [turn for each in given for turn in _turns(each, "user")]
    system = [Turn("system", each) for each in [first(record, ("system", "system_prompt"))] if isinstance(each, str)]
    turns = (*system, *earlier, *asked, *reply)
    against = _turns(rejected, "assistant") if isinstance(rejected, list | str) and rejected else []
    common = [*earlier, *asked, *(own for own, other in zip(reply[:-1], against, strict=False) if own == other)]
    untrained = {UNTRAINED: list(map(turn_text, common))} if _is_preference(record) else {}
    return LoggedEpisode(turns, record=(beside_turns(record, [*KEYS, *_REPLIES, *_REJECTED]) or {}) | untrained)


def _untrained(fields: Mapping[str, Any], logged: LoggedEpisode) -> list[Turn]:
    """The replies that a record marks as disliked, or as left out of the loss."""
    if any(fields.get(key) in (False, "false") for key in ("label", "kto_tag")):
        return list(logged.turns)
    messages = (each for each in list_of(fields, KEYS, is_message) or () if isinstance(each, dict))
    masked = [each for each in messages if any(each.get(key) == 0 for key in ("weight", "loss", "train"))]
    return turns_of(masked)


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
        self.formats = (_PREFERENCE, *sorted(dict.fromkeys(own), key=_is_general), _COMPLETION, _DOCUMENT)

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
            fields = record.value if isinstance(record.value, dict) else logged.record or {}
            untrained = [turn_text(each) for each in _untrained(fields, logged) if each.role == "assistant"]
        except Unreadable as error:
            return BadRecord(record.position, str(error))
        if untrained:
            logged = replace(logged, record=(logged.record or {}) | {UNTRAINED: untrained})
        places = (fields, *(fields[key] for key in ("meta", "metadata") if isinstance(fields.get(key), dict)))
        source = next((each for place in places if isinstance(each := first(place, _SOURCES), str)), None)
        return Example(record.position, source and " ".join(source.split())[:200], logged)


def _is_general(form: Format) -> bool:
    return form in LogReader.formats
