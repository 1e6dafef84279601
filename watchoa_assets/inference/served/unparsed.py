"""Signs that a server has left reasoning or a call in a reply's text. Reading either is the server's job."""

import re

from watchoa_assets.inference.backend import Tools

PARSE_REASONING = (
    "serve the model with a reasoning parser (vLLM: --reasoning-parser; llama.cpp: --jinja --reasoning-format deepseek)"
)
PARSE_CALLS = (
    "serve the model with a tool parser (vLLM: --enable-auto-tool-choice --tool-call-parser; llama.cpp: --jinja)"
)

_RAW_REASONING = re.compile(
    r"<\|channel\|?>|<channel\|>|\[/?THINK\]|</?seed:think>|◁/?think▷|<\|(START|END)_THINKING\|>"
    r"|\A\s*analysis[^\s:,.]|assistant(final|commentary|analysis)"  # gpt-oss's channels, less their special tokens
)
_CALL_TAG = re.compile(r"[<\[][|｜]?(\w+:)?(tool.?call|function.?call|function[= ]|invoke |python_tag)", re.I)


def has_raw_reasoning(text: str) -> bool:
    """In a form other than <think>, which those who read a reply know to pass over."""
    return _RAW_REASONING.search(text) is not None


def is_in_thought(text: str) -> bool:
    return "<think>" in text.rpartition("</think>")[2]


def has_call_tag(text: str) -> bool:
    return _CALL_TAG.search(_spoken(text)) is not None


def has_bare_call(text: str, tools: Tools) -> bool:
    """A tool's name as the value of a key, or with arguments after it."""
    names = "|".join(re.escape(tool["function"]["name"]) for tool in tools)
    return re.search(rf"""[:=]\s*["']({names})["']|\b({names})([(\[]|["'>]?:?\s*[{{<])""", _spoken(text)) is not None


def _spoken(text: str) -> str:
    return text.rpartition("</think>")[2].partition("<think>")[0]
