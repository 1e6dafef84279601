"""Which class loads a checkpoint. One that also takes images may have two, which name their weights differently."""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers import CONFIG_MAPPING, AutoModelForCausalLM, AutoModelForMultimodalLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES as _FOR_TEXT
from transformers.models.auto.modeling_auto import MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES as _MULTIMODAL

from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.layout import read_json
from watchoa_assets.inference.model_files import ModelFiles

# transformers renames a model's weights that were saved before it moved these parts, but not an adapter's.
_MOVED_PARTS = {
    r"^language_model\.lm_head\.": "lm_head.",
    r"^(?:language_model\.)?model\.(?=layers\.|embed_tokens\.)": "model.language_model.",
    r"^(?=visual\.|vision_tower\.|multi_modal_projector\.)": "model.",
}


def class_for(files: ModelFiles, asked: ModelConfig) -> Any:
    """The text model alone where transformers has one, unless the adapter was trained on the whole."""
    config = read_json(files.model / "config.json")
    kind = str(config.get("model_type"))
    if asked.trust_remote_code and "AutoModelForCausalLM" in config.get("auto_map", ()):
        return AutoModelForCausalLM
    if kind in _MULTIMODAL and _FOR_TEXT.get(kind) != _MULTIMODAL[kind]:
        if kind not in _FOR_TEXT or (files.adapter and _is_of_the_whole(files.adapter)):
            return AutoModelForMultimodalLM
    elif kind in CONFIG_MAPPING and kind not in _FOR_TEXT and "auto_map" not in config:
        raise ModelError(f"{asked.model} is a {kind} model, not a causal language model. Serve it, and give base_url.")
    return AutoModelForCausalLM


def renamings_for(model: Any) -> dict[str, str] | None:
    return _MOVED_PARTS if hasattr(model.base_model, "language_model") else None


def weight_names_in(adapter: Path) -> list[str]:
    if not (weights := adapter / "adapter_model.safetensors").is_file():
        return list(torch.load(adapter / "adapter_model.bin", map_location="meta", weights_only=True))
    with safe_open(weights, "pt") as saved:
        return list(saved.keys())


def _is_of_the_whole(adapter: Path) -> bool:
    parts = {part for name in weight_names_in(adapter) for part in name.split(".")}
    return not parts.isdisjoint(("language_model", "visual", "vision_model", "vision_tower"))
