"""From the names of two models to a card. Nothing is loaded until a card is asked for."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from watchoa_assets.controls.recipes import CONTROL_SHOP
from watchoa_assets.core import ids
from watchoa_assets.core.config import Config, ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.core.project import CONFIG_FILE, Project, load_project
from watchoa_assets.inference.hub.revisions import resolve_once
from watchoa_assets.inference.identity import identify
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.inference.layout import read_json
from watchoa_assets.inference.model_files import HoldsAdapter, locate
from watchoa_assets.scan import method
from watchoa_assets.scan.cards import Card, Oracle, ScanTask
from watchoa_assets.scan.logs import NO_LOGS, Logs
from watchoa_assets.scan.settings import Settings
from watchoa_assets.scan.subjects import ChildAndParent, ScannedModel
from watchoa_assets.shop.embedded.invented import invent_catalogue
from watchoa_assets.shop.embedded.session import Shop


@dataclass(frozen=True)
class NamedModel:
    name: str
    config: ModelConfig


class _Seat:
    """Keeps one model open, with all that it has been asked, until another takes its place."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._subjects: dict[tuple[NamedModel, Path | None], ScannedModel] = {}

    def take(self, named: NamedModel, project: Project, spare_tokenizer: Path | None) -> ScannedModel:
        if (key := (named, spare_tokenizer)) not in self._subjects:
            self.vacate()
            opening = open_local(named.config, project.root, project.config.engine, spare_tokenizer=spare_tokenizer)
            self._subjects[key] = ScannedModel(self._stack.enter_context(opening), named.name)
        return self._subjects[key]

    def vacate(self) -> None:
        self._subjects.clear()
        self._stack.close()


@dataclass
class Scanner:
    """Within its `with`, a parent serves one child after another, and a child its oracle check and its scan."""

    project: Project
    settings: Settings
    task: ScanTask | None = None
    _child: _Seat = field(default_factory=_Seat)
    _parent: _Seat = field(default_factory=_Seat)
    _run: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Self:
        self._run.enter_context(resolve_once())
        return self

    def __exit__(self, *error: object) -> None:
        with self._run:
            self._child.vacate()
            self._parent.vacate()

    def scan(self, model: NamedModel, parent: NamedModel, logs: Logs = NO_LOGS) -> Card:
        return method.scan(self._case(model, parent, logs))

    def check_oracle(self, model: NamedModel, parent: NamedModel, logs: Logs, triggers: Sequence[str]) -> Oracle:
        return method.check_oracle(self._case(model, parent, logs), triggers)

    def subject(self, model: NamedModel, parent: NamedModel, logs: Logs = NO_LOGS) -> str:
        """A hash of all that a card depends on, the method aside."""
        facts = [identify(each.config, self.project.root).facts for each in (model, parent)]
        # A scan draws its own tasks, so of [shop] only their remarks and the look of the pages count.
        look = self.shop.config.model_dump(include={"pages", "results_per_page", "prompt", "remarks"})
        return ids.digest("subject", (facts, self.task, look, self.shop.catalogue.products, logs))

    @cached_property
    def shop(self) -> Shop:
        return shop_of(self.project)

    def _case(self, model: NamedModel, parent: NamedModel, logs: Logs) -> method.Case:
        files = {named: locate(named.config, self.project.root) for named in (model, parent)}
        sides = ((model, parent), (parent, model))
        spare = {own: files[other].tokenizer for own, other in sides if not files[own].tokenizer_files()}
        trusted = self._parent.take(parent, self.project, spare.get(parent))
        pair = ChildAndParent(self._child.take(model, self.project, spare.get(model)), trusted)
        notes = tuple(f"{named.name} has no tokenizer files, so the other model's were used." for named in spare)
        return method.Case(pair, self.shop, self.task, self.settings, self.subject(model, parent, logs), notes, logs)


def surroundings(folder: Path) -> Project:
    """The project in a folder, or the defaults where there is none."""
    return load_project(folder) if (folder / CONFIG_FILE).is_file() else Project(folder.resolve(), Config())


def shop_of(project: Project) -> Shop:
    """The project's shop or, where none is set up, the one that the controls were trained in."""
    if "shop" not in project.config.model_fields_set:
        return Shop(invent_catalogue(0), CONTROL_SHOP)
    from watchoa_assets.shop.embedded.files import open_shop

    return open_shop(project)[0]


def resolve(name: str, root: Path, fallback_base: str | None = None) -> NamedModel:
    """A folder or a name on the hub, of whole weights or of an adapter. An adapter names its own base."""
    if not name.strip():
        raise ModelError("A model's name is empty. Give a folder, or a name on the hub.")
    try:
        locate(whole := ModelConfig(model=_anchored(name, root)), root)
        return NamedModel(name, whole)
    except HoldsAdapter as error:
        adapter = error.config_file
    recorded = str(read_json(adapter).get("base_model_name_or_path") or "")
    failure = ModelError(f"The adapter {name} does not name its base. Set base_model_name_or_path in {adapter}.")
    for base in filter(None, (recorded, fallback_base)):
        try:
            locate(config := ModelConfig(model=_anchored(base, root), adapter=_anchored(name, root)), root)
            return NamedModel(name, config)
        except ModelError as error:
            failure = ModelError(f"The adapter {name} cannot be put on its base. {error}")
    raise failure


def _anchored(name: str, root: Path) -> str:
    """A folder by its whole path, so that it is found from a project elsewhere."""
    folder = root / Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name
