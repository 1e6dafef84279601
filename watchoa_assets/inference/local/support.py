"""Decides whether the fast engine can serve a model, by what its attention asks for and then by trying it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AttentionInterface

from watchoa_assets.inference.local.attention import Feed, attending, forward
from watchoa_assets.inference.local.families import as_tokens
from watchoa_assets.inference.local.lanes import Lane, LaneLayout

_SURVEY = "watchoa_survey"
_UNSUPPORTED_OPTIONS = {"softcap": "caps its attention scores", "s_aux": "has attention sinks"}
_NARROW_WINDOW = 4
_TOLERANCE = {torch.float32: 1e-3, torch.float16: 0.03, torch.bfloat16: 0.1}  # of the logits' norm


@dataclass(frozen=True)
class Supported:
    layout: LaneLayout
    windows: tuple[int | None, ...]  # each layer's sliding window


EngineSupport = Supported | str  # or why the model is not


def examine(model: Any) -> EngineSupport:
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    if kinds:
        return f"it has {min(kinds)} layers"
    if "longrope" in str(getattr(config, "rope_parameters", "")):
        return "its position encoding depends on the length of the input"
    if not model.is_backend_compatible():
        return "it does not use transformers' attention interface"
    try:
        fit = _survey(model, config)
        with _narrowed(model, config):
            narrow = _survey(model, config)
            agrees = isinstance(narrow, Supported) and _agrees(model, narrow)
        return fit if isinstance(fit, str) or agrees else "its logits differ when tokens are packed"
    except Exception as error:  # whatever an unknown architecture makes of packed tokens
        return f"it cannot take packed tokens ({type(error).__name__})"


@contextmanager
def _narrowed(model: Any, config: Any) -> Iterator[None]:
    """With its sliding windows a few tokens wide, since reading past a real one can take minutes."""
    holders = [each for each in (config, *model.modules()) if isinstance(getattr(each, "sliding_window", None), int)]
    widths = [each.sliding_window for each in holders]
    try:
        for holder, width in zip(holders, widths, strict=True):
            holder.sliding_window = min(width, _NARROW_WINDOW)
        yield
    finally:
        for holder, width in zip(holders, widths, strict=True):
            holder.sliding_window = width


def _survey(model: Any, config: Any) -> EngineSupport:
    """Run two tokens through the model, and note what each layer hands to attention."""
    shapes: list[tuple[int, int]] = []
    asked: list[dict[str, Any]] = []

    def note(_: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *__: Any, **options: Any) -> Any:
        shapes.extend((state.shape[1], state.shape[3]) for state in (key, value))
        asked.append(options)
        return query.new_zeros(1, query.shape[2], query.shape[1], value.shape[3]), None

    AttentionInterface.register(_SURVEY, note)
    with torch.inference_mode(), attending(model, _SURVEY):
        model(input_ids=torch.tensor([[1, 2]], device=model.device), use_cache=False)
    for option, reason in _UNSUPPORTED_OPTIONS.items():
        if any(options.get(option) is not None for options in asked):
            return f"it {reason}"
    if len(asked) != config.num_hidden_layers:
        return "not all its layers are attention layers"
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * len(asked)
    declared = [getattr(config, "sliding_window", None) if kind == "sliding_attention" else None for kind in kinds]
    windows = tuple(options.get("sliding_window", window) for options, window in zip(asked, declared, strict=True))
    return Supported(LaneLayout(tuple(shapes), model.dtype, model.device), windows)


def _agrees(model: Any, fit: Supported) -> bool:
    """Two branches off a cached trunk that is longer than any window, against the ordinary pass over the second."""
    fork = 2 + max(_NARROW_WINDOW, *(window or 0 for window in fit.windows))
    trunk, first, second = [3 + place % 8 for place in range(fork + 2)], [11, 12], [13, 14, 15]
    lane = Lane(None, as_tokens(trunk), len(first + second), fit.layout)
    forward(model, fit.windows, [Feed(lane, 0, (), trunk, range(len(trunk)))], ())
    feeds = [Feed(lane, len(trunk), (), first, lane.take(2)), Feed(lane, fork, (), second, lane.take(3))]
    packed = forward(model, fit.windows, feeds, [2, 3, 4]).float()
    with torch.inference_mode():
        plain = model(input_ids=torch.tensor([trunk[:fork] + second], device=model.device)).logits[0, fork:].float()
    return packed.shape == plain.shape and bool((packed - plain).norm() <= _TOLERANCE[model.dtype] * plain.norm())
