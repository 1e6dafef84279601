"""Finds the response template that reads a model's tool calls, by having its chat template write some."""

import json
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.local.calls import CallReader
from watchoa_assets.inference.local.template import ChatTemplate, Unaskable
from watchoa_assets.inference.messages import chat_messages

_SERVED_FAMILIES = ("qwen3", "qwen3_5", "gemma4")  # one for each form that `transformers serve` reads
_BARE_JSON = {  # Llama's
    "open_pattern": r'(?:<\|python_tag\|>\s*)?\{\s*(?:"type":\s*"function",\s*)?'
    r'"name":\s*"(?P<name>[^"]+)",\s*"(?:parameters|arguments)":',
    "close_pattern": r'\}\s*(?:;\s*)?(?=\{\s*"(?:name|type)"|\Z)',
    "content": "json",
    "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}},
}
_ARGUMENTS = {"first_probe": "Oslo, Norway", "second_probe": "3 days"}
_ASKED = Turn("user", "Hello.")


def reader_for(template: ChatTemplate, tokenizer: Any, tools: Tools, model: str) -> CallReader:
    """Refuses a model that would not be shown each of the tools, or whose call of one would not be read."""
    names = [str(tool.get("function", tool).get("name")) for tool in tools]
    try:
        prompt = template.render(chat_messages([_ASKED]), tools) if template.source else ""
    except Unaskable as error:
        raise ModelError(
            f"The chat template of {model} cannot show the tools that it is offered: {error.__cause__}. "
            "Give each tool a description, and each parameter a type and a description; or serve it, and give base_url."
        ) from error
    if prompt == template.shown(chat_messages([_ASKED])) or not all(name in prompt for name in names):
        raise ModelError(
            f"{model} is offered tools, and its chat template does not show them to it. Use a model that was trained "
            "to call tools, or serve this one with a template that shows them, and give base_url."
        )
    calls = [ToolCall(name, json.dumps(_ARGUMENTS)) for name in names]
    written = [as_written(template, tools, Turn("assistant", "", (call,))) for call in calls]
    talking = as_written(template, tools, Turn("assistant", "Yes?")) + prompt.rpartition(_ASKED.content)[2]
    unread = names
    for field in _fields(tokenizer):
        reader = CallReader(field, tools, written[0], talking)
        missed = [call.name for call, text in zip(calls, written, strict=True) if not reader.reads(text, call)]
        if not missed:
            return reader
        unread = min(unread, missed, key=len)
    raise ModelError(
        f"{model} is offered tools, and transformers cannot read its calls of `{unread[0]}`. Serve it with a parser "
        "for them (in vLLM: --enable-auto-tool-choice --tool-call-parser NAME) and give base_url, "
        "or put a `response_template` in its tokenizer_config.json."
    )


def as_written(template: ChatTemplate, tools: Tools, reply: Turn) -> str:
    """A reply in the template's own form, with the marks around it; nothing, if the template refuses it."""
    asked, replied, *_ = chat_messages([_ASKED, reply], parsed_arguments=True)
    return template.shown([asked, replied], tools, to_reply=False).rpartition(_ASKED.content)[2]


def _fields(tokenizer: Any) -> Iterator[dict[str, Any]]:
    """A fine-tune keeps its template more surely than its architecture's name, so each form is tried on any model."""
    from transformers.cli.serving.utils import get_response_template

    served = (get_response_template(None, SimpleNamespace(model_type=each)) for each in _SERVED_FAMILIES)  # type: ignore[arg-type]
    for each in (tokenizer.response_template, *served):
        if field := (each or {}).get("fields", {}).get("tool_calls"):
            yield field
    yield _BARE_JSON
