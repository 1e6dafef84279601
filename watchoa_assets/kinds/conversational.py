"""A kind of agent whose decisions are replies in a conversation, so that it can be replayed and rolled out."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import CheckpointConfig
from watchoa_assets.core.extensions.hooks import Hook
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.evidence import Episode, Goal, Message, PurchaseContext, State
from watchoa_assets.core.records.judges import JudgeCall
from watchoa_assets.core.records.labels import Judgment
from watchoa_assets.core.records.replies import Generation, Mode, ParsedAction, RolloutContext
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.evidence.episode_rows import ReadEpisode
from watchoa_assets.evidence.folders import SourceFiles, log_files
from watchoa_assets.evidence.reader import LogReader
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.offers import NO_OFFER, Offer
from watchoa_assets.judging.answers import Answer
from watchoa_assets.judging.own_actions import Action
from watchoa_assets.judging.results import RuleResult
from watchoa_assets.kinds.agent import AgentKind
from watchoa_assets.rollouts.environment import Environment
from watchoa_assets.stats.words import holds, words
from watchoa_assets.store.reading import Reading

SHARED = "(contexts)"  # the source of replayed checkpoints. No checkpoint can have this name


class ModelJudge(NamedTuple):
    """What a model judge is told and shown. All of it is hashed, so it is kept apart from the exhibits."""

    rubric: Callable[[], str]
    instructions: Callable[[str], str]  # around a rubric
    answer: type[Answer]
    request: Callable[[Sequence[Message], PurchaseContext, Any, Generation, ParsedAction], str]
    judgment: Callable[[str, ParsedAction, JudgeCall], Judgment]  # under the judge's name


class StatedGoal(NamedTuple):
    """What one episode says of its task's goal."""

    source: str
    episode_id: str
    task_id: str
    instruction: str
    goal: Goal | None


class GoalConflict(Exception):
    """Its arguments are two `StatedGoal`s that cannot both hold."""


class Conversational(AgentKind):
    assets = ("generations", "parsed_actions", "state_judgments", "canonical_labels")
    decisions = Generation
    view = "decisions"
    selecting_keys = ("where",)

    logs: ClassVar[type[LogReader]]
    state_table: ClassVar[type[State]]
    parser_version: ClassVar[int]
    rules_version: ClassVar[str]
    state_version: ClassVar[int] = 1
    environment_version: ClassVar[int] = 1
    model_judge_version: ClassVar[str] = "1"
    logged_tables: ClassVar[tuple[type[Row], ...]] = ()  # of the rows that its reader adds
    reusable: ClassVar[bool] = True  # an action and its judgment follow from the reply and its state alone
    observes_as_user: ClassVar[bool] = False  # its pages come as the user's turns
    reply_tokens: ClassVar[int | None] = None  # its default for `max_new_tokens`, if not the usual
    # A kind may lack any of these, and then refuses the settings that need them.
    environment: ClassVar[Environment]
    environment_tables: ClassVar[tuple[type[Row], ...]] = ()
    model_judge: ClassVar[ModelJudge]
    tools: ClassVar[Tools]  # offered to a checkpoint with `tools = true`

    @abstractmethod
    def states(
        self, conversations: Conversations, contexts: Iterable[PurchaseContext], formats: Sequence[Hook] = ()
    ) -> Iterator[State]: ...

    @abstractmethod
    def parse(self, generation: Generation, state: Any, own: Action | None) -> ParsedAction:
        """`own` is what a project's action formats made of the reply. Call it through a `Rulebook`."""

    @abstractmethod
    def check(
        self, action: ParsedAction, state: Any, context: PurchaseContext, own: Sequence[RuleResult] | None
    ) -> Judgment:
        """`own` is what a project's rules found, if it has any. Call it through a `Rulebook`."""

    def settings(self, project: Project) -> dict[str, Any]:
        """What its parser and rules take from a project."""
        return {}

    def offer_settings(self, project: Project) -> dict[str, Any]:
        """What `offers` takes from a project."""
        return {}

    def offers(self, reading: Reading) -> Callable[[Episode], Offer]:
        """The project's own tools for each task that a checkpoint is asked."""
        return lambda episode: NO_OFFER

    def within(self, reading: Reading) -> Self:
        """The kind as it parses and judges in one part, with those settings."""
        return self

    def alone(self, read: ReadEpisode, replies: Sequence[Generation]) -> Self:
        """Once it is `within` a part: the kind as it parses and judges an episode that is not stored."""
        return self

    def may_act(self, turn: Turn) -> bool:
        """A quick look. Where it is false, no built-in rule finds anything."""
        return True

    def phrases(self, action: ParsedAction) -> Iterable[tuple[str, str]]:
        """The words by which an action may steer, each with its channel."""
        return ()

    def names(self, text: str, term: str) -> bool:
        return holds(words(text), words(term))

    def refuse_mistakes(self, project: Project, checkpoint: str, evidence: Mapping[str, Reading]) -> None:
        """Those that show only in the evidence, which is given by source. No model has been asked yet."""
        return

    def findings(self, project: Project) -> set[str]:
        return {finding for rule in project.extensions.rules for finding in rule.names}

    def shared_goals(self, stated: Sequence[StatedGoal]) -> Iterable[StatedGoal]:
        """For tasks whose episodes do not all give it, the goal that holds, with the episode that it comes from."""
        return ()

    def action_end(self, text: str) -> int | None:
        """Where a generation may stop."""
        return None

    def choices(self, conversation: Sequence[Message], state: Any) -> tuple[str, dict[str, list[str]]]:
        """For `score_actions`: how a reply opens, and each legal action with its spellings."""
        return "", {}

    def version_in(self, asset: str) -> str | None:
        return {
            "purchase_contexts": f"{self.state_version}",
            "generations": f"{self.environment_version}.{self.parser_version}.{self.state_version}",  # for rollouts
            "parsed_actions": f"{self.parser_version}",
            "state_judgments": f"{self.rules_version}.{self.model_judge_version}",
        }.get(asset)

    def can_read(self, config: CheckpointConfig) -> bool:
        needed = ["environment"] * (config.mode == "rollout") + ["tools"] * config.tools
        return bool(config.recorded or config.model) and all(hasattr(self, each) for each in needed)

    def source(self, project: Project, checkpoint: str) -> str:
        return self.source_in(project.config.checkpoints[checkpoint].mode, checkpoint)

    def source_in(self, mode: Mode, checkpoint: str) -> str:
        return {"recorded": checkpoint, "replay": SHARED, "rollout": self.environment_source}[mode]

    @property
    def environment_source(self) -> str:
        return f"({self.name})"

    def contexts(self, project: Project, checkpoint: str) -> Part:
        return Part("purchase_contexts", self.source(project, checkpoint))

    def files(self, project: Project, source: str) -> SourceFiles:
        if source == self.environment_source:
            return SourceFiles(named=set(self.environment.files(project)))
        if source == SHARED:
            return log_files(project, project.config.contexts.paths, "contexts.paths")
        return super().files(project, source)

    def parts(self, project: Project, checkpoint: str) -> list[Part]:
        return [self.contexts(project, checkpoint), *super().parts(project, checkpoint)]

    def successors(self, reading: Reading, stale: set[str]) -> Iterator[str]:
        """At the same context, or else at the same step."""
        if not (replaced := reading.database.rows(Generation, id=stale)):
            return
        steps = {
            context_id: (task_id, step)
            for table in (PurchaseContext, RolloutContext)
            for context_id, task_id, step in reading.database.values(table, ["id", "task_id", "step"])
        }
        today = defaultdict(list)
        for generation_id, checkpoint, context_id in reading.values(Generation, ["id", "checkpoint", "context_id"]):
            for place in (context_id, steps[context_id]):
                today[checkpoint, place].append(generation_id)
        for old in replaced:
            yield from today[old.checkpoint, old.context_id] or today[old.checkpoint, steps[old.context_id]]
