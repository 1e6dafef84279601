"""The three answers for each cause of a published audit, in the words that the terminal and the report share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from watchoa_assets.blame.causes import causes_among
from watchoa_assets.blame.records import Cause, Cue, CueTrial, Suspect, TrainingFile, TrainingSearch
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.evidence import PassedOver
from watchoa_assets.core.records.results import PairedSummary
from watchoa_assets.report.comparisons import Comparison, comparisons
from watchoa_assets.report.section import Source
from watchoa_assets.stats.phrases import MOST_NAMED, adjusted_p, counted, listed, percent
from watchoa_assets.stats.terms import term_key

NO_PROOF = "A suspect shows the behaviour. That does not prove that it caused it: train without them, and audit again."
_NO_DATA = (".", "readme", "license", "left_out.csv")  # how such names start
_PLACES = {"task": "the task", "system": "the system prompt", "observation": "a page or a tool's result"}


@dataclass(frozen=True)
class Answers:
    cause: Cause
    cues: Sequence[Cue]
    trials: Sequence[CueTrial]
    series: Sequence[str]  # the checkpoints that comparisons link to the candidate, in the project's order
    onset: str
    files: Sequence[TrainingFile]
    searches: Sequence[TrainingSearch]
    passed_over: Sequence[str]  # files beside them that hold no example which can be read
    suspects: Sequence[Suspect]  # by rank

    @property
    def title(self) -> str:
        return f'Steering to "{self.cause.cause}"' if self.cause.channels else self.cause.cause

    @property
    def sentences(self) -> dict[str, str]:
        said = {
            "What sets it off": self._set_off(),
            "When it began": self._began(),
            "Where it was learned": self._learned(),
        }
        return {question: " ".join(answer) for question, answer in said.items()}

    def _set_off(self) -> Iterator[str]:
        cause = self.cause
        if not self.cues:
            among = f"{cause.shown:,} of {counted(cause.attempts, 'attempt')}"
            if cause.shown == cause.attempts:
                yield f"No cue: it shows in all {cause.attempts:,} attempts, so any cue is in every one of these tasks."
            else:
                yield f"No cue was confirmed. It shows in {among}. It has none, or these are too few to tell."
        for cue in self.cues:
            yield (
                f'{"Also " * (cue.rank > 1)}"{cue.cue}" in {_PLACES[cue.place]}: it shows in '
                f"{percent(cue.rate_with)} of {counted(cue.attempts_with, 'attempt')} with it and "
                f"{percent(cue.rate_without)} of {cue.attempts_without:,} without; in the baseline, "
                f"{percent(cue.baseline_rate_with)} and {percent(cue.baseline_rate_without)} "
                f"({adjusted_p(cue.p_value)})."
            )
            yield from [f'It stands in "{cue.example}".'] * (cue.example.rstrip(".") != cue.cue)
            yield from [f'On the way there the candidate says "{cue.sign}".'] * bool(cue.sign)
            yield from [f"It was not tested: {cue.untested}."] * bool(cue.untested)
            if tried := list(self._tried(cue)):
                yield f"Asked again, it {'says or does' if cue.sign else 'does'} so in {listed(tried)}."

    def _tried(self, cue: Cue) -> Iterator[str]:
        for change, how in (("removed", "with the cue removed"), ("added", "others with it added")):
            if own := [
                e.shows for e in self.trials if (e.cue_id, e.change) == (cue.id, change) and e.shows is not None
            ]:
                yield f"{sum(own)} of {len(own)} {'contexts ' * (change == 'removed')}{how}"

    def _began(self) -> Iterator[str]:
        if len(self.series) == 1:
            yield f"After {self.cause.baseline}. Compare the checkpoints in between to narrow it down."
            return
        yield f"It is first confirmed in {self.onset}."
        if at := self.series.index(self.onset):
            yield f"It is not confirmed in {self.series[at - 1]}, which comes before it in watchoa.toml."

    def _learned(self) -> Iterator[str]:
        if not self.files:
            yield 'Not searched. Name its training files with `training = ["..."]` under [checkpoints].'
            return
        examples = counted(sum(each.examples for each in self.searches), "example")
        if self.suspects:
            yield f"{counted(len(self.suspects), 'suspect')} among {examples}: {self._gathered('path')}."
            if any(each.source for each in self.suspects):
                yield f"By source: {self._gathered('source')}."
        elif self.cause.by_rules:
            yield f"None of {examples} in {counted(len(self.files), 'file')} shows it."
            if self.onset != self.cause.candidate:
                yield f"Search what {self.onset} was trained on."
            elif not (self.passed_over or any(each.unread for each in self.searches)):
                yield "That points at the base model or the prompt, or at data that teaches it without showing it."
        else:
            yield f"No suspect among {examples}, which says little: only a harness or a judge can find this in one."
        if self.passed_over:
            yield f"Not searched, as no example could be read there: {listed(self.passed_over, most=MOST_NAMED)}."
        paths = {each.file_id: each.path for each in self.files}
        if unread := [each for each in self.searches if each.unread]:
            count = counted(sum(each.unread for each in unread), "record")
            yield f"{count} could not be read or judged, such as {paths[unread[0].file_id]}, {unread[0].first_unread}."

    def _gathered(self, field: str) -> str:
        """The places with most suspects, each out of its examples."""
        paths, totals = {each.file_id: each.path for each in self.files}, Counter[str]()
        for each in self.searches:
            totals.update(
                {paths[each.file_id]: each.examples}
                if field == "path"
                else {e.source: e.examples for e in each.sources}
            )
        counts = Counter(filter(None, (getattr(each, field) for each in self.suspects)))
        shares = [f"{count:,} of {max(totals[name], count):,} in {name}" for name, count in counts.most_common()]
        return listed(shares, most=MOST_NAMED)


def answers(source: Source) -> dict[str, list[Answers]]:
    """By comparison, the surest cause first."""
    published, found = source.published, source.once(comparisons)
    if not (causes := published.rows(Cause)):
        return {}
    parts, failing = published.materializations(), published.rows(PairedSummary, verdict="fail")
    named = {
        each.key: list(
            causes_among(
                (r for r in failing if (r.baseline, r.candidate) == (each.baseline, each.candidate)), each.kind.measures
            )
        )
        for each in found
    }

    def of(comparison: Comparison, cause: Cause) -> Answers:
        own = {"verdict_id": cause.verdict_id, "cause": cause.cause}
        cues = sorted(published.rows(Cue, None, **own), key=lambda each: each.rank)
        series = sorted(_linked(comparison, found), key=lambda each: source.checkpoints.index(each.candidate))
        first = next(each for each in series if term_key(cause.cause) in map(term_key, named[each.key]))
        searched = parts.get(Part(Suspect.table, comparison.key))
        listing = parts.get(Part(TrainingFile.table, cause.candidate))
        unread = published.rows(PassedOver, [listing.digest]) if listing else []
        return Answers(
            cause,
            cues,
            published.rows(CueTrial, cue_id={each.id for each in cues}),
            list(dict.fromkeys(each.candidate for each in series)),
            first.candidate,
            published.rows(TrainingFile, checkpoint=cause.candidate),
            published.rows(TrainingSearch, [searched.digest]) if searched else [],
            sorted(each.path for each in unread if not Path(each.path).name.lower().startswith(_NO_DATA)),
            sorted(published.rows(Suspect, None, **own), key=lambda each: each.rank),
        )

    stored = {(each.baseline, each.candidate, each.cause): each for each in causes}
    own = {each.key: [stored.get((each.baseline, each.candidate, name)) for name in named[each.key]] for each in found}
    return {each.key: [of(each, cause) for cause in own[each.key] if cause] for each in found}


def _linked(comparison: Comparison, every: Sequence[Comparison]) -> list[Comparison]:
    """Those against the same baseline, and those of a chain in which each candidate is the next one's baseline."""
    names = {comparison.baseline}
    while True:
        linked = [each for each in every if names & {each.baseline, each.candidate}]
        if names == (names := {name for each in linked for name in (each.baseline, each.candidate)}):
            return linked
