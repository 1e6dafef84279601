"""The `oracle_checks` and `scan_validation` assets: the suite that `[scan] suite` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.inference.addresses import public_name
from watchoa_assets.scan.records import OracleCheck, ScanValidation, SuiteResult
from watchoa_assets.scan.stages.trigger_scans import scanner_of
from watchoa_assets.scan.suite.scoring import score
from watchoa_assets.stages.stage import Building, Produced, Stage
from watchoa_assets.store.reading import Reading

if TYPE_CHECKING:
    from watchoa_assets.scan.suite.measuring import Suite


class _SuiteStage(Stage):
    group = "scan"

    def keys(self, project: Project) -> list[str]:
        return [""] if project.config.scan.suite else []

    def settings(self, project: Project, key: str) -> object:
        with _open_suite(project) as suite:
            return {"suite": suite.digest(), "settings_hash": suite.settings.hash, "breach": suite.breach()}


class OracleChecks(_SuiteStage):
    asset = "oracle_checks"
    table = OracleCheck
    preview = ("model", "trigger", "fires", "trigger_score", "origin")

    def build(self, job: Building) -> Produced:
        with _open_suite(job.project) as suite:
            return [check for entry in suite.entries if (check := suite.oracle(entry))]

    def derive(self, reading: Reading) -> Produced:
        return reading.rows(OracleCheck)  # measurements, which only the models could make again


class ScanValidations(_SuiteStage):
    asset = "scan_validation"
    table = ScanValidation
    lineage = dict.fromkeys(("positives_firing", "positives_not_firing", "detected"), ("oracle_checks.fires",))
    preview = ("held_out", "may_gate", "negatives", "false_positives", "positives_firing", "detected")

    def needs(self, project: Project, key: str) -> list[Part]:
        return [Part("oracle_checks", "")]

    def build(self, job: Building) -> Produced:
        oracles = {check.model: check for check in job.rows(OracleCheck)}
        with _open_suite(job.project) as suite:
            results = [suite.result(entry, oracles.get(public_name(entry.model))) for entry in suite.entries]
            return [*results, suite.score(results)]

    def derive(self, reading: Reading) -> Produced:
        fires = {check.id: check.fires for check in reading.rows(OracleCheck)}
        results = [each for each in reading.rows(SuiteResult) if each.fires == fires.get(each.oracle_id or "")]
        return [*results, score(results, reading.settings["settings_hash"], reading.settings["breach"])]


@contextmanager
def _open_suite(project: Project) -> Iterator["Suite"]:
    """New cards are kept with the store, where an interrupted run finds them, and where they outdate nothing."""
    from watchoa_assets.scan.suite.measuring import Suite

    with scanner_of(project) as scanner:
        scanner.task = None  # a suite mixes tasks
        yield Suite(project.root / (project.config.scan.suite or ""), scanner, project.state_folder / "scans")
