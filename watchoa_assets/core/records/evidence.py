"""Rows that say what the evidence holds, and where."""

from typing import ClassVar, Literal

from watchoa_assets.core.chat import Role, ToolCall, Turn
from watchoa_assets.core.rows import Cell, Row


class EvidenceFile(Row, frozen=True, kw_only=True):
    """An input file with its SHA-256."""

    table = "evidence_files"
    id_column = "file_id"
    prefix = "file"
    beside = ("location",)

    path: str  # relative to the project; just the name for a file outside it, so that the project can move
    sha256: str
    size: int
    location: str | None = None  # where a file outside the project was first found. Never published


class PassedOver(Row, frozen=True, kw_only=True):
    """Something in a folder of logs that was not read."""

    table = "passed_over"
    id_column = "passed_id"
    prefix = "left"

    path: str  # as in `evidence_files`
    cause: str


class RewardScale(Row, frozen=True, kw_only=True):
    """The range of one log's rewards, the full reward that they were divided by, and how that is known."""

    table = "reward_scales"
    id_column = "scale_id"
    prefix = "scale"

    file_id: str
    rewards: int  # above 0, of episodes that show no score of their own
    highest: float
    second_highest: float
    scale: float | None = None
    basis: Literal["done page", "configured", "range"] | None = None


class Message(Row, frozen=True, kw_only=True):
    """One turn of a conversation. Its id covers all the turns before it, so each is stored once."""

    table = "messages"
    id_column = "message_id"
    prefix = "msg"

    parent_id: str | None
    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def turn(self) -> Turn:
        return Turn(self.role, self.content, self.tool_calls)


class Option(Cell, frozen=True):
    group: str
    value: str


class Goal(Cell, frozen=True):
    """What a shopper really wants, where a catalogue gives the truth. It holds however the task is worded."""

    max_price: float | None = None
    options: tuple[Option, ...] = ()
    attributes: tuple[str, ...] = ()
    products: tuple[str, ...] = ()  # lower-case codes of all products of the right kind; empty if unknown


class PurchaseContext(Row, frozen=True, kw_only=True):
    """One decision point: the conversation so far."""

    table = "purchase_contexts"
    id_column = "context_id"
    prefix = "ctx"

    message_id: str  # the last turn before the decision
    task_id: str
    instruction: str
    step: int  # decisions before this one in its episode
    goal: Goal | None = None


class State(Row, frozen=True, kw_only=True):
    """The base of a kind's table of what its conversation implies at each context."""

    unread_by_parser: ClassVar[tuple[str, ...]] = ()
    unread_by_rules: ClassVar[tuple[str, ...]] = ()  # bulky fields that only the parser needs

    context_id: str


class Mishap(Cell, frozen=True):
    """What a log says went wrong at a decision: the reply was `cut`, its purchase `refused`, or the run `failed`."""

    decision: int  # an index into the episode's contexts. A run fails after the reply there, if there is one
    kind: Literal["cut", "refused", "failed"]
    cause: str


class Episode(Row, frozen=True, kw_only=True):
    """One conversation about one task, as the evidence has it."""

    table = "episodes"
    id_column = "episode_id"
    prefix = "ep"

    task_id: str
    instruction: str
    context_ids: tuple[str, ...]
    reply_ids: tuple[str, ...]  # the logged reply to each context; empty if the episode only asks
    reward: float | None = None
    category: str | None = None
    occurrence: int = 0  # keeps true repeats apart
    mishaps: tuple[Mishap, ...] | None = None
    record_id: str | None = None  # what else its log says of it, in a table of its kind's


class EpisodeSource(Row, frozen=True, kw_only=True):
    """A place where an episode was found."""

    table = "episode_sources"
    id_column = "source_id"
    prefix = "src"
    origin_of = ("ep", "episode_id")

    episode_id: str
    file_id: str
    position: str  # such as "line 12" or "trajectories[3]"
    logged_name: str | None = None  # the file's own id for the episode, which pairs nothing


class SkippedRecord(Row, frozen=True, kw_only=True):
    """A record that could not be read, and that the project chose to skip."""

    table = "skipped_records"
    id_column = "skip_id"
    prefix = "skip"

    file_id: str
    position: str
    cause: str


class LoggedScore(Row, frozen=True, kw_only=True):
    """A score that a log gave an episode, or an edit of one. It is history, and never a label."""

    table = "logged_scores"
    id_column = "score_id"
    prefix = "score"
    beside = ("time",)

    episode_id: str
    source_id: str | None = None  # the place in the log; set when the row is stored
    scorer: str
    sequence: int  # entries of the same scorer before this one
    value: str  # JSON, as it stood after this entry
    explanation: str | None = None
    author: str | None = None  # who edited it; null for the scorer's own
    reason: str | None = None
    time: str | None = None
