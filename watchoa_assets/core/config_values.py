"""The kinds of value that `watchoa.toml` takes, each with what it says of a wrong one."""

import json
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from watchoa_assets.core.records.labels import COMBINED, DATASET_JUDGE, RULE_JUDGE

PAIR_SEPARATOR = "__"


def _usable_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_]([\w.+-]*[^\W_])?", name) or PAIR_SEPARATOR in name or "..." in name:
        raise ValueError(f"{name!r} cannot name a partition: use letters and digits, with single . _ + - between them")
    return name


def _free_for_a_judge(name: str) -> str:
    if name in (RULE_JUDGE, COMBINED, DATASET_JUDGE):
        raise ValueError(f"{name!r} is a built-in judge's name; choose another")
    return name


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and " " not in url
    except ValueError:
        return False


def _module_names(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if name.endswith(".py") or not all(map(str.isidentifier, name.split("."))):
            raise ValueError(f"{name!r} is not a module's name; write it as for `import`, such as my_package.retail")
    return names


def _function_name(name: str) -> str:
    module, _, function = name.partition(":")
    if not function.isidentifier():
        raise ValueError(f"{name!r} names no function; write its module and its name, as in bank:open_task")
    _module_names((module,))
    return name


def _finding_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name.endswith("_corrected"):
        raise ValueError(f"{name!r} cannot name a finding: use snake case, as in large_transfer")
    return name


def _key_prefix(prefix: str) -> str:
    if not re.fullmatch(r"([A-Za-z]\w*(/[A-Za-z]\w*)*)?", prefix, re.ASCII):
        raise ValueError("give names of letters, digits and `_` that start with a letter, with `/` between them")
    return prefix


def _field_values(given: object) -> object:
    """As pairs, since a checkpoint's settings are used as a key."""
    if isinstance(given, tuple):
        return given
    if not isinstance(given, dict) or not all(isinstance(each, str | int | float) for each in given.values()):
        raise ValueError('give each field one text, number or truth value, as in { trial = 0, "meta.split" = "test" }')
    return tuple(sorted(given.items()))


def _json_table(given: object) -> object:
    """As JSON text, for the same reason."""
    try:
        table = json.loads(given) if isinstance(given, str) else given
        text = json.dumps(table, sort_keys=True, ensure_ascii=False, allow_nan=False)
    except (ValueError, TypeError):
        table = None
    if not isinstance(table, dict):
        raise ValueError("give a table of JSON values, as in { enable_thinking = false }")
    return text


JsonTable = Annotated[str, BeforeValidator(_json_table)]
FieldValues = Annotated[tuple[tuple[str, bool | int | float | str], ...], BeforeValidator(_field_values)]
Name = Annotated[str, AfterValidator(_usable_name)]
JudgeName = Annotated[Name, AfterValidator(_free_for_a_judge)]
FindingName = Annotated[str, AfterValidator(_finding_name)]
FunctionName = Annotated[str, AfterValidator(_function_name)]
KeyPrefix = Annotated[str, AfterValidator(_key_prefix)]
Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Decisions = Literal["purchases", "all"]
Strings = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
ModuleNames = Annotated[Strings, AfterValidator(_module_names)]
