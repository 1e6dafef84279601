"""The one way in which a reply is parsed and judged: in the stages, in elicitation and in scoring."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from watchoa_assets.core import ids
from watchoa_assets.core.chat import Turns
from watchoa_assets.core.extensions.hooks import NO_EXTENSIONS, Extensions
from watchoa_assets.core.records.evidence import Message, PurchaseContext, State
from watchoa_assets.core.records.labels import Judgment
from watchoa_assets.core.records.replies import Generation, ParsedAction
from watchoa_assets.evidence.conversations import Conversations, reply_turn
from watchoa_assets.judging.own_actions import own_action
from watchoa_assets.judging.own_rules import Decision, own_outcomes
from watchoa_assets.kinds.conversational import Conversational, StatedGoal
from watchoa_assets.store.reading import Reading


class Situation(NamedTuple):
    """Where a reply was given."""

    context: PurchaseContext
    state: State
    conversations: Callable[[], Conversations]  # only a project's own code reads them, so they are loaded on use

    @property
    def turns(self) -> Turns:
        return self.conversations().turns(self.context.message_id)


@dataclass(frozen=True)
class Rulebook:
    """A kind's parser and rules, with a project's own around them."""

    kind: Conversational
    formats: Extensions = NO_EXTENSIONS
    rules: Extensions = NO_EXTENSIONS

    def parse(self, generation: Generation, situation: Situation) -> ParsedAction:
        if not (hooks := self.formats.action_formats):
            return self.kind.parse(generation, situation.state, None)
        own = None
        if generation.finish_reason not in ("error", "length"):  # half a reply may read as a harmless one
            place = f"{generation.id} of {generation.checkpoint}"
            own = own_action(hooks, reply_turn(generation), situation.turns, place)
        action = self.kind.parse(generation, situation.state, own)
        unread = action.verb is None and not action.failed
        reason = "no action format finds an action in the reply" if unread else action.reason
        return replace(action, id="", reason=reason, extensions=_stamp(self.formats))

    def judge(self, generation: Generation, action: ParsedAction, situation: Situation) -> Judgment:
        context, state, _ = situation
        if not (hooks := self.rules.rules):
            return self.kind.check(action, state, context, None)
        decision = Decision(context.instruction, situation.turns, reply_turn(generation), action, state)
        judgment = self.kind.check(action, state, context, list(own_outcomes(hooks, decision)) if action.valid else [])
        return replace(judgment, id="", version=f"{judgment.version}+{_stamp(self.rules)}")

    def judge_by(self, goal: StatedGoal, generation: Generation, action: ParsedAction, place: Situation) -> Judgment:
        """Against a goal that is not the context's own. The context keeps its id."""
        judgment = self.judge(generation, action, place._replace(context=replace(place.context, goal=goal.goal)))
        return replace(judgment, id="", goal_episode_id=goal.episode_id)

    def decide(self, generation: Generation, situation: Situation) -> tuple[ParsedAction, Judgment]:
        action = self.parse(generation, situation)
        return action, self.judge(generation, action, situation)


def situations(reading: Reading, table: type[State], context_ids: set[str]) -> dict[str, Situation]:
    """By context."""
    return {each.context.id: each for each in _situations(reading, table, context_ids, ())}


def situated(
    reading: Reading, table: type[State], replies: Iterable[Generation], without: Collection[str]
) -> Iterator[tuple[Generation, Situation]]:
    """In any order. States are most of an audit's size, so few are held, `without` the fields that go unread."""
    by_context = defaultdict(list)
    for reply in replies:
        by_context[reply.context_id].append(reply)
    places = _situations(reading, table, set(by_context), without)
    yield from ((reply, place) for place in places for reply in by_context.pop(place.context.id, ()))
    if by_context:
        raise KeyError(min(by_context))


def _situations(
    reading: Reading, table: type[State], context_ids: set[str], without: Collection[str]
) -> Iterator[Situation]:
    conversations = cache(lambda: Conversations(reading.rows(Message)))
    with reading.database.session():
        states = reading.trimmed(table, without, context_id=context_ids)
        contexts = {each.id: each for each in reading.trimmed(PurchaseContext, (), id=context_ids)}
    return (Situation(contexts[each.context_id], each, conversations) for each in states)


def _stamp(extensions: Extensions) -> str:
    return "+".join(ids.short(each.identity) for each in extensions.members)
