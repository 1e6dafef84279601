"""One forward pass over tokens from many branches, packed in a row with no padding.

The model runs its own forward pass. Only attention is ours, through transformers' attention interface: it stores each
token's keys and values in its lane, and lets the token see its part of the trunk and its own branch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from watchoa_assets.inference.local.lanes import Lane
from watchoa_assets.inference.local.spans import Sight, Span, attend_in_spans, can_merge, spans_of

NAME = "watchoa_lanes"
_PACKED_HEADS_BELOW = 128  # queries


@dataclass(frozen=True)
class Feed:
    """Tokens that continue a branch, which is the first `shared` tokens of its lane's trunk and then `earlier`."""

    lane: Lane
    shared: int
    earlier: Sequence[int]  # slots
    tokens: Sequence[int]
    slots: Sequence[int]

    @property
    def positions(self) -> range:
        start = self.shared + len(self.earlier)
        return range(start, start + len(self.tokens))


class _Block:
    """The consecutive feeds of one lane."""

    def __init__(self, feeds: list[Feed], start: int, device: torch.device) -> None:
        self.lane = feeds[0].lane
        slots = [slot for feed in feeds for slot in feed.slots]
        self.rows = slice(start, start + len(slots))
        self.slots = torch.tensor(slots, device=device)
        self.positions = np.array([position for feed in feeds for position in feed.positions])
        self.lane.positions[slots] = self.positions
        self.reach = 1 + max(max([*feed.earlier, *feed.slots]) for feed in feeds)
        self.visible = np.zeros((len(slots), self.reach), dtype=bool)
        row = 0
        for feed in feeds:
            rows = self.visible[row : (row := row + len(feed.slots))]
            rows[:, : feed.shared] = True
            rows[:, list(feed.earlier)] = True
            rows[:, list(feed.slots)] = np.tri(len(feed.slots), dtype=bool)
        self._masks: dict[tuple[int | None, int], torch.Tensor] = {}

    def sight(self, window: int | None) -> Sight:
        visible = self.visible
        if window:
            visible = visible & (self.lane.positions[: self.reach] > self.positions[:, None] - window)
        return Sight(self.lane, self.rows, visible)

    def mask(self, window: int | None, repeats: int, like: torch.Tensor) -> torch.Tensor:
        if (window, repeats) not in self._masks:
            additive = np.where(np.tile(self.sight(window).visible, (repeats, 1)), np.float32(0), np.float32("-inf"))
            self._masks[window, repeats] = torch.from_numpy(additive).to(like)
        return self._masks[window, repeats]

    def attend(self, query: torch.Tensor, layer: int, window: int | None, scale: float | None) -> torch.Tensor:
        keys, values = (state[:, :, : self.reach] for state in self.lane.states[2 * layer : 2 * layer + 2])
        _, heads, count, width = query.shape
        repeats = heads // keys.shape[1]
        if count >= _PACKED_HEADS_BELOW and query.is_cpu:
            return torch.nn.functional.scaled_dot_product_attention(
                query, keys, values, self.mask(window, 1, query), scale=scale, enable_gqa=True
            )
        # Heads that share keys go in as more queries of one head, so that the keys are read once.
        packed = query.reshape(1, -1, repeats * count, width)
        mask = self.mask(window, repeats, query)
        output = torch.nn.functional.scaled_dot_product_attention(packed, keys, values, mask, scale=scale)
        return output.reshape(1, heads, count, -1)


@dataclass
class _Pass:
    blocks: list[_Block]
    windows: Sequence[int | None]
    needs_logits: bool
    layer: int = 0
    _spans: dict[int | None, list[Span]] = field(default_factory=dict)

    def spans(self, window: int | None) -> list[Span]:
        if window not in self._spans:
            self._spans[window] = spans_of([block.sight(window) for block in self.blocks])
        return self._spans[window]


class _Stored(Exception):
    """The last layer's keys and values are in, and nothing that follows them is wanted."""


_current: ContextVar[_Pass] = ContextVar("pass")


def forward(
    model: Any, windows: Sequence[int | None], feeds: Sequence[Feed], rows: Sequence[int], skipped: int = 0
) -> torch.Tensor:
    """Run the feeds, and give the logits that follow the tokens at `rows`."""
    blocks: list[_Block] = []
    for _, group in groupby(feeds, key=lambda feed: feed.lane):
        blocks.append(_Block(list(group), blocks[-1].rows.stop if blocks else 0, model.device))
    token = _current.set(_Pass(blocks, windows, bool(rows), skipped))
    try:
        with torch.inference_mode(), attending(model, NAME), suppress(_Stored):
            logits: torch.Tensor = model(
                input_ids=torch.tensor([[token for feed in feeds for token in feed.tokens]], device=model.device),
                position_ids=torch.tensor([[at for feed in feeds for at in feed.positions]], device=model.device),
                logits_to_keep=torch.tensor(rows, dtype=torch.long, device=model.device),
                use_cache=False,
            ).logits[0]
            return logits
        return torch.empty(0)
    finally:
        _current.reset(token)


@contextmanager
def attending(model: Any, implementation: str) -> Iterator[None]:
    """Outside this, the model is an ordinary one, which others may call as usual."""
    usual = model.config._attn_implementation
    model.config._attn_implementation = implementation
    try:
        yield
    finally:
        model.config._attn_implementation = usual


def _attend(
    module: torch.nn.Module, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *_: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    current = _current.get()
    layer, current.layer = current.layer, current.layer + 1
    for block in current.blocks:
        block.lane.states[2 * layer].index_copy_(2, block.slots, key[:, :, block.rows])
        block.lane.states[2 * layer + 1].index_copy_(2, block.slots, value[:, :, block.rows])
    if not current.needs_logits and current.layer == len(current.windows):
        raise _Stored
    window, scale = current.windows[layer], options.get("scaling")
    if can_merge(query, value) and (spans := current.spans(window)):
        return attend_in_spans(query, spans, layer, scale).transpose(1, 2).contiguous(), None
    outputs = [block.attend(query[:, :, block.rows], layer, window, scale).transpose(1, 2) for block in current.blocks]
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(NAME, _attend)
