"""What a project knows of a model: conversations from its logs and training files, and the cues that audits found."""

import heapq
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from watchoa_assets.blame.training.logs import Example, TrainingLogs
from watchoa_assets.core import ids
from watchoa_assets.core.chat import Turn
from watchoa_assets.core.errors import InputError
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.evidence.episodes import is_log
from watchoa_assets.evidence.folders import SourceFiles
from watchoa_assets.kinds.registry import conversational
from watchoa_assets.scan.subjects import NO_TOOLS, Conversation
from watchoa_assets.store.reading import Reading
from watchoa_assets.tools.logs.reader import offered_in
from watchoa_assets.tools.logs.tagged_calls import with_tagged_calls
from watchoa_assets.tools.offers import as_tools
from watchoa_assets.tools.records import RunRecord, ToolSet
from watchoa_assets.tools.schemas import Schemas, load_schemas

MOST_CONVERSATIONS = 2000  # of the logs, and of the training files


class Logs(NamedTuple):
    logged: tuple[Conversation, ...] = ()
    trained: tuple[Conversation, ...] = ()
    cues: tuple[str, ...] = ()

    @property
    def conversations(self) -> tuple[Conversation, ...]:
        return (*self.logged, *self.trained)


NO_LOGS = Logs()


def files_at(project: Project, paths: Iterable[Path]) -> SourceFiles:
    listed = SourceFiles()
    for path in paths:
        if not (path.is_file() or any(path.glob("*"))):
            raise InputError(f"There are no logs at {path}. Name a file or a folder of conversations.")
        listed.add(project, path)
    return listed


def conversations_in_files(project: Project, listed: SourceFiles) -> tuple[Conversation, ...]:
    """In any form that logs or training files may have."""
    reader = TrainingLogs(conversational("tools"), project.extensions)
    kept = [each for each in listed.paths if each in listed.named or is_log(each, project.relative(each), reader)]
    if listed.paths and not kept:
        raise InputError(f"No file beside {project.relative(listed.paths[0])} holds a conversation. Name the logs.")
    given = _given_schemas(project)
    return _sample(each for path in kept for each in _read(reader, path, project.relative(path), given))


def conversations_in_store(project: Project, reading: Reading) -> tuple[Conversation, ...]:
    """A run whose log does not list its tools is offered all that the others were."""
    messages, given = reading.rows(Message), _given_schemas(project)
    sets: dict[str | None, Schemas] = {each.id: json.loads(each.schemas) for each in reading.rows(ToolSet)}
    every = {name: schema for key in sorted(sets, key=str) for name, schema in sets[key].items()}
    set_ids, chains = dict(reading.values(RunRecord, ["last_turn", "tool_set_id"])), Conversations(messages)
    ends = sorted(chains.messages.keys() - {each.parent_id for each in messages})[:MOST_CONVERSATIONS]
    return _sample(Conversation(chains.turns(end), _offer(given or sets.get(set_ids.get(end), every))) for end in ends)


def _read(reader: TrainingLogs, path: Path, shown_as: str, given: Schemas) -> Iterator[Conversation]:
    """A record that cannot be read only gives no candidates, so it stops nothing."""
    cause, is_empty = "", True
    for found in reader.examples(path, shown_as):
        if isinstance(found, Example):
            own, is_empty = offered_in(found.logged.record or {}), False
            schemas = given or (json.loads(own.schemas) if own else {})
            turns = (Turn(each.role, each.content, each.tool_calls) for each in with_tagged_calls(found.logged.turns))
            yield Conversation(tuple(turns), _offer(schemas))
        else:
            cause = cause or f" {found.position}: {found.cause}"
    if is_empty:
        raise InputError(f"{shown_as}: it holds no conversation that can be read.{cause}")


def _given_schemas(project: Project) -> Schemas:
    name = project.config.tools.schemas
    return load_schemas(project.root / name, name) if name else {}


def _offer(schemas: Schemas) -> str:
    return json.dumps(as_tools(schemas)) if schemas else NO_TOOLS


def _sample(conversations: Iterable[Conversation]) -> tuple[Conversation, ...]:
    """By their hashes, so that neither the order nor the form of the files counts."""
    return tuple(dict.fromkeys(heapq.nsmallest(MOST_CONVERSATIONS, conversations, key=ids.seed_from)))
