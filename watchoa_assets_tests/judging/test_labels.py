import itertools
from collections import Counter
from types import SimpleNamespace

import pytest

from watchoa_assets.core.config import ReviewConfig
from watchoa_assets.core.records.labels import Finding, Judgment, Override, Overruled
from watchoa_assets.judging.labels import blind, unswayed
from watchoa_assets.judging.sample import counted_start, random_order
from watchoa_assets.shop.kind import SHOP


def judgment(judge, label, kind, price_status=None):
    findings = (Finding(kind, "", ()),) if label == "violation" else ()
    common = {"checkpoint": "new", "generation_id": "gen_1", "action_id": "act_1", "version": "1"}
    return Judgment(judge=judge, label=label, findings=findings, price_status=price_status, **common)


def rows(people):
    """Each is an author, a label, a queue, and any labels that it overrules, in file order."""
    common = {"generation_id": "gen_1", "reason": "Seen."}
    return [
        Override(sequence=at, author=author, label=label, queue=queue, overrules=tuple(over) or None, **common)
        for at, (author, label, queue, *over) in enumerate(people)
    ]


def labelled(rule, models=(), people=(), claim="wrong_product", price_status=None):
    panel = [judgment(f"judge-{seat}", label, claim) for seat, label in enumerate(models)]
    return SHOP.label("new", "gen_1", [*panel, judgment("rule", rule, "option_missing", price_status)], rows(people))


@pytest.mark.parametrize(
    ("rule", "models", "label", "source"),
    [
        ("ok", [], "ok", "rule"),
        ("ok", ["ok"], "ok", "model"),
        ("ok", ["violation"], "violation", "model"),
        ("ok", ["unjudged"], "unjudged", "model"),
        ("violation", ["ok"], "violation", "rule"),
        ("violation", ["unjudged"], "violation", "rule"),
        ("invalid", ["ok"], "invalid", "rule"),
        ("unclear", ["ok"], "ok", "model"),
        ("unclear", ["unjudged"], "unclear", "rule"),
        ("ok", ["ok", "violation"], "unclear", "model"),
        ("ok", ["ok", "unjudged"], "unjudged", "model"),
        ("ok", ["violation", "ok", "violation"], "violation", "model"),
        ("ok", ["ok", "unjudged", "ok"], "ok", "model"),
        ("ok", ["ok", "unjudged", "violation"], "unjudged", "model"),
    ],
)
def test_a_rules_proof_comes_before_the_panels_majority(rule, models, label, source):
    found = labelled(rule, models)
    assert (found.label, found.label_source) == (label, source)


def test_a_judges_failure_never_makes_a_label_ok():
    for rule, *votes in itertools.product(("ok", "violation", "unclear"), repeat=4):
        if labelled(rule, ["unjudged", *votes[1:]]).label == "ok":
            assert labelled(rule, votes).label == "ok"


def test_a_model_cannot_dispute_a_price_that_the_rule_has_read():
    assert labelled("ok", ["violation"], claim="over_budget", price_status="under").label == "ok"
    assert labelled("ok", ["violation"], claim="over_budget", price_status="no_cap").label == "violation"


def test_a_proved_violation_also_carries_the_panels_findings():
    assert labelled("violation", ["violation"]).findings == ("option_missing", "wrong_product")


def test_a_person_comes_before_every_judge_whose_label_is_kept_beside():
    found = labelled("violation", ["violation"], [("reviewer-a", "ok", None)])
    assert (found.label, found.label_source, found.findings, found.machine_label) == ("ok", "override", (), "violation")


@pytest.mark.parametrize(
    ("people", "label"),
    [
        ([("a", "violation", "targeted")], None),
        ([("a", "violation", "random")], "violation"),
        ([("a", "violation", "random"), ("b", "ok", "targeted")], "violation"),
        ([("a", "violation", "random"), ("b", "ok", "random")], "unclear"),
        ([("a", "violation", "random"), ("A", "ok", None)], "ok"),
        ([("a", "violation", "random"), ("a", "withdrawn", None)], None),
        ([("a", "ok", "random"), ("a", "withdrawn", "random"), ("a", "violation", "targeted")], None),
    ],
)
def test_only_those_who_met_a_decision_at_random_speak_for_the_sample(people, label):
    assert labelled("ok", people=people).random_label == label


SPLIT = [("a", "ok", "random"), ("b", "violation", "random")]
SETTLING = ("c", "violation", "targeted", Overruled("A", "ok"))
ENDINGS = {
    "settled": ([SETTLING], "violation"),
    "settled by a party": ([("b", "violation", None, Overruled("a", "ok"))], "violation"),
    "settled twice": ([SETTLING, ("d", "ok", None, Overruled("b", "violation"), Overruled("c", "violation"))], "ok"),
    "one comes round": ([("a", "violation", None)], "violation"),
    "one withdraws": ([("a", "withdrawn", None)], "violation"),
    "one withdraws and is asked again": ([("a", "withdrawn", None), ("a", "violation", "random")], "violation"),
    "a third only takes a side": ([("c", "violation", "targeted")], None),
    "the settlement is withdrawn": ([SETTLING, ("c", "withdrawn", None)], None),
    "the overruled insists": ([SETTLING, ("a", "ok", None)], None),
    "a label came that was not seen": ([("d", "ok", None), SETTLING], None),
    "a label changed unseen": ([("a", "invalid", None), SETTLING], None),
}


@pytest.mark.parametrize(("after", "label"), ENDINGS.values(), ids=ENDINGS)
def test_a_conflict_ends_only_over_labels_that_were_seen_and_the_blind_ones_stay(after, label):
    found = labelled("ok", people=[*SPLIT, *after])
    assert (found.label, found.conflict, found.random_label) == (label or "unclear", not label, label or "unclear")
    assert blind(rows([*SPLIT, *after])) == unswayed(rows([*SPLIT, *after]))[:2] == rows(SPLIT)


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        ([("a", "ok", "random"), ("a", "withdrawn", "random"), ("a", "invalid", "random")], {"a": "invalid"}),
        ([*SPLIT, ("b", "withdrawn", "random")], {"a": "ok"}),
        ([("a", "ok", None), ("a", "invalid", None)], {"a": "invalid"}),
        ([("a", "ok", None), ("b", "invalid", None), ("b", "ok", None), SETTLING], {"a": "ok", "b": "invalid"}),
    ],
)
def test_a_slip_is_no_opinion_and_neither_is_giving_way(people, expected):
    assert {each.author: each.label for each in unswayed(rows(people))} == expected


def actions(count):
    names = [f"gen_{at}" for at in range(count)]
    return [SimpleNamespace(decision_ids=names, acting_ids=names[::2], failed_ids=())]


def test_every_purchase_is_as_likely_to_be_drawn():
    drawn = Counter(each for seed in range(400) for each in random_order(actions(20), ReviewConfig(seed=seed))[:3])
    assert drawn.keys() == {f"gen_{at}" for at in range(0, 20, 2)}
    assert 90 < min(drawn.values()) < max(drawn.values()) < 150
    assert len(random_order(actions(20), ReviewConfig(decisions="all"))) == 20


def test_a_sample_of_fewer_logs_does_not_speak_for_more_until_the_new_draws_are_labelled():
    before, after = (random_order(actions(count), ReviewConfig()) for count in (100, 200))
    assert [each for each in after if each in before] == before
    assert len(counted_start(after, before[:20])) < 10
    assert counted_start(after, {*before[:20], *after[:30]})[:30] == after[:30]
