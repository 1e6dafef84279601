"""OpenAI-compatible servers on loopback: real ones, and a scripted one for faults."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import pytest


@dataclass
class Response:
    body: object  # sent as JSON, unless it is bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Script:
    """What a scripted server has seen."""

    base_url: str = ""
    requests: list = field(default_factory=list)  # JSON bodies, in the order that they came
    headers: list = field(default_factory=list)
    most_at_once: int = 0


def answer(content, finish_reason="stop", usage=(10, 5), **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Response({"id": "1", "object": "chat.completion", "model": "scripted", "choices": [choice], "usage": counts})


def error(status, message, code=None, headers=None):
    """Unless `headers` say otherwise, it asks for a retry at once, so that tests do not wait."""
    return Response({"error": {"message": message, "code": code}}, status, headers or {"retry-after-ms": "1"})


@contextmanager
def scripted_server(respond, pages=None):
    """`respond` takes a request's body, and gives a Response or the text of a reply. `pages` are JSON, by path."""
    script, lock, in_flight = Script(), threading.Lock(), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            with lock:
                script.requests.append(body)
                script.headers.append({name.lower(): value for name, value in self.headers.items()})
                in_flight.append(self)
                script.most_at_once = max(script.most_at_once, len(in_flight))
            response = respond(body)
            in_flight.remove(self)
            self.reply(answer(response) if isinstance(response, str) else response)

        def do_GET(self):
            self.reply(Response(pages[self.path]) if self.path in (pages or ()) else error(404, "no such page"))

        def reply(self, response):
            content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            with suppress(ConnectionError):  # the client may have given up
                self.send_response(response.status)
                headers = {"content-type": "application/json", "content-length": len(content), **response.headers}
                for name, value in headers.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        script.base_url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield script
        finally:
            server.shutdown()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def real_server(model_folder):
    """`transformers serve` on a checkpoint. Yields its base_url; the model's name is `str(model_folder)`."""
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(model_folder)]
    return _serving([*command, "--device", "cpu", "--dtype", "float32"])


def llama_server(gguf_file, *options):
    """llama.cpp's server. Yields its base_url."""
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's llama-server is not on PATH")
    return _serving(["llama-server", "--model", str(gguf_file), "--threads", "1", "--offline", *map(str, options)])


@contextmanager
def _serving(command):
    port = free_port()
    quiet = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    quiet["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryFile() as log:
        address = ["--host", "127.0.0.1", "--port", str(port)]
        server = subprocess.Popen([*command, *address], stdout=log, stderr=log, env=os.environ | quiet)
        try:
            deadline = time.monotonic() + 600
            while not _is_up(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read().decode()[-2000:]}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def _is_up(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False
