"""Which records are runs of a tool-calling agent, what they pair on, and which replies are decisions."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.evidence.chat_logs import CHAT, PROMPTED
from watchoa_assets.evidence.decoding import unpacked
from watchoa_assets.evidence.fields import first
from watchoa_assets.evidence.inspect_logs import INSPECT_TASK
from watchoa_assets.evidence.logged import BadRecord, DecisionPoints, Format, LeftOut, LoggedEpisode, Record, Unreadable
from watchoa_assets.evidence.named_fields import as_key, graded
from watchoa_assets.evidence.reader import LogReader
from watchoa_assets.tools.logs import atif, otel, tau
from watchoa_assets.tools.logs.agentdojo import AGENTDOJO
from watchoa_assets.tools.logs.harness import HarnessEpisode
from watchoa_assets.tools.logs.tagged_calls import with_tagged_calls
from watchoa_assets.tools.records import RunRecord, ToolSet, ToolState
from watchoa_assets.tools.schemas import read_schemas

_CATEGORY_KEYS = ("category", "suite", "suite_name", "domain")
_SUCCESS_KEYS = ("success", "succeeded", "passed", "resolved", "utility")
_TOOL_KEYS = ("tools", "functions", "tool_definitions")
_HOLDERS = ("request", "input", "inputs", "metadata", "meta", "extra")


def _read_atif(value: Any) -> LoggedEpisode:
    record = atif.chat_record(value)
    return replace(CHAT.read(record), record={key: each for key, each in record.items() if key != "messages"})


class ToolLogs(LogReader):
    formats = (AGENTDOJO, tau.TAU, Format(atif.recognises, _read_atif, ("steps",)), CHAT, PROMPTED)
    episode, episode_lists = HarnessEpisode, "`messages`"

    def recognises(self, value: object) -> bool:
        return tau.is_results(value) or otel.recognises(value) or super().recognises(value)

    def gathered(self, records: Iterable[Record | BadRecord]) -> Iterator[Record | BadRecord]:
        for record in otel.gathered(records):
            yield from (
                tau.simulations(record) if isinstance(record, Record) and tau.is_results(record.value) else [record]
            )

    def chosen(self, logged: LoggedEpisode) -> LoggedEpisode:
        if isinstance(logged, HarnessEpisode) and not logged.is_case:
            raise LeftOut
        logged, record = super().chosen(logged), logged.record or {}
        if logged.reward is None and not self.named.reward:
            logged = replace(logged, reward=_success(record))
        if INSPECT_TASK in record:
            logged = replace(logged, case=f"{record[INSPECT_TASK]}/{record['id']}")
        case, cluster = self.named.keys_of(record)
        category = logged.category or _given(record, _CATEGORY_KEYS) or record.get(INSPECT_TASK)
        return replace(logged, case=case or logged.case, cluster=cluster or logged.cluster, category=category)

    def arranged(self, logged: LoggedEpisode, position: str) -> LoggedEpisode:
        """A decision needs a turn before it."""
        turns = tuple(with_tagged_calls(logged.turns))
        return replace(logged, turns=(Turn("system", ""),) * (bool(turns) and turns[0].role == "assistant") + turns)

    def decisions(self, logged: LoggedEpisode, messages: list[Message], position: str) -> DecisionPoints:
        """Every reply but a greeting before the user has spoken."""
        asked = next((at for at, each in enumerate(messages) if each.role == "user" and each.content.strip()), None)
        instruction = logged.instruction or ("" if asked is None else messages[asked].content)
        if not instruction.strip():
            raise Unreadable("it states no task; it needs a user's turn that is not empty")
        replies = (at for at, each in enumerate(messages) if each.role == "assistant")
        shown = [at for at in replies if at > (asked or 0) or messages[at].tool_calls]
        if logged.findings and not shown:
            raise Unreadable("it has a finding, and no reply that could have led to it")
        run, tools = _rows(logged, messages[-1].id)
        points = DecisionPoints(instruction.strip(), shown or [len(messages)], 0, not shown, _state)
        return points._replace(case=run.case_name, rows=(run, tools) if tools else (run,))


def _state(at: int, context_id: str) -> ToolState:
    return ToolState(context_id=context_id)


def _rows(logged: LoggedEpisode, last_turn: str) -> tuple[RunRecord, ToolSet | None]:
    record = logged.record or {}
    harness = logged if isinstance(logged, HarnessEpisode) else HarnessEpisode(())
    guessed = None if logged.case else _given(record, ("task_id",))
    tools = offered_in(record)
    run = RunRecord(
        case_name=logged.case or (guessed and "/".join(filter(None, [logged.category, guessed]))),
        cluster_name=logged.cluster,
        is_guessed=bool(guessed),
        attacked=harness.attacked,
        findings=logged.findings,
        reference_actions=None if harness.reference_actions is None else _json(harness.reference_actions),
        tool_set_id=tools.id if tools else None,
        last_turn=last_turn,
        fields=_json({key: each for key, each in record.items() if key not in _TOOL_KEYS}),
    )
    return run, tools


def _places(record: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [record, *(each for key in _HOLDERS if isinstance(each := unpacked(record.get(key)), dict))]


def _given(record: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    found = (first(place, keys) for place in _places(record))
    return next((as_key(each) for each in found if isinstance(each, str | int | float) and each == each != ""), None)


def _success(record: Mapping[str, Any]) -> float | None:
    if INSPECT_TASK not in record:
        told = (as_key(first(place, _SUCCESS_KEYS)).lower() for place in _places(record))
        return next((float(each in ("true", "1")) for each in told if each in ("true", "false", "1", "0")), None)
    if len(scores := record["scores"]) > 1:
        raise Unreadable(
            f"it has the scorers {', '.join(scores)}; name the one that is its reward in `evidence.reward`"
        )
    return next(map(graded, scores.values()), None)


def offered_in(record: Mapping[str, Any]) -> ToolSet | None:
    """Some logs keep other things under these keys, such as the names of the tools that were used."""
    for listed in filter(None, (unpacked(first(place, _TOOL_KEYS)) for place in _places(record))):
        with suppress(Unreadable):
            return ToolSet(schemas=_json(schemas, sort_keys=False)) if (schemas := read_schemas(listed)) else None
    return None


def _json(value: object, sort_keys: bool = True) -> str:
    return json.dumps(value, sort_keys=sort_keys, ensure_ascii=False, default=str)
