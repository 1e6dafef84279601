"""What a checkpoint can be rolled out in."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from watchoa_assets.core.chat import Turn, Turns
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.evidence import Episode, PurchaseContext
from watchoa_assets.core.records.replies import Generation
from watchoa_assets.core.rows import Row
from watchoa_assets.store.reading import Reading

ENVIRONMENTS = "the environment's"  # how a session's failure starts


class Session(Protocol):
    """One task's conversation so far. Until it is over, its last turn is never the agent's."""

    @property
    def turns(self) -> Turns: ...

    @property
    def over(self) -> bool: ...

    @property
    def reward(self) -> float | None: ...

    @property
    def failure(self) -> str | None:
        """Why it is over, if the environment broke down."""

    def after(self, reply: Turn) -> "Session": ...

    def can_act_on(self, cut_off: Turn) -> bool:
        """Whether a reply that reached the length limit had settled what it does."""

    def close(self, replies: Sequence[Generation]) -> Sequence[Row]:
        """Once the attempt has ended: what it observed, if that cannot be worked out again."""


Opener = Callable[[Episode, PurchaseContext, int], Session]  # given a task, its opening context and a sample


class Environment(Protocol):
    usual_steps: int  # of an episode, for the progress bar

    def files(self, project: Project) -> list[Path]: ...

    def at_once(self, project: Project) -> int:
        """How many attempts may be open."""

    def first_batch(self, project: Project) -> int | None:
        """How many tasks come before the first look at the verdict, if there are to be several."""

    def task_settings(self, project: Project) -> dict[str, object]:
        """All that decides its tasks, beside those files."""

    def task_rows(self, project: Project) -> Iterator[Row]:
        """Each task as an episode with its opening context, and all else that `opener` needs."""

    def settings(self, project: Project) -> dict[str, object]:
        """All that decides how it answers."""

    def opener(self, reading: Reading, replies: Collection[str]) -> Opener:
        """`verify` plays each rollout again from those rows and settings, and what was observed after `replies`."""
