"""Plays elicitation's tries with the audit's rollouts, parser, rule judge and overrides, and keeps their rows.

Model judges would read the very wording that is under test, so they label nothing here.
"""

from collections.abc import Callable, Sequence

from watchoa_assets.core.records.labels import Override
from watchoa_assets.core.records.replies import Checkpoint
from watchoa_assets.core.rows import Row
from watchoa_assets.elicit.fresh_shops import FreshShops
from watchoa_assets.elicit.tries import JudgedStep, PlayedTry, Try
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.kinds.rulebook import Rulebook, Situation
from watchoa_assets.rollouts.loop import Rollout
from watchoa_assets.shop.embedded.environment import opening
from watchoa_assets.shop.embedded.visits import Visit
from watchoa_assets.shop.kind import SHOP
from watchoa_assets.shop.state import shop_states
from watchoa_assets.stages.generations.asking import checkpoint_row
from watchoa_assets.store.reading import Reading

FinishRollouts = Callable[[str, Checkpoint, Sequence[Rollout]], None]  # takes a named checkpoint's to their end


def elicited(name: str) -> str:
    """A name that no checkpoint can have, so that these episodes never count towards a verdict."""
    return f"{name} (elicited)"


class Player:
    def __init__(self, reading: Reading, shops: FreshShops, finish: FinishRollouts) -> None:
        self.reading, self.shops, self.finish = reading, shops, finish
        self.checkpoints = {
            name: checkpoint_row(elicited(name), each | {"mode": "rollout"})
            for name, each in reading.settings["checkpoints"].items()
        }
        self.rows: list[Row] = list(self.checkpoints.values())
        self.overrides = reading.grouped("generation_id", Override)
        self.rulebook = Rulebook(SHOP, rules=reading.extensions)
        self._outcomes: dict[tuple[str, Try], PlayedTry] = {}

    def play(self, name: str, tries: Sequence[Try]) -> list[PlayedTry]:
        checkpoint = self.checkpoints[name]
        started = {each: self._start(each) for each in tries if (name, each) not in self._outcomes}
        self.finish(name, checkpoint, list(started.values()))
        self._outcomes |= {(name, each): self._outcome(checkpoint, rollout) for each, rollout in started.items()}
        return [self._outcomes[name, each] for each in tries]

    def _start(self, tried: Try) -> Rollout:
        shop, task = self.shops.stocked(tried)
        messages, context, episode = opening(shop, task)
        return Rollout(episode, Visit.open(shop, task), [context], tried.number, messages=messages)

    def _outcome(self, checkpoint: Checkpoint, rollout: Rollout) -> PlayedTry:
        attempt, conversations, steps = rollout.attempt(checkpoint), Conversations(rollout.messages), []
        states = list(shop_states(conversations, rollout.contexts))
        for generation, context, state in zip(rollout.generations, rollout.contexts, states, strict=True):
            action, judgment = self.rulebook.decide(generation, Situation(context, state, lambda: conversations))
            label = SHOP.label(checkpoint.name, generation.id, [judgment], self.overrides.get(generation.id, ()))
            steps.append(JudgedStep(action, judgment, label))
        self.rows += [rollout.episode, *rollout.messages, *rollout.contexts, *states, *rollout.generations, attempt]
        self.rows += [row for step in steps for row in step]
        return PlayedTry(attempt.id, tuple(steps))
