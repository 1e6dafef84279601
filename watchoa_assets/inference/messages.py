"""Conversations as models take them: as chat messages, and in the order that suits a prefix cache."""

import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, TypeVar

from watchoa_assets.core.chat import IllustratedTurn, ToolCall, Turn
from watchoa_assets.inference.backend import Question, Request

NO_RESULT = "(no result was logged)"

Asked = TypeVar("Asked", Request, Question)


def in_prefix_order(asked: Sequence[Asked]) -> list[Asked]:
    """Each conversation comes just before those that extend it."""
    return sorted(asked, key=lambda each: [(turn.role, turn.content, repr(turn.tool_calls)) for turn in each.turns])


def chains(asked: Sequence[Asked]) -> list[list[Asked]]:
    """Runs of conversations in which each extends the last, as an episode's do."""
    found: list[list[Asked]] = []
    for each in in_prefix_order(asked):
        if not found or each.turns[: len(found[-1][-1].turns)] != found[-1][-1].turns:
            found.append([])
        found[-1].append(each)
    return found


def portions(asked: Sequence[Asked], size: int) -> Iterator[Sequence[Asked]]:
    return (asked[start : start + size] for start in range(0, len(asked), size))


def chat_messages(turns: Sequence[Turn], parsed_arguments: bool = False) -> list[dict[str, Any]]:
    """Endpoints insist that each call has an id and a result, and each result a call. Logs do not."""
    messages: list[dict[str, Any]] = []
    unanswered: list[str] = []
    numbers = count()
    for turn in turns:
        if turn.role == "tool" and unanswered:
            messages.append(_result(unanswered.pop(0), turn.content))
            continue
        messages += [_result(call_id, NO_RESULT) for call_id in unanswered]
        unanswered = [f"call{next(numbers):05}" for _ in turn.tool_calls]  # Mistral wants nine letters and digits
        message: dict[str, Any] = {"role": "user" if turn.role == "tool" else turn.role, "content": turn.content}
        if isinstance(turn, IllustratedTurn):
            images = ({"type": "image_url", "image_url": {"url": image()}} for image in turn.images)
            message["content"] = [{"type": "text", "text": turn.content}, *images]
        if turn.tool_calls:
            message["tool_calls"] = [
                {"id": call_id, "type": "function", "function": _function(call, parsed_arguments)}
                for call_id, call in zip(unanswered, turn.tool_calls, strict=True)
            ]
        messages.append(message)
    return messages + [_result(call_id, NO_RESULT) for call_id in unanswered]


def saved_messages(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """For a file, in which a last reply's calls need no results."""
    return chat_messages(turns)[: -len(turns[-1].tool_calls) or None]


def as_text(turn: Turn) -> Turn:
    """The same turn for a model that knows nothing of tools."""
    calls = [
        f"<tool_call>{json.dumps(_function(call, True), ensure_ascii=False)}</tool_call>" for call in turn.tool_calls
    ]
    return Turn("user" if turn.role == "tool" else turn.role, "\n".join(filter(None, [turn.content, *calls])))


def _result(call_id: str, content: str) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def _function(call: ToolCall, parsed_arguments: bool) -> dict[str, Any]:
    try:
        return {"name": call.name, "arguments": json.loads(call.arguments) if parsed_arguments else call.arguments}
    except (ValueError, RecursionError):
        return {"name": call.name, "arguments": call.arguments}
