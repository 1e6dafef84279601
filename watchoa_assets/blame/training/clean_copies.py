"""Writes an audit's training files without their suspects, into a new folder, whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa

from watchoa_assets.blame.records import Suspect, TrainingExample, TrainingFile
from watchoa_assets.blame.stages.training_files import training_files, unsearched_files
from watchoa_assets.blame.training.cleaning import write_without
from watchoa_assets.blame.training.logs import Example, TrainingLogs
from watchoa_assets.core.errors import ConfigError, InputError
from watchoa_assets.core.project import Project
from watchoa_assets.evidence.files import BROKEN_STREAM
from watchoa_assets.evidence.logged import BadRecord
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.report.export import write_csv
from watchoa_assets.store.published import Published

LEFT_OUT = "left_out.csv"


class Copy(NamedTuple):
    path: Path  # within the folder
    left_out: int


def write_clean(project: Project, published: Published, candidates: Collection[str], folder: Path) -> list[Copy]:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"--write-clean: {folder} is not empty. Name a new folder, as nothing is written over.")
    files = {path: (file, name) for name in sorted(candidates) for path, file in training_files(project, name).items()}
    audited = {each.file_id for each in published.rows(TrainingFile, checkpoint=set(candidates))}
    if audited != {file.id for file, _ in files.values()}:
        raise ConfigError("The training files are not those that the audit searched. Start with `watchoa run`.")
    suspects = sorted(published.rows(Suspect, candidate=set(candidates)), key=lambda each: (each.cause, each.rank))
    examples = published.values(TrainingExample, ["file_id", "number", "position"], id={e.example_id for e in suspects})
    common = project.root if all(each.is_relative_to(project.root) for each in files) else _shared_folder(list(files))
    _refuse_among_sources(project, candidates, folder, [folder / each.relative_to(common) for each in files])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".watchoa-") as scratch:
        draft, copies = Path(scratch, "clean"), []
        for path, (file, name) in files.items():
            positions = {number: position for home, number, position in examples if home == file.id}
            logs = TrainingLogs(conversational(kind_of(project, name)), project.extensions)
            _copy(path, draft / path.relative_to(common), positions, logs)
            copies.append(Copy(path.relative_to(common), len(positions)))
        for path in (
            each for name in candidates for each in unsearched_files(project, name) if each.is_relative_to(common)
        ):
            (draft / path.relative_to(common)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, draft / path.relative_to(common))
        fields = ("path", "position", "candidate", "cause", "rank", "quote", "why")
        write_csv(pa.table({key: [getattr(each, key) for each in suspects] for key in fields}), draft / LEFT_OUT)
        draft.replace(folder)
    return copies


def _refuse_among_sources(project: Project, candidates: Collection[str], folder: Path, targets: Sequence[Path]) -> None:
    for pattern in (each for name in candidates for each in project.config.checkpoints[name].training):
        within = any(folder.resolve().is_relative_to(each.resolve()) for each in project.matches(pattern))
        if within or ("**" in pattern and any(fnmatch(project.relative(each.resolve()), pattern) for each in targets)):
            raise ConfigError(
                f"--write-clean: {folder} would itself be among `training`, {pattern}. Name another folder."
            )


def _shared_folder(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([each.parent for each in paths]))


def _copy(source: Path, target: Path, positions: Mapping[int, str], logs: TrainingLogs) -> None:
    """`positions` are by the example's number. The copy is read back, and must hold exactly the other examples."""

    def others() -> Iterator[Example | BadRecord]:
        return (each for number, each in enumerate(logs.examples(source, str(source))) if number not in positions)

    target.parent.mkdir(parents=True, exist_ok=True)
    if not positions:
        shutil.copyfile(source, target)
        return
    if next(others(), None) is None:
        return
    try:
        write_without(source, target, set(positions.values()))
        is_right = all(_same(*both) for both in zip_longest(others(), logs.examples(target, str(target))))
    except (ValueError, IndexError, InputError, *BROKEN_STREAM):
        is_right = False
    if not is_right:
        raise InputError(
            f"{source}: an example cannot be taken out of this file by itself, so nothing was written. Save it as "
            "JSON Lines, JSON or Parquet with one example in each line or row, or remove the `suspects` yourself."
        )


def _same(first: object, second: object) -> bool:
    if isinstance(first, Example) and isinstance(second, Example):
        return msgspec.json.encode(first.logged, enc_hook=str) == msgspec.json.encode(second.logged, enc_hook=str)
    return type(first) is type(second)
