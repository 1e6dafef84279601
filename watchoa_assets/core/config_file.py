"""Reads `watchoa.toml`, and says what is wrong with it."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from watchoa_assets.core.config import Config, ConfigSection
from watchoa_assets.core.errors import ConfigError, nearest
from watchoa_assets.core.series import expand_series
from watchoa_assets.core.text import encoding_of

# What copying from a web page, a chat or Windows brings with it.
_SLIPS = {
    r"^\s*```": "Remove the Markdown fence around the file.",
    r"[^\S \t]|\u200b": "That line has a non-breaking or invisible space; type it again with plain spaces.",
    r"[“”‘’]": "That line has curly quotes; use straight ones.",
    r"\\": "Write a Windows path with /, or between single quotes.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true or false in lower case.",
}


def read_config(path: Path) -> Config:
    try:
        config = Config.model_validate(_read_toml(path))
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {_explain(each)}" for each in error.errors())) from error
    config = expand_series(_rolling_out(config), path.parent)
    if problems := [*_comparison_problems(config), *_checkpoint_problems(config), *elicit_problems(config)]:
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems))
    return config


def _rolling_out(config: Config) -> Config:
    """Where there is an environment and nothing to replay, a model needs no `mode`."""
    if config.contexts.paths or not config.environment.python:
        return config
    checkpoints = {
        name: each if "mode" in each.model_fields_set else each.model_copy(update={"mode": "rollout"})
        for name, each in config.checkpoints.items()
    }
    return config.model_copy(update={"checkpoints": checkpoints})


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding_of(path.read_bytes()))
    except UnicodeError as error:
        raise ConfigError(f"{path} is not in UTF-8 or UTF-16. Save it as UTF-8.") from error
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""  # never quoted: it may hold a pasted key
        hint = next((f". {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line)), "")
        raise ConfigError(f"{path}: not valid TOML: {error}{hint}") from error


def _explain(error: Any) -> str:
    place = ".".join(str(part) for part in error["loc"] if part != "[key]")
    if error["type"] == "extra_forbidden" and error["loc"][-1] == "extensions":
        return f"unknown key `{place}`; `extensions` goes at the top of the file, above the first [section]"
    if error["type"] == "extra_forbidden":
        return f"unknown key `{place}`; {nearest(str(error['loc'][-1]), _section_at(error['loc'][:-1]).model_fields)}"
    if error["type"] == "missing":
        return f"`{place}` is missing; add it"
    return f"{place}: {error['msg'].removeprefix('Value error, ')}"


def _section_at(place: Iterable[str | int]) -> type[ConfigSection]:
    kind: Any = Config
    for part in place:
        if isinstance(kind, type) and issubclass(kind, ConfigSection):
            kind = kind.model_fields[str(part)].annotation
            kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
        else:  # a name in a table of sections, or an index in a list of them
            kind = next(each for each in get_args(kind) if isinstance(each, type) and issubclass(each, ConfigSection))
    section: type[ConfigSection] = kind
    return section


def _comparison_problems(config: Config) -> Iterable[str]:
    for number, comparison in enumerate(config.comparisons):
        names = (comparison.baseline, comparison.candidate)
        if unknown := [name for name in names if name not in config.checkpoints]:
            yield f"comparisons.{number}: no checkpoint `{unknown[0]}`; {nearest(unknown[0], config.checkpoints)}"
            continue
        modes = [config.checkpoints[name].mode for name in names]
        if modes.count("rollout") == 1:
            yield (
                f"comparisons.{number}: `{names[0]}` is {modes[0]} and `{names[1]}` is {modes[1]}. "
                "A rollout pairs only with another rollout; give both the same mode."
            )


def elicit_problems(config: Config) -> Iterable[str]:
    models = [name for name, checkpoint in config.checkpoints.items() if checkpoint.model]
    for key in ("checkpoints", "transfer_to"):
        for name in getattr(config.elicit, key) or ():
            if name not in config.checkpoints:
                yield f"elicit.{key}: no checkpoint `{name}`; {nearest(name, models)}"
            elif name not in models:
                yield f"elicit.{key}: `{name}` is a log, which cannot be given new tasks; name one with `model`"


def _checkpoint_problems(config: Config) -> Iterable[str]:
    if not config.checkpoints:
        yield 'there is no checkpoint; add [checkpoints.NAME] with `model = "..."` or `recorded = ["..."]`'
    for name, checkpoint in config.checkpoints.items():
        if checkpoint.mode == "replay" and not config.contexts.paths:
            yield f"checkpoints.{name} is replayed, so `[contexts] paths` must name the episodes to ask it"
        pair = (checkpoint, config.checkpoints.get(checkpoint.parent or "", checkpoint))
        if checkpoint.parent == name:
            yield f"checkpoints.{name} is its own `parent`; name the trusted model that it came from"
        elif checkpoint.parent and any(each.recorded or each.base_url for each in pair):
            yield f"checkpoints.{name}: a scan needs its weights and its parent's on this machine; remove `parent`"
