"""Asking an endpoint as a stage does."""

from pathlib import Path

from watchoa_assets.core.config import BudgetConfig, Config, ModelConfig
from watchoa_assets.inference.opening import open_backend
from watchoa_assets.shop.replies import action_end
from watchoa_assets_tests.inference.asking import SHORT, asking
from watchoa_assets_tests.servers import scripted_server


def ask(url, requests=None, settings=SHORT, budget=None, got=None, tools=None, schema=None, **model):
    """Leaves in `got` what came before any error."""
    config = ModelConfig(**{"model": "agent", "base_url": url, "retries": 1, **model})
    got = [] if got is None else got
    with open_backend(config, Path(), Config(budget=BudgetConfig(**budget or {}))) as backend:
        got.extend(backend.generate(requests or [asking("hi")], settings, action_end, tools, schema))
    return got


def in_turn(*responses):
    remaining = iter(responses)
    return lambda _: next(remaining)


def completion_of(*responses, **asked):
    """What one request comes to, at an endpoint that gives just these responses."""
    with scripted_server(in_turn(*responses)) as server:
        [got] = ask(server.base_url, **asked)
    assert len(server.requests) == len(responses)
    return got


def call(arguments='{"value": "Buy Now"}', **more):
    return {"id": "x", "function": {"name": "click_action", "arguments": arguments}, **more}
