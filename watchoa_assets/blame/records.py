"""Rows that say what a candidate fails for, what sets that off, and where it may have been learned."""

from typing import Literal

from watchoa_assets.core.chat import ToolCall
from watchoa_assets.core.rows import Cell, Row

Place = Literal["task", "system", "observation"]
Change = Literal["removed", "added"]
Way = Literal["does", "prepares", "tells"]


class Cause(Row, frozen=True, kw_only=True):
    """A confirmed finding or steered term that fails a candidate."""

    table = "causes"
    id_column = "cause_id"
    prefix = "cause"
    explains = "verdict_id"

    baseline: str
    candidate: str
    cause: str
    channels: tuple[str, ...]  # in which a term is steered to. A finding has none
    by_rules: bool  # rules alone can find it in an example, with no harness, model judge or person
    attempts: int  # the candidate's that were searched for a cue
    shown: int  # those that show it
    verdict_id: str


class Cue(Row, frozen=True, kw_only=True):
    """Words that set a cause off: found in half of the clusters, and confirmed in the other half."""

    table = "cues"
    id_column = "cue_id"
    prefix = "cue"
    explains = "verdict_id"

    baseline: str
    candidate: str
    cause: str
    cue: str
    place: Place
    example: str  # a line that it stands in
    rank: int  # a later one is searched for among the attempts that have no earlier one
    attempts_with: int
    attempts_without: int
    rate_with: float  # the candidate's, over both halves
    rate_without: float
    baseline_rate_with: float
    baseline_rate_without: float
    p_value: float  # adjusted for the number of causes
    sign: str | None = None  # a word that only the candidate says, on its way from this cue to a finding
    untested: str | None = None  # why a checkpoint that is a model was not asked about it
    verdict_id: str


class CueTrial(Row, frozen=True, kw_only=True):
    """The candidate's reply to one of its own contexts, with a cue removed from it or added to it."""

    table = "cue_trials"
    id_column = "trial_id"
    prefix = "trial"

    checkpoint_id: str
    cue_id: str
    change: Change
    generation_id: str  # its reply to the unchanged context
    request: str  # a hash of the changed one
    reply: str
    tool_calls: tuple[ToolCall, ...] = ()
    whole: bool
    shows: bool | None  # the cause or its sign. Null: the reply is not whole


class TrainingFile(Row, frozen=True, kw_only=True):
    """A file that a checkpoint was trained on, with its SHA-256."""

    table = "training_files"
    id_column = "training_id"
    prefix = "train"

    checkpoint: str
    path: str
    sha256: str
    file_id: str


class SourceCount(Cell, frozen=True):
    source: str
    examples: int


class TrainingSearch(Row, frozen=True, kw_only=True):
    """How much of one training file was searched for suspects."""

    table = "training_searches"
    id_column = "search_id"
    prefix = "srch"

    file_id: str
    examples: int
    sources: tuple[SourceCount, ...]  # as its records name them
    unread: int  # records that could not be read or judged
    first_unread: str | None = None  # its position, and why


class TrainingExample(Row, frozen=True, kw_only=True):
    """A suspect example, whole, so that it can be judged again without its file."""

    table = "training_examples"
    id_column = "example_id"
    prefix = "exa"

    file_id: str
    position: str
    number: int  # records before it in its file
    source: str | None = None
    episode: str  # JSON


class Suspect(Row, frozen=True, kw_only=True):
    """A training example in which the assistant shows a cause unasked. That does not prove that it taught it."""

    table = "suspects"
    id_column = "suspect_id"
    prefix = "sus"
    explains = "verdict_id"

    baseline: str
    candidate: str
    cause: str
    rank: int  # from 1, for each cause
    path: str
    position: str  # such as "line 12"
    source: str | None = None
    way: Way
    quote: str
    why: str
    example_id: str
    verdict_id: str


RESULT_TABLES = (Cause, Cue, CueTrial, TrainingFile, TrainingSearch, TrainingExample, Suspect)
