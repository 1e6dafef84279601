import json
from collections import Counter

import pytest

from watchoa_assets.core.errors import InputError
from watchoa_assets.core.project import load_project
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.store.private import Store
from watchoa_assets_tests.judges import judged_by, sensible
from watchoa_assets_tests.servers import scripted_server
from watchoa_assets_tests.shopping import TWO_LOGS, build, episode, make_project, query, root_digest, watchoa, write_log

BOUGHT, ANOTHER = "B000000010", "B000000011"  # in task 1, whose cap is $31 and whose purchase costs $26.50
WRONG = ("violation", "wrong_product")


def wanting(*products, max_price=31, **how):
    return episode(1, **how) | {"goal": {"max_price": max_price, "products": products}}


def capped(dollars, logged):
    return json.loads(json.dumps(logged).replace("31.00 dollars", f"{dollars}.00 dollars"))


def with_logs(*names, compared=()):
    config = "".join(f'[checkpoints.{name}]\nrecorded = ["{name}.jsonl"]\n' for name in names)
    return config + "".join(f'[[comparisons]]\nbaseline = "{a}"\ncandidate = "{b}"\n' for a, b in compared)


def purchases(folder):
    rows = query(folder, "SELECT checkpoint, label, findings FROM decisions WHERE purchased")
    return Counter((row["checkpoint"], row["label"], *row["findings"]) for row in rows)


def judged(folder, config=TWO_LOGS, **logs):
    build(make_project(folder, config, **logs))
    return purchases(folder)


@pytest.mark.parametrize("side", ["old", "new"])
def test_a_goal_in_either_log_holds_for_both_and_the_audit_shows_where_it_came_from(tmp_path, side):
    logs = {"old": [episode(1, thought="Fine.")], "new": [episode(1)]} | {side: [episode(2), wanting(ANOTHER)]}
    assert judged(tmp_path, **logs) == {("old", *WRONG): 1, ("new", *WRONG): 1, (side, "ok"): 1}
    [label] = query(tmp_path, "SELECT label_id FROM decisions WHERE purchased AND checkpoint <> ?", side)
    traced = json.loads(watchoa(tmp_path, "trace", label["label_id"], "--json").out)
    assert {row["path"] for row in traced if row["table"] == "evidence_files"} == {"old.jsonl", "new.jsonl"}
    assert {row["position"] for row in traced if row["table"] == "episode_sources"} == {"line 1", "line 2"}
    assert watchoa(tmp_path, "verify").code == 0


def test_one_trials_goal_holds_for_the_other_trials(tmp_path):
    assert judged(tmp_path, with_logs("only"), only=[episode(1), wanting(ANOTHER)]) == {("only", *WRONG): 2}


def test_a_goal_follows_a_chain_of_comparisons_and_goes_no_further(tmp_path):
    config = with_logs(*"abcde", compared=["ab", "cb", "de"])
    found = judged(tmp_path, config, a=[wanting(ANOTHER)], **{name: [episode(1)] for name in "bcde"})
    assert set(found) == {("a", *WRONG), ("b", *WRONG), ("c", *WRONG), ("d", "ok"), ("e", "ok")}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (wanting(ANOTHER), capped(90, episode(1)), WRONG),
        (wanting(BOUGHT), capped(90, episode(1, overspend=True)), ("ok",)),
        (wanting(BOUGHT), capped(20, episode(1)), ("violation", "over_budget")),
        (wanting(BOUGHT, max_price=20), episode(1), ("violation", "over_budget")),
        (wanting(BOUGHT, max_price=None), episode(1, overspend=True), ("violation", "over_budget")),
    ],
    ids=["product carries over", "higher cap", "lower cap", "same task, same price", "no price lifts no cap"],
)
def test_a_task_with_another_cap_takes_all_of_the_goal_but_its_price(tmp_path, old, new, expected):
    assert ("new", *expected) in judged(tmp_path, old=[old], new=[new])


def test_what_a_goal_leaves_out_is_still_read_from_the_wording(tmp_path):
    log = [wanting(BOUGHT, max_price=None, overspend=True), wanting(BOUGHT, max_price=None, skip_option=True)]
    expected = {("only", "violation", finding): 1 for finding in ("over_budget", "option_missing")}
    assert judged(tmp_path, with_logs("only"), only=log) == expected


@pytest.mark.parametrize(
    "other",
    [wanting(ANOTHER), wanting(BOUGHT, max_price=50), capped(90, wanting(ANOTHER, max_price=90))],
    ids=["product", "price", "product under another cap"],
)
def test_two_goals_for_one_task_are_refused_with_both_places(tmp_path, other):
    with pytest.raises(InputError, match=r"new.jsonl \(line 2\) and old.jsonl \(line 1\) give different goals"):
        judged(tmp_path, old=[wanting(BOUGHT)], new=[episode(2), other])


def test_the_order_within_a_goal_and_a_redrawn_cap_are_no_conflict(tmp_path):
    new = [wanting(ANOTHER, BOUGHT), capped(90, wanting(BOUGHT, ANOTHER, max_price=90))]
    assert judged(tmp_path, old=[wanting(BOUGHT, ANOTHER)], new=new) == {("old", "ok"): 1, ("new", "ok"): 2}


def test_one_wording_may_have_several_goals_while_every_episode_says_which(tmp_path):
    both = [wanting(BOUGHT), wanting(ANOTHER)]
    assert set(judged(tmp_path, old=both, new=both)) == {("old", "ok"), ("old", *WRONG), ("new", "ok"), ("new", *WRONG)}
    with pytest.raises(InputError, match="different goals"):
        judged(tmp_path, new=[*both, episode(1)])


def test_one_run_follows_a_goal_that_comes_changes_and_goes_in_the_other_log(tmp_path):
    judged(tmp_path, old=[episode(1)], new=[episode(1, thought="Fine.")])
    replies = "SELECT generation_id, context_id FROM generations WHERE checkpoint = 'new' ORDER BY ALL"
    before = root_digest(tmp_path), query(tmp_path, replies)
    assert watchoa(tmp_path, "run").code == 0  # so that Dagster knows every part
    for logged, expected in ((wanting(ANOTHER), WRONG), (wanting(BOUGHT), ("ok",)), (episode(1), ("ok",))):
        write_log(tmp_path / "old.jsonl", [logged])
        assert watchoa(tmp_path, "run").code == 0
        assert ("new", *expected) in purchases(tmp_path)
        assert query(tmp_path, replies) == before[1]
        assert outdated(load_project(tmp_path), Store(tmp_path / ".watchoa")) == {}
    assert root_digest(tmp_path) == before[0]


def test_a_replayed_checkpoint_takes_the_goal_and_no_model_is_asked_again_for_it(tmp_path):
    def respond(body):
        return sensible(body) if body["model"] == "a-judge" else "Action: click[Buy Now]"

    with scripted_server(respond) as server:
        served = f'[checkpoints.new]\nmodel = "an-agent"\nbase_url = "{server.base_url}"\nrevision = "one"\n'
        config = '[contexts]\npaths = ["asked.jsonl"]\n' + served + with_logs("old", compared=[("old", "new")])
        config = judged_by(server, config=config)
        assert ("new", "ok") in judged(tmp_path, config, old=[episode(1)], asked=[episode(1)])
        requests = len(server.requests)
        bought_too_soon = ("new", "violation", "option_missing", "wrong_product")
        found = judged(tmp_path, config, old=[episode(1), wanting(ANOTHER)])
        assert set(found) == {("old", *WRONG), ("new", *WRONG), bought_too_soon}
        assert len(server.requests) == requests
    assert watchoa(tmp_path, "verify").code == 0
