"""The Dagster instance that holds a project's runs and events."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from uuid import uuid4

import dagster as dg
from filelock import FileLock, Timeout
from sqlalchemy.exc import DBAPIError

from watchoa_assets.core.errors import StoreError
from watchoa_assets.core.project import Project, state_folder
from watchoa_assets.core.whole_files import replacing
from watchoa_assets.defs.service import service

_RUNNING = "running"
_CANCEL = """mutation ($ids: [String!]!) {
    terminateRuns(runIds: $ids, terminatePolicy: MARK_AS_CANCELED_IMMEDIATELY) { __typename }
}"""


def dagster_home(project: Project) -> Path:
    """The folder of the instance, which exists when this returns."""
    if chosen := os.environ.get("DAGSTER_HOME"):
        Path(chosen).expanduser().mkdir(parents=True, exist_ok=True)
        return Path(chosen).expanduser().resolve()
    home = project.state_folder / "dagster"
    with FileLock(project.state_folder / "dagster.lock"):
        if not home.exists():
            # Made to one side: several first starts at once crash, and a killed one leaves half a schema.
            draft = home.with_suffix(".new")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            _write_settings(draft)
            with _instance_at(draft):
                pass
            draft.replace(home)
        _write_settings(home)
    return home


def _write_settings(home: Path) -> None:
    path, settings = home / "dagster.yaml", (files(__package__) / "dagster.yaml").read_bytes()
    if not path.exists() or path.read_bytes() != settings:
        with replacing(path) as draft:
            draft.write_bytes(settings)


@contextmanager
def open_instance(project: Project) -> Iterator[dg.DagsterInstance]:
    try:
        with _instance_at(dagster_home(project)) as instance:
            yield instance
    except (sqlite3.Error, DBAPIError) as error:
        cause = getattr(error, "orig", error)
        raise StoreError(
            f"Dagster cannot keep its event log: {cause}. If the disk is full, free some space and run again."
        ) from error


def _instance_at(home: Path) -> dg.DagsterInstance:
    chosen, os.environ["DAGSTER_HOME"] = os.environ.get("DAGSTER_HOME"), str(home)
    try:
        return dg.DagsterInstance.get()
    finally:
        del os.environ["DAGSTER_HOME"]
        os.environ.update({"DAGSTER_HOME": chosen} if chosen else {})


@contextmanager
def event_log_kept_open(root: Path, run_id: str) -> Iterator[None]:
    """Dagster connects anew for each event, and SQLite rewrites its file whenever the last connection closes."""
    folder = state_folder(root) / "dagster" / "history" / "runs"
    with ExitStack() as stack:
        for path in filter(Path.exists, (folder / "index.db", folder / f"{run_id}.db")):
            stack.enter_context(closing(sqlite3.connect(path))).execute("PRAGMA schema_version")
        yield


@contextmanager
def marked_as_running(root: Path, run_id: str) -> Iterator[None]:
    """A mark that outlives its lock is that of a run whose process was killed."""
    mark = state_folder(root) / _RUNNING / f"{run_id}.{uuid4().hex}"
    mark.parent.mkdir(exist_ok=True)
    with FileLock(f"{mark}.lock"):
        mark.touch()
        try:
            yield
        finally:
            _unmark(mark)


def cancel_dead_runs(project: Project, instance: dg.DagsterInstance) -> None:
    """Dagster does not notice that a local run was killed, and keeps its place in the queue for ever."""
    marks = [each for each in (project.state_folder / _RUNNING).glob("*") if each.suffix != ".lock"]
    dead = list(filter(_is_unlocked, marks))
    runs = (instance.get_run_by_id(each.stem) for each in dead)
    if unended := [run.run_id for run in runs if run and not run.is_finished]:
        cancel = ["dagster-graphql", "--empty-workspace", "-t", _CANCEL, "-v", json.dumps({"ids": unended})]
        with service(cancel, {"DAGSTER_HOME": str(dagster_home(project))}, quiet=True) as process:
            if process.wait():
                return
    for mark in dead:
        _unmark(mark)


def _is_unlocked(mark: Path) -> bool:
    with suppress(Timeout), FileLock(f"{mark}.lock", timeout=0):
        return mark.exists()
    return False


def _unmark(mark: Path) -> None:
    mark.unlink(missing_ok=True)
    with suppress(OSError):
        Path(f"{mark}.lock").unlink()
