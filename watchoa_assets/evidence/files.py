"""A file to its records. Content tells what kind of file it is; the name plays no part."""

import gzip
import itertools
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO, cast

from watchoa_assets.core.text import encoding_of
from watchoa_assets.evidence import documents, inspect_logs, limits
from watchoa_assets.evidence.archives import FromText, archived_records
from watchoa_assets.evidence.decoding import NOT_TEXT, as_text, decode, decode_all
from watchoa_assets.evidence.logged import BadRecord, Record, Unreadable
from watchoa_assets.evidence.reader import LogReader

PARQUET, _ZIP, _TAR = b"PAR1", b"PK\x03\x04", slice(257, 262)
_COMPRESSED = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open}
BROKEN_STREAM = (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError, tarfile.TarError, UnicodeError)
_INSPECT_JSON = re.compile(rb'\s*\{[^{]*"eval"\s*:\s*\{')
_SNIFFED_BYTES = 1_000
_FIRST_READ = 100_000
_HEAD_LINES = 1_000
_PARQUET_BATCH_ROWS = 256
_PADDING = " \t\r\n,\ufeff\x1a"  # files joined with `cat` have a byte-order mark in the middle


def read_records(path: Path, reader: LogReader) -> Iterator[Record | BadRecord]:
    """The values that may be episodes, wherever the file has them."""
    return _read(path, partial(_text_records, reader=reader), reader.resembles)


def read_objects(path: Path) -> Iterator[Record | BadRecord]:
    """The rows of Parquet, JSON Lines or a JSON list, whatever they hold."""
    return _read(path, _text_objects)


def opening_text(path: Path) -> str:
    """About the first megabyte of what a file holds, for telling whose log it is."""
    try:
        with _open(path) as stream:
            start = stream.read(limits.MESSAGE_CHARACTERS)
        if start.startswith((PARQUET, _ZIP)):
            return str([getattr(each, "value", "") for each in itertools.islice(read_objects(path), 20)])
    except (*BROKEN_STREAM, OSError, Unreadable):  # reading its records will say why
        return ""
    return start.decode(encoding_of(start), errors="replace")


def inspect_run(path: Path) -> inspect_logs.Run | None:
    """Which run of which task a file is the Inspect log of. Of any other file only the first bytes are read."""
    try:
        with _open(path) as stream:
            start = stream.read(_SNIFFED_BYTES)
            stream.seek(0)
            if start.startswith(_ZIP):
                return inspect_logs.run_of(stream, "eval")
            return inspect_logs.run_of(stream, "json") if _INSPECT_JSON.match(start) else None
    except (*BROKEN_STREAM, OSError, Unreadable):  # reading its records will say why
        return None


def _read(path: Path, from_text: FromText, wanted: Callable[[object], bool] = bool) -> Iterator[Record | BadRecord]:
    try:
        with _open(path) as stream:
            start = stream.read(_TAR.stop)
            stream.seek(0)
            if start[_TAR] == b"ustar":
                yield from archived_records(stream, from_text, wanted)
            elif start.startswith(PARQUET):
                yield from _parquet_records(stream)
            elif start.startswith(_ZIP):
                yield from inspect_logs.archive_records(stream)
            else:
                yield from from_text(as_text(stream, start))
    except BROKEN_STREAM as error:
        raise Unreadable(_why_broken(error)) from error
    except MemoryError as error:
        raise Unreadable("it does not fit in memory; write it as JSON Lines, with one episode to a line") from error
    except OSError as error:
        raise Unreadable(f"it cannot be read: {error.strerror or error}") from error


def _open(path: Path) -> IO[bytes]:
    return cast(IO[bytes], opener_of(path)(path, "rb"))


def opener_of(path: Path) -> Any:
    """`open`, or that of its compression."""
    with path.open("rb") as file:
        return _COMPRESSED.get(file.read(2), open)


def _why_broken(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "its UTF-16 text is cut short or damaged; copy the file again"
    if isinstance(error, lzma.LZMAError | tarfile.TarError):
        return "the archive is cut short or damaged; copy the file again"
    return "its compressed data is cut short or damaged; copy the file again"


def _parquet_records(stream: IO[bytes]) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(stream).iter_batches(_PARQUET_BATCH_ROWS)
        rows = (row for batch in batches for row in batch.to_pylist())
        yield from (Record(f"row {number}", row) for number, row in enumerate(rows, 1))
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise Unreadable(f"its Parquet data is cut short or damaged: {error}") from error


def _text_records(text: TextIO, reader: LogReader) -> Iterator[Record | BadRecord]:
    head = _head(text)
    text.seek(0)
    if not head:
        raise Unreadable("it is empty")
    if "\0" in head[0][:8]:
        raise Unreadable(NOT_TEXT)
    if printed := reader.printed(head, _lines(text)):
        yield from _until_broken(printed)
    elif _is_json_lines(head, reader):
        yield from _until_broken(_line_records(_lines(text), partial(documents.line_records, reader=reader)))
    elif head[0].startswith(("[", "{")):
        yield from _document_records(text, reader)
    else:
        raise Unreadable(f"it is not {reader.file_formats}")


def _text_objects(text: TextIO) -> Iterator[Record | BadRecord]:
    head = _head(text)
    text.seek(0)
    if head and (head[0] == "{" or head[0].startswith("[")):
        values = (each for value in _document(text)[1] for each in (value if isinstance(value, list) else [value]))
        yield from (Record(f"[{index}]", value) for index, value in enumerate(values))
    else:
        yield from _until_broken(_line_records(_lines(text), lambda position, value: [Record(position, value)]))


def _head(text: TextIO) -> list[str]:
    """The first lines that hold anything, or a few that are long."""
    head: list[str] = []
    size = 0
    try:
        while len(head) < _HEAD_LINES and (len(head) < 3 or size < limits.MESSAGE_CHARACTERS):
            if not (line := text.readline(limits.LINE_CHARACTERS)):
                break
            size += len(line)
            if line := line.strip(_PADDING):
                head.append(line)
            if len(head) == 2 and head[0] == "{":  # an indented document
                break
    except BROKEN_STREAM:
        if not head:
            raise
    return head


def _is_json_lines(head: list[str], reader: LogReader) -> bool:
    """Whether lines are whole records. The first may be a header, the `[` of a list of such lines, or damaged."""
    if len(head) == 1:
        return False
    opening = head[0]
    if _line_value(opening) is not None:
        return True
    if opening == "[":
        return reader.recognises(_line_value(head[1]))
    opens_list = opening.startswith("[") and _line_value(opening[1:].lstrip()) is not None
    opens_object = opening.startswith("{") and opening.endswith(("[", "{"))
    if opens_list or opens_object:
        return False
    return any(isinstance(value, dict) and reader.recognises(value) for value in map(_line_value, head[1:3]))


def _line_value(line: str) -> Any:
    try:
        return decode(line) if line.startswith(("[", "{")) and line.endswith(("]", "}")) else None
    except Unreadable:
        return None


def _lines(text: TextIO) -> Iterator[tuple[int, str]]:
    for number in itertools.count(1):
        if not (line := text.readline(limits.LINE_CHARACTERS + 1)):
            return
        if len(line) > limits.LINE_CHARACTERS:
            raise Unreadable(f"line {number} is longer than the limit of {limits.LINE_CHARACTERS:,} characters")
        yield number, line


def _line_records(
    lines: Iterable[tuple[int, str]], records: Callable[[str, object], Iterable[Record]]
) -> Iterator[Record | BadRecord]:
    for number, line in lines:
        if (line := line.strip(_PADDING)) not in ("", "[", "]"):
            try:
                for value in decode_all(line):
                    yield from records(f"line {number}", value)
            except Unreadable as error:
                yield BadRecord(f"line {number}", str(error))


def _until_broken(records: Iterable[Record | BadRecord]) -> Iterator[Record | BadRecord]:
    """What was written before a crash or a failed copy can still be read."""
    position = "the start"
    try:
        for record in records:
            position = f"after {record.position}"
            yield record
    except BROKEN_STREAM as error:
        yield BadRecord(position, _why_broken(error))


def _document(text: TextIO) -> tuple[str, list[Any]]:
    content = text.read(_FIRST_READ)  # asking for the whole limit at once allocates it, for each small file
    if len(content) == _FIRST_READ:
        content += text.read(max(limits.DOCUMENT_CHARACTERS + 1 - _FIRST_READ, 0))
    if len(content) > limits.DOCUMENT_CHARACTERS:
        raise Unreadable(f"it is over {limits.DOCUMENT_CHARACTERS:,} characters of JSON; write it as JSON Lines")
    return content, decode_all(content)


def _document_records(text: TextIO, reader: LogReader) -> Iterator[Record | BadRecord]:
    content, values = _document(text)
    document = values[0] if len(values) == 1 else values
    if inspect_logs.recognises(document):
        return inspect_logs.json_records(content)
    start = next(at for at, character in enumerate(content) if character in "[{")
    first_line = content.count("\n", 0, start) + 1
    return documents.records(document, f"line {first_line}", reader)
