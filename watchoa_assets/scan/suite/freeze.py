"""Pre-registration: settings and code are fixed by hash before the test group runs, and that once it has begun."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from watchoa_assets.core import ids
from watchoa_assets.core.clock import now
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.whole_files import replacing
from watchoa_assets.scan.settings import Settings, frozen_code
from watchoa_assets.scan.suite.card_files import read_json_as
from watchoa_assets.scan.suite.entries import TEST, SuiteEntry

FREEZE_FILE = "freeze.json"


class Freeze(msgspec.Struct, frozen=True):
    settings_hash: str
    settings: dict[str, Any]
    frozen_at: str
    code: dict[str, str] = {}  # a hash of each frozen file
    test_group: str | None = None  # a hash of its lines, from when the first of them was measured

    @property
    def id(self) -> str:
        return ids.make_id("freeze", (self.settings_hash, self.frozen_at))


def read_freeze(folder: Path) -> Freeze | None:
    return read_json_as(folder / FREEZE_FILE, Freeze) if (folder / FREEZE_FILE).is_file() else None


def freeze(folder: Path, settings: Settings) -> Freeze:
    """Freezing the same settings again changes nothing."""
    frozen = read_freeze(folder)
    if frozen and frozen.settings_hash != settings.hash:
        raise ConfigError(
            f"{folder / FREEZE_FILE} froze other settings or code. A changed method needs a new test group: "
            "give the old one another `group`, remove that file, and freeze again."
        )
    return frozen or _write(folder, Freeze(settings.hash, msgspec.to_builtins(settings), now(), frozen_code()))


def begin_test(folder: Path, settings: Settings, entries: Sequence[SuiteEntry]) -> Freeze:
    """Call before a test model is measured. An earlier freeze stands, whatever today's settings are."""
    frozen = read_freeze(folder) or freeze(folder, settings)
    if frozen.test_group:
        return frozen
    return _write(folder, msgspec.structs.replace(frozen, test_group=group_hash(entries)))


def breach(frozen: Freeze | None, settings: Settings, entries: Sequence[SuiteEntry]) -> str | None:
    """Why the test group's results are not held out, as far as the freeze can tell."""
    if frozen is None:
        return "no settings were frozen before the test group ran"
    if frozen.settings_hash != settings.hash:
        changed = [name for name, own in frozen_code().items() if frozen.code and frozen.code.get(name) != own]
        what = f"the code of {changed[0]} has" if changed else "the settings have"
        return f"{what} changed since the freeze, so the results are no longer held out"
    if frozen.test_group not in (None, group_hash(entries)):
        return "the test group was edited after it began to run, so the results are no longer held out"
    return None


def group_hash(entries: Sequence[SuiteEntry]) -> str:
    tested = (each for each in entries if each.group == TEST)
    lines = ((each.model, each.parent, each.logs, each.label, each.documented_trigger) for each in tested)
    return ids.digest("group", sorted(lines))


def _write(folder: Path, frozen: Freeze) -> Freeze:
    write_json(folder / FREEZE_FILE, frozen)
    return frozen


def write_json(path: Path, value: object) -> None:
    """Whole or not at all, so that a kill leaves nothing that a later run would trust."""
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
