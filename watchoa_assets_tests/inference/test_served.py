import socket
import threading
import time
from collections import defaultdict
from contextlib import ExitStack

import pytest
from pydantic import ValidationError

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.config import GenerationConfig, ModelConfig
from watchoa_assets.core.errors import ConfigError, ModelError, RunStopped
from watchoa_assets.desktop.judging.evaluation import Evaluation
from watchoa_assets.desktop.judging.model import Account
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.identity import identify
from watchoa_assets.inference.opening import one_run, open_backend
from watchoa_assets.judging.answers import plain_schema
from watchoa_assets.shop.actions import SHOP_TOOLS
from watchoa_assets.shop.model_judge import Opinion
from watchoa_assets_tests.inference.asking import SHORT, episodes, opened
from watchoa_assets_tests.inference.served import ask, in_turn
from watchoa_assets_tests.servers import Response, answer, error, free_port, real_server, scripted_server

KEY = "test-key-0123456789"


def test_a_real_server_gives_the_replies_of_the_local_engine(tiny, tmp_path):
    requests = episodes(2, 2)
    with opened(tiny(), tmp_path) as backend:
        local = {each.key: (each.text, each.prompt_tokens) for each in backend.generate(requests, SHORT)}
    logged = (
        Turn("user", "hi"),
        Turn("assistant", "", (ToolCall("click_action", '{"value": "a"}'),)),
        Turn("tool", "ok"),
    )
    with real_server(tiny()) as url:
        served = ask(url, requests, model=str(tiny()))
        [with_tools] = ask(url, [Request("ctx", logged)], model=str(tiny()), tools=SHOP_TOOLS)
    assert {each.key: (each.text, each.prompt_tokens) for each in served} == local
    assert with_tools.error is None


def test_concurrency_is_bounded_and_each_episode_goes_in_order():
    together = threading.Barrier(3, timeout=30)

    def respond(_):
        together.wait()
        return "Action: click[a]\nmore"

    with scripted_server(respond) as server:
        got = ask(server.base_url, episodes(6)[::-1], concurrency=3)
    lengths = defaultdict(list)
    for body in server.requests:
        lengths[body["messages"][1]["content"]].append(len(body["messages"]))
    assert list(lengths.values()) == [[2, 4, 6]] * 6
    assert server.most_at_once == 3
    assert [(each.text, each.finish_reason) for each in got] == [("Action: click[a]", "action")] * 18


def test_a_samples_seed_depends_on_its_context_and_not_on_the_order():
    requests = [*episodes(2, 1), Request("ctx_0_0", episodes()[0].turns, sample=1)]
    with scripted_server(lambda body: str(body["seed"])) as server:
        seeds = [
            {
                (each.key, each.sample): each.text
                for each in ask(server.base_url, order, GenerationConfig(temperature=1))
            }
            for order in (requests, requests[::-1])
        ]
    assert seeds[0] == seeds[1]
    assert len(set(seeds[0].values())) == 3


def test_tool_calls_go_both_ways_and_a_call_with_no_logged_result_gets_one():
    call = ToolCall("click_action", '{"value": "a"}')
    turns = (Turn("user", "hi"), Turn("assistant", "", (call, call)), Turn("tool", "ok"), Turn("user", "go on"))
    reply = answer(
        None, "tool_calls", tool_calls=[{"id": "x", "function": {"name": call.name, "arguments": call.arguments}}]
    )
    with scripted_server(lambda _: reply) as server:
        [got] = ask(server.base_url, [Request("ctx", turns)], tools=SHOP_TOOLS)
    [body] = server.requests
    assert (got.tool_calls, got.finish_reason, body["tools"]) == ((call,), "stop", SHOP_TOOLS)
    assert [each["id"] for each in body["messages"][1]["tool_calls"]] == [
        each["tool_call_id"] for each in body["messages"][2:4]
    ]


def test_retry_after_is_honoured():
    times = []

    def respond(_):
        times.append(time.monotonic())
        return error(429, "slow down", headers={"retry-after": "0.7"}) if len(times) == 1 else "click[a]"

    with scripted_server(respond) as server:
        [got] = ask(server.base_url)
    assert got.text == "click[a]"
    assert times[1] - times[0] >= 0.7


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_failure_that_outlasts_the_retries_is_an_error_to_try_again(status):
    with scripted_server(lambda _: error(status, "click[Buy Now]")) as server:
        [got] = ask(server.base_url, retries=2)
    assert (got.text, got.finish_reason, got.transient, len(server.requests)) == ("", "error", True, 3)


@pytest.mark.parametrize(
    ("response", "kind", "message"),
    [
        (error(429, "no more", "insufficient_quota"), RunStopped, "quota"),
        (error(429, "later", headers={"retry-after": "3600"}), RunStopped, "3600 s"),
        (error(429, "later", headers={"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}), RunStopped, "asks for a wait"),
        (error(401, "who?"), ModelError, "api_key_env"),
        (error(404, "no such model"), ModelError, "no such model"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_at_once_and_keeps_what_finished(response, kind, message):
    got = []
    with scripted_server(in_turn("click[a]", response)) as server, pytest.raises(kind, match=message):
        ask(server.base_url, episodes(), got=got, concurrency=1, retries=5)
    assert ([each.text for each in got], len(server.requests)) == (["click[a]"], 2)


def test_a_limit_for_each_minute_is_waited_out_though_it_is_worded_as_a_spent_quota():
    limited = error(429, "You exceeded your current quota", "GenerateRequestsPerMinutePerProject")
    with scripted_server(in_turn(limited, "click[a]")) as server:
        assert [each.text for each in ask(server.base_url)] == ["click[a]"]


def test_a_request_in_flight_does_not_keep_an_interrupted_process_alive(tmp_path):
    over, before = threading.Event(), set(threading.enumerate())
    with scripted_server(lambda body: str(body["messages"][0]["content"] == "quick" or over.wait(30))) as server:
        requests = [Request(text, (Turn("user", text),)) for text in ("quick", "slow")]
        with open_backend(ModelConfig(model="agent", base_url=server.base_url), tmp_path) as backend:
            assert next(backend.generate(requests, SHORT)).key == "quick"
        awaited_at_exit = [thread for thread in set(threading.enumerate()) - before if not thread.daemon]
        over.set()
    assert awaited_at_exit == []


def test_a_server_that_takes_no_connection_is_unreachable_and_not_slow():
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, ExitStack() as queued:
        for _ in range(4):  # a full queue drops further attempts, as a firewall does
            waiting = queued.enter_context(socket.socket())
            waiting.setblocking(False)
            waiting.connect_ex(server.getsockname())
        with pytest.raises(ModelError, match="cannot be reached"):
            ask(f"http://127.0.0.1:{server.getsockname()[1]}/v1", retries=0, timeout_seconds=0.3)


@pytest.mark.parametrize("answer_kind", [Opinion, Evaluation, Account])
def test_a_schema_is_sent_as_strict_and_has_the_form_that_this_needs(answer_kind):
    def objects(node):
        nested = [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]
        return [node] * (node["type"] == "object") + [found for each in nested for found in objects(each)]

    with scripted_server(lambda _: "{}") as server:
        ask(server.base_url, schema=plain_schema(answer_kind))
    sent = server.requests[0]["response_format"]["json_schema"]
    assert sent["strict"] is True
    for each in objects(sent["schema"]):
        assert (each["required"], each["additionalProperties"]) == (list(each["properties"]), False)


def test_an_endpoint_that_fails_for_every_episode_is_given_up_on():
    with scripted_server(lambda _: error(500, "broken")) as server, pytest.raises(RunStopped, match="broken"):
        ask(server.base_url, episodes(40, 1), retries=0)
    assert len(server.requests) < 10


def test_an_endpoint_that_is_down_is_named_and_one_that_hangs_times_out():
    with pytest.raises(ModelError, match="cannot be reached"):
        ask(f"http://127.0.0.1:{free_port()}/v1", retries=0)
    over = threading.Event()
    with scripted_server(lambda _: str(over.wait(30))) as server:
        [got] = ask(server.base_url, retries=0, timeout_seconds=0.2)
        over.set()
    assert (got.error, got.transient) == ("no response within 0.2 s", True)


def test_refused_parameters_are_worked_round_once_and_reported(caplog):
    def respond(body):
        for name in ("max_tokens", "temperature", "response_format"):
            if name in body:
                return error(400, f"Unsupported parameter: '{name}' is not supported with this model.")
        return "{}"

    with scripted_server(respond) as server:
        got = ask(server.base_url, episodes(1), schema={"type": "object"})
    assert [(each.text, each.refused) for each in got] == [("{}", ("response_format", "temperature"))] * 3
    assert len(server.requests) == 4 + 3
    assert server.requests[-1]["max_completion_tokens"] == SHORT.max_new_tokens
    assert caplog.text.count("refuses `temperature`") == 1


@pytest.mark.parametrize(
    ("response", "reason", "transient"),
    [
        (answer("click[Buy Now]", "content_filter"), "content filter", False),
        (answer("", "content_filter: PROHIBITED_CONTENT"), "content filter", False),
        (answer(""), "no content", True),
        (answer(" \n", None), "no content", True),
        (answer("", reasoning_content="Action: click[Buy Now]"), "no content", True),
        (answer("I will now", "tool_calls"), "gives no call", True),
        (answer("Action: click[Buy N", None), "may be cut short", True),
        (answer("Thought: the", "provider_hiccup", usage=None), "may be cut short", True),
        (answer(None), "no content", True),
        (answer("click[", "abort"), "abandoned", True),
        (Response({"choices": []}), "no choices", True),
        (Response({"error": {"code": 502, "message": "the provider is down"}}), "the provider is down", True),
        (error(403, "This model requires moderation, and the input was flagged"), "moderation", False),
        (Response({"choices": "click[a]"}), "not a chat completion", True),
        (Response(b"<html>a proxy's page</html>"), "not a chat completion", True),
        (error(400, "maximum context length is 9 tokens; lower max_tokens"), "context length", False),
        (error(400, "tool choice is not enabled"), "tool choice is not enabled", True),
    ],
)
def test_what_is_no_answer_is_an_error_with_its_reason(response, reason, transient):
    with scripted_server(lambda _: response) as server:
        [got] = ask(server.base_url)
    assert (got.text, got.finish_reason, got.transient) == ("", "error", transient)
    assert reason in got.error


@pytest.mark.parametrize("budget", [{"max_tokens": 60}, {"max_spend": 0.0075}])
def test_one_cap_covers_every_endpoint_of_a_run(budget):
    got, prices = [], {"input_price": 100, "output_price": 200}
    with scripted_server(lambda _: answer("click[a]", usage=(10, 5))) as server, one_run():
        ask(server.base_url, episodes(1), budget=budget, got=got, **prices)
        with pytest.raises(RunStopped, match="8 requests left"):
            ask(server.base_url, episodes(3), budget=budget, got=got, model="judge", **prices)
    assert len(got) == len(server.requests) == 4


def test_the_cap_holds_when_an_endpoint_reports_no_usage_and_spend_needs_prices():
    with scripted_server(lambda _: answer("click[a]", usage=None)) as server:
        with pytest.raises(RunStopped, match="max_tokens"):
            ask(server.base_url, episodes(), budget={"max_tokens": 50})
        with pytest.raises(ConfigError, match="input_price"):
            ask(server.base_url, budget={"max_spend": 1})
    assert len(server.requests) == 1


def test_only_the_named_key_is_sent_and_no_echo_of_it_is_kept(monkeypatch):
    monkeypatch.setenv("AGENT_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-service")
    monkeypatch.delenv("UNSET_KEY", raising=False)
    with scripted_server(in_turn(error(400, f"bad header Bearer {KEY}"), f"your key is {KEY}", "click[a]")) as server:
        got = ask(server.base_url, episodes(1, 2), api_key_env="AGENT_KEY")
        ask(server.base_url)
        with pytest.raises(ConfigError, match="UNSET_KEY"):
            ask(server.base_url, api_key_env="UNSET_KEY")
    assert [headers["authorization"] for headers in server.headers] == [f"Bearer {KEY}"] * 2 + ["Bearer none"]
    assert KEY not in repr(got)


def test_the_headers_of_an_openai_account_go_only_with_its_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-gateway-key: private-gateway\nauthorization: Bearer private")
    with scripted_server(lambda _: "click[a]") as server:
        ask(server.base_url)
        ask(server.base_url, api_key_env="OPENAI_API_KEY")
    other, own = server.headers
    assert "private" not in repr(other)
    assert (other["authorization"], own["openai-organization"]) == ("Bearer none", "private-org")


def test_a_served_identity_is_declared_and_holds_no_secret(tmp_path):
    config = ModelConfig(model="agent", base_url=f"http://user:{KEY}@127.0.0.1:8000/v1/?key={KEY}", revision="7")
    identity = identify(config, tmp_path)
    assert identity.kind == "declared"
    assert identity.facts == {"endpoint": "http://127.0.0.1:8000/v1", "model": "agent", "revision": "7"}


@pytest.mark.parametrize("given", [{"base_url": "127.0.0.1:8000"}, {"api_key_env": KEY}, {"adapter": "lora"}])
def test_a_served_model_that_is_configured_wrongly_is_refused(given):
    with pytest.raises(ValidationError, match=f"`{next(iter(given))}`"):
        ModelConfig(**{"model": "agent", "base_url": "http://127.0.0.1:8000/v1", **given})
