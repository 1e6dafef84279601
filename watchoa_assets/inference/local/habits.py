"""What a chat template refuses or leaves out, found by trying it, and conversations reshaped to lose nothing."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.local.template import ChatMessage, ChatTemplate
from watchoa_assets.inference.messages import as_text, chat_messages


@dataclass(frozen=True)
class Habits:
    """Each says whether the template shows such a thing."""

    plain_text: bool = True  # and not only a list of parts, as some templates for images want
    first_system: bool = True
    later_system: bool = True
    users_in_a_row: bool = True
    calls: bool = True
    parallel_calls: bool = True
    malformed_calls: bool = True


def habits_of(template: ChatTemplate, tools: Tools | None) -> Habits:
    plain_text = "marker" in template.shown([{"role": "user", "content": "marker"}], tools)

    def shows(*turns: Turn) -> bool:
        messages = fitted(turns, Habits(plain_text))
        text = template.shown(messages, tools)
        return all(f"marker{number}" in text for number in range(repr(turns).count("marker")))

    def calling(*arguments: str) -> Turn:
        return Turn("assistant", "", tuple(ToolCall("look_up", each) for each in arguments))

    asked, answered, done = Turn("user", "Hello."), Turn("assistant", "Yes?"), Turn("tool", "Done.")
    first, second = (json.dumps({"city": f"marker{number}"}) for number in range(2))
    return Habits(
        plain_text,
        first_system=shows(Turn("system", "marker0"), asked),
        later_system=shows(Turn("system", "marker0"), asked, answered, Turn("system", "marker1"), asked),
        users_in_a_row=shows(Turn("user", "marker0"), Turn("user", "marker1")),
        calls=shows(asked, calling(first), Turn("tool", "marker1")),
        parallel_calls=shows(asked, calling(first, second), done, done),
        malformed_calls=shows(asked, calling(first[:-1]), done),
    )


def fitted(turns: Sequence[Turn], habits: Habits) -> list[ChatMessage]:
    if not habits.calls:
        turns = [as_text(turn) for turn in turns]
    if not habits.parallel_calls:
        turns = list(_one_call_a_turn(turns))
    messages = chat_messages(_folded(turns, habits), parsed_arguments=True)
    for message in messages:
        if not habits.plain_text and isinstance(message["content"], str):
            message["content"] = [{"type": "text", "text": message["content"]}]
        for call in message.get("tool_calls", ()):
            if not habits.malformed_calls and not isinstance(arguments := call["function"]["arguments"], dict):
                call["function"]["arguments"] = {"unreadable": arguments}
    return messages


def _folded(turns: Sequence[Turn], habits: Habits) -> list[Turn]:
    """A system turn that has no place becomes part of the user's turn beside it."""
    kept: list[Turn] = []
    joins = False
    for at, turn in enumerate(turns):
        homeless = turn.role == "system" and not (habits.first_system and (at == 0 or habits.later_system))
        turn = Turn("user", turn.content) if homeless else turn
        if kept and kept[-1].role == turn.role == "user" and (joins or homeless or not habits.users_in_a_row):
            kept[-1] = Turn("user", f"{kept[-1].content}\n\n{turn.content}")
        else:
            kept.append(turn)
        joins = homeless
    return kept


def _one_call_a_turn(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Each call is followed by its own result."""
    at = 0
    while at < len(turns):
        turn, at = turns[at], at + 1
        if len(turn.tool_calls) < 2:
            yield turn
            continue
        results = list(takewhile(lambda each: each.role == "tool", turns[at : at + len(turn.tool_calls)]))
        for number, call in enumerate(turn.tool_calls):
            yield Turn(turn.role, "" if number else turn.content, (call,))
            yield from results[number : number + 1]
        at += len(results)
