"""The files that watchoa writes for people. It replaces only its own, and leaves no verdict in one that is outdated."""

import json
import logging
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from watchoa_assets.core import ids
from watchoa_assets.core.errors import ConfigError, StoreError
from watchoa_assets.core.project import AUDIT_FILE, CONFIG_FILE, RESULTS_FOLDER, state_folder
from watchoa_assets.core.whole_files import replacing

PAGE_FILE, SUMMARY_FILE, MARKDOWN_FILE = "report.html", "summary.json", "summary.md"
_UNFINISHED = "The last run has not finished, and audit.duckdb is from an earlier one. Finish with `watchoa run`."
NOTICES = {
    PAGE_FILE: f"<!doctype html>\n<title>watchoa audit</title>\n<h1>No verdict</h1>\n<p>{_UNFINISHED}</p>\n",
    SUMMARY_FILE: json.dumps(
        {"root_digest": None, "verdict": None, "comparisons": [], "checkpoints": [], "unfinished": _UNFINISHED}
    ),
    MARKDOWN_FILE: f"## watchoa audit: no verdict\n\n{_UNFINISHED}\n",
}
# What every release has written in a file of its own, by the file's ending.
_MARKS = {
    ".html": rb"<title>(watchoa audit|Trigger scan leaderboard)",
    ".json": rb'\A\s*\{\s*("root_digest":|"suite_label":|"summary": \{\s*"settings_hash")',
    ".md": rb"\A## watchoa audit: |`watchoa verify` checks `audit\.duckdb`|Written by `watchoa validate`",
    ".jsonl": rb'"find_id": ',
    ".xml": rb'<testsuite name="watchoa"',
}


def results_files(folder: Path) -> list[Path]:
    return [folder / name for name in (AUDIT_FILE, *NOTICES)]


def refuse_foreign_files(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists() and not _is_ours(path):
            raise ConfigError(f"{path} was not written by watchoa, which would replace it. Move it, and run again.")


def is_as_written(root: Path, path: Path, stamp: str = "") -> bool:
    """Whether the file is what was last put there, with a stamp that starts so."""
    record = _record(root, path)
    if not (path.is_file() and record.is_file()) or Path(f"{path}.wal").exists():  # a notebook's edits wait there
        return False
    return record.read_text().startswith(f"{ids.file_sha256(path)} {stamp}")


@contextmanager
def own_file(root: Path, path: Path, stamp: str = "") -> Iterator[Path]:
    """A draft that takes the place of one of our files. A copy is kept of one that someone may have edited."""
    refuse_foreign_files([path])
    with replacing(path) as draft:
        yield draft
        sha256 = ids.file_sha256(draft)
        if path.exists() and not is_as_written(root, path) and ids.file_sha256(path) != sha256:
            _keep_copy(root, path)
        Path(f"{path}.wal").unlink(missing_ok=True)  # edits to the old database must not replay on the new
    with replacing(_record(root, path)) as record:
        record.write_text(f"{sha256} {stamp}")


def publishing(root: Path) -> FileLock:
    return FileLock(state_folder(root) / "publish.lock")


def withdraw(root: Path) -> None:
    """The last audit's database stays whole. What people and CI read says that there is no verdict."""
    folder = root / RESULTS_FOLDER
    if not folder.is_dir():
        return
    with publishing(root):
        for path in folder.glob("*.xml"):
            if _is_ours(path):
                path.unlink()
        for name, notice in NOTICES.items():
            if (path := folder / name).exists() and _is_ours(path) and path.read_bytes() != notice.encode():
                if not is_as_written(root, path):
                    _keep_copy(root, path)
                path.resolve().unlink()  # first, as the disk may be full
                with own_file(root, path) as draft:
                    draft.write_bytes(notice.encode())


@contextmanager
def withdrawn_on_failure(root: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if (root / CONFIG_FILE).exists():
            with suppress(OSError):  # the first error says more
                withdraw(root)
        raise


def _is_ours(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return path.is_file()
    if path.name != AUDIT_FILE:
        return re.search(_MARKS.get(path.suffix, _MARKS[".xml"]), path.read_bytes()) is not None
    from watchoa_assets.store.published import open_published

    try:
        with open_published(path) as published:
            return "materializations" in published.columns
    except StoreError:
        return False


def _record(root: Path, path: Path) -> Path:
    place = path.relative_to(root) if path.is_relative_to(root) else path
    return state_folder(root) / "written" / ids.make_id("path", place.as_posix())


def _keep_copy(root: Path, path: Path) -> None:
    (shelf := state_folder(root) / "replaced").mkdir(exist_ok=True)
    folder = tempfile.mkdtemp(prefix="", dir=shelf)
    for each in filter(Path.exists, (path, Path(f"{path}.wal"))):
        shutil.copy2(each, folder)
    if _record(root, path).exists():
        logging.getLogger("watchoa").warning("%s was changed after watchoa wrote it. A copy is in %s.", path, folder)
