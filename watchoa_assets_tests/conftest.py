"""Settings for every test, and one small finished audit that many of them copy."""

import gc
import os
import shutil
from pathlib import Path

import pytest

from watchoa_assets_tests.shopping import build, overspending_project

os.environ.pop("DAGSTER_HOME", None)
os.environ.update(DAGSTER_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers share the cores
gc.set_threshold(200_000)  # as the command does; importing torch and Dagster is much quicker

# These files take longest, so they start first, and no worker is left with one at the end.
SLOW_FILES = [
    "defs/test_ui.py",
    "stages/test_nothing_lost.py",
    "tools/test_environment.py",
    "inference/test_engine.py",
    "tools/test_audit.py",
    "defs/test_runs.py",
    "lineage/test_verify.py",
    "store/test_released_formats.py",
    "cli/test_wheel.py",
    "tools/test_replay.py",
]


def pytest_collection_modifyitems(items):
    places = {Path(__file__).parent / name: place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.fixture(autouse=True)
def checks_recorded_only_where_that_is_tested(request, monkeypatch):
    """Telling a new Dagster instance of a whole audit takes `watchoa check` far longer than checking it."""
    if request.path.parent.name not in ("defs", "cli"):
        monkeypatch.setattr("watchoa_assets.defs.run.record_checks", lambda project: None)


@pytest.fixture(scope="session")
def finished_audit(tmp_path_factory):
    """Twelve tasks; the candidate overspends in eight. Only to be read."""
    folder = overspending_project(tmp_path_factory.mktemp("finished"))
    build(folder)
    return folder


@pytest.fixture
def audit(finished_audit, tmp_path):
    """A copy of it to change."""
    return shutil.copytree(finished_audit, tmp_path / "project")
