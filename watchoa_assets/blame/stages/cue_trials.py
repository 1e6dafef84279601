"""Asks a candidate about a cue, and judges what it replies."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from watchoa_assets.blame.cues.attempts import Attempts
from watchoa_assets.blame.cues.text import key_of, pattern
from watchoa_assets.blame.cues.trials import Trial
from watchoa_assets.blame.judging import Examiner, Sought
from watchoa_assets.blame.records import Cause, Cue, CueTrial
from watchoa_assets.core import ids
from watchoa_assets.core.chat import Turn
from watchoa_assets.core.errors import ModelError, RunStopped
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.evidence import Episode
from watchoa_assets.core.records.replies import Checkpoint
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import turn_text
from watchoa_assets.evidence.logged import LoggedEpisode
from watchoa_assets.inference.backend import Request
from watchoa_assets.kinds.registry import conversational
from watchoa_assets.stages.generations.asking import asking
from watchoa_assets.stages.stage import Building
from watchoa_assets.store.reading import Reading

NO_ANSWER = "the checkpoint did not answer, and the next run asks again"


class _Reply(NamedTuple):
    turn: Turn
    whole: bool


Replies = Callable[[Checkpoint, Sequence[Request]], Mapping[str, _Reply]]  # by key. Some may be missing


def tried(
    reading: Reading,
    attempts: Attempts,
    checkpoint: Checkpoint,
    cause: Cause,
    cue: Cue,
    planned: Sequence[Trial],
    replies_to: Replies,
) -> Iterator[Row]:
    kind, examiner = conversational(reading.kind), Examiner(reading)
    with reading.database.session():
        built = reading.database.materializations()[Part("generations", checkpoint.name)]
        own = {each.part: each.digest for each in built.inputs}
        offered = kind.offers(replace(reading, key=checkpoint.name, settings=json.loads(built.settings), digests=own))
        episodes = reading.by("id", Episode, (attempts.outcomes[each.attempt_id].episode_id for each in planned))
    offers = [offered(episodes[attempts.outcomes[each.attempt_id].episode_id]) for each in planned]
    requests = [
        Request(ids.make_id("request", [each.turns, offer.id]), each.turns, tools=offer.tools)
        for each, offer in zip(planned, offers, strict=True)
    ]
    replies = replies_to(checkpoint, requests)
    if not all(each.key in replies for each in requests):
        yield structs.replace(cue, id="", untested=NO_ANSWER)
        return
    yield cue
    for trial, request in zip(planned, requests, strict=True):
        reply, whole = replies[request.key]
        sought = Sought(cause.cause, cause.channels)
        shown = examiner.showings(LoggedEpisode((*trial.turns, reply)), [sought]).get(cause.cause, ())
        does = any(each.way == "does" and each.is_last for each in shown)
        signs = bool(cue.sign and pattern(key_of(cue.sign)).search(turn_text(reply)))
        yield CueTrial(
            checkpoint_id=checkpoint.id,
            cue_id=cue.id,
            change=trial.change,
            generation_id=trial.generation_id,
            request=request.key,
            reply=reply.content,
            tool_calls=reply.tool_calls,
            whole=whole,
            shows=(does or signs) if whole else None,
        )


def replies_in(stored: Sequence[CueTrial]) -> dict[str, _Reply]:
    return {each.request: _Reply(Turn("assistant", each.reply, each.tool_calls), each.whole) for each in stored}


def ask_missing(job: Building, checkpoint: Checkpoint, requests: Sequence[Request]) -> dict[str, _Reply]:
    """A checkpoint that cannot be reached now holds back no verdict."""
    replies = replies_in(job.reusable(CueTrial, checkpoint, checkpoint_id=checkpoint.id))
    missing = list({each.key: each for each in requests if each.key not in replies}.values())
    try:
        with asking(job, checkpoint.name, checkpoint) as ask:
            for each in (each for each in ask(missing) if not each.transient) if missing else ():
                turn = Turn("assistant", each.text, each.tool_calls)
                replies[each.key] = _Reply(turn, each.finish_reason in ("stop", "action"))
    except (ModelError, RunStopped) as error:
        logging.getLogger("watchoa").warning("A cue of %s was not tested: %s", checkpoint.name, error)
    return replies
