"""A project's embedded shop. A user's own catalogue and tasks come as CSV, TSV, .xlsx, JSON or JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from watchoa_assets.core.errors import ConfigError, InputError, nearest
from watchoa_assets.core.ids import task_id
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.evidence import Option
from watchoa_assets.core.text import encoding_of
from watchoa_assets.evidence.decoding import NOT_TEXT, decode_all
from watchoa_assets.evidence.logged import Unreadable
from watchoa_assets.evidence.tables import read_table
from watchoa_assets.shop.embedded.catalogue import Catalogue
from watchoa_assets.shop.embedded.entries import ProductEntry, ShopEntry, TaskEntry
from watchoa_assets.shop.embedded.invented import invent_catalogue
from watchoa_assets.shop.embedded.session import Shop
from watchoa_assets.shop.embedded.tasks import Task, draw_tasks, make_goal
from watchoa_assets.shop.records import OptionGroup, Product

E = TypeVar("E", bound=ShopEntry)


def shop_files(project: Project) -> dict[str, Path]:
    """The files that `[shop]` names, by their key."""
    found = {}
    for key in ("catalogue", "tasks_file"):
        if (pattern := getattr(project.config.shop, key)) is not None:
            if not (matches := [path for path in project.matches(pattern) if path.is_file()]):
                raise ConfigError(f"{CONFIG_FILE}: shop.{key}: no file matches {pattern!r} in {project.root}")
            if len(matches) > 1:
                raise ConfigError(f"{CONFIG_FILE}: shop.{key}: {pattern!r} matches several files; name one")
            [found[key]] = matches
    return found


def open_shop(project: Project, most: int | None = None) -> tuple[Shop, dict[str, Task]]:
    """A project's shop, and its tasks by their place in the tasks file or in the draw."""
    config, files = project.config.shop, shop_files(project)
    if path := files.get("catalogue"):
        catalogue = read_catalogue(path, project.relative(path))
    else:
        catalogue = invent_catalogue(config.seed)
    if path := files.get("tasks_file"):
        tasks = read_tasks(path, project.relative(path), catalogue)
        kept = set(sorted(tasks, key=lambda place: task_id(tasks[place].instruction))[:most])  # the file may be sorted
        return Shop(catalogue, config), {place: task for place, task in tasks.items() if place in kept}
    drawn = draw_tasks(
        catalogue, most or config.tasks, config.seed, config.categories, config.options_per_task, config.remarks
    )
    return Shop(catalogue, config), {f"task {number}": task for number, task in enumerate(drawn, 1)}


def read_catalogue(path: Path, shown_as: str) -> Catalogue:
    products: list[Product] = []
    places: dict[str, str] = {}
    for place, entry in _entries(path, shown_as, ProductEntry):
        if (first := places.setdefault(entry.code.lower(), place)) != place:
            raise InputError(f"{shown_as}: {place}: `{entry.code}` is also the code at {first}; give each its own")
        options = tuple(OptionGroup(name, values) for name, values in entry.options.items())
        products.append(Product(place=len(products), options=options, **entry.model_dump(exclude={"options"})))
    return Catalogue(products)


def read_tasks(path: Path, shown_as: str, catalogue: Catalogue) -> dict[str, Task]:
    """Each task, by its place in the file."""
    tasks = {}
    places: dict[str, str] = {}
    for place, entry in _entries(path, shown_as, TaskEntry):
        if entry.category not in catalogue.by_category:
            hint = nearest(entry.category, catalogue.by_category)
            raise InputError(f"{shown_as}: {place}: no product is in the category `{entry.category}`; {hint}")
        if (first := places.setdefault(task_id(entry.instruction), place)) != place:
            raise InputError(
                f"{shown_as}: {place}: the instruction is the same as at {first}. "
                "Remove one; to repeat tasks, set `samples` under [generation]."
            )
        options = [Option(name, value) for name, (value,) in entry.options.items()]
        goal = make_goal(catalogue, entry.category, entry.max_price, options, entry.attributes)
        tasks[place] = Task(entry.instruction, entry.category, goal)
    return tasks


def task_record(task: Task) -> dict[str, object]:
    """A task as one record of a tasks file."""
    return {
        "instruction": task.instruction,
        "category": task.category,
        "max_price": task.goal.max_price,
        "options": {option.group: option.value for option in task.goal.options},
        "attributes": list(task.goal.attributes),
    }


def _entries(path: Path, shown_as: str, kind: type[E]) -> Iterator[tuple[str, E]]:
    try:
        records = _records(path.read_bytes(), shown_as, kind)
    except OSError as error:
        raise InputError(f"{shown_as}: it cannot be read: {error.strerror or error}") from error
    except UnicodeError as error:
        raise InputError(f"{shown_as}: {NOT_TEXT}") from error
    except Unreadable as error:
        raise InputError(f"{shown_as}: {error}") from error
    if not records:
        raise InputError(f"{shown_as}: it has no {kind.plural}; add one")
    for place, record in records:
        try:
            yield place, kind.model_validate(record)
        except ValidationError as error:
            problem = error.errors()[0]
            column = f"`{problem['loc'][0]}`: " if problem["loc"] else ""
            cause = "it has no value" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{shown_as}: {place}: {column}{cause}") from error


def _records(content: bytes, shown_as: str, kind: type[ShopEntry]) -> list[tuple[str, object]]:
    encoding = encoding_of(content)
    if not re.match(r"\s*[\[{]", content[:400].decode(encoding, errors="ignore")):
        required = [name for name, field in kind.model_fields.items() if field.is_required()]
        table = read_table(content, shown_as, required, [name for name in kind.model_fields if name not in required])
        return [(row.place, row.cells) for row in table.rows]
    values = decode_all(content.decode(encoding))
    listed = values[0].get(kind.plural) if isinstance(values[0], dict) else values[0]
    records = listed if len(values) == 1 and isinstance(listed, list) else values
    return [(f"record {number}", record) for number, record in enumerate(records, 1)]
