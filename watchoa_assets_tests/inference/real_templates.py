"""The chat templates of real models, as TRL ships them, on a tiny tokenizer that has their special tokens."""

import json
import re
import shutil
from copy import deepcopy
from functools import cache
from importlib.metadata import distribution

from watchoa_assets.core.config import EngineConfig, ModelConfig
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.inference.local.prompts import Prompter
from watchoa_assets_tests.tiny_models import build_tokenizer

_FOLDER = distribution("trl").locate_file("trl/chat_templates")
NAMES = sorted(path.stem for path in _FOLDER.glob("*.jinja") if not path.stem.endswith("_training"))
_CONTROL_TOKEN = re.compile(r'<\|[\w"]+\|?>|<\w+\|>|</?(?:think|tool_call)>|\[/?THINK\]')
_plain_tokenizer = cache(build_tokenizer)


def tokenizer_of(name):
    """Every mark is a special token here, which is the harder case: plain decoding drops those."""
    tokenizer = deepcopy(_plain_tokenizer())
    tokenizer.eos_token = "<|turn|>"  # for gpt-oss, `<|end|>` ends only a thought
    tokenizer.chat_template = (_FOLDER / f"{name}.jinja").read_text(encoding="utf-8")
    marks = {*_CONTROL_TOKEN.findall(tokenizer.chat_template), "<|python_tag|>"}
    tokenizer.add_tokens(sorted(marks), special_tokens=True)
    return tokenizer


def prompter_of(name, reasoning_effort=None, **options):
    config = ModelConfig(model=name, reasoning_effort=reasoning_effort, chat_template_kwargs=json.dumps(options))
    return Prompter(tokenizer_of(name), config)


def opened_with(name, tiny, folder, response_template=None, **config):
    """A tiny model behind a real template."""
    model, tokenizer = shutil.copytree(tiny(vocab_size=512, eos_token_id=2), folder / name), tokenizer_of(name)
    tokenizer.response_template = response_template
    tokenizer.save_pretrained(model)
    return open_local(ModelConfig(model=str(model), device="cpu", **config), folder, EngineConfig(drafting=False))
