"""Holds a reply to a JSON schema, by ruling out each token that would leave it."""

import json
from functools import cached_property
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch
from numpy.typing import NDArray

from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import JsonSchema

TOKENS_TO_CLOSE = 384  # past `max_new_tokens`, for the keys and choices that an answer still lacks
_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
_LIMITS = llguidance.LLParserLimits(initial_lexer_fuel=10**9, step_lexer_fuel=10**8, max_grammar_size=10**8)


def vocabulary_of(tokenizer: Any, name: str) -> llguidance.LLTokenizer:
    try:
        return llguidance.hf.from_tokenizer(tokenizer)
    except ValueError as error:
        raise ModelError(f"{name} cannot be held to a schema: {error}. Serve it, and give base_url.") from error


class Constraint:
    def __init__(self, vocabulary: llguidance.LLTokenizer, schema: JsonSchema) -> None:
        self._vocabulary, self._schema = vocabulary, schema

    @cached_property
    def _matcher(self) -> llguidance.LLMatcher:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(json.dumps(self._schema), overrides=_LAYOUT)
        return llguidance.LLMatcher(self._vocabulary, grammar, log_level=0, limits=_LIMITS)

    @property
    def error(self) -> str:
        return self._matcher.get_error()

    def masked(self, logits: torch.Tensor, closing: bool) -> torch.Tensor:
        """`closing` ends free text at once, and a list after its item. Every other choice stays the model's."""
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(logits)] > 0
        kept = (self._closing(allowed) if closing else []) or np.flatnonzero(allowed)
        masked = torch.full_like(logits, -torch.inf)
        masked[kept] = logits[kept]
        return masked

    def _closing(self, allowed: NDArray[np.bool_]) -> list[int]:
        """A mark at a time, since a token such as `},` would also open the next item. A number is never cut."""
        quote, brace, bracket, comma, digit = (self._vocabulary.greedy_tokenize(mark)[0] for mark in '"}],0')
        if allowed.mean() > 1 / 4:  # within free text
            return [quote] * bool(allowed[quote])
        if allowed[digit]:
            return []
        return [bracket] if allowed[bracket] and allowed[comma] else [brace] * bool(allowed[brace])

    def ends_with(self, token: int) -> bool:
        """Takes the token that was chosen, and says whether no other can follow."""
        self._matcher.consume_token(token)
        return self._matcher.is_stopped()
