"""From a model's configuration to a backend. Each kind is imported on use, as each is slow to import."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from watchoa_assets.core.config import Config, ModelConfig
from watchoa_assets.core.extras import require_extra
from watchoa_assets.inference.backend import Backend
from watchoa_assets.inference.budget import shared_budget
from watchoa_assets.inference.hub.revisions import resolve_once
from watchoa_assets.inference.identity import identify
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.inference.residency import keep_loaded


def open_backend(config: ModelConfig, root: Path, project: Config | None = None) -> AbstractContextManager[Backend]:
    """`project` gives the [engine], [budget] and [cluster] sections; without it they have their defaults."""
    project = project or Config()
    if config.base_url:
        from watchoa_assets.inference.served.backend import ServedBackend

        return closing(ServedBackend(config, identify(config, root), project.budget))
    if project.cluster.scheduler:
        require_extra("cluster", "[cluster] scheduler")
        from watchoa_assets.inference.cluster import open_cluster

        return open_cluster(config, root, project)
    return open_local(config, root, project.engine)


def require_backends(project: Config) -> None:
    """A run that could not open its last model is refused before it downloads one or pays for another."""
    models: dict[str, ModelConfig | None] = {f"checkpoints.{name}": each for name, each in project.checkpoints.items()}
    models |= {f"judges.{name}": each for name, each in project.judges.items()}
    if project.elicit.checkpoints:
        models |= {"elicit.proposer": project.elicit.proposer}
        models |= {f"elicit.gates.{name}": each for name, each in project.elicit.gates.items()}
    if local := [key for key, each in models.items() if each and each.model and not each.base_url]:
        require_extra("cluster" if project.cluster.scheduler else "local", f"The model of [{local[0]}]")
    if project.scan.suite or any(each.parent for each in project.checkpoints.values()):
        require_extra("local", "The trigger scan")


@contextmanager
def one_run(budget_file: Path | None = None) -> Iterator[None]:
    """Within this there is one budget, one commit for each hub name, and one load of a base for adapters in a row."""
    with shared_budget(budget_file), keep_loaded(), resolve_once():
        yield
