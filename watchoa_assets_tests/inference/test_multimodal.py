"""Checkpoints of a class that also takes images, asked with text."""

import json
import shutil
from functools import cache

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from watchoa_assets.core.errors import ModelError
from watchoa_assets_tests.inference.asking import SHORT, episodes, opened, plain_prompt, tokens_of
from watchoa_assets_tests.tiny_models import ARCHITECTURES, CHAT_TEMPLATE, build_tokenizer

_TEXT = {**ARCHITECTURES["llama"][1], "vocab_size": 512, "initializer_range": 0.3, "bos_token_id": 0, "eos_token_id": 1}
_QWEN_ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1], "partial_rotary_factor": 1.0}
_QWEN_EYE = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
_LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 2}
PARTS = {
    "qwen2_5_vl": ({"rope_parameters": _QWEN_ROPE}, _QWEN_EYE),
    "qwen3_5": (
        {"rope_parameters": _QWEN_ROPE, "layer_types": ["linear_attention", "full_attention"], **_LINEAR},
        _QWEN_EYE,
    ),
    "mistral3": ({}, {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}),
}
REQUESTS = episodes(1, 2, page_words=10)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @cache
    def save(kind):
        folder, (text, vision) = tmp_path_factory.mktemp(kind), PARTS[kind]
        torch.manual_seed(0)
        config = AutoConfig.for_model(kind, text_config=_TEXT | text, vision_config=vision, tie_word_embeddings=False)
        AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
        build_tokenizer().save_pretrained(folder)
        return folder

    return save


def replies_of(model):
    tokenizer, replies = build_tokenizer(), {}
    for request in REQUESTS:
        prompt = plain_prompt(tokenizer, request.turns)
        output = model.generate(**prompt, max_new_tokens=SHORT.max_new_tokens, do_sample=False)
        replies[request.key, 0] = output[0, prompt["input_ids"].shape[1] :].tolist()
    return replies


def adapted(model, folder):
    torch.manual_seed(0)
    model = get_peft_model(model, LoraConfig(lora_alpha=32, target_modules="all-linear", init_lora_weights=False))
    model.save_pretrained(folder)
    return model


@pytest.mark.parametrize(
    ("kind", "trained_as"),
    [*((kind, AutoModelForImageTextToText) for kind in PARTS), ("qwen3_5", AutoModelForCausalLM)],
)
def test_a_model_and_its_lora_reply_as_in_transformers(kind, trained_as, saved, tmp_path):
    model = trained_as.from_pretrained(saved(kind))
    alone, with_lora = replies_of(model), replies_of(adapted(model, tmp_path / "lora"))
    with opened(saved(kind), tmp_path) as parent, opened(saved(kind), tmp_path, tmp_path / "lora") as child:
        assert tokens_of(parent, REQUESTS) == alone != with_lora == tokens_of(child, REQUESTS)
        assert bool(child.notices) == (kind == "qwen3_5")  # only linear attention is kept off the fast engine


@pytest.mark.parametrize(("kind", "old_name"), [("qwen2_5_vl", "model."), ("mistral3", "language_model.model.")])
def test_a_lora_that_an_older_transformers_saved_finds_its_layers(kind, old_name, saved, tmp_path):
    expected = replies_of(adapted(AutoModelForImageTextToText.from_pretrained(saved(kind)), tmp_path / "lora"))
    file, prefix = tmp_path / "lora" / "adapter_model.safetensors", "base_model.model."
    weights = {
        name.replace(f"{prefix}model.", prefix).replace("language_model.", old_name): weight.clone()
        for name, weight in load_file(file).items()
    }
    save_file(weights, file)
    with opened(saved(kind), tmp_path, tmp_path / "lora") as backend:
        assert tokens_of(backend, REQUESTS) == expected


def test_a_template_that_was_saved_for_the_processor_is_used(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": CHAT_TEMPLATE}))
    with opened(folder, tmp_path) as backend:
        assert "<|turn|>assistant" in backend.tokenizer.decode(backend.encode(REQUESTS[0].turns))


def test_a_model_that_continues_no_text_is_refused_as_that(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    (folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(ModelError, match="a t5 model, not a causal language model"), opened(folder, tmp_path):
        pass
