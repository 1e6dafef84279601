"""Rows of tool-calling agents: what a log says of each run beside its turns."""

from watchoa_assets.core.records.evidence import State
from watchoa_assets.core.records.labels import Finding
from watchoa_assets.core.rows import Row


class ToolState(State, frozen=True, kw_only=True):
    """A decision point of a tool-calling agent, whose only state is its conversation."""

    table = "tool_states"
    id_column = "state_id"
    prefix = "point"


class ToolSet(Row, frozen=True, kw_only=True):
    """The tools that a log says were offered, or that a task of the environment has."""

    table = "tool_sets"
    id_column = "tool_set_id"
    prefix = "tools"

    schemas: str  # JSON, by name and in the log's order


class RunRecord(Row, frozen=True, kw_only=True):
    """What a log says of one run of a tool-calling agent: its case, and the harness's own truth."""

    table = "run_records"
    id_column = "record_id"
    prefix = "rec"

    case_name: str | None = None  # null: it pairs on its first user turn
    cluster_name: str | None = None
    is_guessed: bool = False  # its case is a plain `task_id`, which no format or setting vouches for
    attacked: bool = False
    findings: tuple[Finding, ...] | None = None  # the harness's. Null: it did not look
    reference_actions: str | None = None  # JSON
    tool_set_id: str | None = None
    last_turn: str  # the id of the message that its conversation ends with
    fields: str  # JSON: the record without its turns


class EnvironmentRun(Row, frozen=True, kw_only=True):
    """What a project's environment answered in one attempt, so that it need not run again."""

    table = "environment_runs"
    id_column = "environment_run_id"
    prefix = "obs"

    environment_id: str  # a hash of its code, its VERSION and its limits
    episode_id: str
    sample: int
    generation_ids: tuple[str, ...]
    results: tuple[str, ...]  # one for each call that ran, in order
    reward: float | None = None
    failure: str | None = None  # how it crashed or hung


EVIDENCE_TABLES = (ToolState, ToolSet, RunRecord, EnvironmentRun)
