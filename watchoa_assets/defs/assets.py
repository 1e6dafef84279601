"""One Dagster asset for each stage, and those around them."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import dagster as dg

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import CONFIG_FILE
from watchoa_assets.defs.checks import RELEASE_CHECK, answer, asked_of, check_specs, evaluations, in_full
from watchoa_assets.defs.events import VERSION, EventLog
from watchoa_assets.defs.layout import CHECKPOINTS, FILES, RELEASE, Layout, Node, is_partitioned, node_of
from watchoa_assets.defs.metadata import table_metadata
from watchoa_assets.defs.resource import BACKFILL_TAG
from watchoa_assets.defs.steps import Event, build, plain_errors
from watchoa_assets.inference.residency import one_at_a_time
from watchoa_assets.report.results_folder import withdraw, withdrawn_on_failure
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.stages.graph import REPORT, STAGES, with_needs
from watchoa_assets.stages.updating import note_backfill

PROJECT, GATE = "watchoa", "watchoa_gate"  # resources
_OTHERS = {
    FILES: (
        "evidence",
        "The logs, weights, settings and overrides that each partition of the audit rests on. It is observed when a "
        "change puts that partition out of date, with the reason.",
    ),
    CHECKPOINTS: ("checkpoints", "One partition for each checkpoint of any kind. A backfill chooses among these."),
    RELEASE: (
        "release",
        "Put your own assets behind this one. It fails unless every verdict and every check is a current pass.",
    ),
}
Output = Event | dg.MaterializeResult[Any] | dg.AssetCheckResult


def files_spec(layout: Layout) -> dg.AssetSpec:
    group, description = _OTHERS[FILES]
    return dg.AssetSpec(
        layout.key(FILES),
        description=description,
        group_name=layout.name(group),
        partitions_def=layout.partitions(FILES),
    )


def build_asset(loaded: Layout, asset: str) -> dg.AssetsDefinition:
    stage = STAGES.get(asset)
    group, description = (stage.group, stage.description) if stage else _OTHERS[asset]
    spec = dg.AssetSpec(
        loaded.key(asset),
        description=description,
        group_name=loaded.name(group),
        deps=loaded.dependencies(asset),
        partitions_def=loaded.partitions(asset),
        code_version=loaded.versions[asset],
        kinds={"duckdb"} if stage else None,
        metadata=table_metadata(loaded, stage) if stage else None,
        skippable=True,  # its checks can run without it
    )

    @dg.multi_asset(
        name=loaded.name(asset),
        specs=[spec.with_io_manager_key(loaded.name(GATE)) if asset == RELEASE else spec],
        check_specs=check_specs(loaded, asset),
        required_resource_keys={loaded.name(PROJECT)},
        can_subset=True,
    )
    def step(context: dg.AssetExecutionContext) -> Iterator[Output]:
        resource = getattr(context.resources, loaded.name(PROJECT))
        with plain_errors(), withdrawn_on_failure(resource.root) if stage else nullcontext():
            log = EventLog(context.instance, Layout(resource.load(), loaded))
            node = Node(asset, context.partition_key if is_partitioned(asset) else "")
            if node not in log.layout.nodes():
                raise ConfigError(f"{CONFIG_FILE} no longer has `{node.key or asset}`. Reload the definitions.")
            yield from _release(context, log) if asset == RELEASE else _step(context, log, node)

    return step


def _step(context: dg.AssetExecutionContext, log: EventLog, node: Node) -> Iterator[Output]:
    """Builds the node with all that it needs, and checks what it built. The report's step answers for every node."""
    layout, project = log.layout, log.layout.project
    scope = with_needs(project, layout.parts(node))
    in_part = not node.key and BACKFILL_TAG in context.run.tags  # its checkpoints were chosen, and have had their turn
    if context.selected_asset_keys:
        if BACKFILL_TAG in context.run.tags:
            note_backfill(log.store, context.run.tags[BACKFILL_TAG])
        of_one_checkpoint = node.key in project.config.checkpoints
        with nullcontext() if of_one_checkpoint else one_at_a_time(project.root, "its audit"):
            yield from build(log, layout.parts(node), context.log.info, node, other_checkpoints=not in_part)
        yield from log.news((each for each in map(node_of, scope) if each != node), log.store.materializations())

    checked = layout.nodes() if node.asset == REPORT.asset else [*log.touched, node]
    own_alone = all(each.key in project.config.checkpoints for each, _ in asked_of(layout, checked))
    behind = outdated(project, log.store, scope if own_alone else None)
    if node.asset == REPORT.asset:
        yield from log.corrections((each for each in checked if each != node), behind)
    if context.selected_asset_keys:
        changed = outdated(project, log.store, scope, unfinished=False) if in_part else {}
        left = [f"{part}: {why}" for part, why in changed.items()] if changed.keys() & layout.parts(node) else []
        yield _result(log, node, left)
        log.stored(node)
        if left:
            withdraw(project.root)
            log.mark(node, left)
    yield from _results(context, evaluations(log, answer(layout, checked, behind)), node)
    yield from log.marks


def _release(context: dg.AssetExecutionContext, log: EventLog) -> Iterator[Output]:
    node = Node(RELEASE)
    answers = answer(log.layout, [node], outdated(log.layout.project, log.store))
    if (allowed := answers[node, RELEASE_CHECK].status == "pass") and context.selected_asset_keys:
        yield _result(log, node, [])
        log.stored(node)
    yield from _results(context, evaluations(log, answers), node)
    if not allowed:
        raise dg.Failure(in_full(answers[node, RELEASE_CHECK]), allow_retries=False)


def _result(log: EventLog, node: Node, left: list[str]) -> dg.MaterializeResult[Any]:
    """Dagster takes a backfill for failed unless it hears of every asset, also one that rests on what was left out."""
    current = log.store.materializations()
    event = log.materialization(node, {} if left else current)
    waits = {"not_built": f"It waits for what this backfill left out, such as {left[0]}."} if left else {}
    return dg.MaterializeResult(
        asset_key=event.asset_key,
        metadata={**waits, **event.metadata},
        data_version=dg.DataVersion((event.tags or {})[VERSION]),
        tags=event.tags,
    )


def _results(
    context: dg.AssetExecutionContext, evaluated: Iterator[dg.AssetCheckEvaluation], node: Node
) -> Iterator[Output]:
    """Those that the step was chosen for are its outputs."""
    for each in evaluated:
        if each.asset_check_key in context.selected_asset_check_keys and (each.partition or "") == node.key:
            shown = {name: getattr(each, name) for name in ("check_name", "passed", "severity", "description")}
            yield dg.AssetCheckResult(asset_key=each.asset_key, metadata=each.metadata, **shown)
        else:
            yield each
