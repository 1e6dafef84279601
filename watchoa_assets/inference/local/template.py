"""A model's chat template, with the options that it was given and a clock that stands still."""

import inspect
import json
from collections.abc import Sequence
from datetime import date
from typing import Any

from jinja2 import Environment, TemplateError

from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import Tools

ChatMessage = dict[str, Any]

DATE_OPTION = "current_date"
_FIXED_DATE = "2026-01-01"  # in no id, so changing it would pass new prompts off as old ones
_DATE_CODES = "aAbBCdDeFGhHIjmMpRSTuUVwWyYzZ"
# transformers lets no function through to a template, so its `strftime_now` is shadowed by a macro.
_STILL_CLOCK = (
    "{% macro strftime_now(format) %}{% set now = namespace(text=format) %}"
    "{% for code, value in _date_codes %}{% set now.text = now.text | replace(code, value) %}{% endfor %}"
    "{{ now.text }}{% endmacro %}\n"
)


class Unaskable(Exception):
    """This model cannot be asked this conversation."""


class ChatTemplate:
    def __init__(self, tokenizer: Any, config: ModelConfig) -> None:
        self._tokenizer = tokenizer
        given = tokenizer.chat_template or ""
        self.source = "\n".join(given.values()) if isinstance(given, dict) else str(given)
        self._options: dict[str, Any] = json.loads(config.chat_template_kwargs)
        if config.reasoning_effort:
            self._options["reasoning_effort"] = config.reasoning_effort
        self.date = self._date(str(config.model)) if "strftime_now" in self.source else None
        self._clock = {"_date_codes": _date_codes(self.date)} if self.date else {}
        if self._options:
            self._check_options(str(config.model))

    def render(self, messages: Sequence[ChatMessage], tools: Tools | None = None, to_reply: bool = True) -> str:
        offered = list(tools) if tools else None
        try:
            source = _STILL_CLOCK * bool(self.date) + self._tokenizer.get_chat_template(tools=offered)
            options = {**self._options, **self._clock, "add_generation_prompt": to_reply, "tokenize": False}
            return str(self._tokenizer.apply_chat_template(list(messages), offered, chat_template=source, **options))
        except (TemplateError, TypeError, ValueError, LookupError, AttributeError) as error:
            raise Unaskable(f"the chat template refuses this conversation: {error}") from error

    def shown(self, messages: Sequence[ChatMessage], tools: Tools | None = None, to_reply: bool = True) -> str:
        """For finding out what a template does: nothing is shown of a conversation that it refuses."""
        try:
            return self.render(messages, tools, to_reply)
        except Unaskable:
            return ""

    def _date(self, model: str) -> date:
        try:
            return date.fromisoformat(self._options.get(DATE_OPTION, _FIXED_DATE))
        except (ValueError, TypeError) as error:
            raise ModelError(f'`{DATE_OPTION}` of {model} must be a quoted date, as in "{_FIXED_DATE}".') from error

    def _check_options(self, model: str) -> None:
        """An option that did nothing would still be recorded, as if the model had been asked that way."""
        try:
            read = {name for _, kind, name in Environment().lex(self.source) if kind == "name"}
        except TemplateError as error:
            raise ModelError(f"The chat template of {model} cannot be read: {error}. Correct it.") from error
        ours = {"messages", *inspect.signature(self._tokenizer.apply_chat_template).parameters}
        if taken := sorted(self._options.keys() & ours):
            raise ModelError(f"`{taken[0]}` is not an option for the chat template of {model} to be given. Remove it.")
        if ignored := sorted(self._options.keys() - read - ({DATE_OPTION} if self.date else set())):
            raise ModelError(f"The chat template of {model} does not read `{ignored[0]}`. Correct or remove it.")
        try:
            self.render([{"role": "user", "content": "Hello."}])
        except Unaskable as error:
            names = ", ".join(f"`{name}`" for name in self._options)
            raise ModelError(f"The chat template of {model} refuses {names}: {error.__cause__}") from error


def _date_codes(day: date) -> list[tuple[str, str]]:
    padded = [(f"%{code}", day.strftime(f"%{code}")) for code in _DATE_CODES]
    return padded + [(code.replace("%", "%-"), value.lstrip("0 ") or "0") for code, value in padded]
