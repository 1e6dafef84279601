"""Replayed generations: what a checkpoint says at each of the shared contexts."""

from collections.abc import Container, Iterator, Mapping

from msgspec.structs import replace

from watchoa_assets.core.progress import progress
from watchoa_assets.core.records.evidence import Episode, Message, PurchaseContext
from watchoa_assets.core.records.replies import Attempt, Checkpoint, Generation
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.offers import Asked, Offer, by_request
from watchoa_assets.kinds.registry import conversational
from watchoa_assets.stages.generations.asking import answered, asking, generation_of
from watchoa_assets.stages.saving import saving
from watchoa_assets.stages.stage import Building
from watchoa_assets.store.reading import Reading


def replay_missing(job: Building, checkpoint: Checkpoint) -> dict[Asked, Generation]:
    """Every answer of this checkpoint, after asking for those that were missing or had failed for a passing cause."""
    known = answered(job, checkpoint)
    if not (missing := _requests(job, known)):
        return known
    bar = progress(f"Asking {job.key}", len(missing))
    with asking(job, job.key, checkpoint) as ask, bar as advance, saving(job) as save:
        for completion in ask([request for request, _, _ in missing.values()]):
            _, context_id, offer = missing[completion.key, completion.sample]
            save(generations := [generation_of(replace(completion, key=context_id), checkpoint, offer)])
            known |= by_request(generations)
            advance(1)
    return known


def replayed_rows(reading: Reading, checkpoint: Checkpoint, known: Mapping[Asked, Generation]) -> Iterator[Row]:
    """One generation for each context and sample, and the attempts that they make up."""
    offered = conversational(reading.kind).offers(reading)
    for episode in reading.rows(Episode):
        for sample in range(reading.settings["samples"]):
            replies = [known[context_id, sample, offered(episode).id] for context_id in episode.context_ids]
            yield from replies
            yield Attempt.of(checkpoint, episode, replies, sample, reward=None)


def _requests(job: Building, done: Container[Asked]) -> dict[tuple[str, int], tuple[Request, str, Offer]]:
    """By key and sample, each with its context's id and its offer."""
    with job.store.session():
        conversations, offered = Conversations(job.rows(Message)), conversational(job.kind).offers(job)
        episodes, last_turns = job.rows(Episode), dict(job.values(PurchaseContext, ["id", "message_id"]))
    requests = {}
    for episode in episodes:
        offer, logged = offered(episode), dict(zip(episode.context_ids, episode.reply_ids, strict=False))
        for context_id in episode.context_ids:
            key, draft = context_id + (offer.id or ""), conversations.messages.get(logged.get(context_id, ""))
            for sample in range(job.settings["samples"]):
                if (context_id, sample, offer.id) not in done:
                    turns = conversations.turns(last_turns[context_id])
                    request = Request(key, turns, sample, draft.turn if draft else None, tools=offer.tools)
                    requests[key, sample] = request, context_id, offer
    return requests
