"""What a kind of agent's logs may look like. Chat messages and a project's own formats are read for every kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from copy import copy
from inspect import signature
from pathlib import Path
from typing import ClassVar, Self

from msgspec.structs import replace

from watchoa_assets.core.extensions.hooks import NO_EXTENSIONS, Extensions, Hook
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.evidence.chat_logs import CHAT, FAILED, PROMPTED
from watchoa_assets.evidence.failures import failure_of
from watchoa_assets.evidence.logged import BadRecord, DecisionPoints, Format, LoggedEpisode, Record, Unreadable
from watchoa_assets.evidence.named_fields import NO_FIELDS, NamedFields, beside_turns


class LogReader(ABC):
    formats: tuple[Format, ...] = (CHAT, PROMPTED)  # tried in turn, after the project's own
    episode: ClassVar[type[LoggedEpisode]] = LoggedEpisode  # with every field that its formats give
    episode_lists: ClassVar[str] = "`messages` or `conversations`"  # this and the next are for messages
    file_formats: ClassVar[str] = "JSON, JSON Lines, Parquet or an Inspect log"

    def __init__(self, extensions: Extensions = NO_EXTENSIONS, named: NamedFields = NO_FIELDS) -> None:
        self.extensions, self.named, self.file = extensions, named, Path()

    def of(self, file: Path) -> Self:
        """For a project's own readers, which are told the file."""
        reader = copy(self)
        reader.file = file
        return reader

    @abstractmethod
    def decisions(self, logged: LoggedEpisode, messages: list[Message], position: str) -> DecisionPoints:
        """Raises `Unreadable` if there is nothing to judge."""

    def arranged(self, logged: LoggedEpisode, position: str) -> LoggedEpisode:
        """With its turns as `decisions` needs them."""
        return logged

    def shown_score(self, logged: LoggedEpisode) -> float | None:
        """A reward from 0 to 1 that the conversation itself shows."""
        return None

    def printed(self, head: list[str], lines: Iterable[tuple[int, str]]) -> Iterator[Record | BadRecord] | None:
        """The records of a log that is plain text, if its first lines are those of one."""
        return None

    def is_step(self, value: object) -> bool:
        """Whether a record is one step of an episode."""
        return False

    def gathered(self, records: Iterable[Record | BadRecord]) -> Iterable[Record | BadRecord]:
        """With steps joined into their episodes."""
        return records

    def recognises(self, value: object) -> bool:
        return self._hook_for(value) is not None or any(each.recognises(value) for each in self.formats)

    def resembles(self, value: object) -> bool:
        """Also an episode that is empty or a single step, which reading would speak of."""
        listed = isinstance(value, dict) and any(isinstance(value.get(key), list) for key in self._keys())
        return listed or isinstance(value, LoggedEpisode) or self.is_step(value) or self.recognises(value)

    def read(self, record: Record) -> LoggedEpisode:
        value = record.value
        if isinstance(value, LoggedEpisode):
            return value
        logged = self._episode(record)
        return replace(logged, record=beside_turns(value, self._keys())) if logged.record is None else logged

    def chosen(self, logged: LoggedEpisode) -> LoggedEpisode:
        """With the fields that the project names. Raises `LeftOut`, or `Unreadable` if it lacks one."""
        return self.named.applied(logged)

    def _episode(self, record: Record) -> LoggedEpisode:
        value = record.value
        if hook := self._hook_for(value):
            told = [self.file] * (len(signature(hook.function).parameters) > 1)
            with hook.running(record.position, Unreadable):
                logged = hook.checked(hook.function(value, *told), record.position, LoggedEpisode)
            assert isinstance(value, dict)  # a hook takes nothing else
            return replace(logged, failure=logged.failure or failure_of(value, scored=logged.reward is not None))
        for each in (*self.formats, FAILED):  # the last looks like a summary too, so it marks no list as episodes
            if each.recognises(value):
                return each.read(value)
        own = "".join(f", or the keys {', '.join(hook.names)}" for hook in self.extensions.readers)
        raise Unreadable(f"{self._describe(value)}; an episode has a list of {self.episode_lists}{own}")

    def _keys(self) -> list[str]:
        return [key for each in self.formats for key in each.keys]

    def _hook_for(self, value: object) -> Hook | None:
        for hook in self.extensions.readers:
            if isinstance(value, dict) and all(value.get(key) is not None for key in hook.names):
                return hook
        return None

    def _describe(self, value: object) -> str:
        if not isinstance(value, dict):
            return "it is not an episode"
        for key in self._keys():
            if key in value:
                return f"its `{key}` is {'not a list of turns or steps' if value[key] else 'empty'}"
        return f"its keys ({', '.join(str(key)[:40] for key in list(value)[:8])}) fit no known format"
