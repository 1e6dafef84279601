"""The stages, each after those that it reads."""

from collections.abc import Iterable

from watchoa_assets.core.plugins import provided
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.stages.audit_report import AuditReport
from watchoa_assets.stages.evidence_files import EvidenceFiles
from watchoa_assets.stages.generations.stage import Generations
from watchoa_assets.stages.judge_agreement import JudgeAgreements
from watchoa_assets.stages.labels import CanonicalLabels
from watchoa_assets.stages.overrides import Overrides
from watchoa_assets.stages.paired_summaries import PairedSummaries
from watchoa_assets.stages.parsed_actions import ParsedActions
from watchoa_assets.stages.purchase_contexts import PurchaseContexts
from watchoa_assets.stages.stage import CheckpointStage, Stage
from watchoa_assets.stages.state_judgments import StateJudgments

_PLUGGED_IN: list[Stage] = provided("stages", "STAGES")
_DECIDING = [stage for stage in _PLUGGED_IN if stage.own_decisions]
_AUDITED: tuple[Stage, ...] = (
    *(EvidenceFiles(), PurchaseContexts(), Overrides()),
    *(Generations(), ParsedActions(), StateJudgments(), CanonicalLabels()),
    *(stage for stage in _PLUGGED_IN if isinstance(stage, CheckpointStage)),
    *(*_DECIDING, PairedSummaries(_DECIDING), JudgeAgreements()),
    *(stage for stage in _PLUGGED_IN if not (isinstance(stage, CheckpointStage) or stage.own_decisions)),
)
REPORT = AuditReport(_AUDITED)
STAGES: dict[str, Stage] = {stage.asset: stage for stage in (*_AUDITED, REPORT)}


def parts(project: Project) -> list[Part]:
    return [Part(asset, key) for asset, stage in STAGES.items() for key in stage.keys(project)]


def with_needs(project: Project, wanted: Iterable[Part]) -> list[Part]:
    """These parts and all that they cannot do without, each after those that it reads."""
    found, every = set(wanted), parts(project)
    for part in reversed(every):
        if part in found:
            found.update(required(project, part))
    return [part for part in every if part in found]


def required(project: Project, part: Part) -> set[Part]:
    stage = STAGES[part.asset]
    return set(stage.needs(project, part.key)) - stage.optional(project, part.key)


def graph_of(project: Project) -> list[Stage]:
    return [stage for stage in STAGES.values() if stage.keys(project) or stage.always_shown]
