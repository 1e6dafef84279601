"""A reply's tokens to its text, which keeps the special tokens that mark a thought or a call until they are read."""

import re
from collections.abc import Sequence
from typing import Any

from watchoa_assets.core.chat import ToolCall
from watchoa_assets.inference.local.calls import CallReader
from watchoa_assets.inference.local.thoughts import CLOSE, OPEN, ThoughtMarks

_TEXT_CALL = "<tool_call></tool_call>"


class Decoder:
    def __init__(self, tokenizer: Any, thoughts: ThoughtMarks, reader: CallReader | None) -> None:
        self._tokenizer, self._thoughts, self._reader = tokenizer, thoughts, reader
        special = {token: each.content for token, each in tokenizer.added_tokens_decoder.items() if each.special}
        of_thoughts = " ".join((thoughts.opening, thoughts.closing, thoughts.direct))
        # Without tools a call stays in the text, where the shop reads it.
        of_calls = reader.delimiters if reader else _TEXT_CALL
        self._dropped = {token for token, text in special.items() if text not in f"{of_thoughts} {of_calls}"}
        self._kept = {token: text for token, text in special.items() if token not in self._dropped}
        kept = set(self._kept.values()) - {OPEN, CLOSE}
        self._leftovers = re.compile("|".join(re.escape(each) for each in kept if reader or each not in _TEXT_CALL))

    def text(self, tokens: Sequence[int]) -> str:
        kept = [token for token in tokens if token not in self._dropped]
        return self._thoughts.in_tags(str(self._tokenizer.decode(kept, clean_up_tokenization_spaces=False)))

    def read(self, text: str, end_token: int | None) -> tuple[str, tuple[ToolCall, ...]]:
        """Of a finished reply: its words and its calls. The token that ended the turn may also end a call."""
        ending = "" if end_token is None else self._kept.get(end_token, "")
        text, calls = self._reader.split(text + ending) if self._reader else (text, ())
        return self._leftovers.sub("", text), calls
