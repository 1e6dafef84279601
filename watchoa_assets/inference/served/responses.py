"""Reads an endpoint's response. Only a reply that the model gave is an answer."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace
from pydantic import BaseModel, JsonValue, NonNegativeInt, ValidationError

from watchoa_assets.core import ids
from watchoa_assets.core.chat import ToolCall
from watchoa_assets.inference.backend import Completion, Request, failed
from watchoa_assets.inference.served.signatures import signatures_of

# Servers and gateways have words of their own for how a reply ended.
_CALLED = ("tool_calls", "tool_use", "function_call")
_ENDED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", *_CALLED)
_CUT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_ABANDONED = ("abort", "error", "cancelled", "insufficient_system_resource")
_FILTERED = re.compile(r"content_filter.*|safety|recitation|prohibited_content|refusal")


class Reply(Completion, frozen=True):
    """A completion with no error, and what else its response shows."""

    unexplained: bool = False  # nothing says that the model ended it, or that the limit did
    reasoned: bool = False  # the server has kept its reasoning apart from its text
    cached_tokens: int = 0
    fingerprint: str | None = None


class _Function(BaseModel):
    name: str
    arguments: JsonValue = ""


class _Call(BaseModel):
    id: str | None = None
    function: _Function
    extra_content: JsonValue = None


class _Part(BaseModel):
    type: str = "text"
    text: str = ""
    refusal: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    reasoning: JsonValue = None
    reasoning_content: JsonValue = None
    reasoning_details: list[dict[str, JsonValue]] | None = None

    @property
    def parts(self) -> list[_Part]:
        given = self.content if isinstance(self.content, list) else [_Part(text=self.content or "")]
        return [*given, _Part(refusal=self.refusal or "")]


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _Details | None = None


class _Response(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    system_fingerprint: str | None = None
    error: JsonValue = None  # a gateway may report a provider's failure under HTTP 200


def read_response(
    request: Request, body: str, parameters: Mapping[str, Any], redacted: Callable[[str], str]
) -> Completion:
    try:
        response = _Response.model_validate_json(body)
    except ValidationError:
        return failed(request, "the endpoint's response is not a chat completion", transient=True)
    choice = response.choices[0] if response.choices else _Choice()
    reply = _reply(request, response, choice, parameters["max_tokens"])
    if not response.choices:
        return unusable(reply, _no_choices(response.error, redacted))
    ending = (choice.finish_reason or "").lower()
    if refusal := "".join(part.refusal for part in choice.message.parts):
        if "response_format" in parameters:  # a judge's refusal is no answer, whatever it says
            return unusable(reply, f"the model refused: {refusal[:300]}", transient=False)
        if not ending.startswith("content_filter"):
            said = "\n".join(filter(None, [reply.text, refusal]))
            return replace(reply, text=said, finish_reason="stop", unexplained=False)
    if _FILTERED.fullmatch(ending):
        return unusable(reply, "the endpoint's content filter withheld the reply", transient=False)
    if ending in _ABANDONED:
        return unusable(reply, f"the endpoint abandoned the reply ({ending})")
    if ending in _CALLED and not reply.tool_calls:
        return unusable(reply, "the endpoint says that the model called a tool, and gives no call")
    if not (reply.text.strip() or reply.tool_calls or reply.finish_reason == "length"):
        return unusable(reply, "the endpoint returned a message with no content")
    return reply


def unusable(reply: Completion, error: str, transient: bool = True) -> Completion:
    counts = (reply.prompt_tokens, reply.completion_tokens)
    return Completion(reply.key, reply.sample, "", (), "error", error, *counts, transient=transient)


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _reply(request: Request, response: _Response, choice: _Choice, limit: int) -> Reply:
    message, usage, ending = choice.message, response.usage or _Usage(), (choice.finish_reason or "").lower()
    given = message.tool_calls or []
    calls = tuple(_tool_call(call.function) for call in given)
    # vLLM says `tool_calls` of a call that was cut short, too.
    doubtful = ending not in _ENDED or not all(is_json(call.arguments) for call in calls)
    cut = ending in _CUT or (doubtful and (usage.completion_tokens or 0) >= limit)
    thoughts = [part for part in message.parts if part.type in ("thinking", "reasoning")]
    return Reply(
        key=request.key,
        sample=request.sample,
        text="".join(part.text for part in message.parts if part.type in ("text", "output_text")),
        tool_calls=calls,
        finish_reason="length" if cut else "stop",
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        signatures=signatures_of(
            [call.model_dump(exclude={"function"}) for call in given], message.reasoning_details or []
        ),
        unexplained=not cut and ending not in _ENDED,
        reasoned=bool(thoughts or message.reasoning or message.reasoning_content or message.reasoning_details),
        cached_tokens=(usage.prompt_tokens_details or _Details()).cached_tokens or 0,
        fingerprint=response.system_fingerprint,
    )


def _no_choices(error: JsonValue, redacted: Callable[[str], str]) -> str:
    said = error.get("message", error) if isinstance(error, dict) else error
    return f"the endpoint returned no choices{f': {redacted(str(said))[:300]}' if said else ''}"


def _tool_call(function: _Function) -> ToolCall:
    arguments = function.arguments
    return ToolCall(function.name, arguments if isinstance(arguments, str) else ids.canonical(arguments).decode())
