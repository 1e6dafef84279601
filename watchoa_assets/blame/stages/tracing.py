"""What the stages that trace a comparison's fail have in common."""

from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.project import Project
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.kinds.registry import kind_named, kind_of
from watchoa_assets.stages.stage import Stage


class TracingStage(Stage):
    group = "results"

    def keys(self, project: Project) -> list[str]:
        return list(project.comparisons)

    def kind(self, project: Project, key: str) -> str:
        return kind_of(project, candidate_of(key)).name

    def version_for(self, kind: str | None) -> str:
        return f"{self.version}.{judging_version(kind)}"

    def settings(self, project: Project, key: str) -> dict[str, object]:
        kind = kind_of(project, candidate_of(key))
        return {"rules": kind.settings(project) if isinstance(kind, Conversational) else {}}


def candidate_of(key: str) -> str:
    return key.partition(PAIR_SEPARATOR)[2]


def judging_version(kind: str | None) -> str:
    return ".".join(kind_named(kind).version_in(each) or "" for each in ("parsed_actions", "state_judgments"))
