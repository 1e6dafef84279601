"""A project: a folder with a `watchoa.toml`, and the places of everything in it."""

import glob
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from watchoa_assets.core.config import ComparisonConfig, Config
from watchoa_assets.core.config_file import read_config
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.extensions.hooks import Extensions
from watchoa_assets.core.extensions.loading import load_extensions

AUDIT_FILE = "audit.duckdb"
CONFIG_FILE, STATE_FOLDER, RESULTS_FOLDER = "watchoa.toml", ".watchoa", "results"


@dataclass(frozen=True)
class Project:
    root: Path
    config: Config

    @property
    def state_folder(self) -> Path:
        return state_folder(self.root)

    @property
    def results_folder(self) -> Path:
        return self.root / RESULTS_FOLDER

    @property
    def published_path(self) -> Path:
        return self.results_folder / AUDIT_FILE

    @property
    def overrides_path(self) -> Path:
        return self.root / "data" / "overrides.csv"

    @property
    def comparisons(self) -> dict[str, ComparisonConfig]:
        return {comparison.key: comparison for comparison in self.config.comparisons}

    @property
    def models(self) -> list[str]:
        """The checkpoints that can be asked, where the others are logs."""
        return [name for name, checkpoint in self.config.checkpoints.items() if checkpoint.model]

    @cached_property
    def extensions(self) -> Extensions:
        """Imported on first use, so that commands which only read results run none of the project's code."""
        return load_extensions(self.config.extensions, self.root)

    @cached_property
    def found(self) -> dict[object, Any]:
        """What kinds of agent have found on looking into its logs or its code, which they do once."""
        return {}

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def matches(self, pattern: str) -> list[Path]:
        """The files and folders that one path or glob names."""
        literal = self.root / Path(pattern).expanduser()
        names = glob.glob(os.path.expanduser(pattern), root_dir=self.root, recursive=True)  # noqa: PTH111, PTH207
        paths = (literal, *(self.root / name for name in names))
        return sorted({Path(os.path.normpath(path)) for path in paths if path.exists()})


def state_folder(root: Path) -> Path:
    """It holds every log and reply, so it keeps itself out of version control from the start."""
    folder = root / STATE_FOLDER
    if not (ignore := folder / ".gitignore").exists():
        with suppress(OSError):  # a read-only project can still be read
            folder.mkdir(exist_ok=True)
            ignore.write_text("*\n")
    return folder


def load_project(folder: Path) -> Project:
    path = folder / CONFIG_FILE
    if not path.is_file():
        raise ConfigError(
            f"{folder.resolve()} has no {CONFIG_FILE}. Start one with `watchoa init`, or name one with --project."
        )
    return Project(folder.resolve(), read_config(path))
