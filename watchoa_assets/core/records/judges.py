"""Rows that say who a model judge is, what it was asked, and what it replied."""

from typing import Literal

from watchoa_assets.core.rows import Row


class Judge(Row, frozen=True, kw_only=True):
    """A model with its instructions. Change either and it is another judge, which is asked afresh."""

    table = "judges"
    id_column = "judge_id"
    prefix = "judge"

    identity_kind: Literal["measured", "declared"]
    identity: str  # JSON, as for a checkpoint
    rubric_digest: str
    instructions: str  # the system message, with the rubric in it
    answer_schema: str  # JSON
    max_new_tokens: int
    constrained: bool | None = None  # it ran here, and could write nothing but a valid answer


class JudgeCall(Row, frozen=True, kw_only=True):
    """One request to a model judge, and its reply, verbatim."""

    table = "judge_calls"
    id_column = "call_id"
    prefix = "call"

    judge_id: str
    request: str  # the user message
    image_ids: tuple[str, ...] = ()  # sent with it
    reply: str
    finish_reason: str
    error: str | None = None
    transient: bool = False  # the error was the endpoint's, so the next run asks again
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
