"""The two jobs. Each is one step for all partitions, as a run for each would take longer than most audits."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import dagster as dg

from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.assets import PROJECT
from watchoa_assets.defs.events import EventLog
from watchoa_assets.defs.instance import marked_as_running
from watchoa_assets.defs.layout import Layout
from watchoa_assets.defs.steps import Event, Tell, build, plain_errors, report_all
from watchoa_assets.inference.residency import one_at_a_time
from watchoa_assets.report.results_folder import refuse_foreign_files, results_files, withdrawn_on_failure
from watchoa_assets.stages.graph import REPORT

RUN_JOB, CHECKS_JOB = "watchoa_run", "watchoa_checks"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the event log keeps everything


def run_job(loaded: Layout, tell: Tell | None = None) -> dg.JobDefinition:
    @dg.op(name=loaded.name("update_audit"), out={}, required_resource_keys={loaded.name(PROJECT)})
    def update_audit(context: dg.OpExecutionContext) -> Iterator[Event]:
        resource = getattr(context.resources, loaded.name(PROJECT))
        with plain_errors(), withdrawn_on_failure(resource.root), one_at_a_time(resource.root, "its audit"):
            log = EventLog(context.instance, Layout(resource.load(), loaded))
            refuse_foreign_files(results_files(log.layout.project.results_folder))
            yield from build(log, [Part(REPORT.asset)], tell or context.log.info)
            yield from report_all(log, may_release=True)

    return _job(loaded.name(RUN_JOB), update_audit, "What `watchoa run` does: builds all that is out of date.")


def checks_job(loaded: Layout) -> dg.JobDefinition:
    @dg.op(name=loaded.name("check_audit"), out={}, required_resource_keys={loaded.name(PROJECT)})
    def check_audit(context: dg.OpExecutionContext) -> Iterator[Event]:
        with plain_errors():
            project = getattr(context.resources, loaded.name(PROJECT)).load()
            yield from report_all(EventLog(context.instance, Layout(project, loaded)))

    return _job(loaded.name(CHECKS_JOB), check_audit, "Evaluates every check of every partition, and builds nothing.")


def record(root: Path, instance: dg.DagsterInstance, name: str, events: Iterator[Event]) -> None:
    """In a run of this process, if there are any. Outside runs, Dagster takes a partition's check only once."""

    @dg.op(name="record_events", out={})
    def record_events(context: dg.OpExecutionContext) -> Iterator[Event]:
        with marked_as_running(root, context.run.run_id):
            yield from chain(first, events)

    if first := list(islice(events, 1)):
        _job(name, record_events, "Records what is out of date, and the checks.").execute_in_process(QUIET, instance)


def _job(name: str, op: dg.OpDefinition, description: str) -> dg.JobDefinition:
    graph = dg.GraphDefinition(name, node_defs=[op])
    return graph.to_job(description=description, executor_def=dg.in_process_executor)
