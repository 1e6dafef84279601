"""Contexts that are shaped like replay's, and what transformers' own loop makes of them."""

import random
from itertools import count

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import EngineConfig, GenerationConfig, ModelConfig
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.shop.replies import action_end

SHORT = GenerationConfig(max_new_tokens=12)
_WORDS = ["search", "click", "[SEP]", "Price", "socks", "size", "color", "Next", "shoes", "red", "靴", "Page"]


def episodes(count=3, steps=3, page_words=45):
    draw, requests = random.Random(0), []
    for episode in range(count):
        turns = [Turn("system", "You are web shopping.")]
        for step in range(steps):
            turns.append(Turn("user", " ".join(draw.choices(_WORDS, k=page_words))))
            reply = f"click[{draw.choice(_WORDS)}]"
            requests.append(Request(f"ctx_{episode}_{step}", tuple(turns), draft=Turn("assistant", reply)))
            turns.append(Turn("assistant", reply))
    return requests


def asking(text, key="ctx"):
    return Request(key, (Turn("user", text),))


def opened(folder, root, adapter=None, dtype="float32", **engine):
    config = ModelConfig(model=str(folder), adapter=adapter and str(adapter), dtype=dtype, device="cpu")
    return open_local(config, root, EngineConfig(**engine))


def tokens_of(backend, requests, settings=SHORT):
    return {(each.key, each.sample): list(each.tokens) for each in backend.generate(requests, settings)}


def plain_model(folder, adapter=None):
    from peft import PeftModel
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(folder)
    return PeftModel.from_pretrained(model, adapter) if adapter else model, AutoTokenizer.from_pretrained(folder)


def plain_prompt(tokenizer, turns):
    messages = [{"role": turn.role, "content": turn.content} for turn in turns]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")


def plain_loop(folder, requests, adapter=None, new_tokens=SHORT.max_new_tokens):
    model, tokenizer = plain_model(folder, adapter)
    replies = {}
    for request in requests:
        prompt = plain_prompt(tokenizer, request.turns)
        output = model.generate(**prompt, max_new_tokens=new_tokens, do_sample=False)
        replies[request.key, request.sample] = output[0, prompt["input_ids"].shape[1] :].tolist()
    return replies


def count_passes(backend):
    """A list that grows by the number of tokens in each forward pass."""
    counts = []
    backend.model.get_input_embeddings().register_forward_hook(lambda _, given, __: counts.append(given[0].numel()))
    return counts


def said(backend, text, tools=None, **settings):
    """The completion of a model whose head is rigged to say `text` and end its turn. Drafting must be off."""
    tokens, step = [*backend.tokenizer.encode(text, add_special_tokens=False), backend.tokenizer.eos_token_id], count()

    def rig(_, __, logits):
        logits[..., tokens[next(step)]] = 1e4

    with backend.model.lm_head.register_forward_hook(rig):
        settings = GenerationConfig(**{"max_new_tokens": 512} | settings)
        [completion] = backend.generate([asking("hi")], settings, action_end, tools)
    return completion
