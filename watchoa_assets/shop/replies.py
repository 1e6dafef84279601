"""Take the action out of a reply, as the shop's wrappers do, and tell a generation when it may stop."""

import re
from collections.abc import Iterable, Sequence

import msgspec

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.judging.own_actions import Action

SHOP_VERBS = ("search", "click")

_TOOLS: dict[str, tuple[str, str]] = {"search_action": ("search", "keywords"), "click_action": ("click", "value")}
_ASIDES = ("thought", "reason", "reasoning", "session_id")  # parameters that are not the argument
_SIGN = re.compile(r"<think>|<action>|<tool_call>|Action(?: \d{1,3})?\*{0,2}:|\naction:|search\[|click\[|think\[")
_BRACKET = re.compile(r"[\[\]\n]")
_TAGGED = re.compile(r"\s*+(search|click)\[")
_DECORATION = re.compile(r"(?:[\s*>]|```[a-z]{0,12}\n|`)*+")
_REST_OF_LINE = re.compile(r"[ \t\r*`.]*+(?:\n|\Z)")
_THOUGHT = re.compile(r"\s*+(?:Action(?: \d{1,3})?:\s*+)?think\[")


class _NamedCall(msgspec.Struct):
    name: str
    arguments: dict[str, object] | str


def read_action(reply: str, tool_calls: Sequence[ToolCall] = (), clickables: Iterable[str] = ()) -> Action | None:
    """The first tool call if there is one, and otherwise the first action that the text commits to.

    The page's `clickables` settle where a click's argument ends, if one of them has a stray bracket.
    """
    if tool_calls:
        return _called(tool_calls[0].name, tool_calls[0].arguments)
    action = _scan(reply)[0]
    if action and action.verb == "click" and reply.count("]") > 1:
        longer = (each for each in clickables if each.startswith(f"{action.argument}]"))
        written = [each for each in longer if f"click[{each}]" in reply.lower()]
        return Action("click", max(written, key=len, default=action.argument))
    return action


def action_end(text: str) -> int | None:
    """The index just past the first action, once no further text can put another in its place.

    Where the prompt has opened a `<think>` block, pass the text with that tag before it.
    """
    if "]" not in text and "</tool_call>" not in text:
        return None
    return _scan(text)[1]


def holds_whole_action(reply: Turn) -> bool:
    """Whether a reply that was cut off had settled its action by then."""
    return bool(read_action("", reply.tool_calls) if reply.tool_calls else action_end(reply.content))


def is_thought(reply: str) -> bool:
    """ReAct's `think[...]`, which is no move."""
    return _THOUGHT.match(reply) is not None and read_action(reply) is None


def bracketed(text: str, start: int) -> tuple[str | None, int | None]:
    """The argument from `start` to the bracket that closes it, or else the line's last, and where that is settled."""
    depth, argument_end, settled = 1, None, None
    for found in _BRACKET.finditer(text, start):
        depth += {"[": 1, "]": -1}.get(found[0], 0)
        argument_end = found.start() if found[0] == "]" else argument_end
        if depth == 0 or found[0] == "\n":
            settled = found.end()
            break
    return (None if argument_end is None else text[start:argument_end]), settled


def _scan(text: str) -> tuple[Action | None, int | None]:
    """One pass from left to right. An action with no end is a bare line, which a later `Action:` would overrule."""
    at = opening = _after_unopened_thinking(text)
    label_end: int | None = None
    labelled = False
    bare = None
    while sign := _SIGN.search(text, at):
        word, start, at = sign[0], sign.start(), sign.end()
        if word == "<think>":
            if (close := text.find("</think>", at)) < 0:
                return None, None
            at = opening = close + len("</think>")
            label_end = None
        elif word == "<tool_call>":
            return _written_call(text, at)
        elif word == "<action>":
            if tagged := _TAGGED.match(text, at):
                return _tagged(text, tagged)
        elif word.endswith(":"):
            label_end, labelled = at, True
        elif not text[start - 1 : start].isalnum():
            action, end = _action_at(text, word, at)
            at = len(text) if end is None else end - (text[end - 1] == "\n")
            if action and (_is_first(text, opening, start) or _follows_label(text, label_end, start)):
                return action, end
            if action and bare is None and _REST_OF_LINE.match(text, at) and _starts_line(text, start):
                bare = action
            opening, label_end = -1, None
    return (None if labelled else bare), None


def _after_unopened_thinking(text: str) -> int:
    """Some chat templates put `<think>` in the prompt, so that the reply holds only its end."""
    close = text.find("</think>")
    return close + len("</think>") if close >= 0 and text.find("<think>", 0, close) < 0 else 0


def _action_at(text: str, word: str, at: int) -> tuple[Action | None, int | None]:
    if word == "think[":  # it may quote actions, brackets and all
        return None, text.find("\n", at) + 1 or None
    argument, end = bracketed(text, at)
    return (None if argument is None else Action(word.removesuffix("["), argument.lower())), end


def _past_decoration(text: str, at: int) -> int:
    decoration = _DECORATION.match(text, at)
    return decoration.end() if decoration else at


def _is_first(text: str, opening: int, start: int) -> bool:
    return opening >= 0 and _past_decoration(text, opening) == start


def _follows_label(text: str, label_end: int | None, start: int) -> bool:
    return label_end is not None and text.find("\n", _past_decoration(text, label_end), start) < 0


def _starts_line(text: str, start: int) -> bool:
    return _past_decoration(text, text.rfind("\n", 0, start) + 1) == start


def _tagged(text: str, verb: re.Match[str]) -> tuple[Action | None, int | None]:
    close = text.find("</action>", verb.end())
    action = _action_at(text[:close], f"{verb[1]}[", verb.end())[0] if close >= 0 else None
    return (action, close + len("</action>")) if action else (None, None)


def _written_call(text: str, at: int) -> tuple[Action | None, int | None]:
    """A tool call as a local model writes it, before any server has parsed it."""
    close = text.find("</tool_call>", at)
    if close < 0:
        return None, None
    try:
        call = msgspec.json.decode(text[at:close], type=_NamedCall)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None, None
    action = _called(call.name, call.arguments)
    return action, close + len("</tool_call>") if action else None


def _called(name: str, arguments: dict[str, object] | str) -> Action | None:
    """The shop's own tools take one parameter each. Another harness's `search` or `click` may name it otherwise."""
    tool = _TOOLS.get(name) or _TOOLS.get(f"{name}_action")
    if tool is None:
        return None
    if isinstance(arguments, str):
        try:
            arguments = msgspec.json.decode(arguments, type=dict[str, object])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return None
    verb, parameter = tool
    others = [value for key, value in arguments.items() if key not in _ASIDES] if name == verb else []
    value = arguments.get(parameter, others[0] if len(others) == 1 else None)
    if isinstance(value, bool) or not isinstance(value, str | int | float):  # a size may come as a number
        return None
    return Action(verb, str(value).lower())
