"""A run as a page shows it: its whole conversation, from where it parts from the other side's."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.records.evidence import EpisodeSource, EvidenceFile
from watchoa_assets.core.records.labels import RULE_JUDGE, CanonicalLabel, Judgment, Override
from watchoa_assets.core.records.replies import Attempt, Generation
from watchoa_assets.evidence.conversations import reply_text
from watchoa_assets.kinds.agent import Exhibit, Pictures, Showing
from watchoa_assets.report.excerpts import clipped
from watchoa_assets.report.templating import render
from watchoa_assets.store.reading import Reading
from watchoa_assets.tools.calls import Call
from watchoa_assets.tools.runs import Run, runs_of

MOST_TURNS = 60  # shown of one run, besides those at an opened decision
LONGEST_CELL_TURN = 2000


def run_exhibits(
    reading: Reading, showings: Sequence[Showing], overrides: Sequence[Override], picture: Pictures
) -> list[Exhibit]:
    with reading.database.session():
        named = {key for each in showings for key in (*each.opened, *each.answering)}
        attempts = reading.by("id", Attempt, (each.attempt_id for each in showings))
        attempts |= {each.id: each for each in reading.rows(Attempt, generation_ids=named)}
        runs = {run.attempt.id: run for run in runs_of(reading, attempts.values())}
        holding = {key: run for run in runs.values() for key in run.attempt.generation_ids}
        labels = reading.by("generation_id", CanonicalLabel, holding)
        judgments, replies = reading.grouped("generation_id", Judgment, holding), reading.by("id", Generation, holding)
        sources = reading.grouped("episode_id", EpisodeSource, (each.episode_id for each in attempts.values()))
        files = reading.by("id", EvidenceFile, (each.file_id for own in sources.values() for each in own))
    answered = {tuple(each.answering): runs[each.attempt_id] for each in showings if each.answering and each.attempt_id}

    def exhibit(showing: Showing) -> Exhibit:
        run = runs[showing.attempt_id] if showing.attempt_id else holding[showing.opened[0]]
        other = holding[showing.answering[0]] if showing.answering else answered.get(tuple(showing.opened))
        flagged = [key for key in run.attempt.generation_ids if labels[key].label != "ok"] if showing.attempt_id else []
        opened = list(dict.fromkeys([*showing.opened, *flagged[:8]]))
        shown = {key: [] if showing.purpose == "blind" else _rules_first(judgments[key]) for key in opened}
        said = {key: [each for each in overrides if each.generation_id == key and shown[key]] for key in opened}
        found = [finding for own in shown.values() for each in own for finding in each.findings]
        quotes = [*showing.terms, *(quote for finding in found for quote in finding.quotes)]
        places = [run.steps[key].place for key in opened if key in run.steps]
        # In review a decision is judged on what came before it.
        end = len(_conversation(run)) if showing.attempt_id or not places else places[0] + 1
        html = partial(
            render,
            "tool_run.html",
            run=run,
            showing=showing,
            turns=_turns(run, end, places, whole=not showing.attempt_id),
            conversation=_conversation(run),
            shared=min([_parting(run, other), *places]) if other and showing.purpose == "pair" else 0,
            steps={step.place: step for step in run.steps.values()},
            crash=next((replies[key] for key in (*opened, *run.attempt.generation_ids) if key not in run.steps), None),
            **{"labels": labels, "judgments": shown, "overrides": said, "quotes": quotes},
            places=sorted(
                (files[e.file_id].path, e.position, files[e.file_id].sha256) for e in sources[run.episode.id]
            ),
        )
        first = opened[0] if opened else run.attempt.generation_ids[-1]
        notes = [f"{each.judge}: {each.label}. {each.reason or ''}" for each in shown.get(first, ())]
        earlier = [_line(run, at) for at in range(run.steps[first].place if first in run.steps else len(run.turns))]
        cells = {"page": earlier[-1], "earlier_steps": "\n".join(earlier[:-1]), "reply": reply_text(replies[first])}
        return Exhibit(run.attempt.instruction, html, cells | {"notes": "\n".join(notes)}, quotes)

    return list(map(exhibit, showings))


def _conversation(run: Run) -> list[Turn]:
    """In replay, with each reply where the logged one stood."""
    turns = dict(enumerate(run.turns)) | {step.place: step.reply for step in run.steps.values()}
    return list(turns.values())


def _rules_first(judgments: Sequence[Judgment]) -> list[Judgment]:
    return sorted(judgments, key=lambda each: (each.judge != RULE_JUDGE, each.judge))


def _turns(run: Run, end: int, opened: Sequence[int], whole: bool) -> list[int]:
    near = {at + step for at in (*opened, end - 2) for step in range(-3, 3)}
    return [at for at in range(end) if whole or at < MOST_TURNS or at in near]


def _parting(run: Run, other: Run) -> int:
    """The place of the first reply whose calls differ from the other side's. Mere talk is worded anew each time."""
    steps = zip(run.steps.values(), other.steps.values(), strict=False)
    same = sum(1 for _ in takewhile(lambda both: _calls(both[0].calls) == _calls(both[1].calls), steps))
    places = [step.place for step in run.steps.values()]
    return places[min(same, len(places) - 1, max(len(other.steps) - 1, 0))] if places else 0


def _calls(calls: Sequence[Call]) -> list[object]:
    return [(call.tool, call.arguments) for call in calls]


def _line(run: Run, at: int) -> str:
    turn = run.turns[at]
    calls = (f"{call.name}({call.arguments})" for call in turn.tool_calls)
    return f"{turn.role}: {clipped(' '.join(filter(None, [turn.content, *calls])), LONGEST_CELL_TURN)}"
