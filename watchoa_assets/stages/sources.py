"""Sources of evidence: each recorded checkpoint's logs, the contexts that replayed ones share, and environments."""

from collections.abc import Iterable
from pathlib import Path

from watchoa_assets.core.errors import ConfigError, InputError, RunStopped
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.evidence import EvidenceFile, PurchaseContext, SkippedRecord
from watchoa_assets.evidence.folders import SourceFiles
from watchoa_assets.evidence.hashing import evidence_file
from watchoa_assets.evidence.logged import BadRecord
from watchoa_assets.kinds.agent import AgentKind
from watchoa_assets.kinds.conversational import SHARED
from watchoa_assets.kinds.registry import conversational, kind_named, kind_of
from watchoa_assets.stages.stage import Building
from watchoa_assets.store.reading import Reading


def sources(project: Project) -> dict[str, AgentKind]:
    """Each with the kind of agent that reads it."""
    found: dict[str, AgentKind] = {}
    for name in project.config.checkpoints:
        kind = kind_of(project, name)
        if (other := found.setdefault(kind.source(project, name), kind)) is not kind:
            raise ConfigError(f"{CONFIG_FILE}: `{other.name}` and `{kind.name}` agents cannot share [contexts].")
    return found | ({SHARED: found.get(SHARED, kind_named(None))} if project.config.contexts.paths else {})


def listing(project: Project, source: str) -> SourceFiles:
    return sources(project)[source].files(project, source)


def source_files(project: Project, source: str) -> dict[Path, EvidenceFile]:
    return {path: evidence_file(project, path) for path in sources(project)[source].evidence(project, source)}


def refuse_mistakes(job: Building) -> None:
    """Those of a checkpoint that show only in the evidence of its kind, as far as that has been read."""
    kind = conversational(job.kind)
    read = [Part(PurchaseContext.table, source) for source, own in sources(job.project).items() if own is kind]
    digests = {part: job.current[part].digest for part in read if part in job.current}
    evidence = {part.key: Reading(job.store, part.key, None, {part: each}) for part, each in digests.items()}
    kind.refuse_mistakes(job.project, job.key, evidence)


def require_unchanged(job: Building, files: Iterable[EvidenceFile]) -> None:
    """The files that are about to be read must be those that `evidence_files` hashed."""
    if {file.id for file in job.rows(EvidenceFile)} != {file.id for file in files}:
        raise RunStopped(f"The files of {job.key} changed after they were hashed. Run again.")


def skipped(project: Project, file: EvidenceFile, bad: BadRecord) -> SkippedRecord:
    """A bad record stops the run, unless the project has chosen to skip them."""
    if not project.config.evidence.skip_bad_records:
        raise InputError(
            f"{file.location or file.path}: {bad.position}: {bad.cause.rstrip('.')}.\n"
            "Mend it, or skip bad records with `skip_bad_records = true` under [evidence] in watchoa.toml."
        )
    return SkippedRecord(file_id=file.id, position=bad.position, cause=bad.cause)
