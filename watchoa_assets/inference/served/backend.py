"""An endpoint as a `Backend`: a few episodes at a time, each in order, within the run's budget."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any

from watchoa_assets.core import ids
from watchoa_assets.core.chat import IllustratedTurn, Turn
from watchoa_assets.core.config import BudgetConfig, GenerationConfig, ModelConfig
from watchoa_assets.core.errors import ConfigError, ModelError, RunStopped, WatchoaError
from watchoa_assets.inference.backend import Completion, JsonSchema, Question, Request, Scores, StopRule, Tools
from watchoa_assets.inference.budget import Meter, current_meter
from watchoa_assets.inference.identity import Identity
from watchoa_assets.inference.messages import chains
from watchoa_assets.inference.served.asking import Asker
from watchoa_assets.inference.served.background import in_background
from watchoa_assets.inference.served.endpoint import Endpoint

_BYTES_PER_TOKEN = 3  # on the low side, for requests in flight and endpoints that report no usage
_IMAGE_TOKENS = 1_500
_EPISODES_BEFORE_GIVING_UP = 5

_Chain = deque[Request]


class ServedBackend:
    def __init__(self, config: ModelConfig, identity: Identity, budget: BudgetConfig) -> None:
        if budget.max_spend and None in (config.input_price, config.output_price):
            raise ConfigError(f"[budget] max_spend needs input_price and output_price for {config.model}; 0 if free.")
        self.identity = identity
        self.notices: list[str] = []
        self._config = config
        self._budget = budget
        self._meter = current_meter() if budget.max_tokens or budget.max_spend else Meter()
        self._endpoint = Endpoint(config, self.notices)
        self._asker = Asker(self._endpoint, self._send, self.notices)

    def close(self) -> None:
        self._endpoint.close()

    def generate(
        self,
        requests: Sequence[Request],
        settings: GenerationConfig,
        stop: StopRule | None = None,
        tools: Tools | None = None,
        schema: JsonSchema | None = None,
    ) -> Iterator[Completion]:
        def start(request: Request) -> Future[Completion]:
            return in_background(partial(self._asker.ask, request, settings, stop, request.tools or tools, schema))

        return self._drain(deque(map(deque, chains(requests))), start, settings.max_new_tokens)

    def score(self, questions: Sequence[Question], tools: Tools | None = None) -> Iterator[Scores]:
        raise ModelError(f"{self._endpoint.name} cannot score actions: only a local model gives their probabilities.")

    def _drain(
        self, waiting: deque[_Chain], start: Callable[[Request], Future[Completion]], longest: int
    ) -> Iterator[Completion]:
        """An episode's next context is sent once the one before it is answered, and so is in the server's cache.

        Whatever stops the run, the requests in flight are paid for, so they are awaited and handed over first.
        """
        flying: dict[Future[Completion], tuple[Request, _Chain]] = {}
        failing: dict[int, _Chain] = {}  # the episodes that have failed since the last answer
        stopped: WatchoaError | None = None
        while flying or (waiting and not stopped):
            while waiting and not stopped and len(flying) < self._config.concurrency:
                if reached := self._cap_reached([request for request, _ in flying.values()], longest):
                    stopped = None if flying else _over_budget(reached, sum(map(len, waiting)))
                    break
                chain = waiting.popleft()
                request = chain.popleft()
                flying[start(request)] = (request, chain)
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                _, chain = flying.pop(future)
                try:
                    completion = future.result()
                except WatchoaError as error:
                    stopped = stopped or error
                    continue
                yield completion
                waiting.extendleft([chain] if chain else [])
                failing = {**failing, id(chain): chain} if completion.transient else {}
                if len(failing) >= _EPISODES_BEFORE_GIVING_UP and waiting:
                    stopped = stopped or self._keeps_failing(completion)
        if stopped:
            raise stopped

    def _cap_reached(self, flying: Sequence[Request], longest: int) -> str | None:
        expected = self._meter.read()
        for request in flying:
            expected = expected.plus(self._config, _prompt_estimate(request), longest)
        return expected.cap_reached(self._budget)

    def _send(self, request: Request, parameters: Mapping[str, Any]) -> Completion:
        completion = self._endpoint.ask(request, parameters)
        if completion.prompt_tokens or completion.finish_reason != "error":
            written = completion.completion_tokens or _estimate([completion.text, completion.tool_calls])
            self._meter.add(self._config, completion.prompt_tokens or _prompt_estimate(request), written)
        return completion

    def _keeps_failing(self, last: Completion) -> RunStopped:
        return RunStopped(
            f"{self._endpoint.name} keeps failing; the last time, {last.error}. "
            "What finished is saved: run again once the endpoint works."
        )


def _over_budget(reached: str, left: int) -> RunStopped:
    return RunStopped(
        f"This run has used {reached}. What finished is saved: run again for the {left:,} requests left here, "
        "or raise the cap."
    )


def _prompt_estimate(request: Request) -> int:
    images = sum(len(turn.images) for turn in request.turns if isinstance(turn, IllustratedTurn))
    return (
        _estimate([Turn(turn.role, turn.content, turn.tool_calls) for turn in request.turns]) + images * _IMAGE_TOKENS
    )


def _estimate(content: object) -> int:
    return len(ids.canonical(content)) // _BYTES_PER_TOKEN
