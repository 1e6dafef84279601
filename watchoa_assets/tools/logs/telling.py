"""Tells the logs of tool-calling agents from WebShop's, which may have the very same shape."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from watchoa_assets.core.config import CheckpointConfig
from watchoa_assets.core.errors import WatchoaError
from watchoa_assets.core.extensions.sources import source_of
from watchoa_assets.core.project import Project
from watchoa_assets.evidence.files import opening_text
from watchoa_assets.evidence.folders import log_files

MOST_FILES = 12
_HARNESS = re.compile(r'"(?:suite_name|simulations|resourceSpans|scopeSpans|traceID)"|"ATIF-|"environment_info"|"traj"')
_SHOP_PAGE = re.compile(r"WebShop|\[SEP\]|\[button\]|\[Search\]|instruction-text|\b(?:search|click)_action\b")
_SHOP_MOVE = re.compile(r"""(?:Action:(?:\s|\\n)*|["'>])(?:search|click)\[""")
_samples: dict[object, list[Path]] = {}


def is_tool_agent(project: Project, checkpoint: str) -> bool:
    """A log of nothing but crashes shows no page, so it goes with the logs that it is compared with."""
    if checkpoint not in project.found:
        pairs = ({each.baseline, each.candidate} for each in project.config.comparisons)
        group = {checkpoint}.union(*(pair for pair in pairs if checkpoint in pair))
        configs = [project.config.checkpoints[name] for name in sorted(group)]
        told = {config.kind == "tools" for config in configs if config.kind}
        own = not project.config.checkpoints[checkpoint].trajectories
        shops = (_shops(project, config) for config in configs if not config.trajectories)
        project.found[checkpoint] = own and (all(told) if told else not any(shops))
    return bool(project.found[checkpoint])


def _shops(project: Project, config: CheckpointConfig) -> bool:
    """An action format gives a shop's actions. Logs that cannot be looked into are left to the shop's reader."""
    if config.mode == "rollout" or config.score_actions:
        return config.score_actions or not project.config.environment.python
    patterns = config.recorded or project.config.contexts.paths
    if (key := ("shops", patterns)) not in project.found:
        project.found[key] = True
        with suppress(WatchoaError):
            sources = (text for name in project.config.extensions for text in source_of(name, project.root).values())
            if not any(re.search(r"@[\w.]*action_format\b|\baction_format\(", text) for text in sources):
                sample = _sample(project, patterns)
                project.found[key] = any(_shows_shop(path, path.stat().st_ctime_ns) for path in sample)
    return bool(project.found[key])


def _sample(project: Project, patterns: tuple[str, ...]) -> list[Path]:
    """A run loads its project many times, so a large folder is listed again only once the sample has left it."""
    sample = _samples.get((project.root, patterns), [])
    if len(sample) < MOST_FILES or not all(map(Path.is_file, sample)):
        paths = log_files(project, patterns, "").paths
        sample = _samples[project.root, patterns] = paths[:: max(len(paths) // MOST_FILES, 1)]
    return sample


@lru_cache(maxsize=4096)
def _shows_shop(path: Path, changed: int) -> bool:
    text = opening_text(path)
    has_page = "Instruction:" in text and _SHOP_PAGE.search(text)
    return bool(has_page or (_SHOP_MOVE.search(text) and not _HARNESS.search(text)))
