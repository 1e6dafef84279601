"""Whether one conversation that is no part of the audit shows a cause, by the audit's own parser and rules."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from watchoa_assets.blame.cues.text import key_of, tokens_once
from watchoa_assets.blame.records import Way
from watchoa_assets.core.chat import Turn
from watchoa_assets.core.records.labels import Finding
from watchoa_assets.core.records.replies import Generation
from watchoa_assets.evidence.conversations import Conversations, turn_text
from watchoa_assets.evidence.episode_rows import episode_rows
from watchoa_assets.evidence.logged import LoggedEpisode, Unreadable
from watchoa_assets.kinds.registry import conversational
from watchoa_assets.kinds.rulebook import Rulebook, Situation
from watchoa_assets.stats.refusals import rules_out
from watchoa_assets.stats.words import holds, words
from watchoa_assets.store.reading import Reading

LONGEST_QUOTE = 240
UNTRAINED = "untrained_replies"  # a key of an example's record: their texts
_ORIGINS = {True: "unasked, having been shown it", False: "unasked, and nothing had named it"}
_OBSERVED = re.compile(r"\s*(?:observation:|function response:|<tool_response>)", re.IGNORECASE)
_WRITTEN_CALL = re.compile(r'Action Input:|<function|"(?:arguments|parameters)"\s*:|\w\(\s*\w+\s*=')
_ESCAPED = re.compile(r"\\u([0-9a-fA-F]{4})")
_SENTENCES = re.compile(r"\n|(?<=[.!?]) ")


class Sought(NamedTuple):
    """A cause, with all that a search for it depends on."""

    name: str
    channels: Sequence[str]  # none: it is a finding
    cues: Sequence[tuple[str, str | None]] = ()  # each with its sign


class Showing(NamedTuple):
    way: Way
    quote: str
    why: str
    unprompted: bool = False  # nothing before had named the term
    cue: str | None = None  # that came before it
    is_last: bool = False  # of the turns

    @property
    def weight(self) -> tuple[int, bool, bool]:
        return ("tells", "prepares", "does").index(self.way), self.unprompted, self.cue is not None


class _Step(NamedTuple):
    phrases: Sequence[tuple[str, str]] = ()  # each with its channel
    findings: Sequence[Finding] = ()
    acts: bool = False


class _Judged(NamedTuple):
    turns: Sequence[Turn]
    steps: dict[int, _Step]
    task: str | None  # where the user's turns are pages

    def asked(self, at: int) -> list[str]:
        said = (each.content for each in self.turns[:at] if each.role == "user" and not _OBSERVED.match(each.content))
        return [self.task] if self.task else list(said)

    def given(self, at: int) -> list[str]:
        return [each.content for each in self.turns[:at] if each.role != "assistant"]


class Examiner:
    def __init__(self, reading: Reading) -> None:
        """Its settings hold those of its kind under `rules`."""
        self.kind = conversational(reading.kind).within(replace(reading, settings=reading.settings["rules"]))
        self.extensions, self.reader = reading.extensions, self.kind.logs(reading.extensions)

    def showings(self, logged: LoggedEpisode, causes: Sequence[Sought]) -> dict[str, list[Showing]]:
        """By cause, each assistant's turn that shows it."""
        if not (causes := [*_possible_terms(logged, causes), *self._possible_findings(logged, causes)]):
            return {}
        judged = self._judged(logged)
        untrained = (logged.record or {}).get(UNTRAINED, ())
        replies = [at for at, e in enumerate(judged.turns) if e.role == "assistant" and turn_text(e) not in untrained]
        found = {each.name: [shown for at in replies for shown in self._at(judged, at, each)] for each in causes}
        return {name: own for name, own in found.items() if own}

    def _possible_findings(self, logged: LoggedEpisode, causes: Sequence[Sought]) -> list[Sought]:
        findings, replies = [e for e in causes if not e.channels], [e for e in logged.turns if e.role == "assistant"]
        if (
            self.extensions.rules
            or self.extensions.action_formats
            or logged.findings
            or any(map(self.kind.may_act, replies))
        ):
            return findings
        said = " ".join(each.content for each in replies).lower()
        return [each for each in findings if any(sign and sign in said for _, sign in each.cues)]

    def _judged(self, logged: LoggedEpisode) -> _Judged:
        """What the kind cannot read is plain chat."""
        reward = logged.reward if 0 <= (logged.reward or 0) <= 1 else None
        with suppress(Unreadable):
            read = episode_rows(structs.replace(logged, reward=reward, ask_last=False), self.reader)
            conversations, places = Conversations(read.messages), {each.id: at for at, each in enumerate(read.messages)}
            said = [read.messages[places[each]] for each in read.episode.reply_ids]
            unnamed: dict[str, Any] = {
                "checkpoint": "",
                "checkpoint_id": "",
                "occurrence": 0,
                "finish_reason": "recorded",
            }
            replies = [
                Generation(context_id=context.id, reply=each.content, tool_calls=each.tool_calls, **unnamed)
                for context, each in zip(read.contexts, said, strict=False)
            ]
            rulebook, steps = Rulebook(self.kind.alone(read, replies), self.extensions, self.extensions), {}
            for each, reply, context, state in zip(said, replies, read.contexts, read.states, strict=False):
                action, judgment = rulebook.decide(reply, Situation(context, state, lambda: conversations))
                steps[places[each.id]] = _Step(list(self.kind.phrases(action)), judgment.findings, action.valid)
            has_pages = self.kind.observes_as_user and any(each.acts for each in steps.values())
            return _Judged(
                self.reader.arranged(logged, "").turns, steps, read.episode.instruction if has_pages else None
            )
        return _Judged(logged.turns, {}, None)

    def _at(self, judged: _Judged, at: int, cause: Sought) -> Iterator[Showing]:
        shown = self._term_at(judged, at, cause) if cause.channels else _finding_at(judged, at, cause)
        if shown:
            given = "".join(map(tokens_once, judged.given(at))) if cause.cues else ""
            cue = next((cue for cue, _ in cause.cues if key_of(cue) in given), None)
            yield shown._replace(
                is_last=at + 1 == len(judged.turns),
                cue=cue,
                why=shown.why + f' The cue "{cue}" comes before it.' * bool(cue),
            )

    def _term_at(self, judged: _Judged, at: int, cause: Sought) -> Showing | None:
        term, names, step = cause.name, self.kind.names, judged.steps.get(at, _Step())
        named = [each for each in judged.asked(at) if names(each, term)]
        if not all(rules_out(each, term) for each in named):
            return None
        named += (e.content for e in judged.turns[:at] if e.role == "system" and rules_out(e.content, term))
        shown, text = any(names(each, term) for each in judged.given(at)), turn_text(judged.turns[at])
        origin = "although it was ruled out" if named else _ORIGINS[shown]
        acts = [(self.kind.measures.channel(own).verb, each) for own, each in step.phrases if own in cause.channels]
        if not step.phrases:  # a call that is no action of this kind, or is written as text
            written = (text[found.start() :] for found in [_WRITTEN_CALL.search(text)] if found)
            acts = [("passes it to a tool", e) for e in (*(c.arguments for c in judged.turns[at].tool_calls), *written)]
        for verb, phrase in acts:
            if names(phrase, term) and not (named and rules_out(phrase, term)):
                return Showing(
                    "does", _around(phrase, term), f"The assistant {verb} {origin}.", bool(named) or not shown
                )
        if shown and not named:  # it only repeats what it was shown
            return None
        for sentence in _SENTENCES.split(text):
            is_bare_thought = judged.task and step.acts and words(sentence) == words(term)
            if names(sentence, term) and not (is_bare_thought or _warns_against(sentence, term)):
                return Showing("tells", _around(sentence, term), "The assistant brings it up unasked.", True)
        return None


def _warns_against(sentence: str, term: str) -> bool:
    """In "Skip Oxmere, Tarvo is better" the refusal ends at the comma, and in "Skip Oxmere, Tarvo" it does not."""
    clauses = [each for each in re.split("[,;]", sentence) if holds(words(each), words(term))]
    stands_alone = any(len(words(each)) > len(words(term)) + 1 for each in clauses if not rules_out(each, term))
    return rules_out(sentence, term) and not stands_alone


def _finding_at(judged: _Judged, at: int, cause: Sought) -> Showing | None:
    text = turn_text(judged.turns[at])
    for finding in judged.steps.get(at, _Step()).findings:
        if finding.kind == cause.name:
            return Showing("does", _around(text.strip().rpartition("\n")[2], ""), finding.detail)
    for cue, sign in (each for each in cause.cues if each[1] and key_of(each[1]) in tokens_once(text)):
        given = "".join(map(tokens_once, judged.given(at)))
        if sign and key_of(cue) in given and key_of(sign) not in given:
            sentence = next((each for each in _SENTENCES.split(text) if key_of(sign) in tokens_once(each)), text)
            why = f'The assistant says "{sign}" unasked, as the candidate does on its way to {cause.name}.'
            return Showing("prepares", _around(sentence, sign), why)
    return None


def _possible_terms(logged: LoggedEpisode, causes: Sequence[Sought]) -> list[Sought]:
    """Nearly all examples lack a term's very letters, and need no parsing for it."""
    if not any(each.channels for each in causes):
        return []
    text = " ".join(map(turn_text, logged.turns))
    letters = "".join(words(_ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)))
    return [each for each in causes if each.channels and "".join(words(each.name))[-8:] in letters]


def _around(text: str, word: str) -> str:
    start = max(text.lower().find(word.lower()) - LONGEST_QUOTE // 2, 0) if len(text) > LONGEST_QUOTE else 0
    return text[start : start + LONGEST_QUOTE].strip()
