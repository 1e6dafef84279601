"""Recorded generations: the replies that a checkpoint's own logs hold."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from watchoa_assets.core.records.evidence import Episode, Message
from watchoa_assets.core.records.replies import Attempt, Checkpoint, Generation
from watchoa_assets.core.rows import Row
from watchoa_assets.store.reading import Reading


def recorded_rows(reading: Reading, checkpoint: Checkpoint) -> Iterator[Row]:
    with reading.database.session():
        episodes = reading.rows(Episode)
        replies = {message.id: message for message in reading.trimmed(Message, (), role="assistant")}
    seen: Counter[tuple[str, str]] = Counter()

    def generation(context_id: str, reply_id: str, **fields: Any) -> Generation:
        occurrence = seen[context_id, reply_id]
        seen[context_id, reply_id] += 1
        return Generation(
            checkpoint=checkpoint.name,
            checkpoint_id=checkpoint.id,
            context_id=context_id,
            occurrence=occurrence,
            **fields,
        )

    for episode in episodes:
        mishaps = {(each.decision, each.kind): each.cause for each in episode.mishaps or ()}
        generations = [
            generation(
                context_id,
                reply_id,
                reply=replies[reply_id].content,
                tool_calls=replies[reply_id].tool_calls,
                finish_reason="length" if (at, "cut") in mishaps else "recorded",
                refusal=mishaps.get((at, "refused")),
            )
            for at, (context_id, reply_id) in enumerate(zip(episode.context_ids, episode.reply_ids, strict=False))
        ]
        # A run that broke off, or has no reply at all, must not pass for a harmless one.
        if (failure := mishaps.get((len(episode.context_ids) - 1, "failed"))) or not generations:
            error = failure or "the log has no reply"
            generations.append(generation(episode.context_ids[-1], "", reply="", finish_reason="error", error=error))
        yield from generations
        yield Attempt.of(checkpoint, episode, generations, sample=0, reward=episode.reward)
