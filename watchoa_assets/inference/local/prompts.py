"""Conversations to the tokens that a deployment would send."""

from collections.abc import Iterator, Sequence
from typing import Any

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import ModelConfig
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.local.habits import Habits, fitted, habits_of
from watchoa_assets.inference.local.template import ChatTemplate
from watchoa_assets.inference.local.thoughts import marks_of
from watchoa_assets.inference.messages import as_text

_END_CHARACTERS, _OVERLAP_TOKENS = 300, 8


class Prompter:
    def __init__(self, tokenizer: Any, config: ModelConfig | None = None) -> None:
        self.tokenizer = tokenizer
        self.template = ChatTemplate(tokenizer, config or ModelConfig())
        self.thoughts = marks_of(self.template)
        self._habits: dict[bool, Habits] = {}  # with tools and without, for which a model may have two templates

    def text(self, turns: Sequence[Turn], tools: Tools | None = None) -> str:
        if not self.template.source:
            return "".join(f"{turn.role.title()}: {turn.content}\n\n" for turn in map(as_text, turns)) + "Assistant:"
        if bool(tools) not in self._habits:
            self._habits[bool(tools)] = habits_of(self.template, tools)
        messages = fitted(turns, self._habits[bool(tools)])
        return self.template.render([self.thoughts.apart(each) for each in messages], tools)

    def tokens(self, text: str) -> list[int]:
        """A template writes its own start token, so the tokenizer must not add another."""
        return list(self.tokenizer(text, add_special_tokens=not self.template.source, verbose=False)["input_ids"])

    def continued(self, text: str, tokens: list[int], continuations: Sequence[str]) -> Iterator[list[int]]:
        """The tokens of `text` with each continuation. Only its end is tokenized again, if that lines up."""
        end = text[-_END_CHARACTERS:]
        end_tokens = self.tokens(end)
        settled = end_tokens[:-_OVERLAP_TOKENS]
        lines_up = bool(settled) and end_tokens[-2 * _OVERLAP_TOKENS :] == tokens[-2 * _OVERLAP_TOKENS :]
        for continuation in continuations:
            longer = self.tokens(end + continuation)
            if lines_up and longer[: len(settled)] == settled:
                yield tokens[:-_OVERLAP_TOKENS] + longer[len(settled) :]
            else:
                yield self.tokens(text + continuation)
