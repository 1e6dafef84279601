"""What a run has used of endpoints, against the cap in [budget]."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

from watchoa_assets.core.config import BudgetConfig, ModelConfig

_adding = Lock()  # each request is counted by its own thread


@dataclass
class Usage:
    tokens: int = 0
    spend: float = 0.0

    def add(self, model: ModelConfig, prompt_tokens: int, completion_tokens: int) -> None:
        cost = (prompt_tokens * (model.input_price or 0) + completion_tokens * (model.output_price or 0)) / 1e6
        with _adding:
            self.tokens += prompt_tokens + completion_tokens
            self.spend += cost

    def cap_reached(self, budget: BudgetConfig) -> str | None:
        if budget.max_tokens and self.tokens >= budget.max_tokens:
            return f"{self.tokens:,} tokens, and [budget] max_tokens is {budget.max_tokens:,}"
        if budget.max_spend and self.spend >= budget.max_spend:
            return f"{self.spend:.4g} in spend, and [budget] max_spend is {budget.max_spend:g}"
        return None


_shared: list[Usage] = []


@contextmanager
def shared_budget() -> Iterator[Usage]:
    """Every endpoint that is opened within this counts against one cap."""
    _shared.append(current_usage())
    try:
        yield _shared[-1]
    finally:
        _shared.pop()


def current_usage() -> Usage:
    return _shared[-1] if _shared else Usage()
