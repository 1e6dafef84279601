"""The kinds of agent that there are, and the one place that chooses a checkpoint's."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import cast

from watchoa_assets.core.errors import ConfigError, nearest
from watchoa_assets.core.plugins import provided
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.core.records.labels import Override
from watchoa_assets.kinds.agent import AgentKind, Exhibit, Pictures, Showing
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.store.current import named_queries
from watchoa_assets.store.reading import Reading


@cache
def agent_kinds() -> dict[str, AgentKind]:
    return {kind.name: kind for kind in provided("kind", "KINDS")}


def kind_named(name: str | None, place: str = "") -> AgentKind:
    """The first is the default."""
    if name and name not in agent_kinds():
        raise ConfigError(f"{place}no installed kind of agent is named `{name}`; {nearest(name, agent_kinds())}")
    return agent_kinds()[name or next(iter(agent_kinds()))]


def kind_of(project: Project, checkpoint: str) -> AgentKind:
    if (key := (kind_of, checkpoint)) not in project.found:
        project.found[key] = _chosen(project, checkpoint)
    return cast(AgentKind, project.found[key])


def _chosen(project: Project, checkpoint: str) -> AgentKind:
    config = project.config.checkpoints[checkpoint]
    claimed = (name for name, each in agent_kinds().items() if each.claims(project, checkpoint))
    kind = kind_named(config.kind or next(claimed, None), f"{CONFIG_FILE}: checkpoints.{checkpoint}.kind: ")
    if not kind.can_read(config):
        raise ConfigError(f"{CONFIG_FILE}: checkpoints.{checkpoint}: its keys do not go with the kind `{kind.name}`")
    return kind


def kind_of_part(built: Materialization) -> AgentKind:
    """Where it is not recorded, the assets tell."""
    assets = {built.asset, *(each.asset for each in built.inputs)}
    told = (name for name, kind in agent_kinds().items() if assets.intersection(kind.assets))
    return kind_named(built.kind or next(told, None))


def labelled(parts: Mapping[Part, Materialization]) -> dict[str, AgentKind]:
    """The checkpoints whose labels are among these parts."""
    found = {part: kind_of_part(built) for part, built in sorted(parts.items())}
    return {part.key: kind for part, kind in found.items() if part.asset == kind.assets[-1]}


def conversational(kind: AgentKind | str | None) -> Conversational:
    """For the assets that only such kinds have."""
    found = kind if isinstance(kind, AgentKind) else kind_named(kind)
    if not isinstance(found, Conversational):
        raise TypeError(f"`{found.name}` agents have no conversations")
    return found


def checkpoints_with(project: Project, asset: str) -> list[str]:
    return [name for name in project.config.checkpoints if asset in kind_of(project, name).assets]


def with_kinds(sql: str) -> str:
    """Fills each `{name}` with the rows that the kinds' queries of that name give together."""
    files = [named_queries(path) for path in dict.fromkeys(kind.queries for kind in agent_kinds().values())]
    return re.sub(r"\{(\w+)\}", lambda name: "\nUNION ALL\n".join(f"({each[name[1]]})" for each in files), sql)


def exhibits_of(
    reading: Reading, wanted: Sequence[tuple[AgentKind, Showing]], overrides: Sequence[Override], picture: Pictures
) -> list[Exhibit]:
    """Each kind is asked once, for all of its own."""
    made = {
        kind: iter(kind.exhibits(reading, [showing for own, showing in wanted if own is kind], overrides, picture))
        for kind in dict.fromkeys(kind for kind, _ in wanted)
    }
    return [next(made[kind]) for kind, _ in wanted]
