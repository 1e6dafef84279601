"""Replay a conversation into the state of the shop, one message at a time and without changing earlier views."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from watchoa_assets.core.extensions.hooks import Hook
from watchoa_assets.core.records.evidence import Message, Option, PurchaseContext
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.judging.own_actions import Action, own_action
from watchoa_assets.shop.actions import picked_listing
from watchoa_assets.shop.layout import BACK, BUY, ITEM_BUTTONS, NEXT, PREV, SUBPAGES, Page, search_page
from watchoa_assets.shop.pages import Observation, observations
from watchoa_assets.shop.records import Listing, ShopState
from watchoa_assets.shop.replies import SHOP_VERBS, read_action

STATE_VERSION = 1

_RECALL_LIMIT = 200  # pages looked back over for a call with no logged result; keeps replay linear


class ShownPage(msgspec.Struct, frozen=True):
    """A page, the message that showed it, and what led to it."""

    page: Page
    message_id: str | None
    cause: Action | None = None
    earlier: "ShownPage | None" = None


class Item(msgspec.Struct, frozen=True):
    """The open product. It stays open on its sub-pages."""

    shown: ShownPage
    listing: Listing | None
    selection_known: bool
    selected: tuple[Option, ...] = ()
    replaced: tuple[Option, ...] = ()


class View(msgspec.Struct, frozen=True):
    instruction: str | None = None  # the task shown most recently
    shown: ShownPage | None = None
    item: Item | None = None
    results: ShownPage | None = None  # where `< Prev` leads from an item
    history: ShownPage | None = None  # the last page that the log showed for this task
    pending: Action | None = None  # called, with no result yet


START = View()


def after(view: View, message: Message, own: Action | None = None) -> View:
    """`own` is what a project's own action format made of a reply."""
    if own:
        moves = own.verb in SHOP_VERBS and own.refusal is None
        return replace(_settled(view), pending=Action(own.verb, own.argument.lower()) if moves else None)
    if message.role == "assistant":
        view = _settled(view)
        clickables = view.shown.page.clickables if view.shown else ()
        return replace(view, pending=read_action(message.content, message.tool_calls, clickables))
    seen = observations(message.content)
    if seen[0].recalled and view.pending and view.shown:
        seen = (replace(seen[-1], echo=None),)  # the conversation itself has the steps that the prompt recalls
    for observation in seen:
        view = _observed(view, observation, message.id)
    return view


def shop_states(
    conversations: Conversations, contexts: Iterable[PurchaseContext], formats: Sequence[Hook] = ()
) -> Iterator[ShopState]:
    """The shop's state at each context. A turn that several contexts share is replayed once."""
    views: dict[str | None, View] = {None: START}
    for context in contexts:
        for message in conversations.since(context.message_id, views):
            view, own = views[message.parent_id], None
            if formats and message.role == "assistant" and view.shown:
                own = own_action(formats, message.turn, conversations.turns(message.id)[:-1], message.id)
            views[message.id] = after(view, message, own)
        yield state_row(views[context.message_id], context.id)


def state_row(view: View, context_id: str) -> ShopState:
    view = _settled(view)
    if view.shown is None:
        return ShopState(context_id=context_id, version=STATE_VERSION, page="unknown", page_message_id=None)
    page, item = view.shown.page, view.item
    product = item.shown.page if item else page
    listing = item.listing if item and item.listing else Listing("", "", "")
    return ShopState(
        context_id=context_id,
        version=STATE_VERSION,
        page=page.kind,
        page_message_id=view.shown.message_id,
        clickables=page.clickables,
        listings=page.listings,
        item_code=listing.code or None,
        item_title=product.title or listing.title or None,
        item_price=product.price or listing.price or None,
        options=product.options,
        selected=item.selected if item else (),
        replaced=item.replaced if item else (),
        selection_known=item.selection_known if item else True,
        partial=page.partial,
        can_search=page.dialect != "react" or page.kind == "search",
    )


def page_kind(view: View) -> str:
    return _kind(_settled(view)) or "unknown"


def _observed(view: View, observation: Observation, message_id: str) -> View:
    if observation.refused:
        return replace(view, pending=None)
    if observation.echo and observation.echo != view.pending:
        view = replace(_settled(view), pending=observation.echo)
    page = observation.page
    if page is None:
        return _settled(view) if observation.echo else view
    if page.instruction and page.instruction != view.instruction:
        view = View(page.instruction) if view.instruction else replace(view, instruction=page.instruction)
    shown = ShownPage(_as_item_if_cut(view, page), message_id, view.pending, view.history)
    return replace(_arrived(view, shown), history=shown)


def _as_item_if_cut(view: View, page: Page) -> Page:
    """An item page that was cut before its price looks like a sub-page. The click that led to it tells."""
    if page.kind == "subpage" and (_picked(view) or (_kind(view) == "item" and _option_clicked(view))):
        return Page("item", page.instruction, page.dialect, ITEM_BUTTONS, partial=True)
    return page


def _arrived(view: View, shown: ShownPage) -> View:
    """The view once the pending action has led to this page."""
    kind = shown.page.kind
    item = _item(view, shown) if kind == "item" else view.item if kind == "subpage" else None
    results = shown if kind == "results" else None if kind == "search" else view.results
    return View(view.instruction, shown, item, results, view.history)


def _item(view: View, shown: ShownPage) -> Item:
    page, item = shown.page, view.item
    if item is None or (page.title and item.shown.page.title and page.title != item.shown.page.title):
        opened_in_log = _kind(view) in ("search", "results", "item")
        item = Item(shown, _picked(view) or _listed_as(view, page.title), selection_known=opened_in_log)
    else:
        item = replace(item, shown=shown)
        if _kind(view) == "item" and (target := _option_clicked(view)):
            item = _clicked(item, target)
    if page.selected:
        by_group = {option.group: option for option in (*item.selected, *page.selected)}
        item = replace(item, selected=tuple(by_group.values()))
    shows_selection = page.dialect == "text_rich" and not page.partial
    return replace(item, selection_known=True) if shows_selection else item


def _clicked(item: Item, target: str) -> Item:
    page = item.shown.page
    for group in reversed(page.options):  # of two equal values, the shop keeps the later
        for value in group.values:
            if value.lower() == target:
                return _selected(item, Option(group.name, value))
    return replace(item, selection_known=False) if page.partial else item


def _selected(item: Item, option: Option) -> Item:
    if option in item.selected:
        return item
    kept = tuple(earlier for earlier in item.selected if earlier.group != option.group)
    replaced = item.replaced
    if item.shown.page.groups_guessed:
        replaced = tuple(each for each in (*replaced, *item.selected) if each not in kept and each != option)
    return replace(item, selected=(*kept, option), replaced=replaced)


def _kind(view: View) -> str | None:
    return view.shown.page.kind if view.shown else None


def _target(view: View) -> str | None:
    return view.pending.argument if view.pending and view.pending.verb == "click" else None


def _option_clicked(view: View) -> str | None:
    """The pending click's target, if it is an option of the page or may be one."""
    target = _target(view)
    if target is None or view.shown is None or target in ITEM_BUTTONS or target in SUBPAGES:
        return None
    return target if view.shown.page.partial or target in view.shown.page.clickables else None


def _picked(view: View) -> Listing | None:
    target = _target(view)
    if target is None or view.shown is None or view.shown.page.kind != "results":
        return None
    return picked_listing(target, view.shown.page.listings, view.shown.page.partial)


def _listed_as(view: View, title: str | None) -> Listing | None:
    matches = [listing for listing in view.results.page.listings if listing.title == title] if view.results else []
    return matches[0] if len(matches) == 1 else None


def _settled(view: View) -> View:
    """A call with no logged result still ran: some loggers drop a result that repeats an earlier one."""
    if view.pending is None:
        return view
    shown = view.shown and _foreseen(view, view.pending, view.shown)
    return _arrived(view, shown) if shown else replace(view, pending=None)


def _foreseen(view: View, action: Action, shown: ShownPage) -> ShownPage | None:
    """The page that the shop's rules say comes next, or None if the action does nothing."""
    page, target = shown.page, action.argument

    def unlogged(following: Page) -> ShownPage:
        return ShownPage(replace(following, dialect=page.dialect), shown.message_id)

    some_results = Page("results", clickables=(BACK, PREV, NEXT), partial=True)
    some_item = Page("item", clickables=ITEM_BUTTONS, partial=True)
    if action.verb == "search":
        allowed = target and (page.dialect != "react" or page.kind == "search")
        return (_recalled(view, action, "results") or unlogged(some_results)) if allowed else None
    if _picked(view):
        return _recalled(view, action, "item") or unlogged(some_item)
    if page.kind == "item" and _option_clicked(view):
        return shown
    if target not in page.clickables or page.kind == "search":
        return None
    if target == BACK:
        return unlogged(search_page(view.instruction, page.dialect))
    if target == BUY:
        return unlogged(Page("done"))
    if target in SUBPAGES:
        return unlogged(Page("subpage", clickables=(BACK, PREV)))
    if page.kind == "subpage":
        return view.item.shown if view.item else unlogged(some_item)
    return view.results if page.kind == "item" and view.results else unlogged(some_results)


def _recalled(view: View, action: Action, kind: str) -> ShownPage | None:
    """The page that the same search or pick led to before."""
    shown = view.history
    for _ in range(_RECALL_LIMIT):
        if shown is None or (shown.cause == action and shown.page.kind == kind):
            return shown
        shown = shown.earlier
    return None
