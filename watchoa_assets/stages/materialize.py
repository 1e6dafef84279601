"""Builds one part if it is out of date, and records which rows are now current."""

import logging
from dataclasses import dataclass

from watchoa_assets.core import ids
from watchoa_assets.core.errors import RunStopped
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.inference.opening import require_backends
from watchoa_assets.inference.residency import one_at_a_time
from watchoa_assets.report.results_folder import refuse_foreign_files, results_files, withdraw
from watchoa_assets.stages.freshness import last_finish, unpinned, unready, why_build, why_expired
from watchoa_assets.stages.graph import REPORT, STAGES, required
from watchoa_assets.stages.saving import recover
from watchoa_assets.stages.stage import Building, encode_settings
from watchoa_assets.store.private import Store


@dataclass(frozen=True)
class Built:
    materialization: Materialization
    computed: int  # rows that the store did not have before


_REPORT = Part(REPORT.asset)


def materialize(project: Project, store: Store, part: Part, last: Part = _REPORT) -> Built:
    """`last` is the part with which this run will have finished."""
    with one_at_a_time(project.root, str(part)):
        return _materialize(project, store, part, last)


def _materialize(project: Project, store: Store, part: Part, last: Part) -> Built:
    stage = STAGES[part.asset]
    settings, extensions = stage.settings(project, part.key), stage.extensions(project, part.key)
    with store.session():
        recover(store)
        current = store.materializations()
        if problem := unready(project, store, current, required(project, part)):
            raise RunStopped(f"{part} cannot be built yet: {problem[0]} is out of date ({problem[1]}). Run again.")
        reason = why_build(project, store, current, part, encode_settings(settings))
        if not (reason or why_expired(project, current, part, last)):
            return Built(current[part], computed=0)
        needs = stage.reads(project, part.key, current)
        inputs = stage.inputs(store, current, needs)

    require_backends(project.config)
    if last == _REPORT:
        withdraw(project.root)
        refuse_foreign_files(results_files(project.results_folder))
    for said in sorted(set(unpinned(settings))):
        logging.getLogger("watchoa").warning("%s: %s", part, said)
    digests = {need: current[need].digest for need in needs}
    run_id = ids.make_id("after", [last, last_finish(current, last)])
    kind = stage.kind(project, part.key)
    job = Building(
        store, part.key, settings, digests, project, store, current, run_id, kind=kind, extensions=extensions
    )
    row_ids = job.save_gradually(stage.build(job))
    materialization = Materialization(
        asset=part.asset,
        key=part.key,
        digest=stage.digest(job, row_ids),
        inputs=inputs,
        kind=kind,
        version=stage.version_for(kind),
        settings=encode_settings(settings),
        extensions=extensions.identities,
    )
    [recorded] = job.record([(materialization, row_ids)])
    return Built(recorded, job.computed)
