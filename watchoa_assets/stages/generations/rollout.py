"""Rolled-out generations: a checkpoint acts on its own, and each reply leads to its next context."""

from collections.abc import Iterator, Mapping, Sequence

from watchoa_assets.core.progress import progress
from watchoa_assets.core.records.evidence import Episode, Message, PurchaseContext
from watchoa_assets.core.records.replies import Checkpoint, Generation
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.inference.backend import Completion
from watchoa_assets.inference.offers import Asked, Offer
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.rollouts.loop import Rollout, roll_out
from watchoa_assets.stages.batches import in_batch_order
from watchoa_assets.stages.generations.asking import asking, generation_of
from watchoa_assets.stages.saving import saving
from watchoa_assets.stages.stage import Building
from watchoa_assets.store.reading import Reading


def opened_rollouts(reading: Reading, known: Mapping[Asked, Generation], tasks: int | None) -> list[Rollout]:
    """One for each sample of so many tasks, or of all."""
    kind = conversational(reading.kind)
    with reading.database.session():
        open_task, offered = (
            kind.environment.opener(reading, {each.id for each in known.values()}),
            kind.offers(reading),
        )
        episodes, contexts = reading.rows(Episode), {context.id: context for context in reading.rows(PurchaseContext)}
    return [
        Rollout(episode, open_task(episode, opening, sample), [opening], sample, offered(episode))
        for episode in in_batch_order(episodes)[:tasks]
        for opening in [contexts[episode.context_ids[0]]]
        for sample in range(reading.settings["samples"])
    ]


def roll_on(
    job: Building, name: str, checkpoint: Checkpoint, rollouts: Sequence[Rollout], known: Mapping[Asked, Generation]
) -> None:
    """Take each to its end, by `known` replies as far as they go. New ones are saved as they come."""
    environment = conversational(kind_of(job.project, name)).environment

    def left(rollout: Rollout) -> int:
        """Nobody knows how long an episode will be, so the progress bar counts each as one of the usual length."""
        return 0 if rollout.over else max(environment.usual_steps - len(rollout.generations), 1)

    def stored(completion: Completion, offer: Offer) -> Generation:
        save([generation := generation_of(completion, checkpoint, offer)])
        return generation

    shown = {id(rollout): left(rollout) for rollout in rollouts}
    with (
        asking(job, name, checkpoint) as ask,
        progress(f"Rolling out {name}", sum(shown.values())) as advance,
        saving(job) as save,
    ):
        for rollout in roll_out(rollouts, known, ask, stored, environment.at_once(job.project)):
            if rollout.observed:
                save(rollout.observed)
            advance(shown[id(rollout)] - left(rollout))
            shown[id(rollout)] = left(rollout)


def rollout_rows(reading: Reading, checkpoint: Checkpoint, rollouts: Sequence[Rollout]) -> Iterator[Row]:
    conversations = Conversations([*reading.rows(Message), *(each for one in rollouts for each in one.messages)])
    for rollout in rollouts:
        later = rollout.contexts[1:]
        yield from (rollout.attempt(checkpoint), *rollout.decisions(checkpoint), *rollout.observed)
        yield from (*rollout.messages, *later, *conversational(reading.kind).states(conversations, later))
