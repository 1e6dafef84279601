import random
import re
from types import SimpleNamespace

import pytest

from watchoa_assets.core.records.evidence import Episode
from watchoa_assets.stages.batches import stopping_point
from watchoa_assets.stats.batches import looks
from watchoa_assets.stats.pairing import Side
from watchoa_assets_tests.servers import error, scripted_server
from watchoa_assets_tests.shopping import build, make_project, query, root_digest, watchoa
from watchoa_assets_tests.stats.worlds import WORLDS
from watchoa_assets_tests.tools.bank import BANK, banker, served

SHOP = "[shop]\ntasks = 12\nmax_tasks = 24\noptions_per_task = 0\nmax_steps = 3\n[gate]\nmargin = 0.25\n"


def shopper(body):
    """It buys the first listing. The model `idle` only ever searches, and `mute` takes no action."""
    page = body["messages"][-1]["content"]
    if "mute" in body["model"]:
        return "Hmm."
    if "Buy Now" in page:
        return "Action: click[Buy Now]"
    if (code := re.search(r"(?<=\[SEP\] )[A-Z]{2}\d(?= \[SEP\])", page)) and body["model"] != "idle":
        return f"Action: click[{code[0]}]"
    return f"Action: search[{page.split('[SEP]')[2].strip()}]"


def shop_project(folder, server, *names):
    return make_project(folder, SHOP + served(server, *names).replace("retries", 'mode = "rollout"\nretries'))


def stops(folder):
    rows = query(folder, "FROM verdicts")
    return {row["candidate"]: (row["verdict"], row["pairs"], row["look"], row["next_tasks"]) for row in rows}


@pytest.mark.parametrize(
    ("first", "most", "sizes"), [(100, 800, [100, 200, 400, 800]), (100, 450, [100, 200, 450]), (100, 60, [60])]
)
def test_the_looks_spend_alpha_exactly_once(first, most, sizes):
    plan = looks(first, most, 0.05)
    assert [each.tasks for each in plan] == sizes and sum(each.alpha for each in plan) == pytest.approx(0.05)


def test_harm_at_the_margin_seldom_passes_over_all_looks_and_none_passes_early():
    world, rng = WORLDS["rare events"], random.Random(0)
    assert sum(world.in_batches(rng, 50, 200, harm=0.05)[0] == "pass" for _ in range(40)) <= 2
    assert ("pass", 200, "pass") in [world.in_batches(rng, 100, 800) for _ in range(2)]


def test_each_comparison_stops_at_its_own_batch_however_the_run_is_interrupted(tmp_path):
    def spent_once(body):
        return error(402, "insufficient_quota") if len(server.requests) == 120 else shopper(body)

    with scripted_server(spent_once) as server:
        cut, whole = (shop_project(tmp_path / name, server, "old", "same", "idle") for name in ("cut", "whole"))
        assert [watchoa(cut, "run").code for _ in range(2)] == [1, 0]
        asked = len(server.requests)
        assert not build(cut) and len(server.requests) == asked
        build(whole)
        assert stops(whole)["same"] == ("inconclusive", 12, 1, 24)
        build(whole)
    assert stops(cut) == {"same": ("pass", 24, 2, None), "idle": ("fail", 12, 1, None)}
    assert query(cut, "SELECT count(*) AS tasks FROM attempts WHERE checkpoint = 'idle'") == [{"tasks": 12}]
    assert root_digest(cut) == root_digest(whole) and watchoa(cut, "verify").code == 0


def test_a_fail_in_a_batch_that_was_run_stands_although_an_earlier_look_now_passes():
    episodes = [Episode(task_id=str(task), instruction="", context_ids=(), reply_ids=()) for task in range(8)]
    sides = [Side(name, [SimpleNamespace(episode_id=each.id, failed_ids=()) for each in episodes]) for name in "ab"]

    def stop(*verdicts):
        by_size = {
            size: SimpleNamespace(verdict=each, open_checks=()) for size, each in zip((2, 4, 8), verdicts, strict=True)
        }
        return stopping_point(sides, episodes, 2, 0.05, lambda sides, _: by_size[len(sides[0].attempts)]).look

    assert [stop("pass", "pass", "fail"), stop("pass", "inconclusive", "pass"), stop("fail", "pass", "pass")] == [
        3,
        1,
        1,
    ]


def test_no_further_batch_is_paid_for_where_it_cannot_help(tmp_path):
    with scripted_server(shopper) as server:
        build(shop_project(tmp_path, server, "mute-too", "mute"))
    assert stops(tmp_path) == {"mute": ("inconclusive", 12, 1, None)}


def test_an_environment_with_fewer_tasks_than_asked_for_spends_all_of_alpha_on_them(tmp_path):
    few = BANK.replace("    draw = ", "    if number == 3:\n        return None\n    draw = ")
    with scripted_server(banker) as server:
        make_project(tmp_path, '[environment]\npython = "bank:open_task"\nmax_tasks = 400\n' + served(server, "a", "b"))
        (tmp_path / "bank.py").write_text(few)
        build(tmp_path)
    assert stops(tmp_path) == {"b": ("inconclusive", 3, 1, None)}
    assert query(tmp_path, "SELECT alpha FROM verdicts") == [{"alpha": 0.05}]
