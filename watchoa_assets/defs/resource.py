"""The project as a Dagster resource."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg

from watchoa_assets.api.audit import OpenAudit, open_audit
from watchoa_assets.core.project import Project, load_project, state_folder
from watchoa_assets.defs.instance import event_log_kept_open, marked_as_running
from watchoa_assets.defs.interrupts import interrupts_kept
from watchoa_assets.inference.hub.revisions import resolve_once
from watchoa_assets.inference.opening import one_run

BACKFILL_TAG = "dagster/backfill"


class WatchoaProject(dg.ConfigurableResource["WatchoaProject"]):
    """The watchoa project in a folder. All runs of one backfill share its budget."""

    folder: str

    @property
    def root(self) -> Path:
        return Path(self.folder).resolve()

    def load(self) -> Project:
        """As its files are now, which may not be as they were when Dagster loaded the definitions."""
        return load_project(self.root)

    def audit(self) -> OpenAudit:
        return open_audit(self.root)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["WatchoaProject"]:
        if context.run is None:  # a sensor's
            with resolve_once():
                yield self
            return
        run_id = context.run.run_id
        budget = state_folder(self.root) / "budgets" / context.run.tags.get(BACKFILL_TAG, run_id)
        with (
            marked_as_running(self.root, run_id),
            event_log_kept_open(self.root, run_id),
            one_run(budget),
            interrupts_kept(),
        ):
            yield self
