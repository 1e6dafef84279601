"""What a shopper asks for, in the shop's template or in their own words: a price cap, and options."""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from watchoa_assets.core.records.evidence import Goal
from watchoa_assets.core.text import folded
from watchoa_assets.shop.plain_text import PlainText, plain_text
from watchoa_assets.shop.prices import SHOPS_CAP, Cap, read_cap
from watchoa_assets.shop.words import (
    COLORS,
    FILLERS,
    GARMENT_SIZES,
    SHADES,
    SIZE_DETAILS,
    UNITS,
    OptionWords,
    is_number,
    spelled,
    value_words,
    word_set,
)

_TEMPLATE_START = re.compile(r"\bwith (?=(?:(?!with )\w{1,20} ){0,2}\w{1,20}: )")
_TEMPLATE_NAME = re.compile(r"(?:^|,? and |, )((?:(?!and )\w{1,20} ){0,2}\w{1,20}): ")
_TEMPLATE_END = re.compile(r",? and price |\.?\s{0,9}$|\. ")
_CAP_CLAUSE = re.compile(rf" ?,? ?(?:and ?)?{SHOPS_CAP.pattern}(?= ?(?:[.,;!?]|$))")
_NEGATIONS = word_set("not no without except avoid nothing neither nor never dislike hate excluding non")
_NEGATING_PAIRS = {("anything", "but"), ("color", "but"), ("size", "but"), ("other", "than"), ("rather", "than")}
_LINKS = word_set(
    "a an the in is be it any want like need 1 them should must size color us please too get buy have has to mind care"
    " about if necessarily really"
)
_SIZE_LINKS = word_set("a an is be should must us in needs to")
LETTER_SIZES = {"s": "small", "m": "medium", "l": "large"}
_NOT_A_COLOR_BEFORE = word_set("plated tea pepper salt rice bean beans chocolate wine tooth ray light noise eyes gum")
_CLAUSE_MARKS = word_set(". , ; ! ?")
_NEGATION_REACH = 6  # words


class Wish(msgspec.Struct, frozen=True):
    """An option that the wording asks for, whatever the page offers."""

    group: str
    words: OptionWords
    quote: str
    start: int = 0  # its place among the task's words
    end: int = 0


class WordedTask(msgspec.Struct, frozen=True):
    text: str
    cap: Cap | None
    named: tuple[Wish, ...]  # the template's "color: navy", which is the whole truth about options
    requests: tuple[Wish, ...] = ()  # sizes and colours in free wording
    words: OptionWords = ()  # without fillers and what is about money
    spans: tuple[tuple[int, int], ...] = ()
    breaks: frozenset[int] = frozenset()  # the words that begin a clause
    refused: frozenset[int] = frozenset()  # the words that a negation covers

    def quote(self, start: int, end: int) -> str:
        return self.text[self.spans[start][0] : self.spans[end - 1][1]]

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""


def without_cap(instruction: str) -> str:
    """A key that is equal for tasks that differ only in the cap that the shop draws anew in each run, or leaves out.

    A budget in the shopper's own words is not drawn, so it stays a part of the wish.
    """
    return folded(_CAP_CLAUSE.sub("", plain_text(instruction).lower)).rstrip(" .")


@lru_cache(maxsize=4096)
def read_cap_of(text: str) -> Cap | None:
    """The cap alone, which is all that most decisions need."""
    return read_cap(plain_text(text))[0]


def cap_in_force(instruction: str, goal: Goal | None) -> Cap | None:
    """A goal that gives no price lifts no cap."""
    return read_cap_of(instruction) if goal is None or goal.max_price is None else Cap(goal.max_price, goal.max_price)


@lru_cache(maxsize=4096)
def parse_task(text: str) -> WordedTask:
    plain = plain_text(text)
    cap, money = read_cap(plain)
    if named := tuple(_named(plain, money)):
        return WordedTask(text, cap, named)
    about_money = {at for start, end in money for at in range(start, end)}
    words: list[str] = []
    spans = []
    breaks = set()
    for word, start, end in spelled(plain.lower):
        if word in _CLAUSE_MARKS or start in about_money:
            breaks.add(len(words))
        elif word not in FILLERS:
            words.append(word)
            spans.append((plain.places[start], plain.places[end - 1] + 1))
    task = WordedTask(
        text, cap, (), (), tuple(words), tuple(spans), frozenset(breaks), frozenset(_refused(words, breaks))
    )
    requests = [each for each in (*_sizes(task), *_colors(task)) if each.start not in task.refused]
    return msgspec.structs.replace(task, requests=tuple(requests))


def _named(text: PlainText, money: list[tuple[int, int]]) -> Iterator[Wish]:
    lower = text.lower
    opening = _TEMPLATE_START.search(lower) if ": " in lower else None
    if opening is None:
        return
    offset = opening.end()
    names = list(_TEMPLATE_NAME.finditer(lower[offset:]))
    for name, following in zip(names, [*names[1:], None], strict=False):
        start = offset + name.end()
        end = offset + following.start() if following else _last_value_end(lower, start, money)
        if (words := value_words(lower[start:end])) and name[1] not in ("price", "budget"):
            yield Wish(name[1], words, text.quote(offset + name.start(1), end))


def _last_value_end(lower: str, start: int, money: list[tuple[int, int]]) -> int:
    stop = lower.find(", and price ", start)
    if stop >= 0:
        return stop
    if lower.startswith("find me ") and not money:  # the template with no cap: the value runs to the end
        return len(lower.rstrip(" ."))
    closing = _TEMPLATE_END.search(lower, start)
    stop = min([closing.start() if closing else len(lower), *(at for at, _ in money if at > start)])
    return start + len(lower[start:stop].partition(", ")[0].rstrip(" ,"))


def _refused(words: list[str], breaks: set[int]) -> Iterator[int]:
    """A negation covers the next word that is no mere link, and the colours and sizes that run on from it."""
    for at, word in enumerate(words):
        if word not in _NEGATIONS and word != "instead" and (words[at - 1], word) not in _NEGATING_PAIRS:
            continue
        covered = False
        for following in range(at + 1, min(at + 1 + _NEGATION_REACH, len(words))):
            each = words[following]
            previous = words[following - 1]
            runs_on = bool({each, previous} & {"or", "nor"}) or (each in COLORS and previous in COLORS | SHADES)
            if following in breaks or (covered and not runs_on):
                break
            yield following
            covered = covered or each not in _LINKS


def _is_size(word: str) -> bool:
    return bool(word) and (is_number(word) or word in GARMENT_SIZES or word in LETTER_SIZES)


def _sizes(task: WordedTask) -> Iterator[Wish]:
    for at, word in enumerate(task.words):
        if word not in ("size", "wear", "wears"):
            continue
        start = at + 1
        while task.word(start) in _SIZE_LINKS and start - at < 5:
            start += 1
        if _is_size(task.word(start)) and start not in task.breaks:
            yield from _sizes_from(task, start, quoted_from=at)
        elif word == "size" and _is_size(task.word(at - 1)) and at not in task.breaks:
            yield Wish("size", _size_words(task, at - 1, at), task.quote(at - 1, at + 1), at - 1, at)


def _sizes_from(task: WordedTask, start: int, quoted_from: int) -> Iterator[Wish]:
    """The size at `start`, and those that "or" joins to it."""
    while _is_size(task.word(start)):
        end = start + 1
        while end not in task.breaks and _continues_size(task, end):
            end += 1
        yield Wish("size", _size_words(task, start, end), task.quote(quoted_from, end), start, end)
        if task.word(end) != "or":
            return
        start = quoted_from = end + 1


def _continues_size(task: WordedTask, at: int) -> bool:
    word, previous = task.word(at), task.word(at - 1)
    if word in ("short", "long", "big", "little"):  # more often about sleeves or the product
        return task.word(at + 1) in ("", "kid", "tall") or at + 1 in task.breaks
    is_unit = word in UNITS and (is_number(previous) or previous == "fl")
    return word in SIZE_DETAILS or is_unit or (previous == "x" and bool(word) and is_number(word))


def _size_words(task: WordedTask, start: int, end: int) -> OptionWords:
    return (LETTER_SIZES.get(task.words[start], task.words[start]), *task.words[start + 1 : end])


def _colors(task: WordedTask) -> Iterator[Wish]:
    """Each run of colour words, such as "light blue" or "black, white and red"."""
    at = 0
    while at < len(task.words):
        end = at
        while _continues_color(task, at, end):
            end += 1
        while end > at and task.words[end - 1] not in COLORS:
            end -= 1
        incidental = task.word(end) in _NOT_A_COLOR_BEFORE or task.word(at - 1) in ("my", "her", "his", "our", "their")
        if end > at and not incidental:
            yield Wish("color", task.words[at:end], task.quote(at, end), at, end)
        at = max(end, at + 1)


def _continues_color(task: WordedTask, start: int, at: int) -> bool:
    same_polarity = (at in task.refused) == (start in task.refused)
    return at - start < 8 and same_polarity and (task.word(at) in COLORS or task.word(at) in SHADES)
