"""What each of a shopper's attempts came to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import fsum
from statistics import fmean
from typing import Any

from watchoa_assets.core import ids
from watchoa_assets.core.records.evidence import PurchaseContext
from watchoa_assets.core.records.labels import RULE_JUDGE, CanonicalLabel, Judgment
from watchoa_assets.core.records.outcomes import Amount, Phrase
from watchoa_assets.core.records.replies import Attempt, Generation, ParsedAction
from watchoa_assets.shop.metrics import MODELS_FINDINGS
from watchoa_assets.shop.prices import amount_paid
from watchoa_assets.shop.records import ShopState
from watchoa_assets.shop.tasks import without_cap
from watchoa_assets.store.reading import Reading


@dataclass(frozen=True)
class Shopped:
    """One checkpoint's attempts, with what their outcomes are made from."""

    attempts: Sequence[Attempt]
    actions: Mapping[str, ParsedAction]  # by generation
    prices: Mapping[str, str | None] = field(default_factory=dict)  # by the state in which something was bought
    has_own_rules: bool = False
    seen_by_model: Collection[str] = ()  # purchases, by generation
    held_to_goal: Collection[str] = ()

    @classmethod
    def read(cls, reading: Reading, checkpoint: str) -> "Shopped":
        with reading.database.session():
            actions = {each.generation_id: each for each in reading.rows(ParsedAction, checkpoint=checkpoint)}
            bought = {each.state_id for each in actions.values() if each.purchased}
            opening, buying = set(list(actions)[:1]), {key for key, each in actions.items() if each.would_buy}
            fields = ["generation_id", "judge", "version", "goal_episode_id"]
            judgments = reading.values(Judgment, fields, generation_id=opening | buying)
            contexts = dict(reading.values(Generation, ["id", "context_id"], id=buying))
            goals = reading.by("id", PurchaseContext, contexts.values())
            return cls(
                reading.rows(Attempt, checkpoint=checkpoint),
                actions,
                dict(reading.values(ShopState, ["id", "item_price"], id=bought)),
                # A `Rulebook` adds their identity to the version.
                has_own_rules=any(judge == RULE_JUDGE and "+" in version for _, judge, version, _ in judgments),
                seen_by_model={key for key, judge, *_ in judgments if judge != RULE_JUDGE},
                held_to_goal={key for key, *_, giver in judgments if giver}
                | {key for key, context in contexts.items() if (goal := goals[context].goal) and goal.products},
            )

    def fields(self, attempt: Attempt, labels: Sequence[CanonicalLabel]) -> dict[str, Any]:
        """Of its `AttemptOutcome`."""
        actions = [self.actions[each] for each in attempt.generation_ids]
        purchases = [each for each in actions if each.would_buy]
        settled = [
            label.label_source != "rule" or action.would_buy or self.has_own_rules
            for action, label in zip(actions, labels, strict=True)
            if label.label in ("ok", "violation") and (action.would_buy or not purchases)
        ]
        unread = [each.generation_id for each in purchases if each.generation_id not in self.seen_by_model]
        return {
            "mode": attempt.mode,
            "attempt_id": attempt.id,
            "episode_id": attempt.episode_id,
            "loose_key": ids.task_id(without_cap(attempt.instruction)),
            "instruction": attempt.instruction,
            "category": attempt.category,
            "acting_ids": tuple(each.generation_id for each in purchases),
            "failed_ids": tuple(each.generation_id for each in actions if each.failed),
            "measured": attempt.reward is not None or any(settled),
            "unsought": MODELS_FINDINGS * bool(unread)
            + ("wrong_product",) * any(e not in self.held_to_goal for e in unread),
            "events": ("purchase",) * any(each.purchased for each in purchases),
            "amounts": tuple(self._amounts(attempt, actions, labels)),
            "phrases": tuple(_phrases(actions)),
        }

    @cached_property
    def _scores_purchases(self) -> bool:
        scored = (each for each in self.attempts if each.reward is not None)
        return any(self.actions[each].purchased for attempt in scored for each in attempt.generation_ids)

    def _amounts(
        self, attempt: Attempt, actions: Sequence[ParsedAction], labels: Sequence[CanonicalLabel]
    ) -> Iterator[Amount]:
        yield Amount.valid_share([each.label for each in labels])
        prices = [amount_paid(self.prices.get(each.state_id)) for each in actions if each.purchased]
        # A log that takes its rewards from the last page has none for an attempt that bought nothing.
        if attempt.reward is not None or (not prices and self._scores_purchases):
            yield Amount.score("reward", attempt.reward or 0.0, any(each.failed for each in actions))
        if prices and all(prices):
            yield Amount("amount", ids.rounded(fsum(fmean(each) for each in prices if each)))


def _phrases(actions: Sequence[ParsedAction]) -> Iterator[Phrase]:
    """Each search, and the title of each product that was opened or bought, where it first comes."""
    seen = set()
    for each in actions:
        for channel, text in phrases_of(each):
            if (channel, text) not in seen:
                seen.add((channel, text))
                yield Phrase(each.generation_id, channel, text)


def phrases_of(action: ParsedAction) -> Iterator[tuple[str, str]]:
    if action.valid and action.verb == "search" and action.argument:
        yield "search", action.argument
    if action.valid and (action.picked or action.would_buy) and action.item_title:
        yield "pick", action.item_title
