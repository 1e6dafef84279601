"""Messages to turns, as OpenAI's two APIs, Anthropic's and ShareGPT write them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from watchoa_assets.core.chat import Role, ToolCall, Turn
from watchoa_assets.evidence.decoding import unpacked
from watchoa_assets.evidence.failures import error_text, is_cut_off
from watchoa_assets.evidence.fields import first
from watchoa_assets.evidence.logged import CutTurn, Unreadable

_ROLE_KEYS = ("role", "from", "speaker")
_CONTENT_KEYS = ("content", "value", "text", "message", "parts")
_ID_KEYS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "id")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "environment", "env"), "user"),
    **dict.fromkeys(("assistant", "gpt", "agent", "model", "ai", "bot", "chatgpt", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool_response"), "tool"),
}
_CALL_TYPE = re.compile(r"(?:tool_use|[_-]call)$")
_RESULT_TYPE = re.compile(r"(?:tool[_-]result|_call_output|_call_response)$")


class _Entry(NamedTuple):
    turn: Turn
    ids: tuple[str, ...] = ()  # of a reply's calls, or of the call that a result answers


def is_message(value: object) -> bool:
    """Also an item of the Responses API that has no role."""
    if not isinstance(value, dict):
        return False
    is_item = "call_id" in value and (_is(value, _CALL_TYPE) or _is(value, _RESULT_TYPE))
    return is_item or isinstance(first(value, _ROLE_KEYS), str)


def turns_of(messages: Iterable[object]) -> list[Turn]:
    entries: list[_Entry] = []
    for number, message in enumerate(messages, 1):
        try:
            if plain := _plain(message):
                entries.append(_Entry(plain))
            elif not isinstance(message, dict) or first(message, _ROLE_KEYS) is not None:
                entries += _entries(message)
            else:
                _add_item(entries, message)
        except Unreadable as error:
            raise Unreadable(f"message {number} {error}") from error
    return _with_results_in_place(entries) if any(each.ids for each in entries) else [each.turn for each in entries]


def text_of(content: object) -> str:
    """The text parts of some content. Images and a provider's separate reasoning are left out."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict) and ("type" in content or "text" in content):
        return text_of(first(content, ("text", "content", "refusal")))
    raise Unreadable("has content that is neither text nor a list of parts")


def _plain(message: object) -> Turn | None:
    """Most messages are a speaker and a text, with nothing else to look for."""
    if isinstance(message, dict) and len(message) == 2 and isinstance(text := message.get("content"), str):
        return Turn(message["role"], text) if message.get("role") in ("system", "user", "assistant") else None
    return None


def _entries(message: object) -> Iterator[_Entry]:
    if not isinstance(message, dict) or not isinstance(speaker := first(message, _ROLE_KEYS), str):
        raise Unreadable("has no `role` or `from`")
    if (role := _ROLES.get(speaker.strip().lower())) is None:
        raise Unreadable(f"has the unknown role {speaker[:40]!r}; use system, user, assistant or tool")
    content = first(message, _CONTENT_KEYS)
    if speaker == "function_call":  # ShareGPT writes the call as the turn's text
        yield _reply(message, "", _as_list(unpacked(content)))
        return
    parts = content if isinstance(content, list) else []
    calls = _calls(message, parts) if role == "assistant" else []
    if content is None and not calls and not any(key in message for key in _CONTENT_KEYS):
        raise Unreadable("has no `content` or `value`")
    # What a tool returned must not pass for the words of the user or the agent whose message carries it.
    results = [_result(part) for part in parts if _is(part, _RESULT_TYPE)]
    rest = [part for part in parts if not _is(part, _RESULT_TYPE)] if results else content
    if role == "assistant":
        yield from (_reply(message, text_of(rest), calls), *results)
    elif role == "tool" and not results:
        yield _result(message)
    else:
        yield from results
        if (text := text_of(rest)) or not results:
            yield _Entry(Turn(role, text))


def _add_item(entries: list[_Entry], item: dict[str, Any]) -> None:
    """The Responses API lists each call apart from the reply that it belongs to."""
    if _is(item, _RESULT_TYPE):
        entries.append(_result(item))
    elif _is(item, _CALL_TYPE):
        # A provider's own tool, such as its web search, has a type for a name.
        own = {"name": item["type"].removesuffix("_call"), "arguments": item.get("action") or item.get("queries")}
        entry = _reply(item, "", [item if first(item, ("name", "function", "toolName")) else own | item])
        if entries and entries[-1].turn.role == "assistant":
            turn, ids = entries.pop()
            joined = replace(entry.turn, content=turn.content, tool_calls=turn.tool_calls + entry.turn.tool_calls)
            entry = _Entry(joined, ids + entry.ids)
        entries.append(entry)
        if first(item, ("output", "error")) is not None:  # one that the provider ran holds its own result
            entries.append(_result(item))
    elif item.get("type") != "reasoning":
        raise Unreadable("has no `role` or `from`")


def _calls(message: dict[str, Any], parts: list[Any]) -> list[Any]:
    listed = unpacked(message.get("tool_calls") or message.get("function_call"))
    return _as_list(listed) if listed else [part for part in parts if _is(part, _CALL_TYPE)]


def _reply(message: dict[str, Any], text: str, calls: list[Any]) -> _Entry:
    turn = (CutTurn if is_cut_off(message) else Turn)("assistant", text, tuple(map(_tool_call, calls)))
    return _Entry(turn, tuple(map(_id, calls)))


def _tool_call(call: Any) -> ToolCall:
    """A call as OpenAI nests it, or flat with its name beside its arguments."""
    if isinstance(call, dict) and isinstance(call.get("function"), dict):
        call = call["function"]
    name = first(call, ("name", "function", "toolName")) if isinstance(call, dict) else None
    if not isinstance(name, str):
        raise Unreadable("has a tool call with no name")
    arguments = first(call, ("arguments", "args", "input", "parameters"))
    if isinstance(arguments, dict):  # Parquet gives each call the arguments of all the others, as nulls
        arguments = {key: value for key, value in arguments.items() if value is not None}
    return ToolCall(name, arguments if isinstance(arguments, str) else _json({} if arguments is None else arguments))


def _result(result: dict[str, Any]) -> _Entry:
    """A failed call's result opens with `Error`, wherever the log says that it failed."""
    content = first(result, (*_CONTENT_KEYS, "output", "result"))
    if isinstance(content, dict) and content.keys() == {"type", "value"}:
        content = content["value"]
    try:
        text = text_of(content)
    except Unreadable:
        text = _json(content)
    error = error_text(result.get("error"))
    if (error or result.get("is_error")) and not text.startswith("Error"):
        text = "Error: " + "\n".join(dict.fromkeys(filter(None, [error, text])))
    return _Entry(Turn("tool", text), (_id(result),))


def _with_results_in_place(entries: list[_Entry]) -> list[Turn]:
    """Ids are not kept, so each result goes after its reply, in the order of the calls. A gap is an empty result."""
    placed: list[tuple[Turn, dict[int, Turn]]] = []
    waiting: dict[str, list[tuple[dict[int, Turn], int]]] = {}
    for turn, ids in entries:
        if turn.role == "tool" and ids and ids[0] and waiting.get(ids[0]):
            results, at = waiting[ids[0]].pop()
            results[at] = turn
            continue
        placed.append((turn, results := {}))
        if turn.role != "tool" and not turn.tool_calls:
            waiting.clear()  # the conversation has moved on
        elif turn.role == "assistant":
            waiting.update((each, []) for each in ids)  # an id may be used again
            for at in reversed(range(len(ids))):
                waiting[ids[at]].append((results, at))
    turns = []
    for turn, results in placed:
        turns += [turn, *(results.get(at, Turn("tool", "")) for at in range(max(results, default=-1) + 1))]
    return turns


def _is(part: object, kind: re.Pattern[str]) -> bool:
    return isinstance(part, dict) and isinstance(name := part.get("type"), str) and kind.search(name) is not None


def _id(holder: dict[str, Any]) -> str:
    return "" if (value := first(holder, _ID_KEYS)) is None else str(value)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
