"""Writes commands.md and configuration.md from the code: `make docs`."""

import inspect
import json
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from watchoa_assets.checks.suite import CHECKS
from watchoa_assets.cli.app import app
from watchoa_assets.core.config import Config, ConfigSection, ModelConfig

WRITTEN = "<!-- Written by `make docs`. -->"
COMMANDS = """# Commands

Commands work on the project in the current folder, or in `--project DIR`. `--debug` shows an error's traceback. With
`--json`, standard output holds only JSON. `--file` reads a published `audit.duckdb` instead of the project.

| Exit code | Meaning |
|---|---|
| 0 | Done, or pass |
| 1 | A check, the gate or verification failed, or a run stopped and can resume |
| 2 | Bad input or usage, or a file that cannot be written |
| 3 | Inconclusive, or `verify` could not derive all of the audit |
| 130 | Interrupted |"""
CONFIGURATION = """# Configuration

A project is a folder with a `watchoa.toml`. Paths are relative to it and may be globs (`**` descends). A `NAME` has
letters and digits, with single `.`, `_`, `+` or `-` between them. Brackets give the default, then other choices."""
SAID_ONCE = ("--json", "--file")  # in the opening


def commands() -> str:
    listed = (_command(name, command) for name, command in typer.main.get_command(app).commands.items())
    checks = "\n".join(f"- `{check.name}`: {check.description}" for check in CHECKS)
    return _page(COMMANDS, *listed, "## Checks", checks)


def _command(name: str, command: Any) -> str:
    parameters = [each for each in command.params if each.name != "project"]
    shown = (each for each in parameters if each.param_type_name == "argument" or each.opts[0] in SAID_ONCE)
    usage = " ".join([name, *(_named(each) if each.required else f"[{_named(each)}]" for each in shown)])
    lines = (_parameter(each) for each in parameters if each.opts[0] not in SAID_ONCE)
    return "\n\n".join(
        filter(None, (f"## watchoa {name}", f"`{usage}`: " * (usage != name) + command.help, "\n".join(lines)))
    )


def _named(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    return " ".join(filter(None, ("/".join(parameter.opts + parameter.secondary_opts), parameter.metavar)))


def _parameter(parameter: Any) -> str:
    default = parameter.default
    is_plain = isinstance(default, int | str) and not isinstance(default, bool)
    return _entry(_named(parameter), parameter.required, [f"`{default}`"] * is_plain, parameter.help)


def configuration() -> str:
    top = [_key(name, field) for name, field in Config.model_fields.items() if field.description]
    sections = [
        _section(name, field.annotation) for name, field in Config.model_fields.items() if not field.description
    ]
    return _page(CONFIGURATION, "Above the first section:", *top, *sections, _keys("A model's keys", ModelConfig))


def _section(name: str, annotation: Any) -> str:
    heading = {dict: f"[{name}.NAME]", tuple: f"[[{name}]]", None: f"[{name}]"}[get_origin(annotation)]
    [kind] = (each for each in get_args(annotation) or [annotation] if inspect.isclass(each))
    return _keys(f"`{heading}`", kind, ModelConfig.model_fields if issubclass(kind, ModelConfig) else ())


def _keys(heading: str, kind: type[ConfigSection], inherited: Any = ()) -> str:
    keys = "\n".join(_key(name, field) for name, field in kind.model_fields.items() if name not in inherited)
    return "\n\n".join(filter(None, (f"## {heading}", inspect.cleandoc(kind.__doc__ or ""), keys)))


def _key(name: str, field: FieldInfo) -> str:
    default = field.default
    is_plain = isinstance(default, int | float | str) and default not in ("", "{}") and "\n" not in str(default)
    literals = (each for each in (field.annotation, *get_args(field.annotation)) if get_origin(each) is Literal)
    values = [default] * is_plain + [choice for each in literals for choice in get_args(each) if choice != default]
    shown = ["unset"] * bool(values and not is_plain) + [f"`{json.dumps(value)}`" for value in values]
    return _entry(field.alias or name, field.is_required(), shown, field.description)


def _entry(name: str, required: bool, values: list[str], meaning: str | None) -> str:
    if not meaning:
        raise ValueError(f"`{name}` has no description")
    note = "required" if required else " or ".join(values)
    return f"- `{name}`{f' ({note})' if note else ''}: {meaning}"


def _page(*blocks: str) -> str:
    return "\n\n".join((*blocks, WRITTEN)) + "\n"


PAGES = {"commands.md": commands, "configuration.md": configuration}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        Path(__file__).with_name(file_name).write_text(page(), encoding="utf-8")
