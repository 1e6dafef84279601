"""A conversation, as readers find it and as checkpoints are asked it."""

from collections.abc import Callable
from typing import Literal

import msgspec

Role = Literal["system", "user", "assistant", "tool"]


class ToolCall(msgspec.Struct, frozen=True):
    """`arguments` is JSON text, verbatim, so it may be malformed. Call ids are random and are not kept."""

    name: str
    arguments: str


class Turn(msgspec.Struct, frozen=True):
    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()


class IllustratedTurn(Turn, frozen=True):
    """A turn with images after its text. Each gives its `data:` URL when called, so only those in flight are held."""

    images: tuple[Callable[[], str], ...] = ()


class SignedTurn(Turn, frozen=True):
    """A reply whose endpoint wants something back with each of its calls, such as Gemini's thought signature."""

    signatures: tuple[str, ...] = ()  # one for each call, opaque to all but that endpoint


Turns = tuple[Turn, ...]
