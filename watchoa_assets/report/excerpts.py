"""Other people's text on a page: cut to a length, with quotations highlighted."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from html import escape

from markupsafe import Markup

# Characters that would not show, or that would reverse the text after them.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def clipped(text: str, most: int) -> str:
    """The middle is what goes, since a reply ends with its action and a task with its price."""
    if len(text) > most + 50:
        text = f"{text[: most // 2]} [… {len(text) - most:,} characters left out …] {text[most // 2 - most :]}"
    return visible(text)


def visible(text: str) -> str:
    return text if text.isprintable() else _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def marked(text: str, quotes: Iterable[str] = (), most: int | None = None) -> Markup:
    """Escaped text, with each of `quotes` in a `<mark>`, whatever its letter case."""
    text = clipped(text, most or len(text))
    if (pattern := _pattern(tuple(quotes))) is None:
        return Markup(escape(text))
    pieces = pattern.split(text)
    return Markup("".join(f"<mark>{escape(each)}</mark>" if at % 2 else escape(each) for at, each in enumerate(pieces)))


def around(text: str, quotes: Iterable[str], most: int) -> Markup:
    """As `marked`, but what is kept of a long text is the part around the first quotation."""
    pattern = _pattern(tuple(quotes))
    if len(text) <= most + 50 or not (found := pattern and pattern.search(text)):
        return marked(text, quotes, most)
    start = max(min(found.start() - most // 2, len(text) - most), 0)
    end = max(start + most, found.end())
    return "… " * bool(start) + marked(text[start:end], quotes) + " …" * (end < len(text))


def prose(text: str, most: int = 6000) -> Markup:
    """A sentence of watchoa's, with what stands in backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escape(clipped(text, most))))


def notable(values: Sequence[str], most: int | None, wanted: Iterable[str | None]) -> list[str]:
    """The first `most` values, and any later one that is `wanted`."""
    kept = {each.lower() for each in wanted if each}
    return [value for at, value in enumerate(values) if most is None or at < most or value.lower() in kept]


@lru_cache(maxsize=64)
def _pattern(quotes: tuple[str, ...]) -> re.Pattern[str] | None:
    wanted = sorted({quote.strip() for quote in quotes} - {""}, key=lambda quote: (-len(quote), quote))
    return re.compile(f"({'|'.join(map(_whole, wanted))})", re.IGNORECASE) if wanted else None


def _whole(quote: str) -> str:
    """The size "s" is not the first letter of "shoes". Scripts without spaces have no such edges."""
    body = r"\s+".join(re.escape(word).replace("'", "['’]?") for word in quote.split())
    before, after = (character.isalnum() and character < "\u0e00" for character in (quote[0], quote[-1]))
    return r"(?<![^\W_])" * before + body + r"(?![^\W_])" * after
