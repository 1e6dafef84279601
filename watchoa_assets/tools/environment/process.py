"""Starts a worker, and turns its crash or its hang into an error that costs no other."""

import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any

from watchoa_assets.core.project import Project

LOG_FILE = "environment.log"  # in the state folder: what the project's code prints, and its tracebacks
_SECONDS_TO_START, _SECONDS_TO_END = 30, 2


class EnvironmentFailure(Exception):
    def __init__(self, cause: str, is_mistake: bool = False) -> None:
        super().__init__(cause)
        self.is_mistake = is_mistake  # it ran, and returned what cannot be used


class Process:
    def __init__(self, project: Project) -> None:
        config = project.config.environment
        self._seconds, self._started = config.timeout_seconds, False
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", str(config.python), str(self._longest_wait)]
        with (project.state_folder / LOG_FILE).open("ab") as log:
            # In a session of its own, so that Ctrl-C is not taken for its crash, and all that it starts ends with it.
            self._process = subprocess.Popen(
                command,
                cwd=project.root,
                env=os.environ | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        self.close = weakref.finalize(self, _end, self._process)

    @property
    def _longest_wait(self) -> float:
        """The first answer takes in the imports."""
        return self._seconds + _SECONDS_TO_START * (not self._started)

    def ask(self, doing: str, method: str, *arguments: object) -> Any:
        """`doing` names the project's function for an error's message."""
        process, late = self._process, threading.Event()
        assert process.stdin and process.stdout

        def give_up() -> None:
            late.set()
            _kill(process)

        timer = threading.Timer(self._longest_wait, give_up)
        timer.start()
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(f"{json.dumps([method, *arguments])}\n".encode())
                process.stdin.flush()
            line = process.stdout.readline()
        finally:
            timer.cancel()
        self._started = True
        if not line.endswith(b"\n"):
            self.close()
            if late.is_set():
                raise EnvironmentFailure(f"{doing} took longer than `timeout_seconds`, {self._seconds:g} s")
            raise EnvironmentFailure(f"{doing} ended its process")
        answer = json.loads(line)
        if "error" in answer:
            raise EnvironmentFailure(f"{doing} failed: {answer['error'][:600]}", "unusable" in answer)
        return answer["value"]


def _kill(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """The end of its input lets it clean up, as through `atexit`."""
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=_SECONDS_TO_END)
    _kill(process)
    process.wait()
