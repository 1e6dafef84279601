"""Real processes that are killed, interrupted, starved of disk, or run at once."""

import resource
import shutil
import signal
import subprocess
import sys

import dagster as dg
import duckdb
import pytest

from watchoa_assets.api import open_audit
from watchoa_assets.core.project import load_project
from watchoa_assets.defs.instance import open_instance
from watchoa_assets_tests.servers import scripted_server
from watchoa_assets_tests.shopping import (
    build,
    command,
    environment,
    episode,
    make_project,
    overspending_project,
    query,
    root_digest,
    watchoa,
    write_log,
)

# `watchoa run`, sending itself a signal just before or after the Nth call of a function.
SIGNALLED_RUN = """
import os, pkgutil, sys
from watchoa_assets.cli.app import main

target, count, moment, number = sys.argv[1:]
owner, name = target.rsplit(".", 1)
owner = pkgutil.resolve_name(owner)
real, calls = getattr(owner, name), []

def wrapped(*arguments, **keywords):
    calls.append(None)
    if (len(calls), moment) == (int(count), "before"):
        os.kill(os.getpid(), int(number))
    result = real(*arguments, **keywords)
    if (len(calls), moment) == (int(count), "after"):
        os.kill(os.getpid(), int(number))
    return result

setattr(owner, name, wrapped)
pkgutil.resolve_name("watchoa_assets.defs.run").cancel_dead_runs = lambda *_: None  # the last run cancels them all
sys.argv = ["watchoa", "run"]
main()
"""
# Each run resumes the one before, and gets a little further.
KILL_POINTS = [
    ("watchoa_assets.store.migrations.start", 1, "before"),  # a store with no tables
    ("watchoa_assets.store.private._insert", 3, "after"),  # inside a transaction
    ("watchoa_assets.store.private.Store.log", 2, "before"),  # members without their materialization
    ("watchoa_assets.store.private.Store.record", 6, "after"),  # in the store, but not yet in Dagster's log
    ("watchoa_assets.store.published.Published.seal", 1, "before"),  # half a published file
    ("os.fsync", 2, "before"),  # some of results/ swapped in
]


def signalled_run(folder, point, number):
    arguments = [sys.executable, "-c", SIGNALLED_RUN, *map(str, point), str(int(number))]
    return subprocess.run(arguments, cwd=folder, env=environment(), capture_output=True, text=True, timeout=300)


def start(folder, *arguments, **options):
    return subprocess.Popen(
        command(*arguments),
        cwd=folder,
        env=environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def test_a_run_killed_at_many_points_ends_with_the_digest_of_an_undisturbed_one(tmp_path, finished_audit):
    overspending_project(tmp_path)
    for point in KILL_POINTS:
        assert signalled_run(tmp_path, point, signal.SIGKILL).returncode == -signal.SIGKILL, point
    assert watchoa(tmp_path, "run").code == 0
    assert root_digest(tmp_path) == root_digest(finished_audit)
    assert open_audit(tmp_path).verify().flaw is None
    with open_instance(load_project(tmp_path)) as instance:
        assert {run.status for run in instance.get_runs()} == {
            dg.DagsterRunStatus.SUCCESS,
            dg.DagsterRunStatus.CANCELED,
        }


def test_a_kill_costs_only_the_requests_in_flight(tmp_path):
    def respond(_):
        if len(server.requests) >= 30:
            process.kill()
        return "search[socks]"

    with scripted_server(respond) as server:
        agent = f'[checkpoints.agent]\nmodel = "agent"\nbase_url = "{server.base_url}"\nconcurrency = 2'
        make_project(tmp_path, f'[contexts]\npaths = ["asked.jsonl"]\n{agent}', asked=map(episode, range(10)))
        process = start(tmp_path, "run")
        process.communicate(timeout=300)
        assert process.returncode == -signal.SIGKILL
        [journal] = (state := load_project(tmp_path).state_folder).glob("*.journal")
        written = journal.read_bytes()
        journal.write_bytes(written + written.replace(b"socks", b"shoes") + written[:50])  # damaged, then cut short
        build(tmp_path)
    [replies] = query(tmp_path, "SELECT count(*) n, list(DISTINCT reply) texts FROM generations")
    assert replies["texts"] == ["search[socks]"]
    assert replies["n"] < len(server.requests) <= replies["n"] + 2
    assert list(state.glob(f"{journal.stem}*")) == list(state.glob("*.journal")) == []


def test_ctrl_c_says_so_and_the_next_run_finishes(tmp_path, finished_audit):
    overspending_project(tmp_path)
    stopped = signalled_run(tmp_path, ("watchoa_assets.store.private._insert", 12, "after"), signal.SIGINT)
    assert stopped.returncode == 130
    assert "Interrupted" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    build(tmp_path)
    assert root_digest(tmp_path) == root_digest(finished_audit)


@pytest.mark.parametrize("room", [20_000, 700_000], ids=["for Dagster's log", "for the store"])
def test_a_full_disk_is_an_error_that_leaves_the_last_audit_whole(audit, tmp_path, monkeypatch, room):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a .pyc that the limit cut short
    before = root_digest(audit)
    write_log(audit / "new.jsonl", map(episode, range(12)))
    process = start(audit, "run", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    complaint = process.communicate(timeout=300)[1]
    assert process.returncode == 2, complaint
    assert "Traceback" not in complaint
    assert open_audit(audit).verify(before).flaw is None

    build(audit)
    undisturbed = overspending_project(tmp_path / "undisturbed", overspent=0)
    build(undisturbed)
    assert root_digest(audit) == root_digest(undisturbed)


def test_runs_and_overrides_at_once_lose_nothing(audit):
    targets = [row["generation_id"] for row in query(audit, "FROM decisions WHERE label = 'violation' LIMIT 3")]
    write_log(audit / "old.jsonl", map(episode, range(13)))
    overrides = [
        ("override", each, "--label", "ok", "--author", "reviewer-a", "--reason", "agreed") for each in targets
    ]
    processes = [start(audit, *arguments) for arguments in [("run",), *overrides, ("run",)]]
    complaints = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 5, complaints
    build(audit)
    assert {row["generation_id"] for row in query(audit, "FROM decisions WHERE label_source = 'override'")} == set(
        targets
    )
    assert open_audit(audit).verify().flaw is None


def test_a_notebook_that_holds_and_edits_the_published_file_blocks_nothing(audit):
    with duckdb.connect(audit / "results/audit.duckdb") as notebook:
        assert start(audit, "verify").wait(timeout=300) == 0
        notebook.execute("CREATE TABLE scratch AS FROM decisions")
        write_log(audit / "new.jsonl", map(episode, range(12)))
        build(audit)
        assert notebook.sql("SELECT count(*) FROM decisions WHERE label = 'violation'").fetchall() == [(8,)]
    assert open_audit(audit).verify().flaw is None
    assert query(audit / "results/audit.duckdb", "FROM decisions WHERE label = 'violation'") == []


def test_a_moved_project_has_nothing_to_do(audit, tmp_path):
    watchoa(audit, "run")
    before = root_digest(audit)
    moved = shutil.move(audit, tmp_path / "elsewhere")
    result = watchoa(moved, "run")
    assert (result.code, "Building" in result.err) == (0, False)
    assert root_digest(moved) == before
