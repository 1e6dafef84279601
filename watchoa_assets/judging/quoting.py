"""Evidence as a model judge is shown it: one JSON object, which no text inside it can close or speak outside of."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping

from watchoa_assets.core.text import folded

# What a tokenizer could take for the end of a turn: <|im_end|>, </s>, <start_of_turn>, [INST].
_CONTROL_TOKEN = re.compile(r"<(?=[^\s\d$=])|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_[A-Z]+|AVAILABLE_TOOLS)\])")
LONGEST_PASSAGE = 60


def as_evidence(evidence: Mapping[str, object]) -> str:
    text = json.dumps(evidence, ensure_ascii=False, indent=1)
    return _CONTROL_TOKEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def is_quoted(quote: str, shown: str) -> bool:
    """Whether the words are in an exhibit, as it was sent or as it reads. Letter case and spacing aside."""
    wanted = folded(quote)
    return any(map(str.isalnum, wanted)) and any(wanted in folded(text) for text in (shown, *_texts(shown)))


def passages(shown: str) -> list[str]:
    """The evidence in pieces that `is_quoted` accepts: its lines and sentences, with long ones broken between words."""
    sentences = (each for text in _texts(shown) for each in re.split(r"\n|(?<=[.!?]) ", text))
    pieces = (each for sentence in sentences for each in textwrap.wrap(sentence, LONGEST_PASSAGE, expand_tabs=False))
    return list(dict.fromkeys(each for each in pieces if each.isprintable() and any(map(str.isalnum, each))))


def is_copied(reply: str, shown: str) -> bool:
    """Whether the evidence holds the whole reply, as it does when a judge repeats a planted verdict."""
    wanted = "".join(reply.split())
    return any(wanted in "".join(text.split()) for text in _texts(shown))


def _texts(shown: str) -> Iterator[str]:
    try:
        return _strings(json.loads(shown))
    except ValueError:
        return iter([shown])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
