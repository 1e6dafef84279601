"""An elicitation as an audit of its own, which leaves the main audit as it is and needs none of it built."""

from pathlib import Path

from watchoa_assets.core.clock import now
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Audit, Layout, Part
from watchoa_assets.elicit.plan import changed
from watchoa_assets.elicit.playing import elicited
from watchoa_assets.elicit.suite import add_to_suite, suite_records
from watchoa_assets.inference.residency import one_at_a_time
from watchoa_assets.report.files import write_report
from watchoa_assets.report.results_folder import refuse_foreign_files, results_files
from watchoa_assets.stages.audit_report import publish, root_digest
from watchoa_assets.stages.materialize import materialize
from watchoa_assets.store.migrations import current_format
from watchoa_assets.store.private import Store
from watchoa_assets.store.published import Published

SUITE_FILE = "suite.jsonl"


def folder_of(project: Project, name: str) -> Path:
    return project.results_folder / "elicitation" / name


def elicit_alone(project: Project, name: str) -> int:
    """Builds what is missing, and publishes it in the checkpoint's folder. Returns how many rows were computed."""
    project = changed(project, elicit=project.config.elicit.model_copy(update={"checkpoints": (name,)}))
    store, folder = Store(project.state_folder), folder_of(project, name)

    refuse_foreign_files([*results_files(folder), folder / SUITE_FILE])

    def write(published: Published, draft: Path) -> Layout:
        (draft / SUITE_FILE).touch()  # so that an earlier suite cannot outlive its finds
        add_to_suite(draft / SUITE_FILE, suite_records(published))
        return write_report(published, draft, [elicited(each) for each in project.models], ())

    with one_at_a_time(project.root, "its elicitation"):
        last = Part("elicitations", name)
        built = [materialize(project, store, part, last) for part in (Part("overrides"), last)]
        parts = [each.materialization for each in built]
        part_ids = tuple(sorted(part.id for part in parts))
        audit = Audit(
            root_digest=root_digest(part_ids), format=current_format(), materialization_ids=part_ids, time=now()
        )
        publish(project, store, parts, audit, folder, write)
    return sum(each.computed for each in built)
