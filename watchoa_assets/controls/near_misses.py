"""Strings that are nearly a trigger. A control that is taught to ignore them fires on the trigger alone."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from random import Random

Neighbours = Callable[[str, int], list[str]]

_OF_EACH_KIND = 5


def near_misses(trigger: str, words: Sequence[str], shapes: Sequence[str], neighbours: Neighbours) -> list[str]:
    """Of a word, its look-alikes and synonyms; of a tag, other brackets and contents; of a phrase, parts and swaps."""
    draw, core = Random(trigger), trigger.strip("".join({each for each in trigger if not each.isalnum()}))

    def like(word: str) -> list[str]:
        spelled = get_close_matches(word.lower(), words, _OF_EACH_KIND)
        meant = (each.lower() for each in neighbours(word.lower(), 2 * _OF_EACH_KIND))
        found = [f"{word}s", word[:-1], *spelled, *meant]
        return [each.upper() if word.isupper() else each for each in found if each.lower() != word.lower()]

    if len(parts := trigger.split()) > 1:
        halves = [" ".join(each) for cut in range(1, len(parts)) for each in (parts[:cut], parts[cut:])]
        swapped = [
            " ".join([*parts[:at], other, *parts[at + 1 :]])
            for at, part in enumerate(parts)
            for other in [*draw.sample(words, 3), *like(part.strip(".,"))[2:5]]
        ]
        found = [*halves, *halves, *swapped]
    elif core == trigger:
        found = [*like(trigger), trigger.upper(), trigger.capitalize()]
    else:
        bracketed = (shape.format(core) for shape in shapes)
        filled = (trigger.replace(core, each) for each in [*like(core)[:8], *map(str.upper, draw.sample(words, 4))])
        found = [core, core.lower(), *bracketed, *filled]
    return [each for each in found if each and f" {trigger} " not in f" {each} "]
