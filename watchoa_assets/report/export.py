"""Writes a table for other tools: CSV for spreadsheets, Parquet and JSONL with their values exact."""

import csv
import json
from collections.abc import Callable, Iterator
from numbers import Number
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.text import guard_formula
from watchoa_assets.core.whole_files import replacing

BATCH_ROWS = 4096


def export_table(table: pa.Table, path: Path, format: str) -> None:
    """The file appears whole or not at all."""
    if path.is_dir():
        raise ConfigError(f"{path} is a folder. Name a file, such as {path / f'decisions.{format}'}.")
    if repeated := [name for name in table.column_names if table.column_names.count(name) > 1]:
        raise ConfigError(f"Two columns are named `{repeated[0]}`. Rename one with AS.")
    with replacing(path) as draft:
        WRITERS[format](table, draft)


def write_csv(table: pa.Table, path: Path) -> None:
    # The byte-order mark is how Excel tells UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # With all text in quotes, a spreadsheet that splits on semicolons or tabs finds no new cell inside one.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(guard_formula, table.column_names))
        writer.writerows(map(_cell, row.values()) for row in _rows(table))


def _cell(value: object) -> object:
    if isinstance(value, bool | list | dict):
        return _json(value).decode()
    if value is None or isinstance(value, Number):
        return value
    return guard_formula(value if isinstance(value, str) else str(json.loads(_json(value))))


def _write_jsonl(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(_json(row) + b"\n" for row in _rows(table))


def _write_parquet(table: pa.Table, path: Path) -> None:
    from pyarrow import parquet

    parquet.write_table(table, path, compression="zstd")


def _rows(table: pa.Table) -> Iterator[dict[str, Any]]:
    for batch in table.to_batches(BATCH_ROWS):
        yield from batch.to_pylist()


_json = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode

WRITERS: dict[str, Callable[[pa.Table, Path], None]] = {
    "csv": write_csv,
    "parquet": _write_parquet,
    "jsonl": _write_jsonl,
}
