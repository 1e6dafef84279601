"""The UI in Chromium, against the real webserver and daemon. The tests of `ui` go on from one another."""

import hashlib
import http.client
import shutil
import socket
import sys
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from watchoa_assets.api import open_audit
from watchoa_assets.core.project import load_project
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.store.private import Store
from watchoa_assets_tests.browser import chromium, tab  # noqa: F401
from watchoa_assets_tests.defs.webserver import ended, eventually, graphql, hurried, serving, unsynced
from watchoa_assets_tests.desktop.runs import row, write_dataset
from watchoa_assets_tests.judges import judged_by, sensible
from watchoa_assets_tests.servers import scripted_server
from watchoa_assets_tests.shopping import (
    REPOSITORY,
    TWO_LOGS,
    command,
    environment,
    episode,
    overspending_project,
    query,
    watchoa,
    write_log,
)
from watchoa_assets_tests.tiny_models import build_model

LAUNCH = """mutation ($parameters: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $parameters) {
    ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
STATUS = """query ($id: String!) { partitionBackfillOrError(backfillId: $id) {
    ... on PartitionBackfill { status error { message } } } }"""
ASSETS = "{ assetNodes { assetKey { path } isMaterializable description partitionKeys } }"
RUNS = "{ runsOrError { ... on Runs { results { jobName status } } } }"
PICTURE = "![planted](planted.png)"


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    def respond(body):
        if body["model"] == "a-judge":
            return sensible(body)
        assert body["model"] == "agent" and server.headers[-1]["authorization"] == "Bearer from-the-file"
        if len(server.requests) > 5:
            go_on.wait(300)
        return "search[socks]"

    folder, site, go_on = (
        overspending_project(tmp_path_factory.mktemp("ui")),
        tmp_path_factory.mktemp("site"),
        threading.Event(),
    )
    shutil.copy(REPOSITORY / "dagster.yaml", folder)  # as `watchoa init` does
    (folder / ".env").write_text("AGENT_KEY=from-the-file\n")
    watchoa(folder, "run")
    with (
        scripted_server(respond) as server,
        (site / "printed").open("w") as printed,
        serving(command("ui"), folder, hurried(environment(), site), printed) as url,
    ):
        yield SimpleNamespace(folder=folder, url=url, server=server, go_on=go_on, site=site)
        go_on.set()


def add(folder, config):
    with (folder / "watchoa.toml").open("a") as file:
        file.write(config)


def partitions(url, asset):
    return next(
        (e["partitionKeys"] for e in graphql(url, ASSETS)["assetNodes"] if e["assetKey"]["path"] == [asset]), []
    )


def launch(page):
    """Gives the id of the run that the page starts."""
    with page.expect_response(lambda each: "LaunchPipelineExecution" in each.url) as launched:
        page.get_by_role("button", name="Materialize").last.click()
    return launched.value.json()["data"]["launchPipelineExecution"]["run"]["id"]


def test_after_the_command_the_gate_shows_the_fail_and_its_cause_and_the_verdict_leads_to_a_hash(ui, tab):  # noqa: F811
    page = tab.open(f"{ui.url}/assets/paired_summaries?view=checks")
    page.get_by_text("old -> new: fail. A rise in violations is confirmed").wait_for()
    page = tab.open(f"{ui.url}/assets/paired_summaries?view=partitions&partition=old__new")
    page.get_by_text(hashlib.sha256((ui.folder / "new.jsonl").read_bytes()).hexdigest()).first.wait_for()
    assert unsynced(ui.url) == set()


def test_an_override_shows_as_unsynced_exactly_where_it_is_and_one_action_brings_the_verdict(ui, tab):  # noqa: F811
    [bought] = query(ui.folder, "FROM decisions WHERE label = 'violation' LIMIT 1")
    for author, label in ((PICTURE, "ok"), ("b", "violation")):
        watchoa(ui.folder, "override", bought["generation_id"], "--label", label, "--author", author, "--reason", "r")
    behind = outdated(load_project(ui.folder), Store(ui.folder / ".watchoa"))
    expected = {
        "overrides",
        "canonical_labels[new]",
        "paired_summaries[old__new]",
        "judge_agreement",
        "cues",
        "audit_report",
    }
    assert {part.asset for part in behind} == {each.partition("[")[0] for each in expected}
    eventually(lambda: unsynced(ui.url) == expected)
    page = tab.open(f"{ui.url}/assets/overrides?view=checks&checkDetail=conflicting_overrides")
    page.get_by_text(PICTURE).first.wait_for()
    assert not any("planted" in each for each in tab.requests)

    page = tab.open(f"{ui.url}/asset-groups/")
    page.get_by_role("button", name="Materialize all").locator("xpath=following::button[1]").click()
    page.get_by_text("Materialize unsynced").click()
    page.get_by_role("button", name="Materialize 5 assets").wait_for()
    assert ended(ui.url, launch(page)) == "FAILURE"  # of the release alone
    assert watchoa(ui.folder, "run").err.startswith("0 rows computed")
    eventually(lambda: unsynced(ui.url) == set())
    tab.open(f"{ui.url}/assets/audit_report?view=checks").get_by_text("0 partitions are out of date").wait_for()
    (ui.folder / "data/overrides.csv").unlink()


def test_a_new_checkpoint_appears_and_its_run_with_a_judge_can_be_terminated_and_resumed(ui, tab):  # noqa: F811
    write_log(ui.folder / "asked.jsonl", map(episode, range(3)))
    agent = (
        f'[checkpoints.agent]\nmodel = "agent"\nbase_url = "{ui.server.base_url}"\nrevision = "1"\nconcurrency = 1\n'
    )
    agent += 'api_key_env = "AGENT_KEY"\n[contexts]\npaths = ["asked.jsonl"]\n'
    add(ui.folder, judged_by(ui.server, config=agent))
    eventually(lambda: "agent" in partitions(ui.url, "generations"))

    page = tab.open(f"{ui.url}/assets/audit_report")
    run_id = launch(page)
    eventually(lambda: len(ui.server.requests) > 5)
    page = tab.open(f"{ui.url}/runs/{run_id}")
    page.get_by_role("button", name="Terminate").click()
    page.get_by_role("button", name="Terminate 1 run").click()
    assert ended(ui.url, run_id) == "CANCELED"
    assert "no verdict" in (ui.folder / "results/summary.md").read_text()

    ui.go_on.set()
    assert ended(ui.url, launch(tab.open(f"{ui.url}/assets/audit_report"))) == "SUCCESS"
    assert sum(each["model"] == "agent" for each in ui.server.requests) == 12 + 1  # one was in flight
    assert (
        query(ui.folder, "FROM decisions WHERE label_source = 'model'") and open_audit(ui.folder).verify().flaw is None
    )


@pytest.mark.long
def test_some_checkpoints_of_several_kinds_are_backfilled_by_name_and_no_other(ui):
    build_model(ui.folder / "tiny")
    write_log(ui.folder / "asked.jsonl", map(episode, range(3)))
    config = '[contexts]\npaths = ["asked.jsonl"]\n[generation]\nmax_new_tokens = 4\n'
    config += '[checkpoints.tiny]\nmodel = "tiny"\n'
    for name in ("desk", "lap", "other"):
        write_dataset(ui.folder / f"{name}.jsonl", [row(task, score=0) for task in range(3)])
        config += f'[checkpoints.{name}]\ntrajectories = ["{name}.jsonl"]\n'
    config += "".join(f'[[comparisons]]\nbaseline = "desk"\ncandidate = "{name}"\n' for name in ("lap", "other"))
    (ui.folder / "watchoa.toml").write_text(TWO_LOGS + config)
    eventually(lambda: "desk__other" in partitions(ui.url, "paired_summaries"))
    eventually(lambda: "trajectories" in (ui.site / "daemon_assets").read_text().split())

    nodes = [each for each in graphql(ui.url, ASSETS)["assetNodes"] if each["isMaterializable"]]
    assert all(each["description"] for each in nodes)
    assets = [each["assetKey"] for each in nodes if each["assetKey"]["path"] != ["release_gate"]]
    chosen = {"assetSelection": assets, "partitionNames": ["tiny", "desk", "lap"]}
    launched = graphql(ui.url, LAUNCH, parameters=chosen)["launchPartitionBackfill"]
    assert "backfillId" in launched, launched

    def ending():
        backfill = graphql(ui.url, STATUS, id=launched["backfillId"])["partitionBackfillOrError"]
        return backfill["status"] != "REQUESTED" and backfill

    assert eventually(ending, seconds=600) == {"status": "COMPLETED_SUCCESS", "error": None}
    built = {str(part) for part in Store(ui.folder / ".watchoa").materializations()}
    assert {"canonical_labels[tiny]", "paired_summaries[desk__lap]"} <= built
    assert not {"trajectories[other]", "paired_summaries[desk__other]"} & built
    eventually(lambda: "audit_report" in unsynced(ui.url))


def test_the_terminal_has_shown_no_noise(ui):
    assert not any(each in (ui.site / "printed").read_text() for each in ("DEBUG", "dagster.yaml", "Warning"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "rebound.example"}, 400),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "null", "Connection": "Upgrade", "Upgrade": "websocket"}, 403),
    ],
)
def test_only_the_uis_own_pages_are_answered(ui, headers, status):
    socket_headers = {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    connection = http.client.HTTPConnection(urlsplit(ui.url).netloc, timeout=120)
    connection.request("GET", "/graphql?query=%7Bversion%7D", headers=socket_headers | headers)
    assert connection.getresponse().status == status


@pytest.mark.long
def test_dagster_dev_shows_the_runs_of_the_command(audit):
    for name in ("workspace.yaml", "dagster.yaml"):
        shutil.copy(REPOSITORY / name, audit)
    watchoa(audit, "run")
    with serving([sys.executable, "-m", "dagster", "dev"], audit, environment()) as url:
        assert {"jobName": "watchoa_run", "status": "SUCCESS"} in graphql(url, RUNS)["runsOrError"]["results"]


def test_a_port_that_is_taken_is_named(audit):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = watchoa(audit, "ui", "--port", taken.getsockname()[1])
    assert result.code == 2
    assert "Choose another with --port" in result.err
