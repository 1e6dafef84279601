"""What is sent to an endpoint. The errors are worded as the services word them."""

import socket
import threading
from contextlib import suppress

import pytest

from watchoa_assets.core.chat import IllustratedTurn, ToolCall, Turn
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.core.errors import ConfigError, ModelError, RunStopped
from watchoa_assets.inference.backend import CANNOT_SEE, Request
from watchoa_assets.shop.actions import SHOP_TOOLS
from watchoa_assets_tests.inference.asking import episodes
from watchoa_assets_tests.inference.served import ask, call, completion_of
from watchoa_assets_tests.servers import Response, answer, error, scripted_server
from watchoa_assets_tests.shopping import build, make_project, query

PICTURED = [Request("ctx", (IllustratedTurn("user", "look", images=(lambda: "data:image/png;base64,",)),))]
UNSIGNED = "Function call is missing a thought_signature in functionCall parts."
STAND_IN = "skip_thought_signature_validator"


def test_a_models_options_are_sent_and_none_is_made_up():
    options = {"reasoning_effort": "low", "chat_template_kwargs": {"enable_thinking": False}}
    with scripted_server(lambda _: "click[a]") as server:
        ask(server.base_url)
        ask(server.base_url, **options, extra_body={"top_k": 5})
    plain, given = server.requests
    assert plain.keys() == {"model", "messages", "max_tokens", "temperature"}
    assert given == {**plain, **options, "top_k": 5}


@pytest.mark.parametrize("key", ["messages", "model", "tools", "stream", "n", "max_completion_tokens", "temperature"])
def test_extra_body_cannot_replace_what_is_ours(key):
    with scripted_server(lambda _: "click[a]") as server, pytest.raises(ConfigError, match=f"agent has `{key}`"):
        ask(server.base_url, extra_body={key: 1})
    assert server.requests == []


@pytest.mark.parametrize(
    ("option", "said", "named"),
    [
        ({"reasoning_effort": "low"}, "Unrecognized request argument supplied: reasoning_effort", "reasoning_effort"),
        ({"reasoning_effort": "low"}, '"agent" does not support thinking', "reasoning_effort"),
        ({"chat_template_kwargs": {"enable_thinking": "no"}}, 'invalid type for "enable_thinking"', "enable_thinking"),
        ({"extra_body": {"top_k": 5}}, "Unknown parameter: 'top_k'.", "top_k"),
    ],
)
def test_an_option_that_is_refused_stops_the_run_and_is_not_dropped(option, said, named):
    with scripted_server(lambda _: error(400, said)) as server, pytest.raises(ModelError, match=f"refuses `{named}`"):
        ask(server.base_url, episodes(), concurrency=1, **option)
    assert len(server.requests) == 1


def test_no_echo_of_extra_body_is_kept():
    got = completion_of(error(400, "nothing for hush-hush-token"), extra_body={"route": {"keys": ["hush-hush-token"]}})
    assert got.error.endswith("nothing for …")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("top_p", "`temperature` and `top_p` cannot both be specified for this model. Please use only one."),
        ("seed", "seed is unknown. This model takes temperature and top_p."),
    ],
)
def test_only_the_parameter_at_fault_is_left_out(name, said):
    with scripted_server(lambda body: error(400, said) if name in body else "click[a]") as server:
        got = ask(server.base_url, episodes(4, 1), GenerationConfig(temperature=0.3))
    assert [each.refused for each in got] == [(name,)] * 4
    assert {body.get("temperature") for body in server.requests} == {0.3}


def test_a_404_about_images_turns_them_away_and_one_about_the_model_does_not():
    got = completion_of(error(404, "No endpoints found that support image input"), requests=PICTURED)
    assert (got.error.startswith(CANNOT_SEE), got.transient) == (True, False)
    with pytest.raises(ModelError, match="is not found"):
        completion_of(error(404, "model 'llama3.2-vision' not found"), requests=PICTURED)


@pytest.mark.parametrize(
    "response",
    [
        error(404, "No endpoints found that support tool use."),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        error(400, "agent does not support tools"),
    ],
)
def test_an_endpoint_that_takes_no_tools_stops_the_run_and_says_how_to_serve(response):
    with pytest.raises(ModelError, match=r"takes no tools.*with a tool parser"):
        completion_of(response, tools=SHOP_TOOLS)


class Gemini:
    """Its own endpoint, which wants each turn's first call signed."""

    refusal = error(400, UNSIGNED)

    def signed(self, signature):
        extra = {"google": {"thought_signature": signature}}
        return answer(None, "tool_calls", tool_calls=[call(extra_content=extra), call(id="y")])

    def signature(self, message):
        return message["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")

    def signatures(self, body):
        return [self.signature(each) for each in body["messages"] if "tool_calls" in each]

    def __call__(self, body):
        earlier = self.signatures(body)
        return self.signed(f"signature {len(earlier)}") if all(earlier) else self.refusal


class OpenRouter(Gemini):
    _raw = f"Gemini models require OpenRouter reasoning details to be preserved in each request. {UNSIGNED}"
    refusal = Response({"error": {"message": "Provider returned error", "metadata": {"raw": _raw}}}, 400)

    def signed(self, signature):
        detail = {"type": "reasoning.encrypted", "format": "google-gemini-v1", "id": "x", "data": signature}
        return answer(None, "tool_calls", tool_calls=[call()], reasoning_details=[detail])

    def signature(self, message):
        details = {each["id"]: each["data"] for each in message.get("reasoning_details", ())}
        return details.get(message["tool_calls"][0]["id"])


@pytest.mark.parametrize("service", [Gemini(), OpenRouter()])
def test_a_rollout_sends_each_signature_back_even_after_a_stop(tmp_path, service):
    spent = error(429, "insufficient_quota")
    with scripted_server(lambda body: spent if len(server.requests) == 2 else service(body)) as server:
        checkpoint = f'model = "agent"\nbase_url = "{server.base_url}"\nmode = "rollout"\ntools = true'
        make_project(tmp_path, f"[shop]\ntasks = 1\nmax_steps = 3\n[checkpoints.agent]\n{checkpoint}")
        with pytest.raises(RunStopped):
            build(tmp_path)
        build(tmp_path)
    assert service.signatures(server.requests[-1]) == ["signature 0", "signature 1"]
    assert query(tmp_path, "SELECT count(*) n, count(error) failed FROM generations") == [{"n": 3, "failed": 0}]


@pytest.mark.parametrize("service", [Gemini(), OpenRouter()])
def test_logged_calls_get_a_stand_in_signature_once_one_is_missed(service):
    turns = (Turn("user", "hi"), Turn("assistant", "", (ToolCall("click_action", "{}"),)), Turn("tool", "ok"))
    requests = [Request("a", turns), Request("b", turns + turns[1:])]
    with scripted_server(service) as server:
        got = ask(server.base_url, requests, tools=SHOP_TOOLS)
    assert [each.error for each in got] == [None, None]
    assert list(map(service.signatures, server.requests)) == [[None], [STAND_IN], [STAND_IN] * 2]
    assert "missing a thought_signature" in completion_of(service.refusal, service.refusal, requests=requests[:1]).error


@pytest.mark.parametrize("opening", [b"content-length: 9999\r\n\r\n", b"x-waiting: "], ids=["body", "headers"])
def test_a_response_that_comes_a_byte_at_a_time_times_out_and_is_tried_again(opening):
    over, tries = threading.Event(), []

    def drip():
        with server.accept()[0] as connection, suppress(ConnectionError):
            tries.append(connection.recv(9999))
            connection.sendall(b"HTTP/1.1 200 OK\r\n" + opening)
            for _ in range(1500):
                connection.sendall(b" ")
                if over.wait(0.02):
                    return

    with socket.create_server(("127.0.0.1", 0)) as server:
        for _ in range(2):
            threading.Thread(target=drip, daemon=True).start()
        [got] = ask(f"http://127.0.0.1:{server.getsockname()[1]}/v1", timeout_seconds=0.4)
        over.set()
    assert (got.error, got.transient, len(tries)) == ("no response within 0.4 s", True, 2)
