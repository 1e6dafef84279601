"""Runs one of Dagster's commands in a process that ends when we do, and whose webserver answers only its own pages."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

_SECONDS_TO_END = 30


@contextmanager
def service(
    command: Sequence[str], variables: Mapping[str, str], folder: Path | None = None, *, quiet: bool = False
) -> Iterator["subprocess.Popen[bytes]"]:
    output = subprocess.DEVNULL if quiet else None
    with subprocess.Popen(
        [sys.executable, "-W", "ignore", "-P", "-m", __name__, *command],
        env={**os.environ, **variables},
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
    ) as process:
        try:
            yield process
        finally:
            try:
                process.communicate(timeout=_SECONDS_TO_END)  # which closes its input
            except subprocess.TimeoutExpired:
                process.kill()


def _own_pages_only(app: Any) -> Any:
    """The host's name stops DNS rebinding, and the origin stops other sites. A tunnel may change the port."""
    from starlette.datastructures import Headers
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = Headers(raw=scope.get("headers", []))
        own = headers.get("origin") in (None, f"http://{headers.get('host')}")
        # A page of another site can also send a GET, which has no origin. Following a link from one is harmless.
        sent = headers.get("sec-fetch-site") in ("cross-site", "same-site") and "graphql" in scope["path"]
        refusal = PlainTextResponse("Only the Dagster UI itself may ask.", 403)
        await (app if own and not sent else refusal if scope["type"] == "http" else WebSocketClose())(
            scope, receive, send
        )

    return TrustedHostMiddleware(guarded, ["127.0.0.1", "localhost"], www_redirect=False)


def _end_with_parent(given: int) -> None:
    os.read(given, 1)
    os.kill(os.getpid(), signal.SIGINT)


def main() -> None:
    sys.argv.pop(0)
    # A script's background job is born ignoring Ctrl-C, and Dagster would then ignore `kill` as well.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, args=[sys.stdin.fileno()], daemon=True).start()
    if sys.argv[0] == "dagster-webserver":  # it has no setting for middleware
        import uvicorn

        serve = uvicorn.run
        uvicorn.run = lambda app, **options: serve(_own_pages_only(app), **options)
    entry_points(group="console_scripts")[sys.argv[0]].load()()


if __name__ == "__main__":
    main()
