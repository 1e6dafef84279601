"""What can be asked of a model, wherever it runs. `opening.open_backend` gives a `Backend`."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol

import msgspec

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.inference.identity import Identity

StopRule = Callable[[str], int | None]  # the index just past the first complete action, if there is one yet
Tools = Sequence[Mapping[str, Any]]  # in OpenAI's format
JsonSchema = Mapping[str, Any]
Finish = Literal["stop", "action", "length", "error"]

CANNOT_SEE = "the endpoint does not take these images"  # how the error for such a request starts


class Request(msgspec.Struct, frozen=True):
    key: str  # with `sample`, it names the completion and seeds its sampling
    turns: tuple[Turn, ...]
    sample: int = 0
    draft: Turn | None = None  # a guess at the reply: it can save time, and never changes the result
    tools: Tools | None = None  # its own, in place of those for all requests
    schema: JsonSchema | None = None  # narrower than the one asked for, which a local model is held to instead


class Completion(msgspec.Struct, frozen=True):
    key: str
    sample: int
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: Finish = "stop"
    error: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    transient: bool = False  # the error was the endpoint's, so asking again may succeed
    refused: tuple[str, ...] = ()  # settings that the endpoint would not take, and that were left out
    tokens: tuple[int, ...] = ()  # all that a local model generated
    signatures: tuple[str, ...] = ()  # as in `SignedTurn`


class Question(msgspec.Struct, frozen=True):
    """How likely is each continuation of a reply that opens with `lead`?"""

    key: str
    turns: tuple[Turn, ...]
    continuations: tuple[str, ...]
    lead: str = ""


class Scores(msgspec.Struct, frozen=True):
    key: str
    log_probabilities: tuple[float, ...] = ()  # natural logarithms, one for each continuation; none after an error
    error: str | None = None


class Backend(Protocol):
    identity: Identity
    notices: list[str]  # what a user should know about how it ran, such as a fallback

    def generate(
        self,
        requests: Sequence[Request],
        settings: GenerationConfig,
        stop: StopRule | None = None,
        tools: Tools | None = None,
        schema: JsonSchema | None = None,
    ) -> Iterator[Completion]:
        """One completion for each request, in the order that they finish. `settings.samples` is the caller's to expand.

        `stop` counts only under `settings.stop_after_action`. `schema` asks for a JSON object, and the caller still
        validates it: not every model can be held to one.
        """

    def score(self, questions: Sequence[Question], tools: Tools | None = None) -> Iterator[Scores]:
        """One result for each question, in the order that they finish. An endpoint cannot score."""


def failed(request: Request, error: str, prompt_tokens: int | None = None, transient: bool = False) -> Completion:
    return Completion(request.key, request.sample, "", (), "error", error, prompt_tokens, None, transient)


def notify(notices: list[str], notice: str) -> None:
    """Say a thing once, on standard error."""
    if notice not in notices:
        notices.append(notice)
        logging.getLogger("watchoa").warning("%s", notice)
