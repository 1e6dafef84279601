"""An HTTP client whose timeout is for a whole response. The library's own starts again with every byte."""

import time
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from typing import Any

import openai

from watchoa_assets.inference.served.background import in_background

# httpx or httpx2, whichever the OpenAI client is built on.
http: Any = import_module(openai.DefaultHttpxClient.__mro__[1].__module__)


class TimedClient(openai.DefaultHttpxClient):
    def __init__(self, seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self._seconds = seconds

    def send(self, request: Any, **options: Any) -> Any:
        deadline, send = time.monotonic() + self._seconds, super().send

        def whole() -> Any:
            with closing(send(request, **{**options, "stream": True})) as response:
                response.stream = _Until(deadline, response.stream)
                response.read()
                return response

        try:
            return in_background(whole).result(self._seconds)
        except TimeoutError as error:
            raise http.ReadTimeout("the response took too long", request=request) from error


class _Until(http.SyncByteStream):  # type: ignore[misc]
    """Hangs up on a response that nobody waits for, so that the server stops writing it."""

    def __init__(self, deadline: float, stream: Any) -> None:
        self._deadline, self._stream = deadline, stream

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            yield chunk

    def close(self) -> None:
        self._stream.close()
