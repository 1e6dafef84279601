"""What a request asks for beside its messages: our settings, the user's options, and ways round a refusal."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from watchoa_assets.core import ids
from watchoa_assets.core.config import GenerationConfig, ModelConfig
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.inference.addresses import public_name
from watchoa_assets.inference.backend import JsonSchema, Request, Tools

# What to send when a model refuses a parameter. The cap on a reply's length is renamed, never dropped.
WAYS_ROUND = {
    "max_tokens": "it is sent as max_completion_tokens",
    "temperature": "its own default is used, so replies may be sampled",
    "top_p": "its own default is used",
    "seed": "its samples will not repeat",
    "json_schema": "it is asked for any JSON object",
    "response_format": "only the prompt asks for JSON",
}
_OURS = {
    **dict.fromkeys(("messages", "stream", "stream_options", "response_format"), "remove it"),
    **dict.fromkeys(("max_tokens", "max_completion_tokens"), "set `max_new_tokens` instead"),
    **dict.fromkeys(("temperature", "top_p", "seed"), "a checkpoint takes it from [generation], and a judge is greedy"),
    **dict.fromkeys(("tools", "functions"), "give them in [tools] schemas instead"),
    **dict.fromkeys(("model", "reasoning_effort", "chat_template_kwargs"), "set it beside `base_url` instead"),
    "n": "set `samples` in [generation] instead",
}


def parameters_of(
    request: Request, settings: GenerationConfig, tools: Tools | None, schema: JsonSchema | None
) -> dict[str, Any]:
    parameters: dict[str, Any] = {"max_tokens": settings.max_new_tokens, "temperature": settings.temperature}
    if settings.temperature:
        parameters["top_p"] = settings.top_p  # even at 1: llama.cpp, Ollama and vLLM have lower defaults
        parameters["seed"] = ids.seed_from(settings.seed, request.key, request.sample) % 2**31
    if tools:
        parameters["tools"] = list(tools)
    if schema:
        held = {"name": "answer", "schema": schema, "strict": True}  # OpenAI only suggests a schema that is not strict
        parameters["response_format"] = {"type": "json_schema", "json_schema": held}
    return parameters


def options_of(config: ModelConfig) -> dict[str, Any]:
    """What the user adds to each request. None of it is ever left out."""
    extra = json.loads(config.extra_body)
    if taken := sorted(extra.keys() & _OURS.keys()):
        raise ConfigError(
            f"The `extra_body` of {public_name(config.model or '')} has `{taken[0]}`, which is watchoa's to set: "
            f"{_OURS[taken[0]]}."
        )
    own = {"reasoning_effort": config.reasoning_effort, "chat_template_kwargs": json.loads(config.chat_template_kwargs)}
    return {**extra, **{name: value for name, value in own.items() if value}}


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def refused_parameter(said: str, sent: Mapping[str, Any]) -> str | None:
    """The first that an error names, since it may go on to list those that it takes."""
    named = _named(said, [name for name in WAYS_ROUND if name in sent])
    if "max_tokens" in named and not re.search(r"max_completion_tokens|support", said):
        named.remove("max_tokens")  # its value is at fault, not its name
    if "json_schema" in sent.get("response_format", ()) and re.search("json_schema|response_format", said):
        return "json_schema"
    if named[:2] == ["temperature", "top_p"]:  # Claude takes either, and temperature matters more
        return "top_p"
    return named[0] if named else None


def refused_option(said: str, options: Mapping[str, Any]) -> str | None:
    if named := _named(said, [*options, *options.get("chat_template_kwargs", ())]):
        return named[0]
    return "reasoning_effort" if "reasoning_effort" in options and re.search("think|reasoning", said, re.I) else None


def without(parameters: Mapping[str, Any], refused: Collection[str]) -> dict[str, Any]:
    sent = {name: value for name, value in parameters.items() if name not in refused}
    if "max_tokens" in refused:
        sent["max_completion_tokens"] = parameters["max_tokens"]
    if "json_schema" in refused and "response_format" in sent:
        sent["response_format"] = {"type": "json_object"}
    return sent


def _named(said: str, names: Collection[str]) -> list[str]:
    places = {name: found.start() for name in names if (found := re.search(rf"\b{re.escape(name)}\b", said))}
    return sorted(places, key=places.__getitem__)
