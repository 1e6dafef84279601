"""Against llama.cpp's server. The model is random, so a grammar or a bias puts words in its mouth."""

import json

import pytest

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import Request
from watchoa_assets.judging.answers import plain_schema
from watchoa_assets.judging.own_actions import Action
from watchoa_assets.shop.model_judge import Opinion
from watchoa_assets.shop.replies import read_action
from watchoa_assets_tests.inference.asking import asking
from watchoa_assets_tests.inference.served import ask
from watchoa_assets_tests.servers import llama_server
from watchoa_assets_tests.tiny_models import CHAT_TEMPLATE, build_model, build_tokenizer

LONG = GenerationConfig(max_new_tokens=300)
THOUGHT = "{% if message.reasoning_content %}<think>{{ message.reasoning_content }}</think>{% endif %}"
THINKING = (
    CHAT_TEMPLATE.replace("{{ message.content }}", THOUGHT + "{{ message.content }}")
    + "{% if add_generation_prompt and enable_thinking is not false %}<think>{% endif %}"
)
END_TOKEN = 1
PLAINLY = {"enable_thinking": False}
# Each string and list is closed as soon as it may be.
TERSE = [['"', 40], ["]", 35], ["}", 30], ["{", 25], [" ", -20], ["\n", -20], ["\t", -20]]
MUSING = "I could say\nAction: click[Buy Now]\nbut that would not be what the shopper has asked me for."


@pytest.fixture(scope="module")
def call_token():
    return len(build_tokenizer())


@pytest.fixture(scope="module")
def url(call_token, tmp_path_factory):
    from benchmarks.llama_server import convert

    folder = build_model(tmp_path_factory.mktemp("model"), vocab_size=call_token + 1)
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokenizer["model"]["vocab"]["<tool_call>"] = call_token
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    convert(folder, folder / "model.gguf")
    with llama_server(folder / "model.gguf", "--chat-template", THINKING, "--jinja", "-c", 2048, "-np", 1) as url:
        yield url


def saying(text, **more):
    return {"grammar": f"root ::= {json.dumps(text)}", **more}


def test_a_call_is_read_after_a_history_of_calls(url, call_token):
    parameters = {"type": "object", "properties": {"value": {"enum": ["red"]}}, "required": ["value"]}
    tools = [{"type": "function", "function": {"name": "click_action", "description": "", "parameters": parameters}}]
    turns = (Turn("user", "hi"), Turn("assistant", "", (ToolCall("click_action", "{}"),)), Turn("tool", "ok"))
    body = {"logit_bias": [[END_TOKEN, 60], [call_token, 50], *TERSE], "tool_choice": "required"}
    [got] = ask(url, [Request("ctx", turns)], LONG, tools=tools, extra_body=body, chat_template_kwargs=PLAINLY)
    assert (got.finish_reason, read_action("", got.tool_calls)) == ("stop", Action("click", "red")), got


def test_a_judge_is_held_to_its_schema(url):
    [got] = ask(
        url,
        settings=LONG,
        schema=plain_schema(Opinion),
        extra_body={"logit_bias": TERSE, "reasoning_format": "none"},
        chat_template_kwargs=PLAINLY,
    )
    assert (got.refused, got.finish_reason) == ((), "stop"), got.text
    Opinion.model_validate_json(got.text)


@pytest.mark.parametrize("reasoning_format", ["deepseek", "none"])
def test_no_action_comes_from_a_thought_that_the_template_opened(url, reasoning_format):
    body = saying(f"{MUSING}</think>Action: click[red]", reasoning_format=reasoning_format)
    [whole] = ask(url, settings=LONG, extra_body=body)
    [cut] = ask(url, settings=GenerationConfig(max_new_tokens=45), extra_body=body)
    assert whole.reasoned == (reasoning_format == "deepseek")
    assert read_action(whole.text).argument == "red"
    assert (cut.finish_reason, read_action(cut.text)) == ("length", None)


def test_the_template_gets_its_options_and_a_bad_one_stops_the_run(url):
    [thinking], [plain] = (
        ask(url, extra_body=saying("ok"), chat_template_kwargs={"enable_thinking": each}) for each in (True, False)
    )
    assert plain.prompt_tokens < thinking.prompt_tokens
    with pytest.raises(ModelError, match="refuses `enable_thinking`"):
        ask(url, chat_template_kwargs={"enable_thinking": "no"})


def test_a_context_that_is_too_long_is_not_asked_again(url):
    [got] = ask(url, [asking("word " * 3000)])
    assert (got.finish_reason, got.transient) == ("error", False)
