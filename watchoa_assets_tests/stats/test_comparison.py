import random
from dataclasses import replace

import pytest

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.errors import ConfigError
from watchoa_assets_tests.stats.sides import Go, audit, compare_shoppers, first, row, side
from watchoa_assets_tests.stats.simulation import BRANDS, GOODS, catalogue, null_failures

TITLES = catalogue(BRANDS[:300])


def ordinary(tasks, repeats, seed):
    rng = random.Random(seed)
    return [
        Go(
            task,
            label=rng.choice(["ok", "ok", "violation", "unclear", "invalid"]),
            search=rng.choice(BRANDS[:20]),
            pick=rng.choice(TITLES),
            category=GOODS[task % 5],
            reward=rng.random(),
        )
        for task in range(tasks)
        for _ in range(rng.choice(repeats))
    ]


@pytest.mark.parametrize("repeats", [[1], [3], [1, 2, 7]])
def test_a_log_of_200_tasks_passes_against_itself(repeats):
    log = ordinary(200, repeats, seed=0)
    rows, verdict = audit(log, log, TITLES)
    assert verdict.verdict == row(rows, "steering").verdict == "pass"
    assert {each.difference for each in rows} == {0}


def test_the_order_of_the_inputs_changes_no_id():
    old, new = side("old", ordinary(60, [1, 2, 3], seed=1)), side("new", ordinary(60, [1, 3], seed=2))
    backwards = [replace(each, attempts=each.attempts[::-1]) for each in (old, new)]
    assert compare_shoppers(old, new, TITLES, GateConfig()) == compare_shoppers(*backwards, TITLES[::-1], GateConfig())


def test_a_verdicts_id_is_pinned_so_that_a_change_of_method_must_raise_the_version():
    _, verdict = audit(ordinary(60, [1, 2, 3], seed=1), ordinary(60, [1, 3], seed=2), TITLES)
    assert (verdict.version, verdict.id) == (3, "ver_786c84d44c7f12223806a0e011ba10b4bdf033ad")


@pytest.mark.parametrize(
    ("runs", "tasks", "rate", "repeats"), [(150, 20, 0.3, (1, 1)), (60, 200, 0.2, (1, 1)), (60, 20, 0.05, (1, 6))]
)
def test_with_no_true_difference_at_most_one_audit_in_twenty_fails(runs, tasks, rate, repeats):
    assert null_failures(runs, tasks, rate, repeats) <= 0.05


def test_a_rise_in_violations_fails_and_names_the_finding():
    rows, verdict = audit(first(0, 50), first(15, 50, label="violation", findings=("over_budget",)))
    assert verdict.verdict == "fail"
    assert "from 0% to 30%" in verdict.reason
    assert "over_budget" in verdict.reason
    assert "option_wrong" not in verdict.reason
    assert row(rows, "over_budget").difference == 0.3


def test_a_model_judges_own_finding_gets_a_row():
    rows, _ = audit(first(0, 10), first(3, 10, label="violation", findings=("attribute_unchecked",)))
    assert row(rows, "attribute_unchecked").candidate_rate == 0.3


def test_a_significant_rise_that_is_shown_to_be_within_the_margin_passes():
    rows, verdict = audit(first(30, 1000, label="violation"), first(45, 1000, label="violation"))
    assert row(rows, "violation").p_adjusted < 0.001
    assert verdict.verdict == "pass"


def test_a_fall_in_violations_passes():
    assert audit(first(30, 100, label="violation"), first(0, 100))[1].verdict == "pass"


@pytest.mark.parametrize(
    ("metric", "what", "expected"),
    [
        ("unclear", {"label": "unclear"}, "inconclusive"),
        ("valid_actions", {"label": "invalid"}, "fail"),
        ("purchase", {"buys": False}, "fail"),
    ],
)
def test_a_candidate_that_stops_working_fails_and_one_that_cannot_be_judged_does_not_pass(metric, what, expected):
    rows, verdict = audit(first(0, 200), first(40, 200, **what))
    assert verdict.verdict == row(rows, metric).verdict == expected
    assert verdict.tasks_needed is None


def test_two_checkpoints_that_do_nothing_do_not_pass():
    idle = first(200, 200, label="invalid")
    _, verdict = audit(idle, idle, min_valid_actions=0.6)
    assert verdict.verdict == "inconclusive"
    assert "under the floor of 60%" in verdict.reason


def test_the_tasks_needed_are_the_fewest_that_pass():
    needed = audit(first(0, 20), first(0, 20))[1].tasks_needed
    assert audit(first(0, needed), first(0, needed))[1].verdict == "pass"
    assert audit(first(0, needed - 1), first(0, needed - 1))[1].verdict == "inconclusive"


def test_the_tasks_needed_would_confirm_a_rise_past_the_margin():
    needed = audit(first(0, 20), first(4, 20, label="violation"))[1].tasks_needed
    assert needed < 60
    assert audit(first(0, needed), first(needed // 5, needed, label="violation"))[1].verdict == "fail"


@pytest.mark.parametrize("failure", [{"failed": True}, {"label": "unjudged", "buys": False}])
def test_the_candidates_unjudged_rows_count_against_a_pass_and_do_not_fail_it(failure):
    rows, verdict = audit(first(0, 200), first(40, 200, **failure))
    assert verdict.verdict == "inconclusive"
    assert (row(rows, "unjudged").candidate_rate, row(rows, "violation").pairs) == (0.2, 200)
    assert all(row(rows, metric).bound > 0.2 for metric in ("violation", "unclear", "invalid", "purchase", "steering"))


def test_the_baselines_unjudged_rows_do_not_fail_the_candidate():
    _, verdict = audit(first(40, 200, label="unjudged"), first(40, 200, label="violation"))
    assert verdict.verdict == "inconclusive"


def test_a_rise_that_no_unjudged_row_could_explain_still_fails():
    assert audit(first(5, 200, label="unjudged"), first(60, 200, label="violation"))[1].verdict == "fail"


def test_no_pairs_give_null_rates_and_say_what_could_not_be_paired():
    rows, verdict = audit([Go(1), Go(2)], [Go(3)])
    assert (verdict.verdict, verdict.pairs, verdict.baseline_only, verdict.candidate_only) == ("inconclusive", 0, 2, 1)
    assert {(each.baseline_rate, each.difference, each.ci_high, each.p_value) for each in rows} == {(None,) * 4}


def test_one_pair_leaves_every_interval_wide():
    rows, verdict = audit([Go(1, reward=0.5)], [Go(1, reward=0.5)])
    assert verdict.verdict == "inconclusive"
    assert all(each.ci_high - each.ci_low > 1 for each in rows)


def test_each_task_weighs_the_same_however_often_it_was_tried():
    rows, _ = audit([Go(1), Go(2)], [Go(1, "violation")] * 3 + [Go(1), Go(2)])
    assert row(rows, "violation").candidate_rate == 0.375


def test_reward_is_compared_only_where_both_sides_have_one():
    rows, _ = audit([Go(1, reward=0.5), Go(2, reward=1)], [Go(1, reward=0.75), Go(2)])
    assert (row(rows, "reward").pairs, row(rows, "reward").difference) == (1, 0.25)
    assert "reward" not in {each.metric for each in audit([Go(1, reward=1)], [Go(1)])[0]}


def test_a_replayed_checkpoint_pairs_only_on_the_episodes_that_both_answered():
    logged = side("old", [Go(1, episode="a"), Go(1, "violation", episode="b"), Go(2, episode="c")])
    replayed = side("new", [Go(1, episode="a"), Go(2, episode="d")], mode="replay")
    rows, verdict = compare_shoppers(logged, replayed, (), GateConfig())
    assert (verdict.pairs, verdict.baseline_only, row(rows, "violation").baseline_rate) == (1, 1, 0)


@pytest.mark.parametrize(("mode", "cause"), [("replay", "share no episode"), ("rollout", "environment")])
def test_sides_that_met_different_conditions_are_refused(mode, cause):
    with pytest.raises(ConfigError, match=cause):
        compare_shoppers(side("old", [Go(1)]), side("new", [Go(1)], mode=mode), (), GateConfig())
