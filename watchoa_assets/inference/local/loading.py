"""Loads a base model and its adapters, and refuses any that would load as something other than what was saved."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig
from transformers.utils import logging as transformers_logging

from watchoa_assets.core import ids
from watchoa_assets.core.config import ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.identity import Identity
from watchoa_assets.inference.layout import read_json
from watchoa_assets.inference.local.lanes import LaneCache
from watchoa_assets.inference.local.linear import speed_up
from watchoa_assets.inference.local.lower_layers import LowerLayers
from watchoa_assets.inference.local.model_class import class_for, renamings_for, weight_names_in
from watchoa_assets.inference.local.support import EngineSupport, examine
from watchoa_assets.inference.model_files import ModelFiles


class Base:
    """A loaded model, the adapters that have been put on it, and the prefixes that any of them has read."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.defaults: GenerationConfig = model.generation_config
        model.generation_config = GenerationConfig()  # `reply` applies the defaults that count, on either engine
        self.fit: EngineSupport = examine(model)
        self.lanes = LaneCache()
        self.lower_layers = LowerLayers(model)
        self._peft: Any = None
        self._loaded: set[str] = set()
        self._active: str | None = None

    def add_adapter(self, name: str, folder: Path, label: str) -> None:
        if name in self._loaded:
            return
        from peft import PeftConfig, PeftModel

        self.use(next(iter(self._loaded), None))  # PEFT adds to a model whose adapters are enabled
        with explained(f"The adapter {label} does not fit its base model"):
            config = PeftConfig.from_pretrained(str(folder))
            if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
                raise ModelError(f"The adapter {label} acts on the prompt, not the weights. Serve it; give base_url.")
            config.inference_mode = True
            self._active = name
            if self._peft is None:
                self._peft = PeftModel(self.model, config, adapter_name=name)
            elif name not in self._peft.peft_config:
                self._peft.add_adapter(name, config)
            result = self._peft.load_adapter(
                str(folder), name, torch_device=str(self.model.device), key_mapping=renamings_for(self.model)
            )
        if strays := [*result.missing_keys, *result.unexpected_keys]:
            raise ModelError(
                f"The adapter {label} does not fit its base model: {len(strays)} weights are missing or have no place, "
                f"such as {strays[0].replace(f'.{name}', '')}. Set `model` to the base that it was trained on."
            )
        self._loaded.add(name)
        self.lower_layers.note(name)
        self._active = ""  # unknown, so the next `use` sets it
        self.model.eval()

    def use(self, adapter: str | None) -> None:
        if self._peft is None or adapter == self._active:
            return
        if adapter is None:
            self._peft.base_model.disable_adapter_layers()
        else:
            self._peft.base_model.enable_adapter_layers()
            self._peft.set_adapter(adapter)
        self._active = adapter

    def unload(self) -> None:
        """Let go of the memory, even though a closed backend still refers to this object."""
        self.model = self._peft = None
        self.lanes = LaneCache()
        del self.lower_layers


def base_key(files: ModelFiles, config: ModelConfig, identity: Identity) -> str:
    parts = ["weights", "config", "code", "dtype"]
    if files.adapter and _alters_base(files.adapter):
        parts.append("adapter")
    with explained(f"The adapter {config.adapter} cannot be read"):
        loader = class_for(files, config).__name__
    return ids.make_id("base", [config.device, loader, *map(identity.facts.get, parts)])


def load_base(files: ModelFiles, config: ModelConfig) -> Base:
    device = _device(config.device)
    with explained(f"The model {config.model} cannot be loaded"):
        loaded: Any = class_for(files, config).from_pretrained(
            files.model,
            dtype=getattr(torch, config.dtype),
            device_map=device,
            trust_remote_code=config.trust_remote_code,
            output_loading_info=True,
        )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise ModelError(
                f"The model {config.model} lacks {len(missing)} weights, such as {missing[0]}, which would be random. "
                "Save it again as a causal language model."
            )
        if device.type == "cpu" and config.dtype == "float32":
            speed_up(model, weights_are_final=not (files.adapter and _alters_base(files.adapter)))
        return Base(model.eval().requires_grad_(False))


@contextmanager
def explained(failure: str) -> Iterator[None]:
    """Loading fails in a dozen libraries, each with errors of its own. Their warnings are replaced by our checks."""
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ModelError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            raise ModelError(
                f"{failure}: it has code of its own. Read it, then set trust_remote_code = true."
            ) from error
        cause = " ".join(str(error).split())[:400]
        raise ModelError(f"{failure}: {cause} ({type(error).__name__}). Check that its files are right.") from error
    finally:
        transformers_logging.set_verbosity(verbosity)


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f'device = "{name}" is not available here. Use "auto", or "cpu".') from error


def _alters_base(adapter: Path) -> bool:
    """Some adapters change biases, embeddings or the weights that they start from. Those get their own base."""
    config = read_json(adapter / "adapter_config.json")
    weights = adapter / "adapter_model.safetensors"
    if config.get("init_lora_weights", True) not in (True, False, "gaussian") or config.get("layer_replication"):
        return True
    if config.get("peft_type") != "LORA" or config.get("target_parameters") or not weights.is_file():
        return True
    with explained(f"{weights} cannot be read"):
        return not all(".lora_" in name for name in weight_names_in(adapter))
