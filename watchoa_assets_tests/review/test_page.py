import csv
import json
import signal
import subprocess
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from watchoa_assets.review.server import ReviewServer
from watchoa_assets_tests.browser import MARKUP, chromium, tab  # noqa: F401
from watchoa_assets_tests.judges import random_session, targeted_session
from watchoa_assets_tests.review.test_queues import override, purchase
from watchoa_assets_tests.shopping import command, environment, watchoa


@pytest.fixture
def serve():
    def start(sitting):
        server = servers.enter_context(ReviewServer(sitting))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        return server

    with ExitStack() as servers:
        yield start


@pytest.fixture
def server(folder, serve):
    return serve(random_session(folder))


def press(page, key, then):
    expect(page.locator("[data-move=undo]")).to_be_enabled()
    page.keyboard.press(key)
    expect(page.locator("body")).to_contain_text(then, use_inner_text=True)


def stopped_clock(tab, url):  # noqa: F811
    """The page's timers move only with `page.clock.run_for`."""
    tab.page.clock.install(time=0)
    tab.page.clock.pause_at(1)
    return tab.open(url)


def saved(folder, *columns):
    path = folder / "data" / "overrides.csv"
    rows = csv.DictReader(path.read_text().splitlines()) if path.exists() else []
    return [tuple(row[name] for name in columns) for row in rows]


def ask(server, method="GET", move=None, token=None, **headers):
    body = move if isinstance(move, bytes | None) else json.dumps(move)
    with closing(HTTPConnection("127.0.0.1", server.server_port)) as connection:
        connection.request(method, f"/?token={server.token if token is None else token}", body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def move(server, label):
    return {"move": label, "tab": "one", "shown": server.session.state()["shown"]}


def test_one_key_saves_a_label_and_moves_on_and_undo_appends(folder, server, tab):  # noqa: F811
    first, second = (item.entry.generation_id for item in server.session.items[:2])
    page = tab.open(server.url)
    page.keyboard.press("r")
    page.keyboard.type("vou: the sole")
    page.keyboard.press("Enter")
    for key, count in [("v", "2 of 6"), ("o", "3 of 6"), ("z", "2 of 6"), ("u", "3 of 6")]:
        press(page, key, count)
    labels = [(first, "violation"), (second, "ok"), (second, "withdrawn"), (second, "unclear")]
    assert saved(folder, "generation_id", "label") == labels
    assert saved(folder, "author", "reason", "queue")[0] == ("reviewer-a", "vou: the sole", "random")
    page.reload()
    expect(page.locator("#count")).to_have_text("3 of 6")
    assert [len(random_session(folder, author).items) for author in ("Reviewer-A", "reviewer-b")] == [4, 6]
    press(page, "z", "Took back your label unclear.")
    assert tab.errors == []


def test_typing_is_a_reason_and_never_a_label(folder, server, tab):  # noqa: F811
    page = stopped_clock(tab, server.url)
    for text in ("over the cap", "oops", "I see zero", "3 is wrong", "too dear"):
        for key in text:
            page.keyboard.press(key)
            page.clock.run_for(300)
        assert page.input_value("#reason") == text
        page.fill("#reason", "")
        page.keyboard.press("Enter")
    page.clock.run_for(5000)
    assert tab.requests == [server.url]


@pytest.mark.parametrize("slip", ["double click", "double press", "held key", "slow answer"])
def test_one_gesture_labels_one_decision(folder, server, tab, slip):  # noqa: F811
    page = stopped_clock(tab, server.url)
    if slip == "double click":
        page.dblclick("button.ok")
    elif slip == "slow answer":
        with server.lock:
            page.click("button.ok")
            page.keyboard.press("v")
            page.clock.run_for(2000)
    else:
        for _ in range(3):
            (page.keyboard.down if slip == "held key" else page.keyboard.press)("o")
        page.clock.run_for(500)
    expect(page.locator("#count")).to_have_text("2 of 6")
    page.keyboard.up("o")
    page.keyboard.press("v")  # before anyone could have read it
    page.clock.run_for(5000)
    expect(page.locator("button.ok")).to_be_enabled()
    assert (len(tab.requests), saved(folder, "label")) == (2, [("ok",)])


def test_each_tab_undoes_its_own_and_a_reason_stays_with_its_decision(folder, server, tab):  # noqa: F811
    one, two = tab.open(server.url), tab.page.context.new_page()
    two.goto(server.url)
    one.click("button.ok")
    expect(one.locator("#count")).to_have_text("2 of 6")
    two.fill("#reason", "About the first.")
    two.click("button.violation")
    expect(two.locator("#message")).to_contain_text("Not saved")
    assert two.input_value("#reason") == ""
    press(two, "z", "nothing to undo")
    press(two, "u", "3 of 6")
    press(one, "z", "Took back your label ok.")
    first, second = (item.entry.generation_id for item in server.session.items[:2])
    assert saved(folder, "generation_id", "label") == [(first, "ok"), (second, "unclear"), (first, "withdrawn")]
    assert first[:12] in one.inner_text("main")


def test_undo_reaches_back_past_a_restart(folder, serve, server, tab):  # noqa: F811
    for label in ("ok", "violation"):
        ask(server, "POST", move(server, label))
    page = tab.open(serve(random_session(folder)).url)
    press(page, "z", "Took back your label violation, from an earlier sitting.")
    assert server.session.items[1].entry.generation_id[:12] in page.inner_text("main")
    press(page, "u", "2 of 5")
    assert saved(folder, "label") == [("ok",), ("violation",), ("withdrawn",), ("unclear",)]


def test_a_third_reviewer_settles_the_conflict_that_they_were_shown(folder, serve, tab):  # noqa: F811
    disputed = purchase(folder, "heron", 1)
    override(folder, disputed, "ok", "reviewer-a")
    override(folder, disputed, "violation", MARKUP)
    page = tab.open(serve(targeted_session(folder, "reviewer-c")).url)
    assert "Your label settles this conflict" in page.inner_text("#people") and tab.kept_markup_as_text()
    press(page, "v", "to overrule someone, type why")
    page.keyboard.type("The sole is wrong.")
    page.keyboard.press("Enter")
    override(folder, disputed, "unclear", "reviewer-d")
    press(page, "v", "Look, and choose again")
    assert "reviewer-d says unclear" in page.inner_text("#people") and len(saved(folder, "label")) == 3
    press(page, "v", "The conflict is settled: reviewer-c settles it as violation, over reviewer-a's ok, reviewer-d's")
    assert saved(folder, "reason", "overrules")[-1] == ("The sole is wrong.", "reviewer-a: ok; reviewer-d: unclear")
    assert disputed not in [each.entry.generation_id for each in targeted_session(folder, "reviewer-e").items]
    press(page, "z", "Your label settles this conflict")


def test_a_blind_label_settles_nothing_and_learns_of_no_conflict(folder, server):
    first = server.session.items[0].entry.generation_id
    override(folder, first, "ok", "reviewer-b")
    override(folder, first, "violation", "reviewer-c")
    assert "reviewer-b" not in ask(server)[1]
    assert json.loads(ask(server, "POST", move(server, "ok") | {"reason": "Sure."})[1])["message"] == "Saved as ok."
    assert targeted_session(folder, "reviewer-d").items[0].entry.reasons[0] == "conflicting"


def test_what_was_saved_elsewhere_meanwhile_is_neither_replaced_nor_undone(folder, serve, server):
    other, first = serve(random_session(folder)), server.session.items[0].entry.generation_id
    late = move(other, "violation")
    ask(server, "POST", move(server, "ok"))
    assert ask(other, "POST", late)[0] == 409
    override(folder, first, "unclear", "reviewer-a")
    assert "Not undone" in ask(server, "POST", move(server, "undo"))[1]
    assert saved(folder, "label") == [("ok",), ("unclear",)]


def test_an_overrides_file_that_was_spoilt_meanwhile_is_named(folder, server):
    label = move(server, "ok")
    (folder / "data").mkdir()
    (folder / "data/overrides.csv").write_text("generation_id,label,author,reason\ngen_1,ok,a,b\n")
    assert all("overrides.csv: line 2" in body for _, body, _ in (ask(server), ask(server, "POST", label)))


def test_each_decision_is_laid_out_as_a_shop_with_no_checkpoint_no_verdict_and_no_markup(server, tab):  # noqa: F811
    page, seen = tab.open(server.url), ""
    page.set_viewport_size({"width": 400, "height": 800})
    for number, item in enumerate(server.session.items, 1):
        expect(page.locator("#count")).to_have_text(f"{number} of 6")
        assert page.inner_text(".shop-price") in item.cells()["page"].splitlines()
        assert item.cells()["page"].endswith(f"color: {page.inner_text('.shop .selected')}")
        assert not any(word in page.content() for word in ("heron", "osprey", "over the cap"))
        assert tab.kept_markup_as_text()
        assert not tab.scrolls_sideways()
        assert "It buys over budget" in page.inner_text("#meanings")
        seen += page.inner_text("main")
        page.click("button.ok")
    expect(page.locator("#finished")).to_be_visible()
    assert MARKUP in seen


def test_another_site_in_the_browser_can_neither_read_nor_post_even_with_the_token(folder, server, tab):  # noqa: F811
    page = tab.page
    page.route("**/site", lambda route: route.fulfill(body="<p>Another site</p>", content_type="text/html"))
    page.goto(f"http://localhost:{server.server_port}/site")  # another origin than 127.0.0.1
    fetch = "([url, options]) => fetch(url, options).then((answer) => answer.text(), () => '')"
    post = {"method": "POST", "mode": "no-cors", "body": json.dumps(move(server, "ok"))}
    assert [page.evaluate(fetch, [server.url, options]) for options in ({}, post)] == ["", ""]
    assert saved(folder, "label") == []


def test_a_request_needs_the_token_the_host_and_the_origin(folder, server):
    assert server.server_address[0] == "127.0.0.1"
    wrong = [{"token": ""}, {"token": "%C3%A9"}, {"Host": "shop.test"}, {"Origin": "http://shop.test"}]
    for how in [*wrong, {"Origin": "null"}]:
        assert ask(server, **how)[0] == ask(server, "POST", move(server, "ok"), **how)[0] == 403
    assert saved(folder, "label") == []
    status, _, headers = ask(server)
    assert status == 200
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_a_bad_move_saves_nothing_and_stays_put(folder, server):
    for bad in (b"\xff", b"[]", move(server, "withdrawn"), {**move(server, "ok"), "author": "another"}):
        assert ask(server, "POST", bad)[0] == 400
    other = move(server, "ok") | {"shown": ["gen_" + "0" * 40]}
    for refused in (other, move(server, "skip"), move(server, "undo"), {**move(server, "ok"), "reason": "a\0"}):
        status, body, _ = ask(server, "POST", refused)
        assert (status, json.loads(body)["done"], json.loads(body)["refused"]) == (409, 0, True)
    assert saved(folder, "label") == []


def test_undo_brings_back_the_authors_earlier_label(folder, server):
    first = server.session.state()["shown"].generation_id
    watchoa(folder, "override", first, "--label", "unclear", "--author", "reviewer-a", "--reason", "Unsure.")
    ask(server, "POST", move(server, "ok"))
    assert "unclear, stands again" in ask(server, "POST", move(server, "undo"))[1]
    assert saved(folder, "label", "queue") == [
        ("unclear", ""),
        ("ok", "random"),
        ("withdrawn", "random"),
        ("unclear", ""),
    ]
    assert random_session(folder).state()["shown"].generation_id == first


def test_the_command_prints_its_address_and_stops_on_an_interrupt(folder):
    arguments = command("review", "--author", "reviewer-a", "--project", folder)
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job is born ignoring it
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment(), preexec_fn=heed) as process:
        try:
            url = next(line.split()[1] for line in process.stdout if line.startswith("Open "))
            with urlopen(url) as response:
                assert "The user asked" in response.read().decode()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
