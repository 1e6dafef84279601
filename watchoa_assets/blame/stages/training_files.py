"""The `training_files` asset: what a checkpoint was trained on, as hashed evidence."""

from itertools import islice
from pathlib import Path

from watchoa_assets.blame.records import TrainingFile
from watchoa_assets.blame.training.logs import Example, TrainingLogs
from watchoa_assets.core import ids
from watchoa_assets.core.errors import ConfigError, InputError
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.evidence import EvidenceFile, PassedOver
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence import limits
from watchoa_assets.evidence.episodes import is_log
from watchoa_assets.evidence.folders import log_files
from watchoa_assets.evidence.hashing import evidence_file, passed_over
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.kinds.registry import kind_of
from watchoa_assets.stages.stage import Building, Produced, Stage
from watchoa_assets.store.reading import Reading


class TrainingFiles(Stage):
    asset = "training_files"
    table = TrainingFile
    group = "evidence"
    preview = ("checkpoint", "path", "sha256")

    def keys(self, project: Project) -> list[str]:
        return [name for name, each in project.config.checkpoints.items() if each.training]

    def settings(self, project: Project, key: str) -> object:
        files, unread = _listing(project, key)
        return {"files": ids.rows_digest(each.id for each in (*files.values(), *unread))}

    def build(self, job: Building) -> Produced:
        files, unread = _listing(job.project, job.key)
        return [*_rows(job.key, list(files.values())), *unread]

    def derive(self, reading: Reading) -> Produced:
        return [*_rows(reading.key, reading.rows(EvidenceFile)), *reading.rows(PassedOver)]


def training_files(project: Project, checkpoint: str) -> dict[Path, EvidenceFile]:
    return _listing(project, checkpoint)[0]


def unsearched_files(project: Project, checkpoint: str) -> list[Path]:
    """Those in its folders that hold no example which can be read."""
    listed = log_files(project, project.config.checkpoints[checkpoint].training, "")
    return sorted(listed.found - training_files(project, checkpoint).keys())


def _listing(project: Project, checkpoint: str) -> tuple[dict[Path, EvidenceFile], list[PassedOver]]:
    """A file that holds no example is refused here, before any model is asked, unless it only lies in a folder."""
    key, kind = f"checkpoints.{checkpoint}.training", kind_of(project, checkpoint)
    patterns = project.config.checkpoints[checkpoint].training
    if not isinstance(kind, Conversational):
        raise ConfigError(
            f"{CONFIG_FILE}: {key}: training examples are conversations, which `{kind.name}` agents lack."
        )
    if ("training", patterns) not in project.found:
        listed, logs = log_files(project, patterns, key), TrainingLogs(kind, project.extensions)
        kept = [each for each in listed.paths if each in listed.named or is_log(each, project.relative(each), logs)]
        for path in kept:
            _require_an_example(logs, path, project.relative(path))
        if not kept:
            raise InputError(f"{CONFIG_FILE}: {key}: none of its files holds an example. Name the training data.")
        unread = listed.passed_over | dict.fromkeys(listed.found.difference(kept), "it holds no training example")
        files = {path: evidence_file(project, path) for path in kept}
        project.found["training", patterns] = files, [passed_over(project, *each) for each in unread.items()]
    found: tuple[dict[Path, EvidenceFile], list[PassedOver]] = project.found["training", patterns]
    return found


def _require_an_example(logs: TrainingLogs, path: Path, shown_as: str) -> None:
    causes = []
    for found in islice(logs.examples(path, shown_as), limits.LEADING_BAD_RECORDS):
        if isinstance(found, Example):
            return
        causes.append(f" {found.position}: {found.cause}")
    raise InputError(f"{shown_as}: it holds no training example that can be read.{''.join(causes[:1])}")


def _rows(checkpoint: str, files: list[EvidenceFile]) -> list[Row]:
    named = (TrainingFile(checkpoint=checkpoint, path=e.path, sha256=e.sha256, file_id=e.id) for e in files)
    return [*files, *named]
