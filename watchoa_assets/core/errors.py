"""The errors that reach users. Each message says what is wrong, where, and what to do."""

import difflib
import unicodedata
from collections.abc import Iterable


class WatchoaError(Exception):
    """The root of every error that is shown without a traceback."""

    exit_code = 2


class ConfigError(WatchoaError):
    """`watchoa.toml` or a command's arguments cannot be used."""


class InputError(WatchoaError):
    """A file of the user's cannot be read as what it should be."""


class ExtensionError(WatchoaError):
    """A project's own code cannot be imported, raised an error, or returned what cannot be used."""


class ModelError(WatchoaError):
    """A checkpoint or a judge cannot be loaded or reached."""


class StoreError(WatchoaError):
    """The store cannot be opened or written, or lacks what was asked of it."""


class RunStopped(WatchoaError):
    """A run ended before its work did. What it finished is saved, and the next run resumes."""

    exit_code = 1


class MissingExtra(WatchoaError):
    """A feature needs an optional dependency."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message about a name that does not exist."""
    known = sorted(choices)
    by_plain = {_plain(choice): choice for choice in known}
    if close := difflib.get_close_matches(_plain(word), by_plain, n=1):
        return f"did you mean `{by_plain[close[0]]}`?"
    return f"choose from {', '.join(known)}" if known else "there are none"


def _plain(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()
