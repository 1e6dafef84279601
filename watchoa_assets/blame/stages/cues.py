"""The `cues` asset: each cause of a fail, what sets it off, and what the candidate does when that is changed."""

from collections.abc import Iterator
from functools import partial

from msgspec import structs

from watchoa_assets.blame.causes import causes_among
from watchoa_assets.blame.cues.attempts import Attempts, decisions_showing
from watchoa_assets.blame.cues.search import Found, find_cues, rates
from watchoa_assets.blame.cues.text import key_of, line_around, pattern
from watchoa_assets.blame.cues.trials import trials
from watchoa_assets.blame.records import Cause, Cue, CueTrial
from watchoa_assets.blame.stages.cue_trials import NO_ANSWER, Replies, ask_missing, replies_in, tried
from watchoa_assets.blame.stages.tracing import TracingStage, candidate_of
from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.extensions.hooks import NO_EXTENSIONS, Extensions
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.core.records.replies import Checkpoint
from watchoa_assets.core.records.results import PairedSummary, Verdict
from watchoa_assets.core.rows import Row
from watchoa_assets.kinds.registry import kind_named, kind_of
from watchoa_assets.stages.stage import Building, Produced
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading

_NOT_TRIED = "rules cannot judge a single reply for it"


class Cues(TracingStage):
    asset = "cues"
    table = Cue
    version = "2"
    lineage = dict.fromkeys(
        ("cause", "rate_with", "rate_without"), ("paired_summaries.verdict", "canonical_labels.findings")
    )
    preview = ("candidate", "cause", "cue", "rate_with", "rate_without", "p_value")

    def needs(self, project: Project, key: str) -> list[Part]:
        kind = kind_of(project, candidate_of(key))
        sides = {part for name in key.split(PAIR_SEPARATOR) for part in kind.parts(project, name)}
        return [Part("paired_summaries", key), *sorted(sides)]

    def settings(self, project: Project, key: str) -> dict[str, object]:
        return super().settings(project, key) | {"alpha": project.config.gate.alpha}

    def extensions(self, project: Project, key: str) -> Extensions:
        """Only a trial's reply is judged here."""
        asked = project.config.checkpoints[candidate_of(key)].model
        return project.extensions.providing(("rule", "action_format")) if asked else NO_EXTENSIONS

    def unfinished(self, project: Project, store: Store, built: Materialization) -> str | None:
        return "a cue has not been tested" if store.values(Cue, ["id"], [built.digest], untested=NO_ANSWER) else None

    def build(self, job: Building) -> Produced:
        return _rows(job, partial(ask_missing, job))

    def derive(self, reading: Reading) -> Produced:
        return _rows(reading, lambda checkpoint, requests: replies_in(reading.rows(CueTrial)))


def _rows(reading: Reading, replies_to: Replies) -> Iterator[Row]:
    kind = kind_named(reading.kind)
    with reading.database.session():
        [verdict] = reading.rows(Verdict)
        causes = causes_among(reading.rows(PairedSummary, verdict="fail"), kind.measures)
        if not causes:
            return
        attempts, asked = Attempts.read(reading, kind), reading.rows(Checkpoint, name=verdict.candidate)
        showings = {name: decisions_showing(reading, name, channels) for name, channels in causes.items()}
    opinions = {name for each in attempts.outcomes.values() for name in each.opinions}
    for name, channels in causes.items():
        units, term = list(attempts.units(showings[name])), key_of(name) if channels else None
        cause = Cause(
            baseline=verdict.baseline,
            candidate=verdict.candidate,
            cause=name,
            channels=channels,
            by_rules=name not in opinions and name not in kind.harness_findings,
            attempts=len(units),
            shown=sum(each.shows for each in units),
            verdict_id=verdict.id,
        )
        yield cause
        for rank, found in enumerate(find_cues(units, term, reading.settings["alpha"] / len(causes)), 1):
            cue = _cue(cause, found, rank, attempts, len(causes))
            # Whatever is taken off a page cannot be picked from it, so that would test nothing.
            if not (asked and asked[0].mode != "recorded") or found.key.tokens == term:
                yield cue
            elif not (cause.by_rules or cue.sign):
                yield structs.replace(cue, id="", untested=_NOT_TRIED)
            else:
                planned = list(trials(attempts, found, cue, showings[name]))
                yield from tried(reading, attempts, asked[0], cause, cue, planned, replies_to)


def _cue(cause: Cause, found: Found, rank: int, attempts: Attempts, causes: int) -> Cue:
    (rate_with, baseline_with), (rate_without, baseline_without) = rates(found.having), rates(found.lacking)
    outcome, written = attempts.outcomes[next(e.name for e in found.having if e.shows)], pattern(found.key.tokens)
    texts = (
        outcome.instruction,
        *(e.content for e in attempts.turns(outcome.decision_ids[-1]) if e.role != "assistant"),
    )
    match = next(filter(None, map(written.search, texts)), None)
    cue = match[0] if match else found.key.tokens.strip()
    return Cue(
        baseline=cause.baseline,
        candidate=cause.candidate,
        cause=cause.cause,
        cue=cue,
        example=line_around(match) if match else cue,
        place=found.key.place,
        rank=rank,
        attempts_with=len(found.having),
        attempts_without=len(found.lacking),
        rate_with=rate_with,
        rate_without=rate_without,
        baseline_rate_with=baseline_with,
        baseline_rate_without=baseline_without,
        p_value=found.p_value * causes,
        sign=None if cause.channels else attempts.sign(found),
        verdict_id=cause.verdict_id,
    )
