"""What the commands do through Dagster, so that its UI shows it."""

import dagster as dg

from watchoa_assets.core.project import Project
from watchoa_assets.defs.assets import PROJECT
from watchoa_assets.defs.events import EventLog
from watchoa_assets.defs.instance import cancel_dead_runs, open_instance
from watchoa_assets.defs.jobs import CHECKS_JOB, QUIET, record, run_job
from watchoa_assets.defs.layout import Layout
from watchoa_assets.defs.resource import WatchoaProject
from watchoa_assets.defs.steps import Tell, report_all


def run_project(project: Project, tell: Tell) -> int:
    """Returns how many rows were computed."""
    layout = Layout(project)
    resources = {layout.name(PROJECT): WatchoaProject(folder=str(project.root))}
    with open_instance(project) as instance:
        cancel_dead_runs(project, instance)
        try:
            result = run_job(layout, tell).execute_in_process(QUIET, instance, resources=resources)
        except dg.DagsterExecutionInterruptedError as error:
            raise KeyboardInterrupt from error
        except dg.Failure as failure:
            raise failure.__cause__ or failure from None
    if not result.success:  # any error is raised, so this is an interrupt outside the step
        raise KeyboardInterrupt
    events = (each for each in result.all_events if each.is_step_materialization)
    counts = (each.materialization.metadata.get("rows_computed") for each in events)
    return sum(int(str(each.value)) for each in counts if each)


def record_checks(project: Project) -> None:
    layout = Layout(project)
    with open_instance(project) as instance:
        record(project.root, instance, layout.name(CHECKS_JOB), report_all(EventLog(instance, layout)))
