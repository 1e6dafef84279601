"""Opens a model in this process. torch is loaded only once its files are found and known."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from watchoa_assets.core.config import EngineConfig, ModelConfig
from watchoa_assets.core.extras import require_extra
from watchoa_assets.inference.identity import Identity, confirm, measure
from watchoa_assets.inference.model_files import locate
from watchoa_assets.inference.residency import resident

if TYPE_CHECKING:
    from watchoa_assets.inference.local.backend import LocalBackend


@contextmanager
def open_local(
    config: ModelConfig,
    root: Path,
    engine: EngineConfig | None = None,
    expected: Identity | None = None,
    spare_tokenizer: Path | None = None,
    commits: Mapping[str, str] | None = None,
) -> Iterator["LocalBackend"]:
    """Backends that are open together share their base if they can, and may be used in turn."""
    require_extra("local", f"The model {config.model}")
    files = locate(config, root, commits)
    if not files.tokenizer_files():
        files = replace(files, borrowed_tokenizer=spare_tokenizer)
    identity = measure(files, config, root)
    confirm(identity, (expected or identity).facts, config)

    from watchoa_assets.inference.local.backend import LocalBackend
    from watchoa_assets.inference.local.loading import base_key, load_base

    with resident(base_key(files, config, identity), root, lambda: load_base(files, config)) as base:
        backend = LocalBackend(base, files, config, identity, engine or EngineConfig())
        confirm(measure(files, config, root), identity.facts, config)  # the wait for the lock can be long
        yield backend
