"""The overrides files: people's labels, in a CSV file that they may edit and in a workbook that only they write."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from watchoa_assets.core.clock import now
from watchoa_assets.core.errors import InputError, nearest
from watchoa_assets.core.ids import ID_HEX_DIGITS
from watchoa_assets.core.records.labels import (
    GIVEN_LABELS,
    OVERRIDE_LABELS,
    RANDOM_QUEUE,
    TARGETED_QUEUE,
    WITHDRAWN,
    Override,
    Overruled,
)
from watchoa_assets.core.records.tables import DECISION_TABLES
from watchoa_assets.core.whole_files import replacing
from watchoa_assets.evidence.tables import Table, read_table, with_rows

REQUIRED_COLUMNS = ("generation_id", "label", "author", "reason")
OPTIONAL_COLUMNS = ("time", "queue", "overrules")
MAX_CELL_CHARACTERS = 30_000  # a spreadsheet's cell holds little more

_CHOICES = {"label": OVERRIDE_LABELS, "queue": (RANDOM_QUEUE, TARGETED_QUEUE)}
_NEW_FILE = ",".join((*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)).encode() + b"\n"
_GENERATION_ID = re.compile(f"(?:{'|'.join(table.prefix for table in DECISION_TABLES)})_[0-9a-f]{{{ID_HEX_DIGITS}}}")
_SWALLOWED_ROW = re.compile(rf"\n.*{_GENERATION_ID.pattern}[,;\t|]({'|'.join(OVERRIDE_LABELS)})[,;\t|]")
_OVERRULED = re.compile(rf":\s*({'|'.join(GIVEN_LABELS)})\s*(?:;\s*|\Z)", re.IGNORECASE)  # ends one `author: label`
_NOT_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class OverrideEntry:
    generation_id: str
    label: str
    author: str
    reason: str
    queue: str | None = None
    overrules: tuple[Overruled, ...] | None = None

    def cells(self) -> dict[str, str]:
        given = vars(self) | {"overrules": "; ".join(map(str, self.overrules or ()))}
        return {name: (value or "").strip() for name, value in given.items()}


def overrides_files(path: Path) -> list[Path]:
    """Those that exist of the workbook and the CSV file at `path`, in the order that their rows count."""
    return [each for each in (path.with_suffix(".xlsx"), path) if each.exists()]


def read_overrides(path: Path, shown_as: str) -> list[Override]:
    shown = {each: shown_as.removesuffix(path.suffix) + each.suffix for each in overrides_files(path)}
    return list(_parsed(*((_content(each, name), name) for each, name in shown.items())))


@lru_cache(maxsize=2)
def _parsed(*files: tuple[bytes, str]) -> list[Override]:
    """Review reads the files several times for each label."""
    earlier: Counter[str] = Counter()
    return [row for content, name in files for row in _overrides(_table(content, name), name, earlier)]


def append_overrides(path: Path, entries: Iterable[OverrideEntry], lock_folder: Path) -> None:
    """Add all of the entries or, on any fault, none. What the file already holds stays as it is."""
    time = now()
    rows = [{**_checked(each.cells(), f"the override of {each.generation_id[:60]}"), "time": time} for each in entries]
    if not rows:
        return
    with locked(path, lock_folder):
        read_overrides(path, str(path))
        content = with_rows(_table(_content(path, str(path)), str(path)), rows, str(path))
        _overrides(_table(content, str(path)), f"{path}, were it saved with the new rows", Counter())
        with replacing(path) as draft:
            draft.write_bytes(content)


@contextmanager
def locked(path: Path, lock_folder: Path) -> Iterator[None]:
    """Keeps other writers out, so that what is added can rest on what was read. A thread may take it twice."""
    try:
        lock_folder.mkdir(parents=True, exist_ok=True)
        with FileLock(lock_folder / "overrides.lock", is_singleton=True):
            yield
    except OSError as error:
        raise InputError(f"{path}: nothing was added, since writing failed: {error}") from error


def _content(path: Path, shown_as: str) -> bytes:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return _NEW_FILE
    except OSError as error:
        raise InputError(f"{shown_as}: it cannot be read: {error.strerror}") from error
    return content if content.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe") else _NEW_FILE  # blank, in any encoding


def _table(content: bytes, shown_as: str) -> Table:
    return read_table(content, shown_as, REQUIRED_COLUMNS, OPTIONAL_COLUMNS)


def _overrides(table: Table, shown_as: str, earlier: Counter[str]) -> list[Override]:
    overrides = []
    for row in table.rows:
        cells = _checked(row.cells, f"{shown_as}: {row.place}")
        overrides.append(
            Override(
                generation_id=cells["generation_id"],
                sequence=earlier[cells["generation_id"]],
                label=cells["label"],
                author=cells["author"],
                reason=cells["reason"],
                queue=cells["queue"] or None,
                time=cells["time"] or None,
                overrules=_overruled(cells["overrules"]),
            )
        )
        earlier[cells["generation_id"]] += 1
    return overrides


def _overruled(cell: str) -> tuple[Overruled, ...] | None:
    """None unless the whole cell is pairs of an author and a label."""
    *pairs, rest = map(str.strip, _OVERRULED.split(cell))
    found = tuple(map(Overruled, pairs[::2], map(str.lower, pairs[1::2])))
    return found if found and all(pairs) and not rest else None


def _checked(given: Mapping[str, str], place: str) -> dict[str, str]:
    cells = {**given, **{name: given[name].lower() for name in ("generation_id", *_CHOICES)}}
    if problem := _problem(cells):
        raise InputError(f"{place}: {problem}")
    return cells


def _problem(cells: Mapping[str, str]) -> str | None:
    if not _GENERATION_ID.fullmatch(cells["generation_id"]):
        return (
            f"{cells['generation_id'][:60]!r} is not a generation id; "
            f"copy the whole `generation_id`, which is {' or '.join(f'{each.prefix}_' for each in DECISION_TABLES)} "
            f"and {ID_HEX_DIGITS} hexadecimal digits"
        )
    for name, choices in _CHOICES.items():
        if (value := cells[name][:60]) not in choices and (value or name in REQUIRED_COLUMNS):
            return f"{value!r} is not a {name}; {nearest(value, choices)}"
    for name, value in cells.items():
        if not value and name in REQUIRED_COLUMNS:
            return f"`{name}` is empty; every override says who made it and why"
        if len(value) > MAX_CELL_CHARACTERS:
            return f"`{name}` is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
        if _NOT_TEXT.search(value):
            return f"`{name}` holds a control character; remove it"
        if _SWALLOWED_ROW.search(value):
            return f"`{name}` runs on into another override; close its quote"
    if cells["overrules"] and not _overruled(cells["overrules"]):
        return f"`overrules` is {cells['overrules'][:60]!r}; give authors with their labels, as `one: ok; two: unclear`"
    if cells["overrules"] and cells["label"] == WITHDRAWN:
        return "a withdrawal settles nothing; clear `overrules`, or give the label that should count"
    return None
