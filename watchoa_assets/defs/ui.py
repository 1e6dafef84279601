"""Runs Dagster's code server, daemon and webserver on a project's instance, and reloads the project as it changes."""

import json
import signal
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from dotenv import dotenv_values

from watchoa_assets.checks.suite import checks_of
from watchoa_assets.core.errors import ConfigError, RunStopped, WatchoaError
from watchoa_assets.core.project import Project, load_project
from watchoa_assets.defs.instance import cancel_dead_runs, dagster_home, open_instance
from watchoa_assets.defs.layout import Layout
from watchoa_assets.defs.service import service

HOST, MODULE = "127.0.0.1", "watchoa_assets.definitions"
_LOOK_EVERY_SECONDS = 3
_RELOAD = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{MODULE}") {{ __typename }} }}'


def serve_ui(project: Project, port: int, tell: Callable[[str], None]) -> None:
    """Until it is interrupted."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise ConfigError(f"Port {port} is taken or not allowed. Choose another with --port.") from error
    home, shown = dagster_home(project), _shape(project.root)
    from_file = {name: value for name, value in dotenv_values(project.root / ".env").items() if value is not None}
    variables = {**from_file, "DAGSTER_HOME": str(home), "WATCHOA_PROJECT": str(project.root)}
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job is born ignoring the first
        signal.signal(number, signal.default_int_handler)
    tell(f"Starting the Dagster UI at http://{HOST}:{port}; Ctrl-C stops it.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        instance = stack.enter_context(open_instance(project))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        code, workspace = folder / "code", folder / "workspace.yaml"
        workspace.write_text(
            json.dumps({"load_from": [{"grpc_server": {"socket": str(code), "location_name": MODULE}}]})
        )

        def start(*command: str) -> Callable[[], int | None]:
            return stack.enter_context(service([*command, "--log-level", "warning"], variables, folder)).poll

        load = ["--module-name", MODULE, "--working-directory", str(project.root), "--location-name", MODULE]
        ended = [start("dagster", "code-server", "start", "--socket", str(code), *load)]
        cancel_dead_runs(project, instance)
        while not code.exists() and ended[0]() is None:
            time.sleep(0.1)
        address = ["--host", HOST, "--port", str(port), "--dagster-log-level", "warning"]
        ended.append(start("dagster-daemon", "run", "--workspace", str(workspace)))
        ended.append(start("dagster-webserver", "--workspace", str(workspace), *address))
        while all(each() is None for each in ended):
            time.sleep(_LOOK_EVERY_SECONDS)
            cancel_dead_runs(project, instance)
            if (shape := _shape(project.root)) not in (shown, None) and _reload(port):
                shown = shape
        raise RunStopped("A process of Dagster's has ended, and its error is above. Start `watchoa ui` again.")


def _shape(root: Path) -> object:
    """All that Dagster reads only at load. None for a project that cannot be read, which the sensor reports."""
    with suppress(WatchoaError, OSError):
        layout = Layout(load_project(root))
        return layout.prefix, layout.parents, layout.nodes(), layout.versions, checks_of(layout.project)
    return None


def _reload(port: int) -> bool:
    body, headers = json.dumps({"query": _RELOAD}).encode(), {"Content-Type": "application/json"}
    request = Request(f"http://{HOST}:{port}/graphql", body, headers)
    with suppress(OSError), build_opener(ProxyHandler({})).open(request):
        return True
    return False  # it is still starting
