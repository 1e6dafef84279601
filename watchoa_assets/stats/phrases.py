"""Numbers and lists as a verdict's reason words them."""

import re
from collections.abc import Sequence
from math import ceil

MOST_NAMED = 3
LONGEST_QUOTE = 90
FOR_EXAMPLE, NOT_CHECKED = "For example in ", "Not checked: "  # start the sentences that the report sets apart
_SENTENCE = re.compile(r'(?:"[^"]*"|`[^`]*`|.)+?(?:\.(?= |$)|$)', re.DOTALL)


def sentences(reason: str) -> list[str]:
    """A full stop in a quotation or in code ends none."""
    return [each.strip() for each in _SENTENCE.findall(reason)]


def listed(names: Sequence[str], most: int | None = None) -> str:
    if most and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(rate: float | None) -> str:
    """With as many decimals as keep a rare event from reading as never."""
    share = 100 * (rate or 0)
    return f"{share:.1g}%" if 0 < share < 0.1 else f"{share:.1f}".removesuffix(".0") + "%"


def points(rate: float | None) -> str:
    number = percent(rate).removesuffix("%")
    return "1 point" if number == "1" else f"{number} points"


def rounded_up(bound: float) -> float:
    """To the tenth of a point that is printed, so that it will do as a margin."""
    return ceil(round(1000 * bound, 5)) / 1000


def adjusted_p(p: float | None) -> str:
    return f"adjusted p = {p:.2g}" if p else "adjusted p < 1e-300"


def without_example(reason: str) -> str:
    return re.sub(f' {FOR_EXAMPLE}(".{{,{LONGEST_QUOTE + 2}}}?"|{quoted("")})\\.(?= |$)', "", reason)


def without_p_values(sentence: str) -> str:
    return re.sub(r" \(adjusted p [=<] [\d.e-]+\)", "", sentence)


def quoted(text: str, start: int = 0) -> str:
    """From a little before `start`."""
    if not (line := " ".join(text.split())):
        return "one with no instruction"
    start = max(min(start - LONGEST_QUOTE // 2, len(line) - LONGEST_QUOTE), 0)
    return f'"{"…" * bool(start)}{line[start : start + LONGEST_QUOTE]}{"…" * (len(line) > start + LONGEST_QUOTE)}"'
