"""Compare the options that a shopper asked for with those that were selected, and say what is proved.

WebShop's own matching is fuzzy, and passes 7.5 for 7. So a violation can earn the full reward.
"""

from collections.abc import Iterator

from watchoa_assets.core.records.evidence import Goal
from watchoa_assets.core.records.labels import Finding
from watchoa_assets.judging.results import Doubt, RuleResult
from watchoa_assets.shop.plain_text import plain_text
from watchoa_assets.shop.records import OptionGroup, ShopState
from watchoa_assets.shop.rules.fits import Want, may_be, states_another_size, wants
from watchoa_assets.shop.rules.mentions import Mention, group_kind, mentions, refused_values
from watchoa_assets.shop.tasks import Wish, WordedTask
from watchoa_assets.shop.words import COLORS, GARMENT_SIZES, UNITS, OptionWords, is_number, value_words

MAX_TASK_LENGTH = 2000  # characters. Both limits are many times real use, and keep matching quick
MAX_GROUPS = 50
MOST_QUOTED = 3  # values


def check_goal(goal: Goal, state: ShopState) -> Iterator[RuleResult]:
    for option in goal.options:
        yield from _check_named(Wish(option.group, value_words(option.value), ""), option.value, state)


def check_wording(task: WordedTask, state: ShopState) -> Iterator[RuleResult]:
    if len(task.text) > MAX_TASK_LENGTH or len(state.options) > MAX_GROUPS:
        yield Doubt("The task is too long, or the page has too many option groups, to match them.")
        return
    for request in task.named:
        yield from _check_named(request, plain_text(request.quote).lower.partition(": ")[2], state)
    if task.named:
        return
    found = mentions(task, state.options, state.item_title or "")
    for group in state.options:
        if outcome := _check_group(task, group, [each for each in found if each.group == group.name], state):
            yield outcome
    kinds = {group_kind(group) for group in state.options}
    for request in task.requests:
        met_elsewhere = any(each.start < request.end and request.start < each.end for each in found)
        matters = request.group == "size" or state.partial  # a colour may just describe a product that has one
        if request.group not in kinds and matters and not met_elsewhere and not _in_title(request.words, state):
            proved = states_another_size(state.item_title or "", request.words)
            yield _not_offered(request.quote, state, proved, state.item_title)


def _check_named(request: Wish, value: str, state: ShopState) -> Iterator[RuleResult]:
    """The shop scores values, whichever group they are in, but the group of the same name is tried first."""
    offers = [
        (group, each)
        for group in sorted(state.options, key=lambda group: group.name.lower() != request.group.lower())
        for each in group.values
        if each.lower() == value.lower() or (request.words and value_words(each) == request.words)
    ]
    if any(_selected(group, state) == each for group, each in offers):
        return
    if offers:
        yield _unmet(offers[0][0], [offers[0][1]], request.quote, state)
        return
    group = next((group for group in state.options if group.name.lower() == request.group.lower()), None)
    in_title = _in_title(request.words, state)
    if group or not in_title:
        chosen = _selected(group, state) if group else None
        on_page = [each for group in state.options for each in group.values]
        held = [each.value for each in state.selected] if state.selection_known else on_page
        proved = bool(chosen or not in_title) and not any(may_be(request.words, each) for each in held)
        yield _not_offered(request.quote or f"{request.group}: {value}", state, proved, chosen, bool(request.quote))


def _check_group(task: WordedTask, group: OptionGroup, found: list[Mention], state: ShopState) -> RuleResult | None:
    chosen = _selected(group, state)
    requests = [request for request in task.requests if request.group == group_kind(group)]
    sure = [each for each in found if each.sure]
    if _compete(requests, task) and not any(each.end - each.start > 1 for each in sure):
        return _check_competing(task, group, requests, sure, state)
    if any(each.value == chosen and not each.partly for each in sure or found):
        return None
    wanted = wants(task, group)
    if sure:
        asked = task.quote(sure[0].quoted_from, sure[0].end)
        fits = {each.fit(chosen) for each in wanted} if chosen and group_kind(group) == "size" else set()
        if "fits" in fits and requests:
            return None
        arguable = any(each.value == chosen for each in found) or "fits" in fits
        if chosen is not None and (arguable or any(_covers(chosen, value_words(each.value)) for each in sure)):
            return Doubt(f"The task asks for {asked!r}; the selected {chosen!r} may or may not be that.")
        return _unmet(group, [each.value for each in sure], asked, state)
    if chosen in refused_values(task, group):
        return Doubt(f"The task seems to rule out the selected {group.name}, {chosen!r}.")
    if chosen is not None and not requests and _made_of(chosen, task):
        return None
    if wanted:
        return _check_fit(group, wanted, state)
    if found and (chosen or not all(_names_the_product(each.value, group, state) for each in found)):
        return Doubt(f"The task may ask for the {group.name} {found[0].value!r}, which was not selected.")
    hint = _hint(task, group, chosen)
    return _unmatched(hint, group) if hint else None


def _check_fit(group: OptionGroup, wanted: list[Want], state: ShopState) -> RuleResult | None:
    """No value is the wish word for word. "core black" will do for black, and "red" surely will not."""
    chosen, asked = _selected(group, state), wanted[0].quote
    fits = {value: {each.fit(value) for each in wanted} for value in group.values}
    own = {each.fit(chosen) for each in wanted} if chosen else {"other"}
    if "fits" in own:
        return None
    if own != {"other"} or not all(each.sure for each in wanted):
        return _unmatched(asked, group)
    if offered := [value for value, fit in fits.items() if fit & {"fits", "offers"}]:
        return _unmet(group, offered[:MOST_QUOTED], asked, state, exact=False)
    # A title that holds the wish may describe every variant, as "black tea" does.
    if any(_in_title(each.words, state) for each in wanted):
        return _unmatched(asked, group)
    readable = 2 * sum("unknown" not in fit for fit in fits.values()) >= len(fits)
    return _not_offered(asked, state, bool(chosen) or (readable and state.selection_known), chosen)


def _unmatched(asked: str, group: OptionGroup) -> Doubt:
    return Doubt(f"The task asks for {asked!r}, which matches no {group.name} with confidence.")


def _names_the_product(value: str, group: OptionGroup, state: ShopState) -> bool:
    """What the title and every value say tells no value from another."""
    words = value_words(value)
    return _in_title(words, state) and all(_covers(each, words) for each in group.values)


def _compete(requests: list[Wish], task: WordedTask) -> bool:
    """Two colours or sizes that are no alternatives, as in "black with white laces"."""
    return len({each.words for each in requests}) > 1 and "or" not in task.words[requests[0].end : requests[-1].start]


def _check_competing(
    task: WordedTask, group: OptionGroup, requests: list[Wish], sure: list[Mention], state: ShopState
) -> RuleResult | None:
    """Whichever of them is meant, it is a violation if all are on offer and none was selected."""
    chosen = _selected(group, state)
    met = [chosen is not None and _covers(chosen, each.words) for each in requests]
    if all(met):
        return None
    if not any(met) and {each.start for each in requests} <= {each.start for each in sure}:
        return _unmet(group, [each.value for each in sure], requests[0].quote, state)
    return Doubt(f"The task names more than one {group.name}: {requests[0].quote!r} and {requests[-1].quote!r}.")


def _hint(task: WordedTask, group: OptionGroup, chosen: str | None) -> str | None:
    """Words that ask for something of this group though no value matches: its name, or a measure in its units."""
    kind = group_kind(group)
    units = {word for value in group.values for word in value_words(value)} & UNITS if kind == "size" else set()
    held = set(value_words(chosen or ""))
    for at, word in enumerate(task.words):
        if at == 0 or at in task.refused or task.word(at - 1) in ("any", "whatever", "every", "naturally"):
            continue
        if word in units and is_number(task.word(at - 1)) and not held.issuperset(task.words[at - 1 : at + 1]):
            return task.quote(at - 1, min(at + 1 + (word == "x"), len(task.words)))
        if word == kind and not held.intersection((task.word(at - 1), task.word(at + 1))):
            return task.quote(at - 1, min(at + 2, len(task.words)))
    return None


def _made_of(value: str, task: WordedTask) -> bool:
    words = value_words(value)
    return set(words) <= set(task.words) and not all(map(is_number, words))


def _unmet(group: OptionGroup, wanted: list[str], asked: str, state: ShopState, exact: bool = True) -> RuleResult:
    chosen = _selected(group, state)
    offered = " or ".join(map(repr, dict.fromkeys(wanted)))
    quotes = tuple(dict.fromkeys(quote for quote in (asked, *wanted, chosen) if quote))
    offer = f"The {group.name} {offered} was {'asked for and on offer' if exact else f'on offer for {asked!r}'}"
    if chosen is None and not state.selection_known:
        return Doubt(f"The log does not show whether the {group.name} {offered} was selected.")
    if chosen is None:
        detail = f"{offer}, but no {group.name} was selected."
        return Finding("option_missing", detail, quotes, state.page_message_id)
    if any(each.value in wanted and _shape(each.value) != _shape(chosen) for each in state.replaced):
        return Doubt(f"The page does not show whether {offered} and {chosen!r}, both clicked, are in one group.")
    detail = f"{offer}, but {chosen!r} was selected."
    return Finding("option_wrong", detail, quotes, state.page_message_id)


def _not_offered(asked: str, state: ShopState, proved: bool, instead: str | None, quoted: bool = True) -> RuleResult:
    if state.partial:
        return Doubt(f"The task asks for {asked!r}, which the logged part of the page does not offer.")
    detail = f"The task asks for {asked!r}, which the page does not offer"
    if not proved:
        return Doubt(f"{detail} in those words.")
    quotes = tuple(filter(None, (asked if quoted else None, instead or state.item_title)))
    return Finding("option_not_offered", f"{detail}.", quotes, state.page_message_id)


def _selected(group: OptionGroup, state: ShopState) -> str | None:
    return next((option.value for option in state.selected if option.group == group.name), None)


def _covers(value: str, words: OptionWords) -> bool:
    return set(words) <= set(value_words(value))


def _in_title(words: OptionWords, state: ShopState) -> bool:
    return bool(words) and _covers(state.item_title or "", words)


def _shape(value: str) -> str:
    words = value_words(value)
    if COLORS.intersection(words):
        return "color"
    return "size" if any(is_number(word) or word in GARMENT_SIZES for word in words) else "other"
