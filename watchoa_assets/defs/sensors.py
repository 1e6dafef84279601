"""One sensor shows what changed files have outdated, and another builds it."""

import json

import dagster as dg

from watchoa_assets.core import ids
from watchoa_assets.core.errors import WatchoaError
from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.assets import PROJECT
from watchoa_assets.defs.events import EventLog
from watchoa_assets.defs.jobs import record
from watchoa_assets.defs.layout import Layout
from watchoa_assets.defs.steps import report_changes, report_error
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.stages.graph import REPORT, STAGES, parts
from watchoa_assets.store.private import Store

SHOW, REBUILD = "show_outdated", "rebuild_outdated"
_UNDER_WAY = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED]


def show_sensor(loaded: Layout) -> dg.SensorDefinition:
    @dg.sensor(
        name=loaded.name(SHOW),
        description="Marks what is out of date as unsynced, and evaluates its checks. It builds nothing.",
        minimum_interval_seconds=10,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys={loaded.name(PROJECT)},
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        resource = getattr(context.resources, loaded.name(PROJECT))
        seen = json.loads(context.cursor or "{}")
        try:
            log = EventLog(context.instance, Layout(resource.load(), loaded))
            record(resource.root, context.instance, loaded.name(SHOW), report_changes(log, seen))
            context.update_cursor(json.dumps(log.last_events()))
        except (WatchoaError, OSError) as error:
            log = EventLog(context.instance, loaded)
            record(resource.root, context.instance, loaded.name(SHOW), report_error(log, error))
            return dg.SkipReason(str(error))
        return dg.SkipReason(f"Changed: {', '.join(map(str, log.touched))}" if log.touched else "Nothing has changed.")

    return sensor


def rebuild_sensor(loaded: Layout, job: dg.JobDefinition) -> dg.SensorDefinition:
    """It starts switched off, since a run can cost money."""

    @dg.sensor(
        name=loaded.name(REBUILD),
        description="Builds what changed files, weights, settings or overrides have outdated.",
        job=job,
        minimum_interval_seconds=15,
        required_resource_keys={loaded.name(PROJECT)},
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if context.instance.get_run_records(dg.RunsFilter(job_name=job.name, statuses=_UNDER_WAY), limit=1):
            return dg.SkipReason("The last run has not ended.")
        project = getattr(context.resources, loaded.name(PROJECT)).load()
        if not (behind := outdated(project, store := Store(project.state_folder))):
            return dg.SkipReason("Everything is up to date.")
        if len(behind) > 1 and not outdated(project, store, unfinished=False):  # or only a file of results/ is gone
            return dg.SkipReason("Nothing has changed. Requests that failed wait for the next run.")
        # Not of what a failed run has built, so that one which stops at its budget does not start again with another.
        given = [
            (STAGES[asset].settings(project, key), STAGES[asset].extensions(project, key).identities)
            for asset, key in parts(project)
        ]
        report = store.materializations().get(Part(REPORT.asset))
        return dg.RunRequest(ids.make_id("run", [given, report and report.sequence, ids.code_digest()]))

    return sensor
