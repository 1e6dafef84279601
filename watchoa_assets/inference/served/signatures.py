"""What an endpoint wants back with its earlier calls: Gemini's `extra_content`, or OpenRouter's `reasoning_details`."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from watchoa_assets.core.chat import SignedTurn, Turn
from watchoa_assets.inference.messages import chat_messages

Form = Literal["extra_content", "reasoning_details"]

_NOT_GEMINIS = "skip_thought_signature_validator"  # Google's stand-in, for a call that Gemini did not make


def signatures_of(calls: Sequence[Mapping[str, Any]], details: Sequence[Mapping[str, Any]]) -> tuple[str, ...]:
    """JSON for each call. The details are the whole message's, so they go with its first."""
    if not (details or any(call["extra_content"] for call in calls)):
        return ()
    return tuple(json.dumps({**call, "details": [] if number else details}) for number, call in enumerate(calls))


def wanted_form(error: str) -> Form | None:
    """How an endpoint that misses a signature takes one."""
    if not re.search(r"missing (a )?.?thought.?signature", error, re.I):
        return None
    return "reasoning_details" if re.search(r"reasoning.details|provider_name", error) else "extra_content"


def signed_messages(turns: Sequence[Turn], stand_in: Form | None) -> list[dict[str, Any]]:
    messages = chat_messages(turns)
    calling = (message for message in messages if "tool_calls" in message)
    for turn, message in zip((turn for turn in turns if turn.tool_calls), calling, strict=True):
        first = message["tool_calls"][0]
        if isinstance(turn, SignedTurn):
            _sign(message, [json.loads(each) for each in turn.signatures])
        elif stand_in == "extra_content":
            first[stand_in] = {"google": {"thought_signature": _NOT_GEMINIS}}
        elif stand_in:
            kind = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "index": 0}
            message[stand_in] = [{**kind, "id": first["id"], "data": _NOT_GEMINIS}]
    return messages


def _sign(message: dict[str, Any], signatures: Sequence[Mapping[str, Any]]) -> None:
    """A detail names its call by the endpoint's id, and calls are sent with ids of ours."""
    ours = {}
    for call, signature in zip(message["tool_calls"], signatures, strict=True):
        if signature["id"]:
            ours[signature["id"]] = {"id": call["id"]}
        if signature["extra_content"]:
            call["extra_content"] = signature["extra_content"]
    if details := signatures[0]["details"]:
        message["reasoning_details"] = [each | ours.get(str(each.get("id")), {}) for each in details]
