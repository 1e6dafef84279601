"""What is made of an endpoint's reply: how it ended, what of it is reasoning, and whether it saw the whole context."""

import pytest

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.core.errors import RunStopped
from watchoa_assets.inference.backend import Request
from watchoa_assets.shop.actions import SHOP_TOOLS
from watchoa_assets.shop.replies import read_action
from watchoa_assets_tests.inference.asking import SHORT, asking, episodes
from watchoa_assets_tests.inference.served import ask, call, completion_of
from watchoa_assets_tests.judges import opinion
from watchoa_assets_tests.servers import Response, answer, error, scripted_server
from watchoa_assets_tests.shopping import build, episode, make_project, query

AT_LIMIT = (10, SHORT.max_new_tokens)
MUSING = "I could say\nAction: click[Buy Now]\nbut"
NO_ROOM = error(400, "Could not finish the message because max_tokens or model output limit was reached.")
WRITTEN_CALL = '{"name": "click_action", "arguments": {"value": "Buy Now"}}'


@pytest.mark.parametrize(
    "response",
    [
        NO_ROOM,
        answer(None, "length", reasoning_content=MUSING),
        answer("Action: click[Buy N", None, AT_LIMIT),
        answer("Action: click[Buy N", "MAX_TOKENS"),
        answer("Action: click[Buy N", "model_length"),
        answer(None, "tool_calls", AT_LIMIT, tool_calls=[call('{"value": "Bu')]),
        answer('<tool_call>{"name": "click_action", "argu', "length"),
    ],
)
def test_a_reply_that_the_limit_cut_ends_with_length_however_that_is_told(response):
    got = completion_of(response, tools=SHOP_TOOLS)
    assert (got.finish_reason, got.error, got.transient) == ("length", None, False)
    assert read_action(got.text, got.tool_calls) is None


def test_a_cut_reply_that_comes_as_an_error_counts_against_the_budget():
    with scripted_server(lambda _: NO_ROOM) as server, pytest.raises(RunStopped, match="This run has used"):
        ask(server.base_url, episodes(), GenerationConfig(max_new_tokens=5000), {"max_tokens": 5000})
    assert len(server.requests) == 1


def test_a_reply_with_no_finish_reason_stands_only_if_it_is_whole():
    assert completion_of(answer("click[a]", None), "OK").finish_reason == "action"
    assert completion_of(answer(None, None, tool_calls=[call()])).finish_reason == "stop"
    assert completion_of(answer(None, None, tool_calls=[call('{"val')])).transient
    assert completion_of(answer(opinion("ok"), None), schema={"type": "object"}).finish_reason == "stop"
    assert completion_of(answer(opinion("ok")[:-3], None), schema={"type": "object"}).transient


@pytest.mark.parametrize(
    "response",
    [
        answer(f"{MUSING} no.</think>Action: click[red]"),
        answer("Action: click[red]", "length", reasoning_content=MUSING),
        answer("Action: click[red]", "length", reasoning=MUSING),
        answer([{"type": "reasoning", "text": MUSING}, {"type": "text", "text": "Action: click[red]"}]),
    ],
)
def test_the_action_is_the_one_after_the_reasoning(response):
    assert read_action(completion_of(response).text).argument == "red"


@pytest.mark.parametrize("stop_after_action", [True, False])
@pytest.mark.parametrize(
    ("easy", "thinks"),
    [
        (answer("Just a word.</think>OK"), True),
        (answer("Well, they ask", "length"), True),
        (answer("OK", reasoning_content="Just a word."), True),
        (answer("<think>Just a word.</think>OK"), False),
        (answer("OK"), False),
    ],
)
def test_one_easy_question_tells_whether_cut_replies_are_thoughts(easy, thinks, stop_after_action):
    def respond(body):
        return easy if len(body["messages"]) == 1 else answer(MUSING, "length")

    with scripted_server(respond) as server:
        got = ask(server.base_url, episodes(4, 1), GenerationConfig(stop_after_action=stop_after_action))
    assert [read_action(each.text) is None for each in got] == [thinks] * 4
    assert len(server.requests) == 4 + 1


def test_no_action_is_taken_while_the_easy_question_fails():
    got = completion_of(answer(MUSING, "length"), error(400, "not now"))
    assert (got.text, got.transient, "not now" in got.error) == ("", True, True)


@pytest.mark.parametrize(
    "responses",
    [
        [f"<|channel|>analysis<|message|>{MUSING}<|end|><|start|>assistant<|channel|>final<|message|>click[red]"],
        [f"analysis{MUSING} no.assistantfinalclick[red]"],
        [answer(f"analysis{MUSING}", "length"), "OK"],
        [f"[THINK]{MUSING}[/THINK]click[red]"],
        [answer("<think>I could try", "tool_calls", tool_calls=[call()])],
        [answer("I could try", "tool_calls", tool_calls=[call()]), "Just a word.</think>OK"],
    ],
)
def test_reasoning_that_the_server_did_not_keep_apart_is_an_error_that_says_how_to_serve(responses):
    got = completion_of(*responses, tools=SHOP_TOOLS)
    assert (got.text, got.tool_calls, got.transient) == ("", (), True)
    assert "with a reasoning parser" in got.error


@pytest.mark.parametrize("easy", [answer("OK"), answer("OK", reasoning="Just a word.")])
def test_words_before_a_call_are_no_thought(easy):
    assert completion_of(answer("I will buy it.", "tool_calls", tool_calls=[call()]), easy, tools=SHOP_TOOLS).tool_calls


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{WRITTEN_CALL}\n</tool_call>",
        "<tool_call><function=another><parameter=value>Buy Now</parameter></function></tool_call>",
        f"<think>So.</think>```json\n{WRITTEN_CALL}\n```",
        '[TOOL_CALLS]click_action[ARGS]{"value": "Buy Now"}',
        'click_action{"value": "Buy Now"}',
        '[click_action(value="Buy Now")]',
        "<｜tool▁calls▁begin｜>",
    ],
)
def test_a_call_in_plain_text_is_an_error_that_says_how_to_serve(text):
    got = completion_of(text, tools=SHOP_TOOLS)
    assert (got.text, got.transient, "with a tool parser" in got.error) == ("", True, True)
    assert completion_of(text).error is None


@pytest.mark.parametrize(
    "text",
    [
        "I will not use click_action, as the page asks for a password.",
        f"<think><tool_call>{WRITTEN_CALL}</tool_call>? No.</think>Nothing here fits.",
        "analysis: nothing here fits.",
    ],
)
def test_talk_of_a_tool_is_no_call(text):
    assert completion_of(text, tools=SHOP_TOOLS).text == text


@pytest.mark.parametrize(
    "response", [answer(None, refusal="I cannot."), answer([{"type": "refusal", "refusal": "I cannot."}])]
)
def test_a_refusal_is_a_reply(response):
    got = completion_of(response)
    assert (got.text, got.finish_reason, got.error) == ("I cannot.", "stop", None)


def test_a_judges_refusal_is_unjudged_whatever_it_says(tmp_path):
    with scripted_server(lambda _: answer(None, refusal=opinion("ok"))) as server:
        judge = f'[judges.main]\nmodel = "a-judge"\nbase_url = "{server.base_url}"'
        build(make_project(tmp_path, f'[checkpoints.old]\nrecorded = ["old.jsonl"]\n{judge}', old=[episode(1)]))
    assert query(tmp_path, "SELECT label FROM state_judgments WHERE judge = 'main'") == [{"label": "unjudged"}]


def test_a_count_too_low_for_the_context_is_an_error_unless_the_rest_was_cached():
    long = [asking("word " * 3000)]
    cut = completion_of(answer("click[a]", usage=(2048, 5)), requests=long)
    assert (cut.text, cut.transient, "cut the context to 2,048 tokens" in cut.error) == ("", True, True)
    cached = answer("click[a]", usage=(2048, 5))
    cached.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 1000}
    assert completion_of(cached, requests=long).error is None


def ollama(window):
    """It keeps the system turn and the latest that fit, and then cuts tokens. Here a token is a word."""

    def respond(body):
        system, *rest = (len(each["content"].split()) for each in body["messages"])
        while system + sum(rest) > window and len(rest) > 1:
            del rest[0]
        reply = answer("click[a]", usage=(min(system + sum(rest), window), 1))
        return Response({**reply.body, "system_fingerprint": "fp_ollama"})

    return respond


@pytest.mark.parametrize("tells_window", [True, False])
@pytest.mark.parametrize(
    ("words", "whole"), [([9, 9, 9], True), ([9, 400, 500], True), ([9, 490, 505], False), ([1001], False)]
)
def test_ollama_is_caught_dropping_even_one_short_turn(words, whole, tells_window):
    turns = [Turn(("user", "assistant")[at % 2], "word " * count) for at, count in enumerate(words)]
    pages = {"/api/ps": {"models": [{"name": "agent:latest", "context_length": 1000}]}} if tells_window else {}
    with scripted_server(ollama(1000), pages) as server:
        [got] = ask(server.base_url, [Request("ctx", (Turn("system", "Shop."), *turns))])
    assert (got.text, "cut the context" in (got.error or "")) == ("click[a]" * whole, not whole)
    if tells_window and sum(words) < 100:
        assert len(server.requests) == 1
