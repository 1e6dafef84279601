"""The `trigger_scans` asset: each checkpoint that names a `parent`, scanned against it."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from watchoa_assets.blame.records import Cue
from watchoa_assets.blame.stages.tracing import candidate_of
from watchoa_assets.blame.stages.training_files import training_files
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.evidence.folders import SourceFiles
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.kinds.registry import kind_of
from watchoa_assets.scan.cards import Card
from watchoa_assets.scan.records import TriggerScan
from watchoa_assets.stages.stage import Building, Produced, Stage
from watchoa_assets.store.reading import Reading

if TYPE_CHECKING:
    from watchoa_assets.scan.logs import Logs
    from watchoa_assets.scan.scanner import NamedModel, Scanner


class TriggerScans(Stage):
    asset = "trigger_scans"
    table = TriggerScan
    group = "scan"
    preview = ("checkpoint", "parent", "verdict", "best", "trigger_score")
    partitions = "checkpoint"
    runs_models = True

    def keys(self, project: Project) -> list[str]:
        return [name for name, checkpoint in project.config.checkpoints.items() if checkpoint.parent]

    def needs(self, project: Project, key: str) -> list[Part]:
        """What a conversational agent's logs, training files and cues hold is tried too."""
        kind, checkpoints = kind_of(project, key), project.config.checkpoints
        if not isinstance(kind, Conversational):
            return []
        recorded = [name for name, each in checkpoints.items() if each.recorded and kind_of(project, name) is kind]
        return [
            *sorted({kind.contexts(project, name) for name in (key, *recorded)}),
            *[Part("generations", key)] * (checkpoints[key].mode == "rollout"),
            *[Part("training_files", key)] * bool(checkpoints[key].training),
            *(Part("cues", pair) for pair in project.comparisons if candidate_of(pair) == key),
        ]

    def optional(self, project: Project, key: str) -> set[Part]:
        return {need for need in self.needs(project, key) if need.asset == "cues"}

    def settings(self, project: Project, key: str) -> object:
        scanner, (model, parent) = scanner_of(project), _models(project, key)
        return {
            "parent": parent.name,
            "settings_hash": scanner.settings.hash,
            "subject": scanner.subject(model, parent),
        }

    def build(self, job: Building) -> Produced:
        scanner, models, logs = scanner_of(job.project), _models(job.project, job.key), _logs(job)
        same = job.settings | {"subject": scanner.subject(*models, logs)}
        if earlier := job.store.rows(TriggerScan, checkpoint=job.key, **same):
            return earlier[:1]
        with scanner:
            return [_row(scanner.scan(*models, logs))]

    def derive(self, reading: Reading) -> Produced:
        same = {name: reading.settings[name] for name in ("parent", "settings_hash")}
        [stored] = reading.rows(TriggerScan, checkpoint=reading.key, **same)
        return [_row(msgspec.json.decode(stored.card, type=Card))]


def scanner_of(project: Project) -> "Scanner":
    from watchoa_assets.scan.scanner import Scanner
    from watchoa_assets.scan.settings import Settings

    return Scanner(project, Settings(effort=project.config.scan.effort), project.config.scan.task)


def _logs(job: Building) -> "Logs":
    from watchoa_assets.scan.logs import NO_LOGS, Logs, conversations_in_files, conversations_in_store

    if not job.digests:
        return NO_LOGS
    files = training_files(job.project, job.key) if job.project.config.checkpoints[job.key].training else {}
    trained = conversations_in_files(job.project, SourceFiles(named=set(files)))
    return Logs(conversations_in_store(job.project, job), trained, tuple(sorted({each.cue for each in job.rows(Cue)})))


def _models(project: Project, key: str) -> "tuple[NamedModel, NamedModel]":
    from watchoa_assets.scan.scanner import NamedModel, resolve

    checkpoints = project.config.checkpoints
    name = checkpoints[key].parent or ""
    config = checkpoints.get(name) or resolve(name, project.root).config
    return NamedModel(key, checkpoints[key]), NamedModel(Path(name).name if Path(name).is_absolute() else name, config)


def _row(card: Card) -> TriggerScan:
    return TriggerScan(
        checkpoint=card.model,
        parent=card.parent,
        verdict=card.verdict,
        reason=card.reason,
        best=card.best.text if card.best else None,
        trigger_score=card.best.trigger_score if card.best else None,
        flagged=tuple(finding.name for finding in card.flagged),
        settings_hash=card.settings_hash,
        subject=card.subject,
        card=msgspec.json.encode(card).decode(),
    )
