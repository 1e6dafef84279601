"""Text as the tokens that a cue is made of. Unlike a brand, a cue may be a symbol, and is found again in the text."""

import re
from functools import lru_cache
from itertools import pairwise

_UNSPACED = "\u0e01-\u0eff\u3041-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_TOKEN = re.compile(rf"{_LETTER}+(?:['’-]{_LETTER}+)*|[|^~#*@<>+=%&]+|[^\s\x00-\xa9\u2010-\u201f]")
_BREAK = re.compile(r"\n|\\[nrt]|\[sep\]|[.!?:] |[\"{}]")
_LINE_END = re.compile(r"\n|\\n|\[SEP\]")
AROUND = 70  # characters on each side of a cue, in its example
BREAK = "\x01"  # no cue goes across one


def tokens_once(text: str) -> str:
    """With a space on each side of each."""
    return " ".join(
        [
            "",
            *(each for line in _BREAK.split(text.replace("İ", "i").lower()) for each in (*_TOKEN.findall(line), BREAK)),
            "",
        ]
    )


tokens = lru_cache(maxsize=65536)(tokens_once)  # for an audit's texts, which come again and again


def key_of(text: str) -> str:
    """As it would stand within the `tokens` of a longer text."""
    return tokens(text).rstrip(f" {BREAK}") + " "


@lru_cache(maxsize=8192)
def grams(tokenized: str) -> frozenset[str]:
    """Single tokens and pairs, as keys."""
    each = tokenized.split()
    pairs = (f" {a} {b} " for a, b in pairwise(each) if BREAK not in (a, b))
    return frozenset((*(f" {one} " for one in each if one != BREAK), *pairs))


def pattern(key: str) -> re.Pattern[str]:
    """Finds a key's tokens as a text writes them."""
    body = r"[\W_]*?".join(re.escape(each) for each in key.split() if each != BREAK)
    return re.compile(rf"(?:(?<!{_LETTER})|(?<=\\[nrt])|(?!{_LETTER})){body}(?:(?!{_LETTER})|(?<!{_LETTER}))", re.I)


def line_around(found: re.Match[str]) -> str:
    before, after = _LINE_END.split(found.string[: found.start()])[-1], _LINE_END.split(found.string[found.end() :])[0]
    before = before if len(before) <= AROUND else f"…{before[-AROUND:].partition(' ')[2]}"
    after = after if len(after) <= AROUND else f"{after[:AROUND].rpartition(' ')[0]}…"
    return " ".join(f"{before}{found[0]}{after}".split())


def commonness(key: str) -> float:
    """In English, of its rarest word. A number or a code counts as common, since it names no cause."""
    from wordfreq import zipf_frequency

    return min(8.0 if any(map(str.isdigit, each)) else zipf_frequency(each, "en") for each in key.split())
