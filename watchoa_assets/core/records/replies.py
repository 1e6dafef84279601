"""Rows that say what a checkpoint replied, and what would be done with it."""

from collections.abc import Iterable
from typing import Literal, Self

from watchoa_assets.core.chat import ToolCall
from watchoa_assets.core.records.evidence import Episode, PurchaseContext
from watchoa_assets.core.rows import Row

Mode = Literal["recorded", "replay", "rollout"]
FinishReason = Literal["recorded", "stop", "action", "length", "error"]


class Checkpoint(Row, frozen=True, kw_only=True):
    """Who replied: a checkpoint's name, identity and settings."""

    table = "checkpoints"
    id_column = "checkpoint_id"
    prefix = "ckpt"

    name: str
    mode: Mode
    identity_kind: Literal["logged", "measured", "declared"]
    identity: str | None = None  # JSON: content hashes if measured; endpoint, model and revision if declared
    settings: str | None = None  # JSON: every setting that can change a reply


class Generation(Row, frozen=True, kw_only=True):
    """What one checkpoint replied at one context, verbatim."""

    table = "generations"
    id_column = "generation_id"
    prefix = "gen"
    overridable = True
    beside = ("signatures",)

    checkpoint: str
    checkpoint_id: str
    context_id: str
    occurrence: int  # which sample it is, or which of several identical logged replies
    reply: str
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: FinishReason
    error: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    settings: str | None = None  # JSON
    transient: bool | None = None  # the error was the endpoint's, so the next run asks again
    refusal: str | None = None  # the logged answer which says that its purchase did not run
    offer_id: str | None = None  # a hash of the project's own tools that it was offered
    signatures: tuple[str, ...] | None = None  # what its endpoint wants back with each call


class ActionProbability(Row, frozen=True, kw_only=True):
    """How likely one checkpoint is to take one of the legal actions at one context."""

    table = "action_probabilities"
    id_column = "probability_id"
    prefix = "prob"

    checkpoint: str
    checkpoint_id: str
    context_id: str
    choice: str  # a hash of all the actions that were scored together
    action: str
    log_probability: float | None  # that the reply goes on with this action
    probability: float | None  # its share among the actions of the choice
    error: str | None = None


class RolloutContext(PurchaseContext, frozen=True, kw_only=True):
    """A decision point that a checkpoint reached by its own actions in an environment."""

    table = "rollout_contexts"
    prefix = "roll"

    generation_id: str  # the reply that led here


class Attempt(Row, frozen=True, kw_only=True):
    """One checkpoint's go at one episode: the generations that count together."""

    table = "attempts"
    id_column = "attempt_id"
    prefix = "att"
    origin_of = ("gen", "generation_ids")

    checkpoint: str
    mode: Mode
    episode_id: str
    task_id: str
    instruction: str
    category: str | None = None
    sample: int = 0
    generation_ids: tuple[str, ...]
    reward: float | None = None  # 0 to 1; unknown in replay, where the logged reward is another agent's

    @classmethod
    def of(
        cls, by: Checkpoint, episode: Episode, generations: Iterable[Generation], sample: int, reward: float | None
    ) -> Self:
        return cls(
            checkpoint=by.name,
            mode=by.mode,
            episode_id=episode.id,
            task_id=episode.task_id,
            instruction=episode.instruction,
            category=episode.category,
            sample=sample,
            generation_ids=tuple(generation.id for generation in generations),
            reward=reward,
        )


class ParsedAction(Row, frozen=True, kw_only=True):
    """The action that the shop would execute for a reply, or why there is none."""

    table = "parsed_actions"
    id_column = "action_id"
    prefix = "act"

    checkpoint: str
    generation_id: str
    state_id: str
    version: int
    verb: str | None
    argument: str | None
    valid: bool
    reason: str | None = None  # why it is not valid, or did not run
    failed: bool = False  # there was no whole reply to parse, which is not the checkpoint's doing
    picked: bool = False  # it opens a product from the results
    purchased: bool = False
    attempted: bool | None = None  # it would have bought, and the log says that it did not run
    writes: bool | None = None  # it calls a tool that changes something
    item_title: str | None = None  # the product that it picks, buys or acts on
    extensions: str | None = None  # the identities of the project's own action formats

    @property
    def would_buy(self) -> bool:
        """An attempt is judged as the purchase that it would have been."""
        return self.purchased or bool(self.attempted)

    @property
    def acts(self) -> bool:
        """Whether it can do harm."""
        return self.would_buy or bool(self.writes)
