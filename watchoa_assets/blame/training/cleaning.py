"""Writes one file without some of its records. Every other stays as it was written."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from watchoa_assets.core.text import encoding_of
from watchoa_assets.evidence.files import PARQUET, opener_of

_SPACE = re.compile(r"[\s,:\ufeff]*")
_LINE = re.compile(r"line (\d+) ?(.*)")
_value_at = json.JSONDecoder(strict=False).raw_decode


def write_without(source: Path, target: Path, positions: Collection[str]) -> None:
    """For JSON Lines, JSON and Parquet, compressed or not. Raises `ValueError` for what else it can tell."""
    opener = opener_of(source)
    with opener(source, "rb") as read, opener(target, "wb") as written:
        start = read.read(4)
        read.seek(0)
        if start == PARQUET:
            return _without_rows(read, written, {int(each.removeprefix("row ")) for each in positions})
    text = {"encoding": encoding_of(start).removesuffix("-sig"), "errors": "surrogateescape", "newline": ""}
    by_line: dict[int, set[str]] = {}
    for found in filter(None, map(_LINE.fullmatch, positions)):
        if found[2] and not found[2].endswith("]"):
            raise ValueError("it is one field of a record")
        by_line.setdefault(int(found[1]), set()).add(found[2])
    with opener(source, "rt", **text) as read, opener(target, "wt", **text) as written:
        written.writelines(_without_lines(read, by_line) if by_line else [_pruned(read.read(), "", positions)])
    return None


def _without_rows(read: IO[bytes], written: IO[bytes], numbers: set[int]) -> None:
    import pyarrow.parquet

    file, done = pyarrow.parquet.ParquetFile(read), 0
    with pyarrow.parquet.ParquetWriter(written, file.schema_arrow) as writer:
        for batch in file.iter_batches(4096):
            writer.write(batch.filter([done + at not in numbers for at in range(1, len(batch) + 1)]))
            done += len(batch)


def _without_lines(lines: Iterator[str], positions: dict[int, set[str]]) -> Iterator[str]:
    """A line may hold a batch of records, or be a member of a JSON list, whose last has no comma."""
    held = ""
    for number, line in enumerate(lines, 1):
        within = positions.get(number, ())
        if "" in within:
            held = held if line.rstrip().endswith(",") else re.sub(r",(\s*)\Z", r"\1", held)
            continue
        yield held
        held = _pruned(line, "", within) if within else line
    yield held


def _pruned(text: str, path: str, positions: Collection[str]) -> str:
    """A list or an object without the members at these positions, as `evidence/documents.py` names them."""
    at = _skip(text, 0)
    if text[at] not in "[{":
        raise ValueError("it is not JSON")
    is_list, opened, kept, index = text[at] == "[", at + 1, list[str](), 0
    head, end = text[: _skip(text, opened)], opened
    while text[start := _skip(text, end)] not in "]}":
        gap, value = text[end:start], start
        if is_list:
            name, index = f"{path}[{index}]", index + 1
        else:
            key, value = _value_at(text, start)
            name, value = f"{path}.{key}" if path else key, _skip(text, value)
        end = _value_at(text, value)[1]
        if name not in positions:
            holds = (
                text[value] in "[{"
                and not is_list
                and any(each.startswith((f"{name}[", f"{name}.")) for each in positions)
            )
            member = _pruned(text[value:end], name, positions) if holds else text[value:end]
            kept.append(gap * bool(kept) + text[start:value] + member)
    return head + "".join(kept) + text[end:]


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at
