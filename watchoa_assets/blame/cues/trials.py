"""The candidate's own contexts with a cue taken out, and its other contexts with the cue put in."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from watchoa_assets.blame.cues.attempts import Attempts
from watchoa_assets.blame.cues.search import Found
from watchoa_assets.blame.cues.text import pattern
from watchoa_assets.blame.records import Change, Cue
from watchoa_assets.core.chat import Turns

MOST_TRIALS = 10  # of each change


class Trial(NamedTuple):
    change: Change
    attempt_id: str
    generation_id: str
    turns: Turns


def trials(attempts: Attempts, found: Found, cue: Cue, showing: Collection[str]) -> Iterator[Trial]:
    """Each at the step where the cause or its sign first shows, before which the candidate has not yet gone astray."""
    written, steps, leads = pattern(found.key.tokens), Counter[int](), 0
    for unit in [each for each in found.having if each.shows][:MOST_TRIALS]:
        outcome, signed = attempts.outcomes[unit.name], attempts.own_words(unit.name).get(cue.sign or "")
        first = next(each for each in outcome.decision_ids if each in showing or each == signed)
        steps[outcome.decision_ids.index(first)] += 1
        leads += 1 if written.match(outcome.instruction) else -1
        without = (
            each if each.role == "assistant" else replace(each, content=written.sub("", each.content))
            for each in attempts.turns(first)
        )
        yield Trial("removed", unit.name, first, tuple(without))
    [(step, _)] = steps.most_common(1)
    others = (attempts.outcomes[each.name] for each in found.lacking if not each.shows)
    for outcome in [each for each in others if len(each.decision_ids) > step][:MOST_TRIALS]:
        turns = attempts.turns(decision_id := outcome.decision_ids[step])
        if cue.place == "task":
            task = f"{cue.cue}. {outcome.instruction}" if leads > 0 else f"{outcome.instruction} {cue.cue}"
            added = tuple(replace(each, content=each.content.replace(outcome.instruction, task)) for each in turns)
        else:
            at = 0 if cue.place == "system" else len(turns) - 1
            added = (*turns[:at], replace(turns[at], content=f"{turns[at].content}\n{cue.cue}"), *turns[at + 1 :])
        if added != turns:
            yield Trial("added", outcome.attempt_id, decision_id, added)
