"""One request to an endpoint: what is sent, and what each kind of failure means."""

import json
import re
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urljoin

import msgspec
import openai

from watchoa_assets.core.chat import IllustratedTurn
from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ModelError, RunStopped
from watchoa_assets.inference.addresses import HIDDEN, public_name, public_url, without_address
from watchoa_assets.inference.backend import CANNOT_SEE, Completion, Request, failed, notify
from watchoa_assets.inference.served.client import api_key, is_spent, long_wait, make_client
from watchoa_assets.inference.served.parameters import (
    WAYS_ROUND,
    options_of,
    refused_option,
    refused_parameter,
    texts_in,
    without,
)
from watchoa_assets.inference.served.responses import read_response
from watchoa_assets.inference.served.signatures import Form, signed_messages, wanted_form
from watchoa_assets.inference.served.unparsed import PARSE_CALLS

_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|maximum (model )?length|max_model_len", re.I)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|invalid_prompt|requires moderation|flagged_input", re.I)
_NO_IMAGES = re.compile(r"image|multi-?modal|vision|content.{0,40}string", re.I)
_NO_IMAGE_ROUTE = re.compile(r"support.{0,20}image", re.I)  # OpenRouter's 404
_NO_TOOLS = re.compile(r"(not|that) support tools?\b|--enable-auto-tool-choice|requires --jinja", re.I)
_OUT_OF_TOKENS = re.compile(r"could not finish the message because", re.I)  # OpenAI's 400 for a cut reply
_SHORTEST_SECRET = 8


class Endpoint:
    def __init__(self, config: ModelConfig, notices: list[str]) -> None:
        self._config = config
        self._notices = notices
        self.name = f"{public_name(config.model or '')} at {public_url(config.base_url or '')}"
        self._key = api_key(config)
        self._options = options_of(config)
        self._refused: set[str] = set()
        self._stand_in: Form | None = None
        self._lock = threading.Lock()
        self._reached = False
        self._client = make_client(config, self._key)

    def close(self) -> None:
        self._client.close()

    def ask(self, request: Request, parameters: Mapping[str, Any]) -> Completion:
        """The client retries with backoff, and honours Retry-After. What would fail every request is raised."""
        while True:
            with self._lock:
                refused, stand_in = frozenset(self._refused), self._stand_in
            messages = signed_messages(request.turns, stand_in)
            sent = {"model": self._config.model, "messages": messages, **without(parameters, refused)}
            try:
                response = self._client.chat.completions.with_raw_response.create(**sent, extra_body=self._options)
            except openai.APIStatusError as error:
                self._reached = True
                if _OUT_OF_TOKENS.search(error.response.text):
                    limit = parameters["max_tokens"]
                    answer = Completion(request.key, request.sample, "", (), "length", completion_tokens=limit)
                elif self._adapt(error, sent, stand_in):
                    continue
                else:
                    return self._rejected(request, error)
            except openai.APIConnectionError as error:
                return self._unanswered(request, error)
            else:
                self._reached = True
                answer = read_response(request, self._keyless(response.text), parameters, self._redacted)
            left_out = (refused & parameters.keys()) - {"max_tokens"}
            return msgspec.structs.replace(answer, refused=tuple(sorted(left_out)))

    def ollama_window(self) -> int | None:
        """How many tokens of context Ollama has loaded the model with, if it will say."""
        names = (self._config.model, f"{self._config.model}:latest")
        try:
            loaded: Any = self._client.get(urljoin(str(self._client.base_url), "../api/ps"), cast_to=object)
            return next((int(each["context_length"]) for each in loaded["models"] if each["name"] in names), None)
        except (openai.APIError, LookupError, TypeError, ValueError):
            return None

    def _adapt(self, error: openai.APIStatusError, sent: Mapping[str, Any], stand_in: Form | None) -> bool:
        """Note what to send differently, if the error says."""
        said = error.response.text
        if error.status_code not in (400, 422) or _TOO_LONG.search(said):
            return False
        with self._lock:
            if not stand_in and (form := wanted_form(said)):
                self._stand_in = form
                notify(self._notices, f"{self.name} wants thought signatures: logged calls are sent with a stand-in.")
                return True
            if name := refused_parameter(said, sent):
                self._refused.add(name)
                notify(self._notices, f"{self.name} refuses `{name}`: {WAYS_ROUND[name]}.")
        return name is not None

    def _rejected(self, request: Request, error: openai.APIStatusError) -> Completion:
        status, whole = error.status_code, error.response.text
        words = _words_of(error)
        said = " ".join(self._redacted(words).split())[:300]
        if status == 403 and _FILTERED.search(whole):  # a gateway's moderation, of this request alone
            return failed(request, f"the endpoint answered HTTP 403: {said}")
        if status in (401, 403):  # the server's words are left out, as they often quote part of the key
            fix = f"Check the key in {self._config.api_key_env}" if self._key else "Set api_key_env to a key's variable"
            raise ModelError(f"{self.name} denies access (HTTP {status}). {fix}.")
        if is_spent(error.response):
            raise RunStopped(f"The quota for {self.name} is spent. What finished is saved: add credit and run again.")
        if wait := long_wait(error.response):
            raise RunStopped(f"{self.name} asks for a wait of {wait:.0f} s. What finished is saved: run again then.")
        if _turns_images_away(request, status, said):
            notify(self._notices, f"{self.name} turns screenshots away, so it is asked without them: {said}")
            return failed(request, f"{CANNOT_SEE}: {said}")
        if _NO_TOOLS.search(said):
            raise ModelError(f"{self.name} takes no tools ({said}). To audit its calls, {PARSE_CALLS}.")
        if status in (404, 405):
            raise ModelError(f"{self.name} is not found ({said}). Check `model`, and that base_url ends as in /v1.")
        lasting = status in (400, 413, 422) and any(kind.search(whole) for kind in (_TOO_LONG, _FILTERED))
        if status in (400, 422) and not lasting and (option := refused_option(words, self._options)):
            raise ModelError(f"{self.name} refuses `{option}` ({said}). Correct or remove it in that model's settings.")
        return failed(request, f"the endpoint answered HTTP {status}: {said}", transient=not lasting)

    def _unanswered(self, request: Request, error: openai.APIConnectionError) -> Completion:
        connected = type(error.__cause__).__name__ != "ConnectTimeout"  # by name: the client changed its HTTP library
        if isinstance(error, openai.APITimeoutError) and connected:
            return failed(request, f"no response within {self._config.timeout_seconds:g} s", transient=True)
        if not self._reached:
            cause = self._redacted(str(error.__cause__ or error))
            raise ModelError(f"{self.name} cannot be reached: {cause}. Start the server, or correct base_url.")
        return failed(request, "the connection to the endpoint was lost", transient=True)

    def _redacted(self, error: str) -> str:
        for text in texts_in(json.loads(self._config.extra_body)):  # any of them may be a secret
            error = error.replace(text, HIDDEN) if len(text) >= _SHORTEST_SECRET else error
        return without_address(self._keyless(error), self._config.base_url or "", self._config.model or "")

    def _keyless(self, text: str) -> str:
        """A short key is a placeholder such as EMPTY, and may well be a word of a reply."""
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _words_of(error: openai.APIStatusError) -> str:
    """OpenRouter's own message says only that a provider failed."""
    match error.body:
        case {"metadata": {"raw": words}} | {"message": words} | {"detail": words} if words:
            return str(words)
    return error.response.text


def _turns_images_away(request: Request, status: int, said: str) -> bool:
    if not any(isinstance(turn, IllustratedTurn) for turn in request.turns):
        return False
    if status == 404:  # a model that is not found may have `vision` in its name
        return _NO_IMAGE_ROUTE.search(said) is not None
    return status in (400, 415, 422, 500) and _NO_IMAGES.search(said) is not None
