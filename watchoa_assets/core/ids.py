"""The one place where ids, digests and seeds are made.

Everything is SHA-256 over compact JSON with sorted keys. docs/verify.md describes the encoding for auditors.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from watchoa_assets.core import plugins
from watchoa_assets.core.text import folded

ID_HEX_DIGITS = 40
SIGNIFICANT_DIGITS = 10

_encode = msgspec.json.Encoder(order="sorted").encode


def canonical(value: object) -> bytes:
    return _encode(value)


def rounded(number: float) -> float:
    """Drop the last digits of a float, which differ between processors and library builds."""
    return float(f"{number:.{SIGNIFICANT_DIGITS}g}") + 0.0  # adding zero turns -0.0 into 0.0


def digest(kind: str, content: object) -> str:
    """A full hash. The prefix keeps a spreadsheet from taking it for a number."""
    return f"{kind}_{hashlib.sha256(_encode((kind, content))).hexdigest()}"


def make_id(kind: str, content: object) -> str:
    return f"{kind}_{hashlib.sha256(_encode((kind, content))).hexdigest()[:ID_HEX_DIGITS]}"


def rows_digest(row_ids: Iterable[str]) -> str:
    """The digest of a set of rows, whatever their order."""
    return digest("rows", sorted(dict.fromkeys(row_ids)))


def task_id(instruction: str) -> str:
    """Tasks are the same when their instructions are, letter case and spacing aside."""
    return make_id("task", folded(instruction))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest() -> str:
    """Of this watchoa's source and templates."""
    homes = [Path(__file__).parent.parent, *plugins.folders()[len(plugins.BUILT_IN) :]]
    kept = (".py", ".sql", ".html", ".md", ".css", ".js")
    paths = {path.relative_to(home.parent).as_posix(): path for home in homes for path in home.rglob("*")}
    return make_id("code", {name: file_sha256(path) for name, path in paths.items() if path.suffix in kept})


def seed_from(*content: object) -> int:
    """A 63-bit seed that depends on content alone."""
    return int.from_bytes(hashlib.sha256(_encode(content)).digest()[:8]) >> 1


def short(row_id: str) -> str:
    """A prefix that is long enough for any command that takes an id."""
    return row_id[: row_id.find("_") + 13]
