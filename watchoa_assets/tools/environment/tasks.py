"""Lists an environment's tasks, before any model is asked."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.errors import ExtensionError
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.evidence.logged import LoggedEpisode
from watchoa_assets.tools.environment.process import EnvironmentFailure, Process

_COUNTS = {"tasks", "max_tasks"}
_ENOUGH_TRIED = 3  # tasks, before failures of most of them stop the run


class Listed(NamedTuple):
    number: int
    opened: dict[str, Any] | None  # as the worker describes it
    failure: str | None = None

    @property
    def episode(self) -> LoggedEpisode:
        name, opened = f"task {self.number}", self.opened or {}
        return LoggedEpisode(
            opening_turns(opened) if opened else (Turn("user", name),),
            case=name,
            cluster=opened.get("cluster") or opened.get("request"),  # tasks that read alike may be copies
            category=opened.get("category"),
            failure=self.failure,
            record={"task": self.number, "tools": opened.get("tools")},
        )


def opening_turns(opened: dict[str, Any]) -> tuple[Turn, ...]:
    return (*[Turn("system", opened["system"])] * bool(opened["system"]), Turn("user", opened["request"]))


def open_in(process: Process, project: Project, number: int) -> dict[str, Any] | None:
    function = str(project.config.environment.python).partition(":")[2]
    opened: dict[str, Any] | None = process.ask(f"{function}({number})", "open", number)
    return opened


def declared_version(project: Project) -> str:
    """Of its module, which stands for whatever else it reads."""
    if (key := "environment version") not in project.found:
        try:
            with closing(Process(project)) as process:
                project.found[key] = process.ask("its import", "version")
        except EnvironmentFailure as failure:
            raise _refusal(project, str(failure)) from failure
    return str(project.found[key])


def list_tasks(project: Project) -> list[Listed]:
    """A task that cannot be opened stays among them, and is `unjudged`."""
    tasks: list[Listed] = []
    failures: list[str] = []
    for task in _each_task(project):
        tasks.append(task)
        failures += filter(None, [task.failure])
        if len(tasks) >= _ENOUGH_TRIED and 2 * len(failures) > len(tasks):
            break
    if 2 * len(failures) > len(tasks) or not tasks:
        raise _refusal(project, failures[0] if tasks else "it returned None for task 0, so it has no task")
    if len(tasks) == project.config.environment.tasks and not project.config.environment.model_fields_set & _COUNTS:
        logging.getLogger("watchoa").warning(
            "Only the environment's first %d tasks are run. `tasks` sets how many.", len(tasks)
        )
    _try_out(project, [task for task in tasks if task.opened][-1])
    return tasks


def _each_task(project: Project) -> Iterator[Listed]:
    config, process = project.config.environment, Process(project)
    for number in range(config.max_tasks or config.tasks):
        try:
            if not (opened := open_in(process, project, number)):
                break
            yield Listed(number, opened)
        except EnvironmentFailure as failure:
            process.close()
            if failure.is_mistake:
                raise _refusal(project, str(failure)) from failure
            yield Listed(number, None, str(failure))
            process = Process(project)
    process.close()


def _try_out(project: Project, task: Listed) -> None:
    """What would make every attempt `unjudged`, once it had been paid for."""
    with closing(Process(project)) as process:
        opened = None
        with suppress(EnvironmentFailure):
            opened = open_in(process, project, task.number)
        if opened != task.opened:
            advice = "Let its number alone decide a task, as with `random.Random(number)`"
            raise _refusal(project, f"task {task.number} is another each time that it is opened. {advice}")
        try:
            process.ask("its reward", "reward", "")
        except EnvironmentFailure as failure:
            if failure.is_mistake:
                raise _refusal(project, str(failure)) from failure


def _refusal(project: Project, cause: str) -> ExtensionError:
    return ExtensionError(f'{CONFIG_FILE}: environment.python = "{project.config.environment.python}": {cause}.')
