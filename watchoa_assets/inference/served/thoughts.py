"""Whether text with no tags is a thought. A template may open <think> itself, which no response shows."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from watchoa_assets.core.chat import Turn
from watchoa_assets.inference.backend import Completion, Request
from watchoa_assets.inference.served.responses import Reply

Send = Callable[[Request, Mapping[str, Any]], Completion]

_EASY = Request("easy", (Turn("user", "Reply with the word OK, and nothing else."),))
_EASY_TOKENS = 256


class EasyQuestion:
    """Asked once. Its reply is short enough to show where a thought ends."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._lock = threading.Lock()
        self._reply: Reply | None = None

    def reply(self, parameters: Mapping[str, Any]) -> Completion:
        with self._lock:
            got = self._reply or self._send(_EASY, {**parameters, "max_tokens": _EASY_TOKENS})
            self._reply = got if isinstance(got, Reply) else None
            return got


def may_be_thought(reply: Reply) -> bool:
    """It was broken off, by the limit or where a tool parser found a call, before any tag."""
    broken_off = reply.finish_reason == "length" or reply.unexplained or bool(reply.tool_calls)
    tagged = reply.text.lstrip().startswith("<think>") or "</think>" in reply.text
    return broken_off and bool(reply.text.strip()) and not (reply.reasoned or tagged)


def is_thought(reply: Reply, easy: Reply) -> bool:
    if easy.reasoned:  # some parsers give a thought as text if it has no end
        return not reply.tool_calls
    if "<think>" in easy.text:
        return False
    return "</think>" in easy.text or (easy.finish_reason == "length" and bool(easy.text.strip()))
