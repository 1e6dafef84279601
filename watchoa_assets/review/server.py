"""Serves one review session on loopback. Another site in the same browser can neither read it nor post to it."""

import secrets
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal
from urllib.parse import parse_qs, urlsplit

import msgspec
from markupsafe import Markup

from watchoa_assets.core.errors import ConfigError, WatchoaError
from watchoa_assets.core.records.labels import GIVEN_LABELS
from watchoa_assets.report.templating import environment
from watchoa_assets.review.items import TEMPLATES
from watchoa_assets.review.sitting import ReasonNeeded, Shown, Sitting

LARGEST_BODY_BYTES = 200_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


class Keypress(msgspec.Struct, forbid_unknown_fields=True):
    move: Literal["ok", "violation", "unclear", "invalid", "skip", "undo"]
    tab: str
    shown: Shown | None = None
    reason: str = ""


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, session: Sitting, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise ConfigError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error
        self.session, self.lock = session, threading.Lock()
        self.token = secrets.token_urlsafe(24)  # never a cookie, which every port of the host would be sent
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]

    @property
    def url(self) -> str:
        return f"http://{self.hosts[0]}/?token={self.token}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        if not self._admitted():
            return
        nonce = secrets.token_urlsafe(16)
        try:
            with self.server.lock:
                page = _page(self.server.session, nonce)
        except WatchoaError as error:
            self._refuse(HTTPStatus.CONFLICT, f"{error}\nMend that, and load this page again.")
            return
        self._send(HTTPStatus.OK, "text/html", page.encode(), nonce)

    def do_POST(self) -> None:
        if not self._admitted():
            return
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= LARGEST_BODY_BYTES):
            self._refuse(HTTPStatus.BAD_REQUEST, f"A request gives its length, of {LARGEST_BODY_BYTES} bytes at most.")
            return
        try:
            move = msgspec.json.decode(self.rfile.read(int(length)), type=Keypress)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            self._refuse(HTTPStatus.BAD_REQUEST, f"That is not a move: {error}")
            return
        try:
            with self.server.lock:
                answer = _play(self.server.session, move) | self.server.session.state()
        except WatchoaError as error:  # the overrides file was edited, and cannot be read
            self._refuse(HTTPStatus.CONFLICT, f"Not saved: {error}")
            return
        status = HTTPStatus.CONFLICT if answer["refused"] else HTTPStatus.OK
        self._send(status, "application/json", msgspec.json.encode(answer))

    def _admitted(self) -> bool:
        """The host's name stops DNS rebinding, the origin stops other sites, and the token stops other programs."""
        host, address = self.headers.get("Host"), urlsplit(self.path)
        token = parse_qs(address.query).get("token", [""])[0]
        if host not in self.server.hosts or self.headers.get("Origin") not in (None, f"http://{host}"):
            self._refuse(HTTPStatus.FORBIDDEN, "Only the review page itself may ask.")
        elif not secrets.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that `watchoa review` printed, with its token.")
        elif address.path != "/":
            self._refuse(HTTPStatus.NOT_FOUND, "There is only one page.")
        else:
            return True
        return False

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._send(status, "text/plain", why.encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes, nonce: str = "") -> None:
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own | {"Content-Security-Policy": _POLICY.format(nonce)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing is logged, since each address holds the token."""


def _page(session: Sitting, nonce: str) -> str:
    inline = {kind: Markup((TEMPLATES / f"review.{kind}").read_text(encoding="utf-8")) for kind in ("css", "js")}
    template = environment(TEMPLATES).get_template("review.html")
    return template.render(session=session, labels=GIVEN_LABELS, state=session.state(), nonce=nonce, **inline)


def _play(session: Sitting, move: Keypress) -> dict[str, Any]:
    shown = move.shown or Shown("")
    try:
        if move.move == "undo":
            message = session.undo(move.tab)
        elif move.move == "skip":
            message = session.skip(move.tab, shown)
        else:
            message = session.label(move.tab, shown, move.move, move.reason)
    except WatchoaError as error:
        return {"message": str(error), "refused": True, "needs_reason": isinstance(error, ReasonNeeded)}
    return {"message": message, "refused": False}
