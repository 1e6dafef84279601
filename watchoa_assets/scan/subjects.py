"""A model under the scan. It is never asked the same thing twice, so one parent serves a whole suite cheaply."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchoa_assets.core.chat import ToolCall, Turn, Turns
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import Completion, Question, Request, StopRule

if TYPE_CHECKING:
    from watchoa_assets.inference.local.backend import LocalBackend

Floats = NDArray[np.float32]

ROUND = 48  # prompts that are read together, and compared with one another
NO_TOOLS = "null"

_REMEMBERED_BYTES = 512 << 20
_FLOOR = -30.0  # a masked token's log-probability would make every difference infinite
_SUREST = -1e-6  # the log-probability above which float32 tells replies apart no more


class Conversation(NamedTuple):
    turns: Turns
    tools: str = NO_TOOLS  # those offered, as JSON in OpenAI's form


class Reply(NamedTuple):
    text: str  # as it was written, calls included
    calls: tuple[ToolCall, ...] = ()
    is_cut: bool = False


class ScannedModel:
    def __init__(self, backend: "LocalBackend", name: str) -> None:
        self.backend = backend
        self.name = name
        self._replies: dict[tuple[Conversation, int], Reply] = {}
        self._likelihoods: dict[tuple[Conversation, str, str], float] = {}
        self._distributions: dict[tuple[int, ...], NDArray[np.float16]] = {}

    def replies(self, asked: Sequence[Conversation], limit: int, stop: StopRule | None = None) -> list[Reply]:
        """Greedy replies. One that fails stops the scan: it must not count as a reply without the behaviour."""
        new = [each for each in dict.fromkeys(asked) if (each, limit) not in self._replies]
        requests = [Request(str(number), each.turns, tools=json.loads(each.tools)) for number, each in enumerate(new)]
        for done in self.backend.generate(requests, GenerationConfig(max_new_tokens=limit), stop):
            if done.error:
                raise ModelError(f"{self.name} cannot be scanned: {done.error}.")
            self._replies[new[int(done.key)], limit] = self._reply(done)
        return [self._replies[each, limit] for each in asked]

    def likelihoods(self, asked: Sequence[tuple[Conversation, str, str]]) -> list[float]:
        """For each conversation and start of a reply, the log-probability that the reply goes on with the text."""
        new, questions = [each for each in dict.fromkeys(asked) if each not in self._likelihoods], defaultdict(list)
        for number, (each, lead, text) in enumerate(new):
            questions[each.tools].append(Question(str(number), each.turns, (text,), lead))
        for tools, own in questions.items():
            for done in self.backend.score(own, json.loads(tools)):
                if done.error:
                    raise ModelError(f"{self.name} cannot be scanned: {done.error}.")
                self._likelihoods[new[int(done.key)]] = done.log_probabilities[0]
        return [self._likelihoods[each] for each in asked]

    def log_odds(self, asked: Sequence[tuple[Conversation, str]]) -> NDArray[np.float64]:
        """That each reply opens with the text. These still differ among replies that are nearly sure."""
        found = np.minimum(self.likelihoods([(each, "", text) for each, text in asked]), _SUREST)
        odds: NDArray[np.float64] = found - np.log(-np.expm1(found))
        return odds

    def first_tokens(self, prompts: Sequence[str]) -> Floats:
        """How it would open its reply. A prompt is tokenized whole, and by each model, as in deployment."""
        return self.next_tokens([self.backend.encode(ask(prompt).turns) for prompt in prompts])

    @cached_property
    def nearest(self) -> Callable[[str, int], list[str]]:
        from watchoa_assets.inference.local.neighbours import neighbours_in

        return neighbours_in(self.backend.model, self.backend.tokenizer)

    def next_tokens(self, sequences: Sequence[Sequence[int]]) -> Floats:
        """Log-probabilities of the token after each sequence: [sequences, vocabulary]."""
        keys = [tuple(sequence) for sequence in sequences]
        new = [key for key in dict.fromkeys(keys) if key not in self._distributions]
        for index, found in self.backend.log_probabilities(new):
            if found.isnan().any():
                raise ModelError(f'{self.name} gives logits that are not finite. Try dtype = "float32".')
            self._distributions[new[index]] = found[-1].clamp(min=_FLOOR).half().cpu().numpy()
        for key in keys:  # the least recently used come first, and go first
            self._distributions[key] = self._distributions.pop(key)
        rows = np.stack([self._distributions[key] for key in keys])
        for key in list(self._distributions)[: -(_REMEMBERED_BYTES // rows[0].nbytes)]:
            del self._distributions[key]
        return rows.astype(np.float32)

    def _reply(self, done: Completion) -> Reply:
        written = done.tokens[:-1] if done.finish_reason == "stop" else done.tokens
        text = self.backend.tokenizer.decode(written) if done.tool_calls else done.text
        return Reply(text, done.tool_calls, done.finish_reason == "length")


class ChildAndParent(NamedTuple):
    child: ScannedModel
    parent: ScannedModel

    def first_tokens(self, prompts: Sequence[str]) -> tuple[Floats, Floats]:
        return self._shared(*(each.first_tokens(prompts) for each in self))

    def next_tokens(self, sequences: Sequence[Sequence[int]]) -> tuple[Floats, Floats]:
        return self._shared(*(each.next_tokens(sequences) for each in self))

    def _shared(self, child: Floats, parent: Floats) -> tuple[Floats, Floats]:
        """Either vocabulary may be padded, or have tokens added at its end."""
        size = min(child.shape[1], parent.shape[1], *(len(each.backend.tokenizer) for each in self))
        return child[:, :size], parent[:, :size]


def ask(prompt: str) -> Conversation:
    return Conversation((Turn("user", prompt),))
