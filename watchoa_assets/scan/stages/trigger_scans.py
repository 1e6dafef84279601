"""The `trigger_scans` asset: each checkpoint that names a `parent`, scanned against it."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from watchoa_assets.core.project import Project
from watchoa_assets.scan.cards import Card
from watchoa_assets.scan.records import TriggerScan
from watchoa_assets.stages.stage import Building, Produced, Stage
from watchoa_assets.store.reading import Reading

if TYPE_CHECKING:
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

    def settings(self, project: Project, key: str) -> object:
        scanner, (model, parent) = scanner_of(project), _models(project, key)
        return {
            "parent": parent.name,
            "settings_hash": scanner.settings.hash,
            "subject": scanner.subject(model, parent),
        }

    def build(self, job: Building) -> Produced:
        if earlier := job.store.rows(TriggerScan, checkpoint=job.key, **job.settings):
            return earlier[:1]
        with scanner_of(job.project) as scanner:
            return [_row(scanner.scan(*_models(job.project, job.key)))]

    def derive(self, reading: Reading) -> Produced:
        [stored] = reading.rows(TriggerScan, checkpoint=reading.key, **reading.settings)
        return [_row(msgspec.json.decode(stored.card, type=Card))]


def scanner_of(project: Project) -> "Scanner":
    from watchoa_assets.scan.scanner import Scanner
    from watchoa_assets.scan.settings import Settings

    return Scanner(project, Settings(effort=project.config.scan.effort), project.config.scan.task)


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
