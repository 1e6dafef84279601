"""What the shop's logged answers prove about the replies before them."""

from collections.abc import Iterator, Mapping

from watchoa_assets.core.records.evidence import Message
from watchoa_assets.evidence.logged import Unreadable
from watchoa_assets.judging.own_actions import Action
from watchoa_assets.shop.layout import BUY
from watchoa_assets.shop.pages import observations, parse_page
from watchoa_assets.shop.state import View, page_kind

_BUY = Action("click", BUY)
_TEACH = "add an action format that reads this agent's replies (docs/extending.md)"


def require_moves_read(
    replies: list[int], messages: list[Message], views: list[View], own: Mapping[int, Action]
) -> None:
    """A reply that the shop acted on, and that is not understood, would be `invalid` and might hide a purchase."""
    answers = (each.content for each in messages[replies[0] :] if each.role != "assistant")
    pages = [(page, text) for text in answers if (page := parse_page(text))]
    # Some wrappers print a score of 0 when the turns run out.
    sold = any(page.kind == "done" and (page.reward != 0 or "Thank you" in text) for page, text in pages)
    if sold and not any(_buys(at, views) or (at in own and own[at].purchased) for at in replies):
        raise Unreadable(f"it shows a completed purchase, but no reply reads as Buy Now on an item page; {_TEACH}")
    reached = {page.kind for page, _ in pages} - {"done", "search", page_kind(views[replies[0]])}
    if reached and not any(at in own or views[at + 1].pending for at in replies):
        raise Unreadable(f"its pages change, but no reply holds an action that can be read; {_TEACH}")


def refused_purchases(replies: list[int], messages: list[Message], views: list[View]) -> Iterator[tuple[int, str]]:
    """Each Buy Now that did not run, with the answer that says so."""
    for at in (at for at in replies if at + 1 < len(messages) and _buys(at, views)):
        if (answer := messages[at + 1]).role != "assistant" and observations(answer.content)[-1].refused:
            yield at, answer.content.strip()[:200]


def _buys(at: int, views: list[View]) -> bool:
    return views[at + 1].pending == _BUY and page_kind(views[at]) in ("item", "unknown")
