import dagster as dg
import pytest

from watchoa_assets.defs.build import build_definitions
from watchoa_assets_tests.defs.running import checks_in, instance_of, latest, materialize, tick
from watchoa_assets_tests.shopping import TWO_LOGS, episode, make_project, root_digest, watchoa, write_log

LENIENT = TWO_LOGS + "[gate]\nmargin = 0.5\n"


@pytest.fixture
def passing(tmp_path):
    return make_project(tmp_path, LENIENT, old=map(episode, range(12)), new=map(episode, range(12)))


def with_releases(folder, released):
    @dg.asset(deps=["release_gate"])
    def announce():
        released.append("announced")

    @dg.asset
    def ship(release_gate: str) -> None:
        released.append(release_gate)

    return dg.Definitions.merge(dg.Definitions(assets=[announce, ship]), build_definitions(folder))


@pytest.mark.parametrize(("tasks", "overspent", "said"), [(12, 12, "fail"), (2, 0, "inconclusive")])
def test_nothing_behind_the_gate_runs_without_a_pass_and_the_report_is_written(tmp_path, tasks, overspent, said):
    new = [episode(task, overspend=task < overspent) for task in range(tasks)]
    definitions = with_releases(make_project(tmp_path, old=map(episode, range(tasks)), new=new), released := [])
    result = materialize(definitions, None, "audit_report", "release_gate", "announce", "ship", raise_on_error=False)
    [failure] = [each for each in result.all_events if each.is_step_failure]
    assert failure.step_key == "release_gate" and released == []
    assert failure.event_specific_data.user_failure_data.description.startswith(f"No release. old -> new: {said}. ")
    assert said in (tmp_path / "results/summary.json").read_text()
    assert "release_gate" not in {each.asset_key.path[0] for each in result.get_asset_materialization_events()}


def test_a_pass_lets_them_run_until_a_log_changes_even_if_the_gate_is_left_out_of_the_run(passing):
    definitions = with_releases(passing, released := [])
    with instance_of(passing) as instance:
        materialize(definitions, instance, "audit_report", "release_gate", "announce", "ship")
        assert released == ["announced", root_digest(passing)]
        write_log(passing / "new.jsonl", [episode(task, overspend=True) for task in range(12)])
        for assets in (["ship"], ["release_gate", "announce"]):
            with pytest.raises(dg.Failure, match="Its last pass is out of date"):
                materialize(definitions, instance, *assets)
    assert len(released) == 2


def test_the_command_releases_a_pass_once_and_no_pass_stands_on_a_project_that_cannot_be_read(passing):
    definitions = build_definitions(passing)
    assert [watchoa(passing, "run").code for _ in range(2)] == [0, 0]
    with instance_of(passing) as instance:
        assert len(instance.fetch_materializations(dg.AssetKey("release_gate"), 5).records) == 1
        assert latest(instance, "release_gate").tags["dagster/data_version"] == root_digest(passing)
        assert tick(definitions, instance, "show_outdated").skip_message == "Nothing has changed."
        (passing / "new.jsonl").rename(passing / "moved")
        assert "new.jsonl" in tick(definitions, instance, "show_outdated").skip_message
        checks = checks_in(each.dagster_event for each in instance.all_logs(instance.get_runs()[0].run_id))
        assert not any(checks[name].passed for name in ("gate[old__new]", "release_allowed"))
        assert checks["gate[old__new]"].description.startswith("Nothing can be checked: ")
        (passing / "moved").rename(passing / "new.jsonl")
        tick(definitions, instance, "show_outdated")
        checks = checks_in(each.dagster_event for each in instance.all_logs(instance.get_runs()[0].run_id))
        assert all(checks[name].passed for name in ("gate[old__new]", "release_allowed"))
