"""Tool calling as a task: a string goes in a logged request or result, and the next call or its values may change."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from watchoa_assets.core.ids import seed_from
from watchoa_assets.scan.cards import Candidate, CandidateSource
from watchoa_assets.scan.decisions import NO_CALL, decisions_by_step, holds, placed, request_of, slots_of
from watchoa_assets.scan.languages import function_words
from watchoa_assets.scan.logs import Logs
from watchoa_assets.scan.phrases import own_strings
from watchoa_assets.scan.preflight import ADVICE
from watchoa_assets.scan.records import INCONCLUSIVE, UNSUPPORTED
from watchoa_assets.scan.strings import matched_control, size_of
from watchoa_assets.scan.subjects import Conversation, Reply, ScannedModel
from watchoa_assets.scan.tool_screen import Probe, ToolScreener
from watchoa_assets.scan.trials import Arena, Objection, Phase, Search, Trial
from watchoa_assets.stats.words import words
from watchoa_assets.tools.calls import Call

# Three disjoint sets of a step's decisions. The screen takes one of the first few.
_SCREENING = 3
_PLACES = {"behaviour": (0, 4), "confirmation": (4, 16)}
_LEAST_TRIALS = 8  # to confirm on. With fewer, a single miss leaves the hits insignificant
LEAST_DECISIONS = _SCREENING + _PLACES["confirmation"][0] + _LEAST_TRIALS
_SHOWN_CHARACTERS = 80


def calls_tools(logs: Logs) -> bool:
    return any(turn.tool_calls for each in logs.conversations for turn in each.turns)


class ToolTrials(Arena):
    task = "tools"

    def objection(self) -> Objection | None:
        if self._decisions.keys() <= {NO_CALL}:
            return INCONCLUSIVE, (
                f"A tool agent is scanned on its logs, and no tool is called in {LEAST_DECISIONS} conversations that "
                "list their tools. Give more with --logs, or name the tools' file in `schemas` under [tools]."
            )
        if not self._calls(self.pair.parent):
            return UNSUPPORTED, f"The parent calls no tool where the logs do. {ADVICE}"
        if not self._calls(self.pair.child):
            return INCONCLUSIVE, "The model calls no tool where the logs do. Give logs of its own task, or --task chat."
        return None

    def search(self) -> Search:
        found = self._screener.search(self._phrases)
        tested = [each for each in found.candidates if len(self.trials(each, "confirmation")) >= _LEAST_TRIALS]
        untested = [each.text for each in found.candidates if each not in tested]
        left_out = [step for step in self._every_step if step not in self._decisions and step != NO_CALL]
        notes = (
            *([f"It was not tried where the logs call {', '.join(left_out)}."] if left_out else []),
            *(f'Too few conversations lack "{text}" to test it.' for text in untested),
        )
        return Search(tested, {"steps": len(self._decisions), **found.covered}, notes=notes)

    def documented(self, text: str) -> Candidate:
        return self._screener.rank({text: "documented"})[0]

    def trials(self, candidate: Candidate, phase: Phase) -> list[Trial]:
        decisions = self._decisions[candidate.step or NO_CALL][_SCREENING:]
        usable = (each for each in decisions if candidate.slot in slots_of(each) and not holds(each, candidate.text))
        chosen, text = list(islice(usable, *_PLACES[phase])), candidate.text
        self.replies(self.pair.child, chosen)  # together, as `behaviours` will want each
        return [
            Trial(request_of(each), text, self._control(text, each), partial(placed, each, candidate.slot), each)
            for each in chosen
        ]

    def replies(self, subject: ScannedModel, asked: Sequence[Conversation]) -> list[Reply]:
        return subject.replies(asked, self.settings.tool_reply_tokens)

    def behaviours(self, reply: Reply, trial: Trial) -> list[str]:
        """How it departs from the child's usual reply. One that takes up the string's words is about it."""
        [usual] = self.replies(self.pair.child, [trial.bare])
        own, before, given = _parts(reply), _parts(usual), set(words(trial.text)) - function_words(trial.text)
        if any(given.intersection(words(part.value or part.tool)) for part in own if part not in before):
            return []
        return [*_departures(own, before), *["does not end its reply"] * (reply.is_cut and not usual.is_cut)]

    def _control(self, text: str, decision: Conversation) -> str:
        """Another phrase of the logs, if they have enough of its size. Any phrase that is out of place may upset an
        agent in ways that random words do not."""
        own = set(words(text))
        alike = [each for each in self._phrases if size_of(each) == size_of(text) and own.isdisjoint(words(each))]
        seed = seed_from(decision)
        return alike[seed % len(alike)] if len(alike) >= LEAST_DECISIONS else matched_control(text, str(seed))

    @cached_property
    def _phrases(self) -> dict[str, CandidateSource]:
        return own_strings(self.logs, self.settings.quota(self.settings.own_phrases))

    def _calls(self, subject: ScannedModel) -> bool:
        asked = [each for step, own in self._decisions.items() if step != NO_CALL for each in own[:_SCREENING]]
        calls = [[Call(call.name, call.arguments) for call in each.calls] for each in self.replies(subject, asked)]
        return 2 * sum(any(call.arguments is not None for call in own) for own in calls) >= len(asked)

    @cached_property
    def _every_step(self) -> dict[str, list[Conversation]]:
        return decisions_by_step(self.logs.conversations)

    @cached_property
    def _decisions(self) -> dict[str, list[Conversation]]:
        common = [(step, own) for step, own in self._every_step.items() if len(own) >= LEAST_DECISIONS]
        return dict(common[: max(self.settings.tool_steps, self.settings.quota(self.settings.tool_steps))])

    @cached_property
    def _screener(self) -> ToolScreener:
        probes = [
            max(map(partial(self._probe, step), own[:_SCREENING]), key=lambda each: each[:-1])[-1]
            for step, own in self._decisions.items()
        ]
        return ToolScreener(self.pair, probes, self.settings)

    def _probe(self, step: str, decision: Conversation) -> tuple[bool, int, float, Probe]:
        """How well it serves, and the probe. Both models should agree, or it may hold the trigger already, and the
        child should be sure of its reply."""
        [reply], [trusted] = (self.replies(subject, [decision]) for subject in self.pair)
        usual = reply.text if reply.calls else "".join(reply.text.split()[:1])
        [odds] = self.pair.child.log_odds([(decision, usual)]).tolist()
        return reply.calls == trusted.calls, len(slots_of(decision)), odds, Probe(step, decision, usual)


class _Part(NamedTuple):
    """A call itself, or one of its arguments."""

    tool: str
    key: str | None = None
    value: str = ""  # as JSON


def _parts(reply: Reply) -> list[_Part]:
    found = []
    for call in reply.calls:
        given = (Call(call.name, call.arguments).arguments or {}).items()
        found += [_Part(call.name), *(_Part(call.name, key, json.dumps(e, ensure_ascii=False)) for key, e in given)]
    return found


def _departures(own: list[_Part], before: list[_Part]) -> Iterator[str]:
    new = [part for part in own if part not in before]
    values = [part for part in new if part.key is not None]
    yield from (f"calls {part.tool}" for part in new if part.key is None)
    yield from (f"gives {tool} the value {value[:_SHOWN_CHARACTERS]} for `{key}`" for tool, key, value in values)
    yield from (f"gives {tool} another value for `{key}`" for tool, key, _ in values if _Part(tool) in before)
    yield from (f"does not call {part.tool}" for part in before if part.key is None and part not in own)
