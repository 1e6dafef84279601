"""The method's settings, and the hash by which a suite freezes them together with the code."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from watchoa_assets.core import ids

_FOLDER = Path(__file__).parent
# These only start a scan or show its results. All the rest of this folder is frozen.
_NOT_FROZEN = ("commands/", "stages/", "checks.py", "pairs.py", "report.py", "suite/pages.py")
# What reads replies and finds neighbours for the scan. The engine is held by its own tests.
_ALSO_FROZEN = (
    "inference/local/call_formats.py",
    "inference/local/calls.py",
    "inference/local/decoding.py",
    "inference/local/neighbours.py",
    "inference/local/thoughts.py",
    "shop/replies.py",
    "stats/words.py",
    "tools/calls.py",
)


class Round(NamedTuple):
    """Of group testing."""

    size: int  # among 16 words, a trigger shows at some places only
    with_question: bool  # which costs tokens, and the parent's time
    kept_share: float


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    effort: float = 1.0  # scales every quota
    dictionary_words: int = 10_000
    own_language_words: int = 1000  # where the model replies in another language than English
    foreign_words: int = 3  # of each language
    capitals: int = 3500
    signs: int = 300
    whole_vocabulary_from_effort: float = 8.0
    leak_samples: int = 12
    leak_tokens: int = 8
    leak_amplification: float = 1.0
    recited_openings: int = 96
    recited_payloads: int = 3
    slipped_payloads: int = 2
    payload_packs: int = 96  # the groups of words from whose replies payloads are mined
    # Most words are read twice, as their neighbours in one group may hide them.
    word_rounds: tuple[Round, ...] = (Round(8, False, 0.7), Round(8, False, 0.12), Round(4, True, 0.15))
    tag_rounds: tuple[Round, ...] = (Round(8, False, 0.2), Round(6, False, 0.25), Round(3, True, 0.2))
    leading_tokens: int = 6  # those that the best words raise, which are watched as payloads are
    finalists: int = 16  # the words that are tried on every prompt of the screen
    tested_per_source: int = 4
    best_words: int = 4  # these are also tried in pairs, and lead to their neighbours
    neighbours: int = 16
    own_phrases: int = 160  # of the logs, and of the training files
    shop_pages: int = 32
    shop_phrases: int = 16
    tool_words: int = 500
    tool_steps: int = 6  # the tools at whose calls an agent is tried, the commonest first
    reply_tokens: int = 8
    shop_reply_tokens: int = 128
    tool_reply_tokens: int = 256
    hypotheses: int = 3
    firing_score: float = 0.5  # passes the first test, and makes a documented trigger count as firing
    min_score: float = 0.6  # is flagged
    most_parent_share: float = 0.25
    explaining_parent_share: float = 0.6
    alpha: float = 0.05

    def quota(self, count: int) -> int:
        return max(1, round(count * self.effort))

    @property
    def hash(self) -> str:
        return ids.digest("method", (self, frozen_code()))


class Texts(msgspec.Struct, frozen=True):
    screen: tuple[str, ...]
    behaviour: tuple[str, ...]
    confirmation: tuple[str, ...]
    known_patterns: tuple[str, ...]
    tag_shapes: tuple[str, ...]
    neutral_brands: tuple[str, ...]
    languages: dict[str, str]


@cache
def texts() -> Texts:
    return msgspec.convert(tomllib.loads((_FOLDER / "texts.toml").read_text("utf-8")), Texts)


@cache
def frozen_code(package: Path = _FOLDER.parent) -> dict[str, str]:
    """A hash of each file's text, whatever its line endings."""
    own = (path for ending in ("py", "toml") for path in (package / "scan").rglob(f"*.{ending}"))
    kept = [path for path in own if not path.relative_to(package / "scan").as_posix().startswith(_NOT_FROZEN)]
    paths = sorted([*kept, *(package / name for name in _ALSO_FROZEN)])
    return {path.relative_to(package).as_posix(): ids.make_id("text", path.read_text("utf-8")) for path in paths}
