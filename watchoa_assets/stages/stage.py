"""What every asset's stage provides, and what it is given to work with."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from watchoa_assets.core import ids
from watchoa_assets.core.extensions.hooks import NO_EXTENSIONS, Extensions, HookKind
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Input, Materialization, Part
from watchoa_assets.core.records.judges import Judge
from watchoa_assets.core.records.replies import Checkpoint
from watchoa_assets.core.rows import Row
from watchoa_assets.inference.identity import is_pinned
from watchoa_assets.kinds.registry import checkpoints_with, kind_named, kind_of
from watchoa_assets.store.database import Database, R
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading

Current = Mapping[Part, Materialization]
Produced = Iterable[Row | str]  # a string is the id of a row that is already stored
Partitions = Literal["checkpoint", "comparison"]

BATCH_ROWS = 20_000


@dataclass
class Building(Reading):
    """The same view while a part is being built, with the project's files and the whole store at hand."""

    project: Project
    store: Store
    current: Current
    run_id: str  # the same until a run has finished, so that one cut short resumes
    computed: int = 0
    _unsaved: list[Row] = field(default_factory=list)

    def reusable(self, kind: type[R], model: Checkpoint | Judge, **equal: object) -> list[R]:
        """A model's stored replies. If nothing tells that it is still the same model, only those given in this run."""
        pinned = is_pinned(model.identity_kind, json.loads(model.identity or "{}"))
        return self.store.rows(kind, None if pinned else [self.run_id], **equal)

    def save(self, replies: Sequence[Row]) -> None:
        """Keep what a model gave now, so that an interrupted run finds it again."""
        self._count(self.store.save([*self._unsaved, *replies], {self.run_id: [row.id for row in replies]}))
        self._unsaved.clear()

    def _count(self, new: int) -> None:
        self.computed += new

    def save_gradually(self, produced: Produced, batch: int = BATCH_ROWS) -> list[str]:
        """Save rows a batch at a time, leaving the last few to the next `save` or `record`. Returns their ids."""
        row_ids: dict[str, None] = {}
        for row in produced:
            if isinstance(row, str):
                row_ids[row] = None
            elif row.id not in row_ids:
                row_ids[row.id] = None
                self._unsaved.append(row)
            if len(self._unsaved) >= batch:
                self.store.save_meanwhile(self._unsaved, self._count)
                self._unsaved.clear()
        return list(row_ids)

    def record(self, parts: Sequence[tuple[Materialization, Sequence[str]]]) -> list[Materialization]:
        """Make rows current, each list of ids under its materialization."""
        recorded, new = self.store.record(parts, self._unsaved)
        self._unsaved.clear()
        self._count(new)
        return recorded


class Stage(ABC):
    asset: ClassVar[str]
    table: ClassVar[type[Row]]  # its own. A part may list rows of others too
    group: ClassVar[str]
    lineage: ClassVar[Mapping[str, tuple[str, ...]]] = {}  # column: the "asset.column"s that it comes from
    preview: ClassVar[tuple[str, ...]] = ()
    partitions: ClassVar[Partitions | None] = None
    always_shown: ClassVar[bool] = False  # in the graph, even while it has no part
    own_decisions: ClassVar[bool] = False  # it makes decisions that people can override, apart from a checkpoint's
    runs_models: ClassVar[bool] = False  # although its settings name none by its identity
    version: ClassVar[str] = "1"
    extended_by: ClassVar[tuple[HookKind, ...]] = ()

    @property
    def description(self) -> str:
        return type(self).__doc__ or self.table.__doc__ or ""

    def keys(self, project: Project) -> list[str]:
        """The parts that this asset has in a project."""
        if self.partitions == "checkpoint":
            return checkpoints_with(project, self.asset)
        return list(project.comparisons) if self.partitions else [""]

    def possible_keys(self, project: Project) -> list[str]:
        """With those that a command may build apart from the audit."""
        return self.keys(project)

    def kind(self, project: Project, key: str) -> str | None:
        """The kind of agent that a part is about, if its rows depend on that."""
        return None

    def version_for(self, kind: str | None) -> str:
        return ".".join(filter(None, [self.version, kind_named(kind).version_in(self.asset)]))

    def needs(self, project: Project, key: str) -> list[Part]:
        """Every part that this one reads."""
        return []

    def optional(self, project: Project, key: str) -> set[Part]:
        """Those of its needs that it reads as they stand, and does without if they were never built."""
        return set()

    def reads(self, project: Project, key: str, current: Current) -> list[Part]:
        optional = self.optional(project, key)
        return [need for need in self.needs(project, key) if need in current or need not in optional]

    def upstream(self, project: Project) -> set[str]:
        """The edges of the graph."""
        keys = self.keys(project) or [""] * (not self.partitions)
        return {need.asset for key in keys for need in self.needs(project, key)}

    def settings(self, project: Project, key: str) -> object:
        """All else that the rows depend on, as JSON values. Part of the root digest: no time, host or absolute path."""
        return {}

    def extensions(self, project: Project, key: str) -> Extensions:
        """The project's own code that the rows depend on."""
        return project.extensions.providing(self.extended_by) if self.extended_by else NO_EXTENSIONS

    def inputs(self, database: Database, current: Current, needs: Sequence[Part]) -> tuple[Input, ...]:
        return tuple(Input(*part, current[part].digest) for part in sorted(needs))

    def is_spared(self, project: Project, store: Store, current: Current, key: str, need: Part) -> bool:
        """Whether what has outdated `need` leaves this part as it is."""
        return False

    def unfinished(self, project: Project, store: Store, built: Materialization) -> str | None:
        """Why a part should be built again although nothing that it depends on has changed."""
        return None

    def digest(self, job: Building, row_ids: Iterable[str]) -> str:
        return ids.rows_digest(row_ids)

    def build(self, job: Building) -> Produced:
        """All rows of the part. A stage that reads files, asks a model or reuses stored rows has its own."""
        return self.derive(job)

    @abstractmethod
    def derive(self, reading: Reading) -> Produced:
        """All rows of the part again, for `verify`: with no file, model or network, and reusing no result.

        The part itself is in view, for what cannot be made again, such as a model's replies.
        """


class CheckpointStage(Stage):
    """One of a kind's `assets`, which reads those before it."""

    group = "checkpoints"
    partitions = "checkpoint"

    def kind(self, project: Project, key: str) -> str:
        return kind_of(project, key).name

    def needs(self, project: Project, key: str) -> list[Part]:
        parts = kind_of(project, key).parts(project, key)
        return parts[: parts.index(Part(self.asset, key))]


def encode_settings(settings: object) -> str:
    return json.dumps(settings, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
