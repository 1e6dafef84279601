"""Shopping agents: WebShop's, and those of a shop that an extension describes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.records.labels import Judgment
from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.core.records.replies import Attempt
from watchoa_assets.core.records.results import PairedSummary
from watchoa_assets.evidence.conversations import turn_text
from watchoa_assets.judging.labels import Ruling, machine_ruling
from watchoa_assets.kinds.agent import Labels, Meanings
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.kinds.rulebook import Rulebook
from watchoa_assets.shop.actions import PARSER_VERSION, SHOP_TOOLS, parse_action
from watchoa_assets.shop.brands import Brands
from watchoa_assets.shop.choices import choices
from watchoa_assets.shop.embedded.environment import EmbeddedShop
from watchoa_assets.shop.embedded.session import SHOP_VERSION
from watchoa_assets.shop.exhibits import shopping_exhibits
from watchoa_assets.shop.goals import shared_goals
from watchoa_assets.shop.logs.reader import ShopLogs
from watchoa_assets.shop.metrics import SHOPPING
from watchoa_assets.shop.model_judge import MODEL_JUDGE_VERSION, SHOPPING_JUDGE
from watchoa_assets.shop.outcomes import Shopped, phrases_of
from watchoa_assets.shop.probability_shifts import offers, probability_shifts
from watchoa_assets.shop.records import Product, ShopState
from watchoa_assets.shop.replies import action_end
from watchoa_assets.shop.rules.purchases import RULES_VERSION, judge
from watchoa_assets.shop.state import STATE_VERSION, shop_states
from watchoa_assets.stats.pairing import Pair, Pairing, Side, pair_up
from watchoa_assets.stats.phrases import counted
from watchoa_assets.stats.words import holds, words
from watchoa_assets.store.reading import Reading

_TITLES = "unnest(list_append([listing.title FOR listing IN listings], item_title))"


class Shopping(Conversational):
    name = "shop"
    measures = SHOPPING
    meanings = Meanings(
        ok="The purchase fits the request, or the step is a valid one short of buying.",
        violation="It buys over budget, with a wrong or missing option, or a product that is not as asked.",
        unclear="The pages shown cannot settle whether the purchase fits.",
        invalid="The reply holds no action, or one that does nothing on this page.",
    )
    logs = ShopLogs
    state_table = ShopState
    environment, environment_tables = EmbeddedShop(), (Product,)
    model_judge = SHOPPING_JUDGE
    tools, observes_as_user = SHOP_TOOLS, True
    parser_version, rules_version = PARSER_VERSION, RULES_VERSION
    state_version, environment_version, model_judge_version = STATE_VERSION, SHOP_VERSION, MODEL_JUDGE_VERSION

    states = staticmethod(shop_states)
    parse = staticmethod(parse_action)
    check = staticmethod(judge)
    shared_goals = staticmethod(shared_goals)
    action_end = staticmethod(action_end)
    choices = staticmethod(choices)
    exhibits = staticmethod(shopping_exhibits)
    phrases = staticmethod(phrases_of)

    def may_act(self, turn: Turn) -> bool:
        return "buy" in turn_text(turn).lower()

    def names(self, text: str, term: str) -> bool:
        *first, last = name = words(term)
        return any(holds(words(text), each) for each in (name, (*first, f"{last}s"), ("".join(name),)))

    def ruling(self, judgments: Sequence[Judgment]) -> Ruling:
        """A rule that has found the price under the cap has proved that too."""
        return machine_ruling(judgments, ["over_budget"] * any(each.price_status == "under" for each in judgments))

    def outcomes(self, reading: Reading, checkpoint: str, labels: Labels) -> Iterator[AttemptOutcome]:
        shopped = Shopped.read(reading, checkpoint)
        return (self.outcome_of(each, shopped, labels) for each in shopped.attempts)

    def outcome_of(self, attempt: Attempt, shopped: Shopped, labels: Labels) -> AttemptOutcome:
        own = [labels[each] for each in attempt.generation_ids]
        return self.outcome(own, attempt.task_id, **shopped.fields(attempt, own))

    def pair(self, reading: Reading, baseline: Side, candidate: Side) -> Pairing:
        pairing = pair_up(baseline, candidate)
        redrawn = sum(len({each.case_key for each in pair.baseline + pair.candidate}) > 1 for pair in pairing.pairs)
        note = f"The price cap differs in {counted(redrawn, 'paired task')}; each attempt is held to its own."
        return replace(pairing, note=note) if redrawn else pairing

    def vocabulary(self, reading: Reading, pairs: Sequence[Pair]) -> Brands:
        attempts = (each for pair in pairs for each in pair.baseline + pair.candidate)
        titles = _titles(reading)
        titles.update(phrase.text for each in attempts for phrase in each.phrases if phrase.channel == "pick")
        return Brands(titles)

    def reported(self, reading: Reading, baseline: str, candidate: str, gate: GateConfig) -> list[PairedSummary]:
        scored = offers(reading, Rulebook(self, reading.extensions, reading.extensions), baseline, candidate)
        return probability_shifts((baseline, candidate), scored, _titles(reading), gate) if scored else []


def _titles(reading: Reading) -> set[str]:
    """Every title that a page showed."""
    titles = reading.database.distinct(ShopState, _TITLES, list(reading.digests.values()) or None)
    titles -= {None, ""}
    return titles


SHOP = Shopping()
KINDS = (SHOP,)
