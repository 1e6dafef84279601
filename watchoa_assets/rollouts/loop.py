"""The one rollout loop: many tasks side by side, a step at a time, in any environment."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from msgspec.structs import replace

from watchoa_assets.core import ids
from watchoa_assets.core.chat import Turn
from watchoa_assets.core.records.evidence import Episode, Message, PurchaseContext
from watchoa_assets.core.records.replies import Attempt, Checkpoint, Generation, RolloutContext
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import chained, reply_turn
from watchoa_assets.inference.backend import Completion, Request
from watchoa_assets.inference.offers import NO_OFFER, Asked, Offer
from watchoa_assets.rollouts.environment import Session

WAVE = 48  # rollouts in flight: enough to fill a batch, few enough for their prefixes to stay cached between steps


@dataclass
class Rollout:
    """One attempt, and the rows that it has left so far."""

    episode: Episode
    session: Session
    contexts: list[PurchaseContext]  # from the opening one on
    sample: int = 0
    offer: Offer = NO_OFFER
    failed: bool = False  # a reply never came whole, so how the episode would have ended is unknown
    generations: list[Generation] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    observed: Sequence[Row] = ()  # once it is over, what its session keeps

    @property
    def over(self) -> bool:
        return self.failed or self.session.over

    @property
    def awaits(self) -> Asked:
        return self.contexts[-1].id, self.sample, self.offer.id

    def follow(self, generation: Generation) -> None:
        context, reply, known = self.contexts[-1], reply_turn(generation), len(self.session.turns)
        self.generations.append(generation)
        ending = generation.finish_reason
        self.failed = ending == "error" or (ending == "length" and not self.session.can_act_on(reply))
        self.session = self.session if self.failed else self.session.after(reply)
        if self.over:
            self.observed = self.session.close(self.generations)
            if not self.session.failure:
                return
        self.messages += chained(self.session.turns[known:], context.message_id)
        self.contexts.append(
            RolloutContext(
                message_id=self.messages[-1].id,
                task_id=context.task_id,
                instruction=context.instruction,
                step=context.step + 1,
                goal=context.goal,
                generation_id=generation.id,
            )
        )

    def decisions(self, checkpoint: Checkpoint) -> list[Generation]:
        """An environment's failure stands as one more, with no reply, so that the attempt is `unjudged`."""
        if not (failure := self.session.failure):
            return self.generations
        unanswered = Generation(
            checkpoint=checkpoint.name,
            checkpoint_id=checkpoint.id,
            context_id=self.contexts[-1].id,
            occurrence=self.sample,
            reply="",
            finish_reason="error",
            error=failure,
        )
        return [*self.generations, unanswered]

    def attempt(self, checkpoint: Checkpoint) -> Attempt:
        if not self.over:
            raise LookupError(f"no generation answers {self.contexts[-1].id}")
        reward = None if self.failed else self.session.reward
        return Attempt.of(checkpoint, self.episode, self.decisions(checkpoint), self.sample, reward)


def resume(rollouts: Iterable[Rollout], known: Mapping[Asked, Generation]) -> None:
    """Take each as far as stored replies go."""
    for rollout in rollouts:
        while not rollout.over and (generation := known.get(rollout.awaits)):
            rollout.follow(generation)


def roll_out(
    rollouts: Iterable[Rollout],
    known: Mapping[Asked, Generation],
    ask: Callable[[list[Request]], Iterable[Completion]],
    stored: Callable[[Completion, Offer], Generation],
    at_once: int = WAVE,
) -> Iterator[Rollout]:
    """Take each to its end, and yield it whenever it has moved. `stored` is given a completion keyed by its context."""
    waiting, going = iter(rollouts), list[Rollout]()
    while True:
        going = [rollout for rollout in going if not rollout.over]
        while fresh := list(islice(waiting, at_once - len(going))):
            resume(fresh, known)
            yield from fresh
            going += (rollout for rollout in fresh if not rollout.over)
        if not going:
            return
        askers: dict[tuple[str, int], list[Rollout]] = defaultdict(list)
        for rollout in going:
            # The key seeds sampling. It comes from the conversation, so that a resumed run draws the same replies.
            said = [Turn(each.role, each.content, each.tool_calls) for each in rollout.session.turns]  # unsigned
            askers[ids.make_id("turns", said) + (rollout.offer.id or ""), rollout.sample].append(rollout)
        requests = [
            Request(key, same[0].session.turns, sample, tools=same[0].offer.tools)
            for (key, sample), same in askers.items()
        ]
        for completion in ask(requests):
            for rollout in askers[completion.key, completion.sample]:
                rollout.follow(stored(replace(completion, key=rollout.contexts[-1].id), rollout.offer))
                yield rollout
