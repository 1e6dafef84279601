"""What a run has used of endpoints, against the cap in [budget]."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from filelock import FileLock

from watchoa_assets.core.config import BudgetConfig, ModelConfig
from watchoa_assets.core.whole_files import replacing


class Usage(NamedTuple):
    tokens: int = 0
    spend: float = 0.0

    def plus(self, model: ModelConfig, prompt_tokens: int, completion_tokens: int) -> "Usage":
        cost = (prompt_tokens * (model.input_price or 0) + completion_tokens * (model.output_price or 0)) / 1e6
        return Usage(self.tokens + prompt_tokens + completion_tokens, self.spend + cost)

    def cap_reached(self, budget: BudgetConfig) -> str | None:
        if budget.max_tokens and self.tokens >= budget.max_tokens:
            return f"{self.tokens:,} tokens, and [budget] max_tokens is {budget.max_tokens:,}"
        if budget.max_spend and self.spend >= budget.max_spend:
            return f"{self.spend:.4g} in spend, and [budget] max_spend is {budget.max_spend:g}"
        return None


class Meter:
    """Counts the requests of all threads. With a file it also counts those that other processes have had answered."""

    def __init__(self, file: Path | None = None) -> None:
        self._file, self._usage, self._adding = file, Usage(), Lock()

    def read(self) -> Usage:
        return Usage(*json.loads(self._file.read_bytes())) if self._file and self._file.exists() else self._usage

    def add(self, model: ModelConfig, prompt_tokens: int, completion_tokens: int) -> None:
        with self._adding, FileLock(f"{self._file}.lock") if self._file else nullcontext():
            self._usage = self.read().plus(model, prompt_tokens, completion_tokens)
            if self._file:
                with replacing(self._file) as draft:
                    draft.write_text(json.dumps(self._usage))


_shared: list[Meter] = []


@contextmanager
def shared_budget(file: Path | None = None) -> Iterator[None]:
    """Every endpoint that is opened within this counts against one cap."""
    _shared.append(Meter(file) if file else current_meter())
    try:
        yield
    finally:
        _shared.pop()


def current_meter() -> Meter:
    return _shared[-1] if _shared else Meter()
