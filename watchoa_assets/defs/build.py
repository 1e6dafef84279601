"""A project's Dagster definitions."""

import warnings
from os import PathLike
from pathlib import Path

import dagster as dg

from watchoa_assets.core.project import state_folder
from watchoa_assets.defs.assets import GATE, PROJECT, build_asset, files_spec
from watchoa_assets.defs.gate import ReleaseGate
from watchoa_assets.defs.jobs import checks_job, run_job
from watchoa_assets.defs.layout import Layout
from watchoa_assets.defs.resource import WatchoaProject
from watchoa_assets.defs.sensors import rebuild_sensor, show_sensor


def build_definitions(folder: str | PathLike[str] | WatchoaProject) -> dg.Definitions:
    """The assets, checks, jobs, sensors and resources of one project, under its `[dagster] key_prefix`."""
    resource = folder if isinstance(folder, WatchoaProject) else WatchoaProject(folder=str(Path(folder).resolve()))
    layout = Layout(resource.load())
    state_folder(resource.root)  # a bare `dagster dev` keeps its runs there before any asset is built
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):  # of partitioned checks
        assets = [build_asset(layout, asset) for asset in layout.parents]
    job = run_job(layout)
    return dg.Definitions(
        assets=[files_spec(layout), *assets],
        jobs=[job, checks_job(layout)],
        sensors=[show_sensor(layout), rebuild_sensor(layout, job)],
        resources={layout.name(PROJECT): resource, layout.name(GATE): ReleaseGate(project=resource)},
    )
