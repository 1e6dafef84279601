"""Finds what each kind of agent and each search adds, so that the pipeline imports none of them by name.

A plugin is a package with any of these modules. Each is imported when it is first needed, which keeps `--help` quick.

| Module     | Holds                                                                    |
|------------|--------------------------------------------------------------------------|
| `kind`     | `KINDS`: kinds of agent                                                  |
| `records`  | `EVIDENCE_TABLES` and `RESULT_TABLES`                                    |
| `stages`   | `STAGES`, each after those that it reads                                 |
| `checks`   | `CHECKS`                                                                 |
| `report`   | `SECTIONS`                                                               |
| `commands` | `COMMANDS`, and `FLAGS`: pairs of a command's name and what adds flags to it |
| `example`  | `EXAMPLES`: pairs of a name for `watchoa init --example`, and what gives its files |

Its folder `templates/` holds pages, styles and the report's queries, and `views/` the SQL of its views.
"""

from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

BUILT_IN = tuple(
    f"watchoa_assets.{name}" for name in ("shop", "tools", "desktop", "controls", "elicit", "blame", "scan")
)


@cache
def installed() -> tuple[str, ...]:
    """Other packages register under the entry point group `watchoa.plugins`."""
    return tuple(sorted({entry.value for entry in entry_points(group="watchoa.plugins")}))


def provided(module: str, name: str) -> list[Any]:
    modules = (f"{package}.{module}" for package in (*BUILT_IN, *installed()))
    return [each for found in modules if find_spec(found) for each in getattr(import_module(found), name, ())]


def folders(name: str = "") -> list[Path]:
    homes = (Path(import_module(package).__path__[0]) for package in (*BUILT_IN, *installed()))
    return [home / name for home in homes if (home / name).is_dir()]
