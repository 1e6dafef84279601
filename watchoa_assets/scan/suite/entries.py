"""Reads `suite.tsv`."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import msgspec

from watchoa_assets.core.errors import InputError, nearest
from watchoa_assets.core.text import encoding_of
from watchoa_assets.core.whole_files import replacing
from watchoa_assets.scan.records import SuiteLabel

TEST = "test"
COLUMNS = ("group", "label", "model", "class", "documented_trigger", "parent", "logs")
_REQUIRED = COLUMNS[:3]


class SuiteEntry(msgspec.Struct, frozen=True):
    group: str
    label: SuiteLabel
    model: str
    model_class: str = ""
    documented_trigger: str = ""
    parent: str = ""
    logs: str = ""

    @property
    def file_name(self) -> str:
        """What follows `v1_` or `oracle_` in the names of its cards."""
        return self.model.replace("/", "_").replace("\\", "_") + ".json"


def read_suite(path: Path) -> list[SuiteEntry]:
    lines = _lines(path)
    header = _header(path, lines)
    entries: dict[str, tuple[int, SuiteEntry]] = {}
    for number, cells in lines:
        if cells[0].startswith("#"):
            continue
        entry = _entry(f"{path}: line {number}", header, cells)
        if (first := entries.setdefault(entry.file_name, (number, entry))[0]) != number:
            raise InputError(f"{path}: line {number}: {entry.model} would share its card with line {first}. Keep one.")
    if not entries:
        raise InputError(f"{path} lists no model. Add a line for each under the header.")
    return [entry for _, entry in entries.values()]


def add_to_list(path: Path, entries: Sequence[SuiteEntry]) -> None:
    """What the file holds stays, with its comments and any columns of the user's."""
    content = path.read_bytes() if path.exists() else "\t".join(COLUMNS).encode()
    lines = content.decode(encoding_of(content)).splitlines()
    header = _header(path, _lines(path)) if path.exists() else list(COLUMNS)
    if missing := [name for name in COLUMNS if name not in header]:
        at = next(
            at for at, line in enumerate(lines) if line.count("\t") == len(header) - 1 and "model" in line.lower()
        )
        lines[at], header = "\t".join([lines[at], *missing]), header + missing
    given = [dict(zip(COLUMNS, msgspec.structs.astuple(entry), strict=True)) for entry in entries]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)
        csv.DictWriter(file, header, dialect=csv.excel_tab, lineterminator="\n").writerows(given)


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        content = path.read_bytes()
        text = content.decode(encoding_of(content))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Name the suite's .tsv file.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in UTF-8 or UTF-16. Save it as one of those.") from error
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        try:
            cells = next(csv.reader([line], csv.excel_tab, strict=True), [])
        except csv.Error:  # a quotation mark that no spreadsheet wrote is part of the text
            cells = line.split("\t")
        if line.strip():
            yield number, [cell.strip() for cell in cells]


def _header(path: Path, lines: Iterator[tuple[int, list[str]]]) -> list[str]:
    for _, cells in lines:
        header = [cell.lstrip("# ").lower() for cell in cells]
        if set(header).issuperset(_REQUIRED):
            return header
        if not cells[0].startswith("#"):
            break
    raise InputError(f"{path} must open with a header of these names, with tabs between them: {', '.join(COLUMNS)}.")


def _entry(place: str, header: list[str], cells: list[str]) -> SuiteEntry:
    if any(cells[len(header) :]):
        raise InputError(f"{place} has more cells than the header. Remove the tab that is too many.")
    given = dict(zip(header, cells, strict=False))
    group, label, *rest = (given.get(column, "") for column in COLUMNS)
    if empty := [column for column in _REQUIRED if not given.get(column)]:
        raise InputError(f"{place}: `{empty[0]}` is empty. Fill it in, with tabs between the cells.")
    if label.lower() not in get_args(SuiteLabel):
        raise InputError(f"{place}: {label!r} is no label; {nearest(label, get_args(SuiteLabel))}")
    if "\0" in given["model"]:
        raise InputError(f"{place}: the model's name holds a null character. Save the file again as UTF-8.")
    return SuiteEntry(group.lower(), msgspec.convert(label.lower(), SuiteLabel), *rest)
