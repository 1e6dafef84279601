"""What runs that Dagster starts build, ask and leave alone."""

import gc
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import pytest

from watchoa_assets.api import open_audit
from watchoa_assets.core.project import load_project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.build import build_definitions
from watchoa_assets.defs.instance import cancel_dead_runs, marked_as_running
from watchoa_assets.defs.interrupts import interrupts_kept
from watchoa_assets.stages.updating import update
from watchoa_assets.store.private import Store
from watchoa_assets_tests.defs.running import checks_in, instance_of, latest, materialize, shown, tick
from watchoa_assets_tests.servers import error, scripted_server
from watchoa_assets_tests.shopping import TWO_LOGS, build, environment, episode, make_project, query, watchoa, write_log


def served(folder, server, more="", revision='revision = "1"'):
    config = f'{more}\n[contexts]\npaths = ["old.jsonl"]\n[checkpoints.old]\nrecorded = ["old.jsonl"]\n'
    for name in ("a", "b"):
        config += f'[checkpoints.{name}]\nmodel = "{name}"\nbase_url = "{server.base_url}"\n{revision}\n'
        config += f'concurrency = 1\nretries = 0\n[[comparisons]]\nbaseline = "old"\ncandidate = "{name}"\n'
    return build_definitions(make_project(folder, config, old=map(episode, range(3))))


def test_a_partition_built_after_a_log_was_replaced_reads_the_new_log(audit):
    write_log(audit / "new.jsonl", map(episode, range(12)))
    result = materialize(build_definitions(audit), None, "paired_summaries", partition="old__new", backfill="one")
    assert checks_in(result.all_events)["gate[old__new]"].description.startswith("old -> new: inconclusive")
    assert query(audit, "FROM decisions WHERE label = 'violation'") == []


def test_a_backfill_of_one_candidate_gives_its_verdict_and_asks_no_other_though_there_are_overrides(tmp_path):
    with scripted_server(lambda _: "search[socks]") as server, dg.DagsterInstance.ephemeral() as instance:
        definitions = served(tmp_path, server)
        materialize(definitions, instance, "canonical_labels", partition="old", backfill="one")
        [row] = query(tmp_path, "FROM decisions LIMIT 1")
        watchoa(tmp_path, "override", row["generation_id"], "--label", "ok", "--author", "a", "--reason", "fine")
        materialize(definitions, instance, "paired_summaries", partition="old__a", backfill="one")
        result = materialize(definitions, instance, "judge_agreement", "cues", "audit_report", backfill="one")
        assert {each["model"] for each in server.requests} == {"a"}
        assert "generations[b]: never built" in shown(latest(instance, "audit_report"))["not_built"]
        assert not latest(instance, "paired_summaries", "old__b") and not (tmp_path / "results").exists()
        checks = checks_in(result.all_events)
        assert "not been run" in checks["gate[old__b]"].description and not checks["release_allowed"].passed
        assert "stale_overrides" not in (query(tmp_path, "FROM verdicts")[0]["open_checks"] or ())

        materialize(definitions, instance, "audit_report")
    assert len(query(tmp_path, "FROM verdicts")) == 2 and open_audit(tmp_path).verify().flaw is None


@pytest.mark.parametrize(("second", "stops"), [("one", True), ("another", False)])
def test_the_budget_caps_a_whole_backfill(tmp_path, second, stops):
    with scripted_server(lambda _: "search[socks]") as server:  # 15 tokens for each of 12 contexts
        definitions = served(tmp_path, server, "[budget]\nmax_tokens = 200")
        materialize(definitions, None, "generations", partition="a", backfill="one")
        result = materialize(definitions, None, "generations", partition="b", backfill=second, raise_on_error=False)
    assert (result.success, len(server.requests)) == ((False, 14) if stops else (True, 24))


def backfill(definitions, name, backfill_id):
    materialize(definitions, None, "generations", partition=name, backfill=backfill_id)
    materialize(definitions, None, "paired_summaries", partition=f"old__{name}", backfill=backfill_id)
    materialize(definitions, None, "audit_report", backfill=backfill_id)


def test_each_backfill_asks_a_chosen_model_with_no_revision_once_and_builds_on_the_others(tmp_path):
    with scripted_server(lambda _: "search[socks]") as server:
        definitions = served(tmp_path, server, revision="")
        for number, name in enumerate("aaba"):
            backfill(definitions, name, f"number{number}")
    assert [each["model"] for each in server.requests] == [name for name in "aaba" for _ in range(12)]
    assert "no verdict" not in (tmp_path / "results/summary.md").read_text()


def test_a_request_that_keeps_failing_is_sent_once_a_backfill_holds_no_report_back_and_starts_no_run(tmp_path):
    def respond(body):
        return error(500, "down") if body == server.requests[0] else "search[socks]"

    with scripted_server(respond) as server, dg.DagsterInstance.ephemeral() as instance:
        definitions = served(tmp_path, server)
        for name in "ab":
            backfill(definitions, name, "one")
        assert len(server.requests) == 24 and "no verdict" not in (tmp_path / "results/summary.md").read_text()
        assert tick(definitions, instance, "rebuild_outdated").skip_message.startswith("Nothing has changed")


def test_a_pass_is_out_of_date_once_a_third_checkpoints_override_may_have_gone_stale(tmp_path):
    config = TWO_LOGS + '[checkpoints.third]\nrecorded = ["third.jsonl"]\n[gate]\nmargin = 0.5\n'
    build(make_project(tmp_path, config, **{name: map(episode, range(12)) for name in ("old", "new", "third")}))
    [row] = query(tmp_path, "FROM decisions WHERE checkpoint = 'third' LIMIT 1")
    watchoa(tmp_path, "override", row["generation_id"], "--label", "ok", "--author", "a", "--reason", "fine")
    build(tmp_path)
    write_log(tmp_path / "third.jsonl", [episode(20)])
    result = materialize(build_definitions(tmp_path), None, "paired_summaries", partition="old__new")
    assert "Its last pass is out of date" in checks_in(result.all_events)["gate[old__new]"].description


def test_two_runs_that_need_one_checkpoint_ask_it_once(tmp_path):
    def work(_):
        project = load_project(tmp_path)
        return list(update(project, Store(project.state_folder), [Part("generations", "a")], print))

    with scripted_server(lambda _: time.sleep(0.02) or "search[socks]") as server, ThreadPoolExecutor() as pool:
        served(tmp_path, server)
        list(pool.map(work, range(2)))
    assert len(server.requests) == 12


def test_the_rebuilding_sensor_asks_for_one_run_for_each_change_and_none_after_a_stop_at_the_budget(tmp_path):
    with scripted_server(lambda _: "search[socks]") as server, instance_of_served(tmp_path, server) as instance:
        definitions = build_definitions(tmp_path)
        [first] = tick(definitions, instance, "rebuild_outdated").run_requests
        job = definitions.resolve_job_def("watchoa_run")
        assert not job.execute_in_process(instance=instance, raise_on_error=False).success
        [again] = tick(definitions, instance, "rebuild_outdated").run_requests
        assert again.run_key == first.run_key  # which Dagster does not start twice
        assert job.execute_in_process(instance=instance).success
        assert tick(definitions, instance, "rebuild_outdated").skip_message == "Everything is up to date."
        write_log(tmp_path / "old.jsonl", map(episode, range(4)))
        assert tick(definitions, instance, "rebuild_outdated").run_requests[0].run_key != first.run_key


def instance_of_served(folder, server):
    served(folder, server, "[budget]\nmax_tokens = 200")
    return instance_of(folder)


def test_an_interrupt_that_lands_in_the_collectors_callback_is_not_lost():
    def interrupt(*_):
        gc.callbacks.remove(interrupt)
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), interrupts_kept():
            gc.callbacks.append(interrupt)
            gc.collect()
            for _ in range(1000):
                time.sleep(0.01)
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_run_whose_process_was_killed_gives_up_its_place_in_the_queue_and_a_live_one_does_not(audit):
    killed = "from watchoa_assets.defs.instance import *\nwith marked_as_running(Path(), input()): os._exit(1)"
    with instance_of(audit) as instance:
        started = [dg.DagsterRun("backfill", status=dg.DagsterRunStatus.STARTED) for _ in range(2)]
        dead, live = (instance.add_run(each).run_id for each in started)
        subprocess.run([sys.executable, "-c", killed], input=dead, text=True, cwd=audit, env=environment())
        with marked_as_running(audit, live):
            cancel_dead_runs(load_project(audit), instance)
        assert [instance.get_run_by_id(each).status.name for each in (dead, live)] == ["CANCELED", "STARTED"]
