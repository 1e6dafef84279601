"""`[environment] python`, as an environment for rollouts."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from watchoa_assets.core import ids
from watchoa_assets.core.errors import ConfigError, ExtensionError
from watchoa_assets.core.extensions.sources import source_files, source_of
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.evidence import Episode, EpisodeSource, Message, PurchaseContext
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.evidence.episode_rows import episode_rows
from watchoa_assets.evidence.hashing import evidence_file
from watchoa_assets.evidence.logged import Unreadable
from watchoa_assets.rollouts.environment import Opener
from watchoa_assets.stages.stage import Building
from watchoa_assets.store.reading import Reading
from watchoa_assets.tools.environment.attempts import Answers, Live, Stored, ToolSession
from watchoa_assets.tools.environment.tasks import declared_version, list_tasks
from watchoa_assets.tools.logs.reader import ToolLogs
from watchoa_assets.tools.records import EnvironmentRun, RunRecord


class OwnEnvironment:
    usual_steps = 3

    def files(self, project: Project) -> list[Path]:
        return sorted(source_files(_module(project), project.root).values())

    def at_once(self, project: Project) -> int:
        return project.config.environment.concurrency

    def first_batch(self, project: Project) -> int | None:
        return project.config.environment.max_tasks and project.config.environment.tasks

    def task_settings(self, project: Project) -> dict[str, object]:
        config = project.config.environment
        return _code(project) | {"tasks": config.max_tasks or config.tasks}

    def task_rows(self, project: Project) -> Iterator[Row]:
        paths = source_files(module := _module(project), project.root)
        file = evidence_file(project, paths.get(module) or paths[f"{module}.__init__"])
        for task in list_tasks(project):
            try:
                read = episode_rows(logged := task.episode, ToolLogs())
            except Unreadable as error:
                raise ExtensionError(f"{file.path}: task {task.number}: {error}.") from error
            yield from (*read.messages, *read.contexts, *read.states, *read.kinds_rows, read.episode)
            yield EpisodeSource(episode_id=read.episode.id, file_id=file.id, position=str(logged.case))

    def settings(self, project: Project) -> dict[str, object]:
        limits = project.config.environment.model_dump(include={"max_steps", "timeout_seconds", "concurrency"})
        return {"environment": _code(project) | limits}

    def opener(self, reading: Reading, replies: Collection[str]) -> Opener:
        """An attempt that has ended is never run again. One that was cut short starts afresh, on its stored replies."""
        settings = reading.settings["environment"]
        own_id = ids.make_id("env", settings)
        if isinstance(reading, Building):
            within = [reading.run_id] if "unversioned" in settings else None
            runs = reading.store.rows(EnvironmentRun, within, environment_id=own_id)
        else:
            runs = reading.rows(EnvironmentRun, environment_id=own_id)
        ended = {
            (each.episode_id, each.sample): each for each in runs if all(key in replies for key in each.generation_ids)
        }
        conversations, notices = Conversations(reading.rows(Message)), list[str]()
        numbers = {key: json.loads(fields)["task"] for key, fields in reading.values(RunRecord, ["id", "fields"])}

        def open_task(episode: Episode, context: PurchaseContext, sample: int) -> ToolSession:
            turns, cause = conversations.turns(context.message_id), episode.mishaps and episode.mishaps[0].cause
            run = ended.get((episode.id, sample))
            answers: Answers
            if isinstance(reading, Building) and not (run or cause):
                answers = Live(reading.project, numbers[episode.record_id], turns, notices)
            else:
                answers = (
                    Stored(run.results, run.reward, run.failure) if run else Stored((), None, "answers are missing")
                )
            place = (own_id, episode.id, sample)
            return ToolSession(turns, answers, settings["max_steps"], *place, over=bool(cause), cause=cause or None)

        return open_task


def _module(project: Project) -> str:
    if not (python := project.config.environment.python):
        raise ConfigError(
            f'{CONFIG_FILE}: a rollout of a tool-calling agent needs `python = "module:function"` under [environment].'
        )
    return python.partition(":")[0]


def _code(project: Project) -> dict[str, object]:
    """With no VERSION, nothing says that what else it reads is the same, so its answers hold for one run."""
    source, version = source_of(module := _module(project), project.root), declared_version(project)
    code: dict[str, object] = {
        "python": project.config.environment.python,
        "code": ids.make_id("ext", [source, version]),
    }
    return code if version else code | {"unversioned": module}
