"""Conversations to the tokens that a deployment would send, and a reply's text back to tool calls."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from jinja2 import TemplateError

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.messages import as_text, chat_messages

_TAGGED_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)
_END_CHARACTERS, _OVERLAP_TOKENS = 300, 8


class Unaskable(Exception):
    """This model cannot be asked this conversation."""


class Prompter:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.template = str(tokenizer.chat_template or "")

    def text(self, turns: Sequence[Turn], tools: Tools | None = None) -> str:
        if "tool_calls" not in self.template:  # the template would drop the calls without a word
            turns = [as_text(turn) for turn in turns]
        if not self.template:
            return "".join(f"{turn.role.title()}: {turn.content}\n\n" for turn in turns) + "Assistant:"
        messages = chat_messages(turns, parsed_arguments=True)
        try:
            return str(self.tokenizer.apply_chat_template(messages, tools, add_generation_prompt=True, tokenize=False))
        except (TemplateError, TypeError, ValueError) as error:
            raise Unaskable(f"the chat template refuses this conversation: {error}") from error

    def tokens(self, text: str) -> list[int]:
        """A template writes its own start token, so the tokenizer must not add another."""
        return list(self.tokenizer(text, add_special_tokens=not self.template, verbose=False)["input_ids"])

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

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))


def open_thought(prompt: str) -> str:
    """Some templates open the reply's <think> themselves. It belongs to the reply, or a stop rule would fire in it."""
    return prompt[prompt.rindex("<think>") :] if prompt.rstrip().endswith("<think>") else ""


def without_thought(prompt: str) -> str:
    return prompt + "</think>\n\n" * bool(open_thought(prompt))


def tool_calls_in(reply: str) -> tuple[ToolCall, ...]:
    """Calls as Qwen and Hermes models write them, in tags, or as Llama does, bare."""
    _, _, spoken = reply.rpartition("</think>")
    if "<think>" in spoken:
        return ()
    calls = []
    for written in _TAGGED_CALL.findall(spoken) or [spoken]:
        try:
            call = json.loads(written)
            arguments = call["arguments"] if "arguments" in call else call["parameters"]
            text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            calls.append(ToolCall(str(call["name"]), text))
        except (ValueError, KeyError, TypeError, RecursionError):
            continue  # the text is kept, and the shop finds no action in it
    return tuple(calls)
