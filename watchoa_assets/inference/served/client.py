"""The OpenAI client, set up for any server: which key and headers it sends, and what it does not retry."""

import os
import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.inference.served.deadline import TimedClient

_SPENT_QUOTA = re.compile(r"insufficient_quota|exceeded your current quota|billing_hard_limit|credit balance", re.I)
_CONNECT_SECONDS = 10
_LONGEST_WAIT_SECONDS = 60


class _Client(TimedClient):
    def send(self, request: Any, **options: Any) -> Any:
        """The OpenAI client retries every 429, unless this header says not to."""
        response = super().send(request, **options)
        if response.status_code >= 400 and (is_spent(response) or long_wait(response)):
            response.headers["x-should-retry"] = "false"
        return response


def make_client(config: ModelConfig, key: str) -> openai.OpenAI:
    address = urlsplit(config.base_url or "")
    return openai.OpenAI(
        base_url=address._replace(query="").geturl(),
        default_query=dict(parse_qsl(address.query)),
        api_key=key or "none",  # or the client would send OPENAI_API_KEY to whatever server this is
        default_headers=_own_headers(config, key),
        max_retries=config.retries,
        timeout=openai.Timeout(config.timeout_seconds, connect=min(config.timeout_seconds / 2, _CONNECT_SECONDS)),
        http_client=_Client(config.timeout_seconds),
    )


def _own_headers(config: ModelConfig, key: str) -> dict[str, Any]:
    """The client takes headers from the environment. They belong with OpenAI's key, and go nowhere else."""
    if config.api_key_env == "OPENAI_API_KEY":
        return {}
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    withheld = dict.fromkeys(filter(None, ["OpenAI-Organization", "OpenAI-Project", *custom]), openai.omit)
    return {**withheld, "Authorization": f"Bearer {key or 'none'}"}


def api_key(config: ModelConfig) -> str:
    if not config.api_key_env:
        return ""
    key = os.environ.get(config.api_key_env, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ConfigError(f"{config.model} needs a key, and the variable {config.api_key_env} holds none. Export it.")
    return key


def is_spent(response: Any) -> bool:
    """Gemini words a limit for each minute as a spent quota, and names it in the details."""
    passing = "PerMinute" in response.text and "PerDay" not in response.text
    return bool(response.status_code == 402 or (_SPENT_QUOTA.search(response.text) and not passing))


def long_wait(response: Any) -> float | None:
    """Retry-After is a number of seconds, or a date."""
    header = response.headers.get("retry-after", "")
    try:
        wait = mktime_tz(date) - time.time() if (date := parsedate_tz(header)) else float(header)
    except (ValueError, OverflowError):
        return None
    return wait if wait > _LONGEST_WAIT_SECONDS else None
