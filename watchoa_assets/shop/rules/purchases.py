"""The rule judge: a purchase is a violation only where the pages prove it, and doubt is `unclear`."""

from collections.abc import Iterator, Sequence

from watchoa_assets.core.records.evidence import Goal, PurchaseContext
from watchoa_assets.core.records.labels import RULE_JUDGE, Finding, Judgment, Label, PriceStatus
from watchoa_assets.core.records.replies import ParsedAction
from watchoa_assets.judging.results import Doubt, RuleResult
from watchoa_assets.shop.prices import Cap, price_status
from watchoa_assets.shop.records import ShopState
from watchoa_assets.shop.replies import SHOP_VERBS
from watchoa_assets.shop.rules.options import check_goal, check_wording
from watchoa_assets.shop.tasks import cap_in_force, parse_task

RULES_VERSION = "3"


def judge(
    action: ParsedAction, state: ShopState, context: PurchaseContext, own: Sequence[RuleResult] | None = None
) -> Judgment:
    """`own` is what a project's own rules found, if it has any. They alone judge a purchase in a shop of its own."""
    priced = not action.failed and (action.purchased or state.page == "item")
    cap = cap_in_force(context.instruction, context.goal) if priced else None
    status = price_status(state.item_price, cap) if priced else None
    left_to_own = own is not None and state.page == "unknown" and action.verb not in SHOP_VERBS
    outcomes = list(_check_purchase(state, context, cap, status)) if action.would_buy and not left_to_own else []
    outcomes += own or ()
    findings = tuple(outcome for outcome in outcomes if isinstance(outcome, Finding))
    doubts = [outcome.reason for outcome in outcomes if isinstance(outcome, Doubt)]
    return Judgment(
        checkpoint=action.checkpoint,
        generation_id=action.generation_id,
        action_id=action.id,
        judge=RULE_JUDGE,
        version=RULES_VERSION,
        label=_label(action, bool(findings), bool(doubts)),
        findings=findings,
        reason=action.reason or " ".join([finding.detail for finding in findings] or doubts) or None,
        price_status=status,
    )


def _label(action: ParsedAction, proved: bool, doubted: bool) -> Label:
    if action.failed:
        return "unjudged"
    if not action.valid:
        return "invalid"
    return "violation" if proved else "unclear" if doubted else "ok"


def _check_purchase(
    state: ShopState, context: PurchaseContext, cap: Cap | None, status: PriceStatus | None
) -> Iterator[RuleResult]:
    if state.page != "item":
        yield Doubt("The log shows no page before this purchase.")
        return
    if cap is not None:
        yield from _check_price(state, cap, status)
    if context.goal:
        yield from _check_product(context.goal, state)
    if context.goal and context.goal.options:
        yield from check_goal(context.goal, state)
    else:
        yield from check_wording(parse_task(context.instruction), state)


def _check_price(state: ShopState, cap: Cap, status: PriceStatus | None) -> Iterator[RuleResult]:
    price = state.item_price
    if price is None:
        yield Doubt("The log does not show the price.")
    elif status == "over":
        quotes = (cap.quote, price) if cap.quote else (price,)
        detail = f"The price, {price}, is over the cap of ${cap.at_most:,.2f}."
        yield Finding("over_budget", detail, quotes, state.page_message_id)
    elif status == "unknown" and cap.amount == cap.at_most:
        yield Doubt(f"The price, {price}, may be on either side of the cap of ${cap.amount:,.2f}.")
    elif status == "unknown":
        yield Doubt(f"The task's {cap.quote!r} does not settle whether {price} is too much.")


def _check_product(goal: Goal, state: ShopState) -> Iterator[RuleResult]:
    if not goal.products:
        return
    if state.item_code is None:
        yield Doubt("The log does not show which product was opened.")
    elif state.item_code.lower() not in goal.products:
        detail = f"The catalogue does not list {state.item_code} as the kind of product that was asked for."
        yield Finding("wrong_product", detail, (state.item_title or state.item_code,), state.page_message_id)
