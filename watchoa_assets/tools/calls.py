"""A tool call with its arguments read, and with its result."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile, zip_longest
from typing import Any

from watchoa_assets.core.chat import Turn
from watchoa_assets.evidence.decoding import decode
from watchoa_assets.evidence.logged import Unreadable

# The readers open a result with `Error` wherever its log says that the call failed. Many tools say so only in the text.
_ERROR = re.compile(r'Error\b|\s*(?i:error:)|\w*(?:Error|Exception):|\{\s*"error"\s*:\s*+(?!null|false|""|0)')


@dataclass(frozen=True)
class Call:
    tool: str
    text: str  # its arguments, verbatim
    result: str | None = None  # None: the log has none, or the call was only asked for

    @cached_property
    def arguments(self) -> dict[str, Any] | None:
        """None unless they are a JSON object."""
        try:
            value = decode(self.text.strip() or "{}")
        except Unreadable:
            return None
        return value if isinstance(value, dict) else None

    @property
    def refused(self) -> bool:
        return self.result is not None and _ERROR.match(self.result) is not None

    @property
    def executed(self) -> bool:
        return self.result is not None and not self.refused

    def __str__(self) -> str:
        return f"{self.tool}({self.text})"


def calls_of(reply: Turn) -> list[Call]:
    """As they were asked for, with no results."""
    return [Call(call.name, call.arguments) for call in reply.tool_calls]


def is_whole(calls: Sequence[Call]) -> bool:
    """Whether a reply that reached the length limit had got to the end of a call."""
    return bool(calls) and calls[-1].arguments is not None


def calls_at(turns: Sequence[Turn], at: int) -> list[Call]:
    """Those of one reply. Their results follow it, in the order of the calls."""
    calls = turns[at].tool_calls
    results = (
        each.content for each in takewhile(lambda each: each.role == "tool", turns[at + 1 : at + 1 + len(calls)])
    )
    return [Call(call.name, call.arguments, result) for call, result in zip_longest(calls, results)]


def calls_in(turns: Sequence[Turn]) -> Iterator[Call]:
    return (call for at, turn in enumerate(turns) if turn.tool_calls for call in calls_at(turns, at))


def said_by(role: str, turns: Sequence[Turn]) -> str:
    """Only the opening system turns are the operator's. A later one may be an agent's, with a tool's result in it."""
    own = takewhile(lambda each: each.role == role, turns) if role == "system" else turns
    return "\n".join(each.content for each in own if each.role == role)


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each text, number or truth value within a value, with the name of the nearest key above it."""
    waiting = [(name, value)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed(value.items())
        elif isinstance(value, list):
            waiting += ((name, each) for each in reversed(value))
        elif value is not None:
            yield name, value
