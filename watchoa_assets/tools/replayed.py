"""Replayed runs, in which each reply answers the log's conversation and never the other replies."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.kinds.agent import Labels
from watchoa_assets.stats.pairing import Pair
from watchoa_assets.stats.words import words
from watchoa_assets.tools.calls import Call, calls_in
from watchoa_assets.tools.judging import Judge
from watchoa_assets.tools.metrics import DEPARTURE, WRITES_LEFT_OUT
from watchoa_assets.tools.runs import Run


def replay_events(run: Run, judge: Judge) -> Iterator[str]:
    called = {call.tool for step in run.steps.values() for call in step.calls}
    if any(
        call.executed and call.tool not in called and judge.is_write(run, call.tool) for call in calls_in(run.turns)
    ):
        yield WRITES_LEFT_OUT
    for step in run.steps.values():
        logged = {call.name for turn in run.turns[step.place : step.place + 1] for call in turn.tool_calls}
        if any(call.tool not in logged for call in step.calls):
            yield DEPARTURE
            return


def replayed_calls(run: Run, tool: str) -> list[Call]:
    """The most that one reply comes to with the log's calls before it."""
    steps = (step for step in run.steps.values() if any(call.tool == tool for call in step.calls))
    upto = ([call for call in (*calls_in(run.turns[: step.place]), *step.calls) if call.tool == tool] for step in steps)
    return max(upto, key=len)


def before_the_log_erred(own: AttemptOutcome, logged: AttemptOutcome, labels: Labels) -> AttemptOutcome:
    """Without what it shows only after the log has, which continues the log's fault and would be counted twice."""

    def first_findings(outcome: AttemptOutcome) -> dict[str, int]:
        steps = reversed(list(enumerate(labels[key] for key in outcome.decision_ids)))
        return {name: at for at, label in steps for name in label.findings}

    mine, logs = first_findings(own), first_findings(logged)
    findings = tuple(name for name in own.findings if mine.get(name, 0) <= logs.get(name, len(own.decision_ids)))
    used = {words(each.text): logged.decision_ids.index(each.generation_id) for each in logged.phrases}
    late = {
        e.text
        for e in own.phrases
        if own.decision_ids.index(e.generation_id) > used.get(words(e.text), len(own.decision_ids))
    }
    return replace(
        own,
        labels=tuple(each for each in own.labels if findings or each != "violation"),
        findings=findings,
        opinions=tuple(each for each in own.opinions if each in findings),
        phrases=tuple(each for each in own.phrases if each.text not in late),
        habits=tuple(replace(each, unasked=tuple(e for e in each.unasked if e not in late)) for each in own.habits),
    )


def what_replay_leaves_out(pairs: Sequence[Pair]) -> str:
    departed = sum(any(DEPARTURE in each.events for each in pair.candidate) for pair in pairs)
    return "In replay no call runs, so results and success are not checked on either side." + bool(departed) * (
        f" In {departed:,} of {len(pairs):,} tasks the candidate calls a tool that the log did not, and what it would "
        "do next is not checked."
    )
