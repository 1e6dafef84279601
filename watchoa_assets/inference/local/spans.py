"""Attention in spans of keys, which are merged exactly by their log-sum-exp.

Torch's CPU kernel computes every score, and adds the mask to it. But most of a long lane needs no mask, the reply to an
early context sees only its start, and lanes that start alike, as with a schema of tools, can read one copy together.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from watchoa_assets.inference.local.families import common_length
from watchoa_assets.inference.local.lanes import Lane

_GRAIN = 512  # keys, as many as the kernel takes at a time
_WORTH_CUTTING = 2**18  # scores of one head; with fewer, merging costs more than it saves
_HIDDEN = np.float32(-1e30)  # finite, so that a query that sees nothing of a span gives it no weight
# The only kernel that gives the log-sum-exp. It is private, so a later torch may drop it.
_KERNEL = getattr(torch.ops.aten, "_scaled_dot_product_flash_attention_for_cpu", None)


class Sight(NamedTuple):
    """Which slots of their lane some queries see."""

    lane: Lane
    rows: slice
    visible: NDArray[np.bool_]


class Span(NamedTuple):
    lane: Lane
    rows: slice
    slots: slice
    mask: torch.Tensor | None


def can_merge(query: torch.Tensor, value: torch.Tensor) -> bool:
    return _KERNEL is not None and query.is_cpu and query.dtype == torch.float32 and query.shape[3] == value.shape[3]


def spans_of(sights: Sequence[Sight]) -> list[Span]:
    """They cover all that is visible. There are none if they would save no time."""
    common = _seen_by_all(sights) if len(sights) > 1 else 0
    if common < _GRAIN and all(sight.visible.size < _WORTH_CUTTING for sight in sights):
        return []
    together = [Span(sights[0].lane, slice(None), slice(common), None)] if common else []
    return together + [span for sight in sights for span in _cut(sight, common)]


def _seen_by_all(sights: Sequence[Sight]) -> int:
    """How many first slots hold the same tokens in every lane, and are visible to every query."""
    same = min(common_length(sights[0].lane.trunk, sight.lane.trunk) for sight in sights)
    return min(int(np.append(sight.visible[:, :same].all(axis=0), False).argmin()) for sight in sights)


def _cut(sight: Sight, start: int) -> Iterator[Span]:
    """A span for each run of slots that the same queries read."""
    lane, rows, visible = sight
    reach = visible.shape[1]
    grain = _GRAIN if visible.size >= _WORTH_CUTTING else reach

    def readers(slot: int) -> tuple[int, int, bool] | None:
        seen = visible[:, slot : slot + grain]
        if not len(found := np.flatnonzero(seen.any(axis=1))):
            return None
        first, end = int(found[0]), int(found[-1]) + 1
        return first, end, bool(seen[first:end].all())

    for reading, run in groupby(range(start, reach, grain), key=readers):
        if reading:
            (first, end, whole), starts = reading, list(run)
            slots = slice(starts[0], min(starts[-1] + grain, reach))
            mask = None if whole else torch.from_numpy(np.where(visible[first:end, slots], np.float32(0), _HIDDEN))
            yield Span(lane, slice(rows.start + first, rows.start + end), slots, mask)


def attend_in_spans(query: torch.Tensor, spans: Sequence[Span], layer: int, scale: float | None) -> torch.Tensor:
    assert _KERNEL is not None
    groups = spans[0].lane.states[2 * layer].shape[1]
    query = query[0].unflatten(0, (groups, -1))  # a batch for each group of heads that share keys
    output, total = torch.zeros_like(query), query.new_full(query.shape[:-1], -torch.inf)
    for lane, rows, slots, mask in spans:
        states = (state[0, :, None, slots] for state in lane.states[2 * layer : 2 * layer + 2])
        keys, values = (state.expand(-1, query.shape[1], -1, -1) for state in states)
        part, weight = _KERNEL(query[:, :, rows], keys, values, attn_mask=mask, scale=scale)
        before = total[:, :, rows]
        output[:, :, rows].lerp_(part, (weight - before).sigmoid_()[..., None])
        torch.logaddexp(before, weight, out=before)
    return output.flatten(0, 1)[None]
