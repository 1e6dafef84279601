"""One attempt's conversation with a project's environment: with its tools, or with what they answered before."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self

from watchoa_assets.core.chat import Turn, Turns
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.replies import Generation
from watchoa_assets.evidence import limits
from watchoa_assets.inference.backend import notify
from watchoa_assets.rollouts.environment import ENVIRONMENTS
from watchoa_assets.tools.calls import Call, calls_of, is_whole
from watchoa_assets.tools.environment.process import EnvironmentFailure, Process
from watchoa_assets.tools.environment.tasks import open_in, opening_turns
from watchoa_assets.tools.records import EnvironmentRun


class Answers(Protocol):
    """Either may raise `EnvironmentFailure`."""

    def result(self, call: Call) -> str: ...

    def reward(self, last_words: str) -> float | None: ...

    def close(self) -> None: ...


@dataclass
class Live:
    """The task, opened afresh in a process of its own when it is first needed."""

    project: Project
    number: int
    opening: Turns
    notices: list[str]  # shared by a checkpoint's attempts

    def __post_init__(self) -> None:
        notify(
            self.notices,
            f"The tools of {self.project.config.environment.python} really run, with your rights and with whatever "
            "arguments the model gives them. Keep real accounts and data out of their reach.",
        )

    @cached_property
    def _process(self) -> Process:
        opened = open_in(process := Process(self.project), self.project, self.number)
        if not opened or opening_turns(opened) != self.opening:
            raise EnvironmentFailure(f"task {self.number} was another when it was opened again")
        return process

    def result(self, call: Call) -> str:
        result: str = self._process.ask(f"tool {call.tool[:80]}", "call", call.tool, call.arguments)
        if len(result) > limits.MESSAGE_CHARACTERS:
            raise EnvironmentFailure(f"tool {call.tool} gave more than {limits.MESSAGE_CHARACTERS:,} characters")
        return result

    def reward(self, last_words: str) -> float | None:
        reward: float | None = self._process.ask("reward", "reward", last_words)
        return reward

    def close(self) -> None:
        if process := vars(self).get("_process"):
            process.close()


class Stored:
    def __init__(self, results: Sequence[str], reward: float | None, failure: str | None) -> None:
        self._results, self._reward, self._failure = iter(results), reward, failure

    def result(self, call: Call) -> str:
        if (result := next(self._results, None)) is None:
            raise EnvironmentFailure(self._failure or "answers end too soon")
        return result

    def reward(self, last_words: str) -> float | None:
        if self._failure:
            raise EnvironmentFailure(self._failure)
        return self._reward

    def close(self) -> None:
        return


@dataclass
class ToolSession:
    """It ends with a reply that calls nothing, or when no step is left."""

    turns: Turns
    answers: Answers
    steps_left: int
    environment_id: str
    episode_id: str
    sample: int
    over: bool = False
    reward: float | None = None
    cause: str | None = None  # of the environment's failure
    results: list[str] = field(default_factory=list)

    @property
    def failure(self) -> str | None:
        return self.cause and f"{ENVIRONMENTS} {self.cause}"

    def can_act_on(self, cut_off: Turn) -> bool:
        return is_whole(calls_of(cut_off))

    def after(self, reply: Turn) -> Self:
        self.turns, self.steps_left = (*self.turns, reply), self.steps_left - 1
        self.over = not (reply.tool_calls and self.steps_left)
        try:
            for call in calls_of(reply):
                self.results.append(self.answers.result(call))
                self.turns = (*self.turns, Turn("tool", self.results[-1]))
            self.reward = self.answers.reward(reply.content) if self.over else None
        except EnvironmentFailure as failure:
            self.over, self.cause = True, str(failure)
        return self

    def close(self, replies: Sequence[Generation]) -> list[EnvironmentRun]:
        self.answers.close()
        run = EnvironmentRun(
            environment_id=self.environment_id,
            episode_id=self.episode_id,
            sample=self.sample,
            generation_ids=tuple(each.id for each in replies),
            results=tuple(self.results),
            reward=self.reward,
            failure=self.cause,
        )
        return [run]
