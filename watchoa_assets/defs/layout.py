"""The graph as Dagster has it: the stages, and the three assets around them that hold no rows.

A node is one partition of an asset, or a whole asset that has none, and then it may stand for several parts.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.stages.graph import REPORT, STAGES, graph_of

FILES, CHECKPOINTS, RELEASE = "project_files", "audited_checkpoints", "release_gate"
Node = Part


@dataclass(frozen=True)
class Layout:
    project: Project
    loaded: "Layout | None" = None  # as Dagster has it, if this is of today's files

    @property
    def prefix(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.loaded or self).project.config.dagster.key_prefix.split("/")))

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, asset])

    def name(self, name: str) -> str:
        """Of a job, a sensor, an op or a resource."""
        return "__".join([*self.prefix, name])

    @cached_property
    def parents(self) -> dict[str, set[str]]:
        """Every asset but `project_files`, which all of them depend on, each after its parents."""
        project = self.project
        stages = {stage.asset: stage for stage in graph_of(project)}
        parents = {asset: stage.upstream(project) & stages.keys() for asset, stage in stages.items()}
        for asset, stage in stages.items():  # a backfill of chosen checkpoints must start from one list of them
            if stage.partitions == "checkpoint" and not any(stages[each].partitions for each in parents[asset]):
                parents[asset].add(CHECKPOINTS)
        return {CHECKPOINTS: set(), **parents, RELEASE: {REPORT.asset}}

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """Of each asset's parts."""
        own = {CHECKPOINTS: list(self.project.config.checkpoints), RELEASE: [""]}
        return {asset: own[asset] if asset in own else STAGES[asset].keys(self.project) for asset in self.parents}

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of each asset's code."""
        versions = dict.fromkeys(self.parents, "1")
        for asset in versions.keys() & STAGES.keys():
            kinds = {STAGES[asset].kind(self.project, key) for key in self.keys[asset]}
            versions[asset] = " ".join(sorted(map(STAGES[asset].version_for, kinds or {None})))
        return versions

    def nodes(self, assets: Iterable[str] | None = None) -> list[Node]:
        chosen = self.parents if assets is None else assets
        return [Node(asset, key) for asset in chosen for key in (self.keys[asset] if is_partitioned(asset) else [""])]

    def parts(self, node: Node) -> list[Part]:
        if node.asset not in STAGES:
            return []
        return [node] if node.key else [Part(node.asset, key) for key in self.keys[node.asset]]

    def read_by(self, node: Node, parent: str) -> list[Node]:
        """A comparison goes with its candidate, so that a baseline's backfill does not start every comparison."""
        if parent == FILES:
            return [files_of(node)]
        own = node.key.rpartition(PAIR_SEPARATOR)[2]
        return [each for each in self.nodes([parent]) if not (own and each.key) or each.key == own]

    def partitions(self, asset: str) -> dg.StaticPartitionsDefinition | None:
        if asset == FILES:
            return dg.StaticPartitionsDefinition([files_of(node).key for node in self.nodes()])
        return dg.StaticPartitionsDefinition(self.keys[asset]) if is_partitioned(asset) else None

    def dependencies(self, asset: str) -> list[dg.AssetDep]:
        return [
            dg.AssetDep(self.key(parent), partition_mapping=self._mapping(asset, parent))
            for parent in (*sorted(self.parents[asset]), FILES)
        ]

    def _mapping(self, asset: str, parent: str) -> dg.PartitionMapping | None:
        if not is_partitioned(asset):
            return dg.SpecificPartitionsPartitionMapping([asset]) if parent == FILES else None
        if not is_partitioned(parent) or self.keys[asset] == self.keys.get(parent):
            return None
        readers: dict[str, list[str]] = {}
        for node in self.nodes([asset]):
            for read in self.read_by(node, parent):
                readers.setdefault(read.key, []).append(node.key)
        return dg.StaticPartitionMapping(readers)


def is_partitioned(asset: str) -> bool:
    return bool(STAGES[asset].partitions) if asset in STAGES else asset != RELEASE


def node_of(part: Part) -> Node:
    return part if is_partitioned(part.asset) else Node(part.asset)


def files_of(node: Node) -> Node:
    return Node(FILES, ":".join(filter(None, node)))
