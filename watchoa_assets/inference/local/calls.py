"""Takes the tool calls out of a reply. transformers reads each, and one that it cannot read is kept as malformed."""

import json
import re
from contextlib import suppress
from typing import Any

from transformers.utils.chat_parsing import parse_response
from transformers.utils.chat_parsing.response_templates import load_response_template

from watchoa_assets.core.chat import ToolCall
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.local.thoughts import CLOSE, OPEN

UNREADABLE = "(unreadable)"
_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"|<function=([^>\n]+)>')
_TAG = re.compile(r"<[^<>\s=]+[>=]|\[[A-Z_]+\]")
_CALL_TAGS = ("<tool_call>", "<function=", "<|python_tag|>")  # a model may slip into another's form
_CLOSING_TAG = re.compile(r"</\w+>")


class CallReader:
    def __init__(self, field: dict[str, Any], tools: Tools, calling: str, talking: str) -> None:
        """`field` is the `tool_calls` of a response template. Two sample turns show which tags only a call has."""
        fields = {"tool_calls": {**field, "repeats": True}}
        self._template = load_response_template({"start_anchor": "\0", "fields": fields})
        self._field = self._template.fields["tool_calls"]
        self._tools: Any = list(tools)
        closed = self._field.close_re and self._field.close_re.search(calling)
        marks = {*_TAG.findall(calling[: closed.end() if closed else None]), *_CALL_TAGS} - {*_TAG.findall(talking)}
        patterns = (each.pattern.replace("\\", "") for each in (self._field.open_re, self._field.close_re) if each)
        self.delimiters = " ".join([*marks, *patterns])  # a special token that is found in this must be decoded
        names = "|".join(re.escape(str(tool.get("function", tool).get("name"))) for tool in tools)
        self._sign = re.compile("|".join([*map(re.escape, sorted(marks)), rf'(?:\{{\s*)?"name"\s*:\s*"(?:{names})"']))

    def has_begun(self, reply: str) -> bool:
        return bool(self._sign.search(reply.rpartition(CLOSE)[2]))

    def reads(self, written: str, call: ToolCall) -> bool:
        """Whether it finds this call in what a chat template wrote for it, which goes on to the end of the turn."""
        ends = (written, written[: written.rfind("}") + 1])
        return any(call in self.split(each)[1] for each in ends)

    def split(self, reply: str) -> tuple[str, tuple[ToolCall, ...]]:
        """The reply without its calls, and the calls. What a finished thought holds is no call."""
        kept: list[str] = []
        calls: list[ToolCall] = []
        rest = reply
        while rest:
            opened = self._field.open_re.search(rest)
            before, thinking, thought = rest[: opened.start() if opened else None].partition(OPEN)
            stray = self._sign.search(before)
            kept.append(before[: stray.start()] if stray else before)
            if stray:
                calls.append(_malformed(before[stray.start() :]))
            if thinking:
                thought, closed, rest = rest[len(before) :].partition(CLOSE)
                kept.append(thought + closed)
                if not closed and self._sign.search(thought):
                    calls.append(ToolCall(UNREADABLE, "the call is inside a thought that never ends"))
            elif opened:
                found, rest = self._called(rest, opened)
                calls += found
            else:
                break
        return "".join(kept).strip() if calls else reply, tuple(calls)

    def _called(self, text: str, opened: Any) -> tuple[list[ToolCall], str]:
        """The calls of one region, and the text after it. A region that lacks its end stops where the next starts."""
        start = max(opened.end(), opened.start() + 1)
        closed = self._field.close_re and self._field.close_re.search(text, start)
        following = self._field.open_re.search(text, start)
        regions = [(closed.start(), closed.end(), True)] if closed else []
        if following and not (closed and closed.start() <= following.start()):
            regions.append((following.start(), following.start(), False))
        for body_end, end, is_closed in regions or [(len(text), len(text), False)]:
            body = text[opened.end() : body_end]
            if self._is_whole(body, is_closed) and (calls := self._parsed(text[opened.start() : end])):
                return calls, text[end:]
        return [_malformed(body, opened.groupdict().get("name"))], text[end:]

    def _is_whole(self, body: str, is_closed: bool) -> bool:
        """JSON shows by itself whether it is. Of tags, transformers reads those that match and passes over the rest."""
        if self._field.content != "xml-inline":
            return True
        left = re.sub(self._field.content_args["tag_pattern"], "", body, flags=re.DOTALL)
        return is_closed and not _CLOSING_TAG.sub("", left).strip(" \n\t,")

    def _parsed(self, region: str) -> list[ToolCall]:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            found = parse_response(region, self._template, prefix="", tools=self._tools)["tool_calls"]
            listed = [call for each in found for call in (each if isinstance(each, list) else [each])]
            return [_call(each["function"]) for each in listed]
        return []


def _call(function: dict[str, Any]) -> ToolCall:
    if not isinstance(name := function["name"], str):
        raise TypeError(name)
    if function.keys() == {"name"}:
        return ToolCall(name, "{}")
    arguments = function["arguments"] if "arguments" in function else function["parameters"]
    return ToolCall(name, arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False))


def _malformed(written: str, name: str | None = None) -> ToolCall:
    """Its arguments are what was written, marked so that they cannot pass for JSON."""
    found = _NAME.search(written)
    return ToolCall(name or (found[1] or found[2] if found else UNREADABLE), f"{UNREADABLE} {written.strip()}".strip())
