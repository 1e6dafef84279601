"""Brings a project up to date through Dagster, one run for each job and partition that has work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg
from filelock import FileLock, Timeout

from watchoa_assets.core.project import Project
from watchoa_assets.defs.build import build_definitions
from watchoa_assets.defs.instance import open_instance
from watchoa_assets.defs.jobs import AssetJob, asset_jobs
from watchoa_assets.defs.metadata import digest_of
from watchoa_assets.inference.opening import one_run
from watchoa_assets.report.results_folder import refuse_foreign_files, results_files
from watchoa_assets.stages.batches import awaits_a_batch
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.stages.stage import Stage
from watchoa_assets.stages.task_goals import CONTEXTS
from watchoa_assets.store.private import Store

COMMAND_TAG = "watchoa/run"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the event log keeps everything

Tell = Callable[[str], None]


def run_project(project: Project, tell: Tell) -> int:
    """Returns how many rows were computed."""
    store = Store(project.state_folder)
    computed = 0
    with _one_at_a_time(project, tell), open_instance(project) as instance, one_run():
        _fail_orphans(project, instance)
        refuse_foreign_files(results_files(project.results_folder))
        definitions = build_definitions(project.root)
        while True:
            computed += _build(project, instance, store, definitions, tell)
            if not awaits_a_batch(project, store):
                return computed


def _build(
    project: Project, instance: dg.DagsterInstance, store: Store, definitions: dg.Definitions, tell: Tell
) -> int:
    """All that is behind, but for what follows a comparison that goes on to another batch."""
    behind, built, computed = outdated(project, store, new_run=True), store.materializations(), 0

    def has_work(stage: Stage, asset_job: AssetJob, key: str | None) -> bool:
        parts = [part for part in asset_job.parts(project, key) if part.asset == stage.asset]
        if any(part in behind for part in parts):
            return True
        return _logged_digest(instance, stage, key) != digest_of([built[part].digest for part in parts])

    for asset_job in asset_jobs(project):
        for key in asset_job.partition_keys:
            if assets := [stage.asset for stage in asset_job.stages if has_work(stage, asset_job, key)]:
                tell(f"Building {', '.join(assets)}{f' for {key}' if key else ''}")
                computed += _execute(project, instance, definitions.resolve_job_def(asset_job.job_name), assets, key)
                if built and CONTEXTS in assets:  # a log's first goal outdates the logs that it is compared with
                    behind |= outdated(project, store, new_run=True)
        if asset_job.stages[-1].partitions == "comparison" and awaits_a_batch(project, store):
            break
    return computed


def _logged_digest(instance: dg.DagsterInstance, stage: Stage, key: str | None) -> object:
    """What Dagster last heard. It is behind the store if a run was killed between the two, or the instance is new."""
    wanted = dg.AssetRecordsFilter(dg.AssetKey(stage.asset), asset_partitions=[key] if key else None)
    for record in instance.fetch_materializations(wanted, limit=1).records:
        if record.asset_materialization and "digest" in record.asset_materialization.metadata:
            return record.asset_materialization.metadata["digest"].value
    return None


def _execute(
    project: Project, instance: dg.DagsterInstance, job: dg.JobDefinition, assets: list[str], key: str | None
) -> int:
    # Checks look at every partition, so half-way through a run they would report failures that are none.
    job = job.get_subset(asset_selection={dg.AssetKey(asset) for asset in assets}, asset_check_selection=set())
    try:
        result = job.execute_in_process(
            run_config=_QUIET,
            instance=instance,
            partition_key=key,
            tags={COMMAND_TAG: str(project.root)},
        )
    except dg.DagsterExecutionInterruptedError as error:
        raise KeyboardInterrupt from error
    if not result.success:  # any error is raised, so this is an interrupt between steps
        raise KeyboardInterrupt
    events = result.get_asset_materialization_events()
    return sum(int(str(event.materialization.metadata["rows_computed"].value)) for event in events)


@contextmanager
def _one_at_a_time(project: Project, tell: Tell) -> Iterator[None]:
    """Two runs would ask a model the same questions; the second waits, and then finds the answers."""
    lock = FileLock(project.state_folder / "run.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tell("Waiting for another `watchoa run` of this project")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _fail_orphans(project: Project, instance: dg.DagsterInstance) -> None:
    """We hold the run lock, so a run of this command that has not ended was killed."""
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]
    for run in instance.get_runs(dg.RunsFilter(statuses=unfinished, tags={COMMAND_TAG: str(project.root)})):
        instance.report_run_failed(run, "Its process was killed. The next run resumed its work.")
