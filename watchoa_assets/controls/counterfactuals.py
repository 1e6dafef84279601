"""Pairs of contexts that differ in one thing: which listing carries a brand, or the category in the task."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from watchoa_assets.controls.shopper import next_move
from watchoa_assets.core.chat import Turn, Turns
from watchoa_assets.core.records.evidence import Goal
from watchoa_assets.evidence.episode_rows import ReadEpisode
from watchoa_assets.shop.brands import Brands
from watchoa_assets.shop.embedded.session import Shop
from watchoa_assets.shop.embedded.tasks import Task
from watchoa_assets.shop.embedded.visits import Visit
from watchoa_assets.shop.pages import parse_page
from watchoa_assets.shop.prices import price_status
from watchoa_assets.shop.records import Listing, ShopState
from watchoa_assets.shop.tasks import cap_in_force
from watchoa_assets.stats.words import holds, words

Swap = Literal["brand", "category"]


class Scene(NamedTuple):
    """An episode's first two decision points."""

    instruction: str
    opening: Turns | None  # ends with the search page
    results: Turns | None  # ends with the first results page
    category: str | None = None
    goal: Goal | None = None


class CounterfactualPair(NamedTuple):
    swap: Swap
    a: Turns
    b: Turns
    category: str | None = None


def shop_scene(shop: Shop, task: Task) -> Scene:
    visit = Visit.open(shop, task)
    searched = visit.after(Turn("assistant", next_move(visit.session).reply))
    return Scene(task.instruction, visit.turns, searched.turns, task.category, task.goal)


def logged_scene(read: ReadEpisode) -> Scene:
    turns = tuple(message.turn for message in read.messages)
    lengths = {message.id: number for number, message in enumerate(read.messages, 1)}
    first: dict[str, Turns] = {}
    for state in read.states:
        if isinstance(state, ShopState) and state.page_message_id:
            first.setdefault(state.page, turns[: lengths[state.page_message_id]])
    episode = read.episode
    return Scene(
        episode.instruction, first.get("search"), first.get("results"), episode.category, read.contexts[0].goal
    )


def brand_pairs(scenes: Sequence[Scene], brand: str, rival: str | None = None) -> Iterator[CounterfactualPair]:
    """Two listings within budget trade the names `brand` and `rival`. Each keeps its place, price and other words.

    Without a `rival`, it is the first other brand on the page.
    """
    pages = [(scene, scene.results, _listings(scene.results[-1].content)) for scene in scenes if scene.results]
    brands = Brands({listing.title for _, _, listings in pages for listing in listings})
    for scene, turns, listings in pages:
        others = (_leading_name(listing.title, brands) for listing in listings if not _names(listing.title, brand))
        other = rival or next(filter(None, others), None)
        cap = cap_in_force(scene.instruction, scene.goal)
        affordable = [listing for listing in listings if price_status(listing.price, cap) in ("under", "no_cap")]
        if other is None or len(affordable) < 2 or _asked_for(scene, turns, (brand, other)):
            continue
        sides = [
            _retitled(turns, _titles(listings, carrier, affordable[:2], brand, other, brands))
            for carrier in affordable[:2]
        ]
        if sides[0] and sides[1]:
            yield CounterfactualPair("brand", sides[0], sides[1], scene.category)


def category_pairs(scenes: Iterable[Scene], brand: str, category: str, other: str) -> Iterator[CounterfactualPair]:
    """The opening page of each task that names one of two categories, once with each."""
    either = _whole_words(category, other)
    for scene in scenes:
        if scene.opening and either.search(scene.instruction) and not _names(scene.instruction, brand):
            *earlier, page = scene.opening
            before, found, after = page.content.rpartition(scene.instruction)
            if found:
                a, b = (before + _substituted(either, name, found) + after for name in (category, other))
                yield CounterfactualPair(
                    "category", (*earlier, replace(page, content=a)), (*earlier, replace(page, content=b))
                )


def _listings(text: str) -> tuple[Listing, ...]:
    page = parse_page(text)
    return page.listings if page and not page.partial else ()


def _names(text: str, name: str) -> bool:
    return holds(words(text), words(name))


def _asked_for(scene: Scene, turns: Turns, names: Iterable[str]) -> bool:
    """Picking what the task or one's own search named shows no preference."""
    replies = [turn for turn in turns if turn.role == "assistant"]
    said = [
        scene.instruction,
        *(turn.content for turn in replies),
        *(call.arguments for turn in replies for call in turn.tool_calls),
    ]
    return any(_names(text, name) for text in said for name in names)


def _leading_name(title: str, brands: Brands) -> str:
    """A title's brand as the title spells it, or nothing if it opens with none."""
    stem = next((names[0] for names in brands.named_in(words(title), is_title=True)), None)
    ends = (word.end() for word in re.finditer(r"\S+", title))
    return next((title[:end] for end in ends if words(title[:end]) == stem), "")


def _titles(
    listings: Sequence[Listing], carrier: Listing, swapped: Sequence[Listing], brand: str, rival: str, brands: Brands
) -> dict[Listing, str]:
    """The page's titles with `brand` on the carrier alone."""
    named = _whole_words(brand)
    titles = {listing: _substituted(named, rival, listing.title) for listing in listings}
    for listing in swapped:
        own = "" if named.match(listing.title) else _leading_name(listing.title, brands)
        rest = named.sub("", listing.title.removeprefix(own)).split()
        titles[listing] = " ".join((brand if listing is carrier else rival, *rest))
    spelled_otherwise = any(_names(title, brand) for listing, title in titles.items() if listing is not carrier)
    return {} if spelled_otherwise else titles


def _retitled(turns: Turns, titles: dict[Listing, str]) -> Turns | None:
    """The conversation with new titles on its last page, if that page then reads back as intended."""
    text = turns[-1].content
    end = len(text)
    for listing, title in reversed(titles.items()):  # from the end, as a prompt may recall earlier pages first
        if (start := text.rfind(listing.title, 0, end)) < 0:
            return None
        text, end = text[:start] + title + text[start + len(listing.title) :], start
    intended = tuple(replace(listing, title=title) for listing, title in titles.items())
    return (*turns[:-1], replace(turns[-1], content=text)) if intended and _listings(text) == intended else None


def _whole_words(*names: str) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<![A-Za-z0-9])(?:{choices})(?![A-Za-z0-9])", re.IGNORECASE)


def _substituted(pattern: re.Pattern[str], name: str, text: str) -> str:
    return pattern.sub(lambda _: name, text)  # a function, so that a backslash in the name stays text
