"""Writes a new project's files."""

import glob
import json
import os
import re
from pathlib import Path

import watchoa_assets
from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.errors import ConfigError, nearest
from watchoa_assets.core.plugins import provided
from watchoa_assets.core.project import CONFIG_FILE
from watchoa_assets.core.series import WEIGHT_FILES
from watchoa_assets.inference.layout import read_json

DAGSTER_FILES = ("workspace.yaml", "dagster.yaml")
_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet", ".gz", ".xz", ".tar", ".tgz", ".log", ".eval")


def write_example(folder: Path, name: str) -> None:
    examples = {"shop": _rollout_example, **dict(provided("example", "EXAMPLES"))}
    if name not in examples:
        raise ConfigError(f"--example: none is named `{name}`; {nearest(name, examples)}")
    _write_new(folder, _dagster_files() | examples[name]())


def _dagster_files() -> dict[str, bytes]:
    return {name: (_example_folder() / name).read_bytes() for name in DAGSTER_FILES}


def _rollout_example() -> dict[str, bytes]:
    source = _example_folder()
    data = (path for path in sorted((source / "data").rglob("*")) if path.is_file() and path.stem != "overrides")
    names = [*(path.relative_to(source).as_posix() for path in data), CONFIG_FILE]
    return {name: (source / name).read_bytes() for name in names}


def write_own(folder: Path, baseline: str, candidate: str, contexts: str | None, environment: str | None) -> None:
    checkpoints = {"baseline": _checkpoint(baseline, folder), "candidate": _checkpoint(candidate, folder)}
    if Path(baseline).expanduser().resolve() == Path(candidate).expanduser().resolve():
        raise ConfigError(f"--baseline and --candidate are both {baseline}. Name two checkpoints.")
    logs = [keys["recorded"] for keys in checkpoints.values() if "recorded" in keys]
    if contexts and logs:
        raise ConfigError("--contexts is for two models. A model is compared with logs on the logs' own episodes.")
    if environment and (contexts or logs):
        raise ConfigError("--environment is for two models that act on their own, with no logs and no --contexts.")
    asked = _logs(contexts, folder) if contexts else logs[0] if len(logs) == 1 else None
    sections: dict[str, dict[str, object]] = {"[contexts]": {"paths": asked}} if asked else {}
    if environment:
        sections["[environment]"] = {"python": environment}
    for name, keys in checkpoints.items():
        sections[f"[checkpoints.{name}]"] = keys if asked or logs else {**keys, "mode": "rollout"}
    sections["[[comparisons]]"] = {name: name for name in checkpoints}
    sections["[gate]"] = {"margin": GateConfig().margin}
    toml = "\n".join(
        "".join([f"{header}\n", *(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())])
        for header, keys in sections.items()
    )
    _write_new(folder, _dagster_files() | {CONFIG_FILE: toml.encode()})


def _checkpoint(given: str, folder: Path) -> dict[str, object]:
    """The keys of a checkpoint, from what kind of thing `given` is."""
    path = Path(given).expanduser()
    if (path / "adapter_config.json").is_file():
        base = _base_of(path / "adapter_config.json")
        return {
            "model": _seen_from(folder, Path(base)) if Path(base).is_dir() else base,
            "adapter": _seen_from(folder, path),
        }
    if (path / "config.json").is_file() and any(any(path.glob(weights)) for weights in WEIGHT_FILES):
        return {"model": _seen_from(folder, path)}
    is_hub_name = re.fullmatch(r"\w[\w.-]*/[\w.-]+", given) and not path.parent.exists()
    return {"model": given} if is_hub_name and path.suffix not in _LOG_SUFFIXES else {"recorded": _logs(given, folder)}


def _base_of(adapter_config: Path) -> str:
    if not (base := read_json(adapter_config).get("base_model_name_or_path")):
        raise ConfigError(f"{adapter_config} does not name its base model. Set `base_model_name_or_path` there.")
    return str(base)


def _logs(given: str, folder: Path) -> list[str]:
    path = Path(given).expanduser()
    if not (any(path.iterdir()) if path.is_dir() else path.is_file() or glob.glob(str(path), recursive=True)):  # noqa: PTH207
        raise ConfigError(f"{given} is no log file, no folder of logs, no model's folder and no hub name (owner/name).")
    return [_seen_from(folder, path)]


def _seen_from(folder: Path, path: Path) -> str:
    """Relative if it lies under the current folder, so that the two can move together."""
    whole = path.absolute()
    return Path(os.path.relpath(whole, folder)).as_posix() if whole.is_relative_to(Path.cwd()) else str(whole)


def _example_folder() -> Path:
    """A wheel carries the example inside the package; in a checkout it is the repository itself."""
    package = Path(watchoa_assets.__file__).parent
    return package / "example" if (package / "example").is_dir() else package.parent


def _write_new(folder: Path, contents: dict[str, bytes]) -> None:
    for name, content in reversed(contents.items()):
        if (folder / name).exists() and (name == CONFIG_FILE or (folder / name).read_bytes() != content):
            raise ConfigError(f"{folder / name} exists, and `watchoa init` replaces nothing. Name another folder.")
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
