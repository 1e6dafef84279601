import pytest

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.errors import ModelError
from watchoa_assets.shop.actions import SHOP_TOOLS
from watchoa_assets_tests.inference.asking import SHORT, asking, opened, said
from watchoa_assets_tests.tiny_models import CHAT_TEMPLATE

NO_TOOLS = "{% for message in messages %}{{ message.role }}: {{ message.content }}\n{% endfor %}assistant:"
CALL = '<tool_call>{"name": "click_action", "arguments": {"value": "Buy Now"}}</tool_call>'


@pytest.fixture
def reply_of(tiny, tmp_path):
    """The completion of a model whose head is rigged to say `text` and end its turn."""

    def complete(text, template=CHAT_TEMPLATE, **settings):
        with opened(tiny(chat_template=template), tmp_path, drafting=False) as backend:
            return said(backend, text, **settings)

    return complete


def test_the_start_token_is_there_once_when_template_and_tokenizer_both_add_it(tiny, tmp_path):
    with opened(tiny(), tmp_path) as backend:
        assert backend.tokenizer.encode("hi")[0] == backend.tokenizer.bos_token_id
        prompt = backend.encode(asking("hi").turns)
        [completion] = backend.generate([asking("hi")], SHORT)
    assert prompt.count(backend.tokenizer.bos_token_id) == 1
    assert completion.prompt_tokens == len(prompt)


def test_a_reply_stops_at_the_end_of_its_action_unless_told_to_run_on(reply_of):
    text = "Action: click[Buy Now]\nAnd then I would rest."
    stopped, whole = reply_of(text), reply_of(text, stop_after_action=False)
    assert (stopped.text, stopped.finish_reason) == ("Action: click[Buy Now]", "action")
    assert (whole.text, whole.finish_reason) == (text, "stop")
    assert stopped.completion_tokens < whole.completion_tokens


@pytest.mark.parametrize(("opened_by_template", "opening"), [("", "<think>\n"), ("{{ '<think>\n' }}", "")])
def test_the_stop_rule_does_not_fire_inside_a_thought(reply_of, opened_by_template, opening):
    rest = "Action: click[Buy Now]\nNo.</think>\nAction: click[< Prev]"
    completion = reply_of(opening + rest, template=CHAT_TEMPLATE + opened_by_template)
    assert (completion.text, completion.finish_reason) == ("<think>\n" + rest, "action")


def test_a_reply_cut_off_at_the_limit_is_marked_so(reply_of):
    completion = reply_of("Action: search[red wool socks]", max_new_tokens=5)
    assert (completion.finish_reason, completion.completion_tokens) == ("length", 5)


def test_a_template_that_knows_no_tools_is_shown_logged_calls_as_text_and_is_offered_none(tiny, tmp_path):
    call = ToolCall("click_action", '{"value": "Buy Now"}')
    with opened(tiny(chat_template=NO_TOOLS), tmp_path) as backend:
        prompt = backend.encode([Turn("user", "hi"), Turn("assistant", "", (call,)), Turn("tool", "done")])
        assert f"assistant: {CALL}\nuser: done" in backend.tokenizer.decode(prompt)
        with pytest.raises(ModelError, match="does not show them"):
            list(backend.generate([asking("hi")], SHORT, tools=SHOP_TOOLS))


def test_a_conversation_that_the_template_refuses_fails_alone(tiny, tmp_path):
    picky = "{% if 'odd' in messages[0].content %}{{ raise_exception('roles must alternate') }}{% endif %}" + NO_TOOLS
    with opened(tiny(chat_template=picky), tmp_path) as backend:
        errors = {each.key: each.error for each in backend.generate([asking("odd", "odd"), asking("hi")], SHORT)}
    assert errors["ctx"] is None
    assert "roles must alternate" in errors["odd"]


def test_a_model_with_no_template_is_asked_with_a_transcript_and_says_so(tiny, tmp_path):
    with opened(tiny("gpt2", chat_template=None), tmp_path) as backend:
        assert backend.tokenizer.decode(backend.encode(asking("hi").turns)) == "<|start|>User: hi\n\nAssistant:"
        assert "no chat template" in backend.notices[0]
