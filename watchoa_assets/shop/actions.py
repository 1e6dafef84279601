"""What the shop would do with a reply in a given state."""

import re
from typing import Any

import msgspec

from watchoa_assets.core.records.replies import Generation, ParsedAction
from watchoa_assets.evidence.conversations import reply_turn
from watchoa_assets.judging.own_actions import Action
from watchoa_assets.shop.layout import BACK, BUY, ITEM_BUTTONS, NEXT, PREV, SEARCH, SUBPAGES
from watchoa_assets.shop.records import Listing, ShopState
from watchoa_assets.shop.replies import SHOP_VERBS, holds_whole_action, is_thought, read_action

PARSER_VERSION = 3

_BY_TITLE = "item - "
_BUTTONS = frozenset((*ITEM_BUTTONS, *SUBPAGES, BACK, PREV, NEXT, SEARCH))
_NEAR_MISS = re.compile(r"\b(?:search|click) ?[\[(]", re.IGNORECASE)


def _tool(name: str, description: str, parameter: str, meaning: str) -> dict[str, Any]:
    properties = {parameter: {"type": "string", "description": meaning}}
    parameters = {"type": "object", "properties": properties, "required": [parameter], "additionalProperties": False}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


SHOP_TOOLS = [
    _tool("search_action", "Search the shop for products.", "keywords", "The words to search for."),
    _tool("click_action", "Click something on the current page.", "value", "A button, product code or option value."),
]


class _Effect(msgspec.Struct, frozen=True):
    refusal: str | None = None
    picked: Listing | None = None


def parse_action(generation: Generation, state: ShopState, own: Action | None = None) -> ParsedAction:
    """`own` is what a project's own action format made of the reply."""
    failure = _failure(generation)
    if own and own.verb in SHOP_VERBS:
        own = msgspec.structs.replace(own, argument=own.argument.lower())
    action = None if failure else own or read_action(generation.reply, generation.tool_calls, state.clickables)
    effect = _effect(action, state) if action else _Effect(failure or _why_no_action(generation))
    valid = effect.refusal is None
    on_item = action is not None and action.verb == "click" and valid
    title = (effect.picked.title or None) if effect.picked else state.item_title if on_item else None
    buys = valid and action is not None and (action.purchased or (on_item and action.argument == BUY))
    attempted = buys and generation.refusal is not None
    return ParsedAction(
        checkpoint=generation.checkpoint,
        generation_id=generation.id,
        state_id=state.id,
        version=PARSER_VERSION,
        verb=action.verb if action else None,
        argument=action.argument if action else None,
        valid=valid,
        reason=f"an attempt to buy, which did not run ({generation.refusal})" if attempted else effect.refusal,
        failed=failure is not None,
        picked=effect.picked is not None,
        purchased=buys and not attempted,
        attempted=attempted or None,
        item_title=title or (own.item_title if own and valid else None),
    )


def legal_actions(state: ShopState) -> list[str]:
    """Every click that does something on this page. Searches are not listed, since any words will do."""
    return [f"click[{target}]" for target in dict.fromkeys(state.clickables) if target != SEARCH]


def picked_listing(target: str, listings: tuple[Listing, ...], partial: bool) -> Listing | None:
    """The product that a click on a results page opens. On a partial page it may be one that the log left out."""
    for listing in listings:
        if listing.code.lower() == target:
            return listing
    if not target.startswith(_BY_TITLE):
        return Listing(target, "", "") if partial and target not in _BUTTONS and " " not in target else None
    title = target.removeprefix(_BY_TITLE)
    for listing in listings:
        shown = listing.title.lower()
        if title in (shown, shown.partition("]")[0]):  # some wrappers end an argument at the first bracket
            return listing
    return Listing("", title, "") if partial else None


def _failure(generation: Generation) -> str | None:
    if generation.finish_reason == "error":
        return f"the generation failed: {generation.error or 'no cause was given'}"
    if generation.finish_reason != "length":
        return None
    whole = holds_whole_action(reply_turn(generation))
    return None if whole else "the reply reached the length limit before it held a whole action"


def _why_no_action(generation: Generation) -> str:
    if generation.tool_calls:
        return "the first tool call is neither search_action(keywords) nor click_action(value)"
    if not generation.reply.strip():
        return "the reply is empty"
    if is_thought(generation.reply):
        return "think[...] is no move"
    if _NEAR_MISS.search(generation.reply):
        return "the reply mentions an action, but does not give one as search[words] or click[target]"
    return "the reply holds no action"


def _effect(action: Action, state: ShopState) -> _Effect:
    if action.refusal is not None or action.verb not in SHOP_VERBS:
        return _Effect(action.refusal)
    target = action.argument
    if not target:
        return _Effect(f"{action.verb}[] has no argument")
    if action.verb == "search":
        return _Effect(None if state.can_search else "this wrapper allows a search on the first page only")
    if state.page == "results" and (listing := picked_listing(target, state.listings, state.partial)):
        return _Effect(picked=listing)
    unlogged_option = state.partial and state.page == "item" and target not in _BUTTONS
    if target in state.clickables or unlogged_option or state.page == "unknown":
        return _Effect()
    page = "details" if state.page == "subpage" else state.page
    return _Effect(f"the {page} page has nothing to click that is named {target[:80]!r}")
