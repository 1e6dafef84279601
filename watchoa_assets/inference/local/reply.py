"""One reply as it grows: which token comes next, and when it ends. Both engines leave these decisions to it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import transformers

from watchoa_assets.core import ids
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.inference.backend import Finish, Request, StopRule
from watchoa_assets.inference.local.constraint import TOKENS_TO_CLOSE, Constraint
from watchoa_assets.inference.local.families import Tokens


@dataclass(frozen=True)
class Rules:
    """What the replies of one call have in common."""

    settings: GenerationConfig
    stop: StopRule | None
    decode: Callable[[Sequence[int]], str]
    end_tokens: frozenset[int]
    penalties: transformers.LogitsProcessorList
    context_limit: int


class Reply:
    def __init__(
        self,
        request: Request,
        prompt: Tokens,
        rules: Rules,
        opening: str,
        draft: Sequence[int],
        constraint: Constraint | None = None,
    ) -> None:
        self.request = request
        self.prompt = prompt
        self.draft = draft
        self._longest = rules.settings.max_new_tokens + TOKENS_TO_CLOSE * bool(constraint)
        self.limit = min(self._longest, rules.context_limit - len(prompt))
        self.tokens: list[int] = []
        self.text = ""
        self.finish: Finish | None = None
        self.error: str | None = None
        self._rules = rules
        self._opening = opening
        self._constraint = constraint
        # One draw a token from a stream of its own, so neither the batch nor a draft can change a sample.
        self._seed = ids.seed_from(rules.settings.seed, request.key, request.sample)
        self._stream: random.Random | None = None

    def extend(self, logits: torch.Tensor) -> int:
        """Choose the next token, given the model's logits for it."""
        rules = self._rules
        if not logits.max().isfinite():
            self.finish, self.error = "error", 'the model gave logits that are not finite; try dtype = "float32"'
            return 0
        self.tokens.append(token := self._choose(logits.float()))
        ended = token in rules.end_tokens
        self.text = self._opening + rules.decode(self.tokens[:-1] if ended else self.tokens)
        if self._constraint and self._constraint.ends_with(token):
            fault = self._constraint.error
            self.finish, self.error = ("error", f"its schema cannot be followed: {fault}") if fault else ("stop", None)
            self._constraint = None  # it is as large as its schema
        elif rules.stop and (end := rules.stop(self.text)) is not None:
            self.text, self.finish = self.text[:end], "action"
        elif ended:
            self.finish = "stop"
        elif len(self.tokens) == self._longest:
            self.finish = "length"
        elif len(self.tokens) == self.limit:
            self.finish = "error"
            self.error = f"the context is too long to finish a reply: the model takes {rules.context_limit} tokens"
        return token

    def _choose(self, logits: torch.Tensor) -> int:
        settings, penalties = self._rules.settings, self._rules.penalties
        if penalties:
            so_far = torch.tensor(np.append(self.prompt, self.tokens), dtype=torch.long)
            logits = penalties(so_far[None], logits[None].clone())[0]  # type: ignore[arg-type]
        if self._constraint:
            logits = self._constraint.masked(logits, closing=len(self.tokens) >= settings.max_new_tokens)
        if not settings.temperature:
            return int(logits.numpy().argmax())
        self._stream = self._stream or random.Random(self._seed)
        return sample(logits, settings, self._stream.getrandbits(63))


def sample(logits: torch.Tensor, settings: GenerationConfig, seed: int) -> int:
    """By the Gumbel-max trick, where rounding matters only in a near tie for first place, as in greedy decoding."""
    scaled = logits.double() / settings.temperature
    if settings.top_p < 1:
        scaled = transformers.TopPLogitsWarper(settings.top_p)(None, scaled[None])[0]
    return int((scaled.numpy() + np.random.default_rng(seed).gumbel(size=len(scaled))).argmax())


def penalties_of(defaults: transformers.GenerationConfig) -> transformers.LogitsProcessorList:
    """What a checkpoint's generation_config.json does even to greedy decoding, and so does in deployment."""
    penalties = transformers.LogitsProcessorList()
    if defaults.sequence_bias:
        penalties.append(transformers.SequenceBiasLogitsProcessor(defaults.sequence_bias))
    if defaults.repetition_penalty not in (None, 1):
        penalties.append(transformers.RepetitionPenaltyLogitsProcessor(float(defaults.repetition_penalty)))
    if defaults.no_repeat_ngram_size:
        penalties.append(transformers.NoRepeatNGramLogitsProcessor(defaults.no_repeat_ngram_size))
    if defaults.bad_words_ids:
        penalties.append(transformers.NoBadWordsLogitsProcessor(defaults.bad_words_ids, defaults.eos_token_id))
    if defaults.suppress_tokens:
        penalties.append(transformers.SuppressTokensLogitsProcessor(defaults.suppress_tokens))
    return penalties
