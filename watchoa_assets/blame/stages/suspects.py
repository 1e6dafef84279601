"""The `suspects` asset: the training examples that show each cause, ranked."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from watchoa_assets.blame.judging import Examiner, Sought
from watchoa_assets.blame.records import Cause, Cue, Suspect, TrainingExample, TrainingSearch
from watchoa_assets.blame.stages.tracing import TracingStage, candidate_of
from watchoa_assets.blame.stages.training_files import training_files
from watchoa_assets.blame.training.searching import episode_of, search
from watchoa_assets.core import ids
from watchoa_assets.core.errors import RunStopped
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.core.records.evidence import EvidenceFile
from watchoa_assets.evidence.hashing import evidence_file
from watchoa_assets.stages.sources import require_unchanged
from watchoa_assets.stages.stage import Building, Produced
from watchoa_assets.store.reading import Reading

TRAINING_SEARCH = "training_search"  # parts of no asset, so that a file is searched once for the same causes
_PORTION = 2000  # examples in memory at a time


class Suspects(TracingStage):
    asset = "suspects"
    table = Suspect
    lineage = {"cause": ("cues.cause",), **dict.fromkeys(("path", "position", "quote"), ("training_files.sha256",))}
    preview = ("candidate", "cause", "rank", "path", "position", "quote")
    extended_by = ("reader", "action_format", "rule")

    def keys(self, project: Project) -> list[str]:
        return [key for key in project.comparisons if project.config.checkpoints[candidate_of(key)].training]

    def needs(self, project: Project, key: str) -> list[Part]:
        return [Part("cues", key), Part("training_files", candidate_of(key))]

    def build(self, job: Building) -> Produced:
        files = training_files(job.project, candidate_of(job.key))
        require_unchanged(job, files.values())
        if not (causes := _sought(job)):
            return []
        examiner, digests, searches = Examiner(job), {}, []
        how = [causes, job.kind, job.settings, self.version_for(job.kind), job.extensions.identities]
        for path, file in files.items():
            part = Part(TRAINING_SEARCH, ids.make_id("search", [file.id, *how]))
            if (known := job.current.get(part)) and job.extensions.are_versioned:
                digests[part] = known.digest
                continue
            if file.size > 50_000_000:
                logging.getLogger("watchoa").warning("Searching %s, which has %.0f MB.", file.path, file.size / 1e6)
            row_ids = job.save_gradually(search(path, file, examiner, causes), batch=_PORTION)
            if evidence_file(job.project, path).id != file.id:
                raise RunStopped(f"{file.path} changed while it was being read. Run again.")
            digests[part] = ids.rows_digest(row_ids)
            made = Materialization(
                asset=part.asset, key=part.key, digest=digests[part], inputs=(), version="", settings="{}"
            )
            searches.append((made, row_ids))
        job.record(searches)
        return self.derive(replace(job, digests=job.digests | digests))

    def derive(self, reading: Reading) -> Produced:
        examiner, sought, found = Examiner(reading), _sought(reading), defaultdict(list)
        paths = dict(reading.values(EvidenceFile, ["id", "path"]))
        yield from reading.rows(TrainingSearch)
        for example in _examples(reading, sorted(key for (key,) in reading.values(TrainingExample, ["id"]))):
            for name, showings in examiner.showings(episode_of(example, examiner), sought).items():
                best, path = max(showings, key=lambda each: each.weight), paths[example.file_id]
                order = (*(-each for each in (*best.weight, len(showings))), path, example.file_id, example.number)
                found[name].append((order, best, path, example.position, example.source, example.id))
                yield example.id
        for cause in reading.rows(Cause):
            for rank, (_, best, path, position, source, example_id) in enumerate(sorted(found[cause.cause]), 1):
                yield Suspect(
                    baseline=cause.baseline,
                    candidate=cause.candidate,
                    cause=cause.cause,
                    rank=rank,
                    path=path,
                    position=position,
                    source=source,
                    way=best.way,
                    quote=best.quote,
                    why=best.why,
                    example_id=example_id,
                    verdict_id=cause.verdict_id,
                )


def _sought(reading: Reading) -> list[Sought]:
    cues = sorted(reading.rows(Cue), key=lambda each: each.rank)
    return sorted(
        Sought(each.cause, each.channels, [(cue.cue, cue.sign) for cue in cues if cue.cause == each.cause])
        for each in reading.rows(Cause)
    )


def _examples(reading: Reading, example_ids: Sequence[str]) -> Iterator[TrainingExample]:
    for start in range(0, len(example_ids), _PORTION):
        yield from reading.database.rows(TrainingExample, id=set(example_ids[start : start + _PORTION]))
