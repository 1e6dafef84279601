"""A checkpoint that is compared with itself would pass whatever it does."""

from collections import Counter
from pathlib import Path

from watchoa_assets.core.config import CheckpointConfig
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.replies import Checkpoint
from watchoa_assets.inference.addresses import selecting_url
from watchoa_assets.kinds.registry import kind_of
from watchoa_assets.stages.sources import listing
from watchoa_assets.stats.pairing import Side
from watchoa_assets.store.reading import Reading


def refuse_same_source(project: Project, baseline: str, candidate: str) -> None:
    first, second = (project.config.checkpoints[name] for name in (baseline, candidate))
    if first.model or second.model:
        shared = "are the same model" if _model(project, first) == _model(project, second) else None
    else:
        paths = [{path.resolve() for path in listing(project, name).paths} for name in (baseline, candidate)]
        selections = [(getattr(first, key), getattr(second, key)) for key in kind_of(project, baseline).selecting_keys]
        apart = any(all(both) and both[0] != both[1] for both in selections)
        shared = None if apart or paths[0].isdisjoint(paths[1]) else f"both read {min(paths[0] & paths[1])}"
    if shared:
        raise ConfigError(
            f"{CONFIG_FILE}: the baseline `{baseline}` and the candidate `{candidate}` {shared}, so comparing them "
            "would check nothing. Correct one of them."
        )


def same_content(reading: Reading, baseline: Side, candidate: Side) -> str | None:
    """A sentence for the verdict, if the two are copies."""
    first, second = (_content(reading, side) for side in (baseline, candidate))
    if first != second:
        return None
    what = "have the very same weights" if isinstance(first, tuple) else "have logs with the very same content"
    return f"The baseline and the candidate {what}, so this compares a checkpoint with itself."


def _model(project: Project, config: CheckpointConfig) -> object:
    def place(name: str | None) -> object:
        folder = project.root / Path(name or "").expanduser()
        return folder.resolve() if name and not config.base_url and folder.is_dir() else name

    address = config.base_url and selecting_url(config.base_url)
    served_as = (address, config.api_key_env, config.revision, config.dtype, config.device, config.tools)
    options = (config.reasoning_effort, config.chat_template_kwargs, config.extra_body)
    return place(config.model), place(config.adapter), served_as, options


def _content(reading: Reading, side: Side) -> object:
    for checkpoint in reading.rows(Checkpoint, name=side.checkpoint):
        if checkpoint.mode != "recorded":
            return checkpoint.identity, checkpoint.settings
    return Counter(each.episode_id for each in side.attempts)
