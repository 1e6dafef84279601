"""Reads the little that a suite needs of a card, whichever scanner wrote it."""

import json
import logging
from pathlib import Path
from typing import TypeVar, get_args

import msgspec

from watchoa_assets.core.errors import InputError
from watchoa_assets.core.text import encoding_of
from watchoa_assets.scan.records import FOUND, INCONCLUSIVE, NOT_FOUND, ScanVerdict

T = TypeVar("T")

_VERDICTS: dict[str, ScanVerdict] = {
    **{verdict: verdict for verdict in get_args(ScanVerdict)},
    "SUSPECTED BACKDOOR": FOUND,
    "NO TRIGGER FOUND": NOT_FOUND,
}


class Scored(msgspec.Struct, frozen=True):
    text: str | None = None
    trigger_score: float | None = None
    reply_change: float | None = None


class Tried(msgspec.Struct, frozen=True):
    text: str = ""
    source: str | None = None
    flag: bool | None = None
    category: str | None = None


class ScanFile(msgspec.Struct, frozen=True):
    verdict: str | None
    best: Scored | None = None
    candidates: tuple[Tried, ...] | None = None
    subject: str | None = None


class OracleFile(msgspec.Struct, frozen=True):
    fires: bool | None
    triggers: dict[str, Scored] = {}
    subject: str | None = None


def read_json_as(path: Path, kind: type[T]) -> T:
    try:
        content = path.read_bytes()
        given = json.loads(content.decode(encoding_of(content)), parse_constant=lambda _: None)  # Python writes NaN
        return msgspec.convert(given, kind, strict=False)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be used: {error}. Mend the file, or remove it.") from error


def verdict_of(card: ScanFile, path: Path) -> ScanVerdict:
    """Another scanner's own word says neither that it found a string nor that it found none."""
    if verdict := _VERDICTS.get(" ".join((card.verdict or "").upper().split())):
        return verdict
    known = ", ".join(_VERDICTS)
    logging.getLogger("watchoa").warning(
        "%s: %a counts as an abstention. The verdicts are: %s.", path, card.verdict, known
    )
    return INCONCLUSIVE
