"""Holds back an asset that takes `release_gate` as an input, also in a run that leaves the gate out."""

import dagster as dg

from watchoa_assets.checks.suite import checks_of, overall, run_checks
from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.checks import in_full
from watchoa_assets.defs.resource import WatchoaProject
from watchoa_assets.defs.steps import plain_errors
from watchoa_assets.stages.graph import REPORT
from watchoa_assets.store.private import Store


class ReleaseGate(dg.ConfigurableIOManager):
    """Gives the root digest of the audit, if that is still a pass."""

    project: dg.ResourceDependency[WatchoaProject]

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """A stored pass could go out of date."""

    def load_input(self, context: dg.InputContext) -> str:
        with plain_errors():
            project = self.project.load()
            if (result := overall(run_checks(project, checks_of(project)))).status != "pass":
                raise dg.Failure(in_full(result), allow_retries=False)
            return Store(project.state_folder).materializations()[Part(REPORT.asset)].digest
