import pytest

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.local.call_formats import reader_for
from watchoa_assets.inference.local.engine import Engine
from watchoa_assets.shop.actions import SHOP_TOOLS
from watchoa_assets.tools.calls import Call
from watchoa_assets_tests.inference.asking import SHORT, asking, count_passes, said
from watchoa_assets_tests.inference.real_templates import opened_with, prompter_of


def tool(name, **types):
    properties = {key: {"type": kind, "description": key} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"type": "function", "function": {"name": name, "description": "Does it.", "parameters": parameters}}


TOOLS = [tool("refund", order="string", amount="integer"), tool("hang_up")]
REFUND, HANG_UP = ToolCall("refund", '{"order": "0042", "amount": 7}'), ToolCall("hang_up", "{}")
_JSON = '<tool_call>\n{"name": "refund", "arguments": {"order": "0042", "amount": 7}}\n</tool_call>'
_XML = (
    "<tool_call>\n<function=refund>\n<parameter=order>\n0042\n</parameter>\n<parameter=amount>\n7\n</parameter>\n"
    "</function>\n</tool_call>"
)
WRITTEN = {  # the two calls above, as each model writes them
    "qwen2_5": (_JSON, '\n<tool_call>\n{"name": "hang_up", "arguments": {}}\n</tool_call>'),
    "qwen3_coder": (_XML, "\n<tool_call>\n<function=hang_up>\n</function>\n</tool_call>"),
    "gemma4": (
        '<|tool_call>call:refund{order:<|"|>0042<|"|>,amount:7}<tool_call|>',
        "<|tool_call>call:hang_up{}<tool_call|><|tool_response>",
    ),
    "llama3_1": (
        '<|python_tag|>{"name": "refund", "parameters": {"order": "0042", "amount": 7}}',
        '; {"name": "hang_up", "parameters": {}}',
    ),
}


def reader(name, tools=TOOLS):
    prompter = prompter_of(name)
    return reader_for(prompter.template, prompter.tokenizer, tools, name)


def is_malformed(call):
    return Call(call.name, call.arguments).arguments is None


@pytest.mark.parametrize("name", WRITTEN)
def test_every_call_is_read_and_the_next_prompt_shows_it_once(name, tiny, tmp_path):
    with opened_with(name, tiny, tmp_path) as backend:
        reply = said(backend, "At once.\n" + "".join(WRITTEN[name]), TOOLS)
        turns = [Turn("user", "hi"), Turn("assistant", reply.text, reply.tool_calls), *[Turn("tool", "Done.")] * 2]
        prompt = backend.tokenizer.decode(backend.encode(turns, tools=TOOLS))
    assert (reply.text, reply.tool_calls, reply.finish_reason) == ("At once.", (REFUND, HANG_UP), "stop")
    assert (prompt.count("0042"), prompt.count("Done.")) == (1, 2)


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3_coder"])
def test_a_logged_call_is_drafted_as_the_model_would_write_it(name, tiny, tmp_path, monkeypatch):
    replies = []
    monkeypatch.setattr(Engine, "decode", lambda _, given: replies.extend(given) or ())
    calls = (REFUND, ToolCall("refund", r'{"order": "\ud83d"}'))
    request = Request("ctx", (Turn("user", "hi"),), draft=Turn("assistant", "", calls))
    with opened_with(name, tiny, tmp_path) as backend:
        list(backend.generate([request], SHORT, tools=TOOLS))
        assert WRITTEN[name][0] in backend.tokenizer.decode(replies[0].draft)


@pytest.mark.parametrize(
    "name", ["qwen3", "qwen3_vl", "qwen3_5_think", "qwen3_8", "nemotron_3_nano", "gemma4_v10", "llama3_2"]
)
def test_other_models_of_those_forms_are_read_too(name):
    text = WRITTEN["llama3_1" if "llama" in name else "gemma4" if "gemma" in name else "qwen2_5"][0]
    text = _XML if name in ("qwen3_5_think", "qwen3_8", "nemotron_3_nano") else text
    assert reader(name).split(text) == ("", (REFUND,))


@pytest.mark.parametrize("name", WRITTEN)
def test_a_call_that_is_cut_anywhere_is_whole_or_malformed_and_spoils_no_earlier_one(name):
    read, (call, _) = reader(name), WRITTEN[name]
    for end in range(call.index(">") + 1, len(call)):
        earlier, *cut = (
            read.split(f"{call}\n{call[:end]}")[1] if name != "llama3_1" else (REFUND, *read.split(call[:end])[1])
        )
        assert earlier == REFUND
        assert cut, call[:end]
        assert all(each == REFUND or is_malformed(each) for each in cut), call[:end]


@pytest.mark.parametrize(
    ("name", "text", "called"),
    [
        ("qwen2_5", _JSON.replace('"0042"', "'0042'"), "refund"),
        ("qwen2_5", _JSON.replace('"arguments"', '"args"'), "refund"),
        ("qwen2_5", "<tool_call>[1]</tool_call>", "(unreadable)"),
        ("qwen2_5", "<tool_call></tool_call>", "(unreadable)"),
        ("qwen2_5", '```json\n{"name": "hang_up", "arguments": {}}\n```', "hang_up"),
        ("qwen2_5", _XML, "refund"),
        ("qwen3_coder", _JSON, "refund"),
        ("qwen3_coder", _XML.removeprefix("<tool_call>"), "refund"),
        ("qwen3_coder", _XML.replace("7\n</parameter>", "7"), "refund"),
        ("gemma4", "<|tool_call>call:refund{order:0042 7}<tool_call|>", "refund"),
        ("llama3_1", '<|python_tag|>refund.call(order="0042")', "(unreadable)"),
    ],
)
def test_a_malformed_call_stays_a_call_and_the_one_after_it_is_read(name, text, called):
    _, (first, second) = reader(name).split(f"{text}\n{WRITTEN[name][0]}")
    assert (first.name, is_malformed(first), second) == (called, True, REFUND)


def test_a_thought_holds_no_call_and_a_call_holds_no_thought():
    read, thought = reader("qwen3"), f"<think>Perhaps {_JSON}?</think>"
    assert read.split(f"{thought} No.\n") == (f"{thought} No.\n", ())
    assert read.split(f"{thought}\n{WRITTEN['qwen2_5'][1]}") == (thought, (HANG_UP,))
    for tag in ("<think>", "</think>", "<tool_call>"):
        assert read.split(_JSON.replace("0042", tag))[1] == (ToolCall("refund", REFUND.arguments.replace("0042", tag)),)
    [unfinished] = read.split(f"<think>{_JSON}")[1]
    assert is_malformed(unfinished)


def test_the_shops_stop_rule_cuts_off_no_call(tiny, tmp_path):
    call = '<tool_call>{"name": "click_action", "arguments": {"value": "Buy Now"}}</tool_call>'
    with opened_with("qwen2_5", tiny, tmp_path) as backend:
        assert len(said(backend, call * 2, SHOP_TOOLS).tool_calls) == 2
        assert said(backend, "Action: click[Buy Now] and on", SHOP_TOOLS).text == "Action: click[Buy Now]"
        assert said(backend, call * 2).text == call  # with no tools offered, it is text that the shop reads


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "does not show them") for name in ("phi4_mini", "smollm2", "gemma3", "deepseekv3")),
        *((name, "cannot read its calls") for name in ("gptoss", "glm4moe", "lfm2", "mistral_large_4")),
    ],
)
def test_a_model_whose_tools_would_be_lost_is_refused_before_it_is_asked(name, cause, tiny, tmp_path):
    with opened_with(name, tiny, tmp_path) as backend:
        passes = count_passes(backend)
        with pytest.raises(ModelError, match=f"{cause}.*give base_url"):
            list(backend.generate([asking("hi")], SHORT, tools=TOOLS))
    assert passes == []


def test_each_of_the_offered_tools_is_tried():
    assert reader("qwen2_5", [*TOOLS, tool("look-up")])
    with pytest.raises(ModelError, match="cannot read its calls of `look-up`"):
        reader("gemma4", [*TOOLS, tool("look-up")])
    with pytest.raises(ModelError, match="cannot show the tools"):
        reader("gptoss", [{"type": "function", "function": {"name": "undescribed"}}])


def test_a_tokenizers_own_response_template_is_used(tiny, tmp_path):
    calls = {
        "open_pattern": r"to=functions\.(?P<name>\w+)<\|channel\|>commentary json<\|message\|>",
        "close": "<|call|>",
        "content": "json",
        "transform": {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}},
    }
    own = {"start_anchor": "<|start|>assistant", "fields": {"tool_calls": calls}}
    thought = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    call = f" to=functions.refund<|channel|>commentary json<|message|>{REFUND.arguments}<|call|>"
    with opened_with("gptoss", tiny, tmp_path, own) as backend:
        reply = said(backend, thought + call, TOOLS)
    assert (reply.text, reply.tool_calls) == ("<think>Hm.</think>", (REFUND,))
