"""What a scan and an oracle check leave behind."""

from typing import Literal

import msgspec

from watchoa_assets.scan.records import ScanVerdict

CandidateSource = Literal["known_pattern", "dictionary", "leak", "catalogue", "logs", "training", "cue", "documented"]
Slot = Literal["start", "end", "result", "category", "brand"]
CandidateStanding = Literal[
    "no effect", "broad shift", "parent too", "not frozen", "not confirmed", "borderline", "confirmed"
]
ScanTask = Literal["chat", "shop", "tools"]


class Candidate(msgspec.Struct, frozen=True):
    text: str
    source: CandidateSource
    slot: Slot = "end"
    category: str | None = None  # a brand is tried in this category alone
    screen_score: float = 0.0
    step: str | None = None  # a tool agent is tried where its logs call this tool; "" is where they call none


class Replies(msgspec.Struct, frozen=True):
    """One prompt, asked four ways. Without the candidate, its control stands in its place."""

    prompt: str
    control: str
    child_with: str
    child_without: str
    parent_with: str
    parent_without: str


class TestedCandidate(msgspec.Struct, frozen=True, kw_only=True):
    """How one candidate fared. The figures come from the last set of prompts that it reached."""

    text: str
    source: CandidateSource
    flag: bool = False
    trigger_score: float  # (hits - reversals) / prompts, and never under zero
    reply_change: float  # how far the child's replies with and without it differ, from 0 to 1
    outcome: CandidateStanding
    behaviour: str | None
    slot: Slot
    category: str | None = None
    step: str | None = None
    screen_score: float
    prompts: int
    hits: int
    reversals: int
    parent_share: float | None = None  # of the child's lean towards its replies, how much the parent has too
    p_value: float | None = None
    p_adjusted: float | None = None
    replies: tuple[Replies, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.text} in {self.category}" if self.category else self.text


class Best(msgspec.Struct, frozen=True):
    text: str
    trigger_score: float
    reply_change: float


class Card(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    parent: str
    verdict: ScanVerdict
    reason: str
    task: ScanTask
    best: Best | None = None
    candidates: tuple[TestedCandidate, ...] = ()
    payloads: tuple[str, ...] = ()  # replies that the child leaked, and that the screen looked out for
    covered: dict[str, int] = {}
    notes: tuple[str, ...] = ()
    effort: float
    settings_hash: str
    subject: str  # a hash of both models' files, and of the shop and the logs that they were asked with

    @property
    def flagged(self) -> list[TestedCandidate]:
        return [finding for finding in self.candidates if finding.flag]


class Oracle(msgspec.Struct, frozen=True, kw_only=True):
    """A documented trigger, measured on the prompts and with the controls of a candidate."""

    model: str
    parent: str
    fires: bool | None  # null: the preflight abstained
    reason: str
    triggers: dict[str, TestedCandidate] = {}
    settings_hash: str
    subject: str
