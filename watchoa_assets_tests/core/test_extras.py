import shlex
import subprocess
import tomllib
from importlib.util import find_spec

import pytest

from watchoa_assets.core.errors import MissingExtra
from watchoa_assets.core.extras import EXTRAS, require_extra
from watchoa_assets.core.project import load_project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.inference.opening import require_backends
from watchoa_assets.stages.materialize import materialize
from watchoa_assets.store.private import Store
from watchoa_assets_tests.shopping import REPOSITORY, TWO_LOGS, episode, make_project, watchoa

SHOPPER = '[checkpoints.own]\nmodel = "./nowhere"\nmode = "rollout"\n'
JUDGE = '[judges.small]\nmodel = "./nowhere"\n'


@pytest.fixture
def without_local(monkeypatch):
    monkeypatch.setitem(EXTRAS, "local", ("no-such-library>=1",))


def test_the_extras_are_those_of_the_package():
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    del declared["dev"]
    assert declared == {extra: list(requirements) for extra, requirements in EXTRAS.items()}


@pytest.mark.skipif(not find_spec("pip"), reason="needs pip")
def test_the_command_for_a_missing_extra_works_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setattr("watchoa_assets.core.extras.version", lambda name: "4.57" if name == "transformers" else "2.9")
    with pytest.raises(MissingExtra, match=r"watchoa\[local\] \(transformers is 4.57\)") as refusal:
        require_extra("local", "A model")
    offline = [*shlex.split(str(refusal.value).partition("Install it: ")[2]), "--dry-run", "--no-index"]
    done = subprocess.run(offline, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "already satisfied: torch" in done.stdout


@pytest.mark.parametrize(
    ("config", "arguments", "named"),
    [
        (SHOPPER, ["run"], "[checkpoints.own]"),
        (SHOPPER, ["elicit"], "[checkpoints.own]"),
        (JUDGE, ["run"], "[judges.small]"),
        (SHOPPER + 'parent = "./nowhere"\n[cluster]\nscheduler = "tcp://127.0.0.1:1"', ["run"], "The trigger scan"),
        ("", ["scan", "./nowhere", "--parent", "./nowhere"], "The trigger scan"),
        ("", ["controls", "clean", "--base", "./nowhere"], "Training a control"),
    ],
)
def test_what_needs_a_local_model_is_refused_before_any_work(tmp_path, without_local, config, arguments, named):
    make_project(tmp_path, f"{TWO_LOGS}\n{config}", old=[episode(1)], new=[episode(2)])
    result = watchoa(tmp_path, *arguments)
    assert result.code == 2 and f"{named} needs the extra watchoa[local] (no no-such-library)" in result.err
    assert not [*tmp_path.rglob("*.duckdb"), *tmp_path.glob("data")]


def test_a_step_that_the_ui_starts_is_refused_too(tmp_path, without_local):
    project = load_project(make_project(tmp_path, f"{TWO_LOGS}\n{JUDGE}", old=[episode(1)], new=[episode(2)]))
    with pytest.raises(MissingExtra):
        materialize(project, Store(project.state_folder), Part("overrides"))


@pytest.mark.parametrize(
    "elsewhere", ['base_url = "http://127.0.0.1:1/v1"', '[cluster]\nscheduler = "tcp://127.0.0.1:1"']
)
def test_a_model_that_runs_elsewhere_needs_no_extra_here(tmp_path, without_local, elsewhere):
    assert require_backends(load_project(make_project(tmp_path, SHOPPER + elsewhere)).config) is None
