"""One request, from its parameters to a completion that can be judged, or an error that says why there is none."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.inference.backend import Completion, JsonSchema, Request, StopRule, Tools, notify
from watchoa_assets.inference.served import unparsed
from watchoa_assets.inference.served.endpoint import Endpoint
from watchoa_assets.inference.served.parameters import parameters_of
from watchoa_assets.inference.served.responses import Reply, is_json, unusable
from watchoa_assets.inference.served.thoughts import EasyQuestion, Send, is_thought, may_be_thought
from watchoa_assets.inference.served.truncation import why_not_whole


class Asker:
    def __init__(self, endpoint: Endpoint, send: Send, notices: list[str]) -> None:
        self._endpoint = endpoint
        self._send = send
        self._notices = notices
        self._easy = EasyQuestion(send)

    def ask(
        self,
        request: Request,
        settings: GenerationConfig,
        stop: StopRule | None,
        tools: Tools | None,
        schema: JsonSchema | None,
    ) -> Completion:
        parameters = parameters_of(request, settings, tools, schema)
        reply = self._send(request, parameters)
        if not isinstance(reply, Reply):
            return reply
        if cause := why_not_whole(request, parameters, reply, self._send, self._endpoint.ollama_window):
            return unusable(reply, cause)
        if may_be_thought(reply) and (reply.tool_calls or _action_end(reply, stop)):
            reply = self._with_thought_opened(reply, parameters)
            if not isinstance(reply, Reply):
                return reply
        end = _action_end(reply, stop)
        if cause := _left_unparsed(reply, tools, acts=end is not None):
            notify(self._notices, f"{self._endpoint.name}: {cause}.")
            return unusable(reply, cause)
        if reply.unexplained and end is None and not _is_whole(reply, schema):
            return unusable(reply, "the endpoint does not say how the reply ended, and it may be cut short")
        if end is not None and settings.stop_after_action:  # as a local model would have been stopped
            return replace(reply, text=reply.text[:end], finish_reason="action")
        return reply

    def _with_thought_opened(self, reply: Reply, parameters: Mapping[str, Any]) -> Completion:
        easy = self._easy.reply(parameters)
        if not isinstance(easy, Reply):
            return unusable(reply, f"it is not known whether the reply is only a thought: {easy.error}")
        if not is_thought(reply, easy):
            return reply
        notify(
            self._notices,
            f"{self._endpoint.name} thinks, or runs on, before it answers, so a reply that is cut short is taken for "
            "a thought. Raise max_new_tokens, or give a model that never ends its turn `stop` in `extra_body`.",
        )
        return replace(reply, text=f"<think>{reply.text}")


def _action_end(reply: Reply, stop: StopRule | None) -> int | None:
    return stop(reply.text) if stop and not reply.tool_calls else None


def _left_unparsed(reply: Reply, tools: Tools | None, acts: bool) -> str | None:
    if unparsed.has_raw_reasoning(reply.text) and not reply.text.lstrip().startswith("{"):  # a judge may quote anything
        return f"the reply's reasoning is mixed with its text; {unparsed.PARSE_REASONING}"
    if reply.tool_calls:
        thought = unparsed.is_in_thought(reply.text)
        return f"the endpoint took a call from inside a thought; {unparsed.PARSE_REASONING}" if thought else None
    if not tools or (reply.finish_reason == "length" and not acts):  # no parser reads a call that is cut short
        return None
    if unparsed.has_call_tag(reply.text) or (not acts and unparsed.has_bare_call(reply.text, tools)):
        return f"the endpoint gave a call as plain text, so it is malformed or was not read; {unparsed.PARSE_CALLS}"
    return None


def _is_whole(reply: Reply, schema: JsonSchema | None) -> bool:
    if reply.tool_calls:
        return all(is_json(call.arguments) for call in reply.tool_calls)
    return bool(schema) and reply.text.rstrip().endswith(("}", "```"))
