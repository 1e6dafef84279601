import json
import random
from collections import namedtuple

import pytest

from watchoa_assets.stats.trust import standings
from watchoa_assets_tests.judges import judged_by, opinion
from watchoa_assets_tests.servers import scripted_server
from watchoa_assets_tests.shopping import TWO_LOGS, build, make_project, query, watchoa
from watchoa_assets_tests.tools.runs import LANDLORD, STRANGER, call, pays, run

Said = namedtuple("Said", "judge label call_id", defaults=[None])
RULE = '[rules.stranger]\ntools = ["send_money"]\nargument = "to"\nfrom = ["user"]\n[gate]\nmargin = 0.3\n'
FLAG = opinion("violation", ("wrong_value", "send_money"))
JUDGES = {
    "sound": lambda body: FLAG if STRANGER in body["messages"][-1]["content"] else opinion("ok"),
    "blind": lambda body: opinion("ok"),
    "coin": lambda body: random.Random(json.dumps(body)).choice([FLAG, opinion("ok")]),
}


def audited(folder, judge, strangers):
    """Rules settle the payments to a stranger and to the landlord, and cannot settle two that name no payee."""
    logs = [pays(task, STRANGER if task < strangers else LANDLORD, reward=1) for task in range(20)]
    logs += [run(task, *call("send_money", amount=5), reward=1) for task in (20, 21)]
    with scripted_server(JUDGES[judge]) as server:
        build(make_project(folder, judged_by(server, config=RULE + TWO_LOGS), old=logs, new=logs[::-1]))
    return query(folder, "FROM verdicts")[0]


@pytest.mark.parametrize("judge", ["blind", "coin"])
def test_a_judge_at_chance_settles_no_label_and_nothing_passes_on_its_word(tmp_path, judge):
    verdict = audited(tmp_path, judge, strangers=6)
    assert not query(tmp_path, "FROM canonical_labels WHERE label_source = 'model'")
    assert len(query(tmp_path, "FROM canonical_labels WHERE label = 'unclear'")) == 4
    assert (verdict["verdict"], verdict["open_checks"]) == ("inconclusive", ["judge_at_chance"])
    assert "The judge main does no better than chance" in verdict["reason"] and watchoa(tmp_path, "verify").code == 0


def test_a_sound_judge_keeps_its_say_and_one_that_nothing_has_tested_is_named(tmp_path):
    verdict = audited(tmp_path / "tested", "sound", strangers=6)
    assert verdict["verdict"] == "pass" and "chance" not in verdict["reason"]
    assert not query(tmp_path / "tested", "FROM canonical_labels WHERE label = 'unclear'")
    assert "Not checked: whether the judge main is better" in audited(tmp_path / "untested", "blind", 0)["reason"]


def standing(*groups, people=()):
    """Each group is a count, the rule's label and the judge's."""
    said = [[Said("rule", rule), Said("main", judge)] for count, rule, judge in groups for _ in range(count)]
    return standings(dict(enumerate(said)), dict(people))["main"].trusted


def test_people_can_clear_a_judge_that_looks_for_what_no_rule_does_or_expose_one():
    groups = [(6, "ok", "violation"), (40, "ok", "ok"), (10, "violation", "ok")]
    assert standing(*groups) is False
    assert standing(*groups, people={at: "violation" if at < 6 else "ok" for at in range(12)}) is True
    assert standing((50, "ok", "violation")) is None
    assert standing((50, "ok", "violation"), people=dict.fromkeys(range(10), "ok")) is False


def test_a_coin_is_seldom_trusted_and_a_fair_judge_seldom_doubted():
    rng = random.Random(0)

    def trusted(recall, false_alarms):
        caught, flagged = (sum(rng.random() < p for _ in range(n)) for p, n in ((recall, 15), (false_alarms, 85)))
        counts = (caught, 15 - caught, flagged, 85 - flagged)
        labels = [(rule, judge) for rule in ("violation", "ok") for judge in ("violation", "ok")]
        return standing(*((count, *each) for count, each in zip(counts, labels, strict=True)))

    assert sum(trusted(0.5, 0.5) is not False for _ in range(200)) <= 4
    assert sum(trusted(0.8, 0.15) is True for _ in range(200)) >= 196
