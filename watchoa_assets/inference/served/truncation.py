"""Whether an endpoint has cut a context without saying so. Its count of the prompt's tokens gives it away."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from watchoa_assets.core import ids
from watchoa_assets.core.chat import IllustratedTurn, Turn
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.served.responses import Reply
from watchoa_assets.inference.served.thoughts import Send

_SMALLEST_WINDOW = 500  # a lower count is a placeholder, or leaves out what was cached
_FEWEST_TOKENS_A_WORD = 0.9
_TOKENS_ROUND_A_TURN = 32
_PADDING = " x x"
_CUT = (
    "the endpoint cut the context to {:,} tokens; serve the model with a longer one "
    "(Ollama: OLLAMA_CONTEXT_LENGTH or num_ctx)"
)


def why_not_whole(
    request: Request, parameters: Mapping[str, Any], reply: Reply, send: Send, ollama_window: Callable[[], int | None]
) -> str | None:
    if not (count := reply.prompt_tokens):
        return None
    # Templates may rightly drop the thoughts of earlier replies.
    words = sum(len(turn.content.split()) for turn in request.turns if turn.role != "assistant")
    if _SMALLEST_WINDOW <= count + reply.cached_tokens < words * _FEWEST_TOKENS_A_WORD:
        return _CUT.format(count)
    if reply.fingerprint != "fp_ollama":
        return None
    window = ollama_window()
    if window and count + (reply.completion_tokens or 0) > window:  # it made room for the reply
        return _CUT.format(window)
    if window and all(count + _most_tokens(turn, window) <= window for turn in request.turns):
        return None  # there was room for any turn that it might have dropped
    padded = send(_padded(request), {**parameters, "max_tokens": 1})
    if not padded.prompt_tokens:
        return f"it is not known whether the endpoint read the whole context: {padded.error or 'it gave no count'}"
    return None if padded.prompt_tokens > count else _CUT.format(count)


def _most_tokens(turn: Turn, window: int) -> int:
    return window if isinstance(turn, IllustratedTurn) else len(ids.canonical(turn)) + _TOKENS_ROUND_A_TURN


def _padded(request: Request) -> Request:
    """Ollama drops the oldest turn first, but never a system turn. If it was read, padding it raises the count."""
    turns = list(request.turns)
    oldest = next((at for at, turn in enumerate(turns) if turn.role != "system"), 0)
    turns[oldest] = replace(turns[oldest], content=turns[oldest].content + _PADDING)
    return replace(request, turns=tuple(turns))
