"""Starts the real Dagster webserver and talks to it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request

# Dagster's daemon looks at a backfill every 30 seconds, once for each leg of the graph, and has no setting for it.
# It also gets new definitions a second or two after the webserver, and tells nobody.
_HURRY = """
import gc, pathlib, sys
gc.set_threshold(200_000)
if {"dagster._daemon", "dagster-daemon"} & set(sys.orig_argv):
    import dagster._daemon.controller
    dagster._daemon.controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 3
    from dagster._core.workspace.context import WorkspaceProcessContext as Workspace

    def refresh(workspace, name, refresh=Workspace.refresh_code_location):
        refresh(workspace, name)
        keys = workspace.create_request_context().asset_graph.get_all_asset_keys()
        pathlib.Path(__file__).with_name("daemon_assets").write_text(" ".join(key.path[-1] for key in keys))

    Workspace.refresh_code_location = refresh
"""
_STALE = """query ($asset: AssetKeyInput!, $keys: [String!]) {
    assetNodeOrError(assetKey: $asset) { ... on AssetNode { each: staleStatusByPartition(partitions: $keys) } } }"""


def hurried(environment, folder):
    """The same environment, in which the daemon waits less, and lists its assets in `daemon_assets` as they change."""
    (folder / "sitecustomize.py").write_text(_HURRY)
    return {**environment, "PYTHONPATH": os.pathsep.join([str(folder), environment["PYTHONPATH"]])}


def eventually(read, seconds=300):
    """The first answer that is not empty."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if answer := read():
                return answer
        time.sleep(1)
    raise TimeoutError(f"no answer from {read} in {seconds} s")


def graphql(url, text, **variables):
    body = json.dumps({"query": text, "variables": variables}).encode()
    request = urllib.request.Request(f"{url}/graphql", body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
        return json.load(response)["data"]


def unsynced(url):
    """The assets and partitions that the UI calls so."""
    found = set()
    for node in graphql(url, "{ assetNodes { assetKey { path } staleStatus partitionKeys } }")["assetNodes"]:
        [asset], keys = node["assetKey"]["path"], node["partitionKeys"]
        statuses = graphql(url, _STALE, asset=node["assetKey"], keys=keys)["assetNodeOrError"] if keys else {"each": ()}
        found |= {f"{asset}[{key}]" for key, each in zip(keys, statuses["each"], strict=True) if each == "STALE"}
        found |= {asset} if node["staleStatus"] == "STALE" else set()
    return found


def ended(url, run_id):
    """The status in which a run ends."""

    def status():
        found = graphql(url, "query ($id: ID!) { runOrError(runId: $id) { ... on Run { status } } }", id=run_id)
        return found["runOrError"]["status"] in ("SUCCESS", "FAILURE", "CANCELED") and found["runOrError"]["status"]

    return eventually(status)


@contextlib.contextmanager
def serving(command, folder, environment, printed=None):
    """Runs `command --port PORT`, and gives its address once it has loaded the assets."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    process = subprocess.Popen(
        [*command, "--port", str(port)],
        cwd=folder,
        env=environment,
        start_new_session=True,
        stdout=printed,
        stderr=printed,
    )

    def loaded():
        assert process.poll() is None, "the server ended"
        return graphql(url, "{ assetNodes { id } }")["assetNodes"]

    try:
        eventually(loaded)
        yield url
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(timeout=20)
            os.killpg(process.pid, signal.SIGKILL)
