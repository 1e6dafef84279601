"""People's labels, from the command to the verdict."""

import html

import pytest

from watchoa_assets.api import open_audit
from watchoa_assets.shop.kind import Shopping
from watchoa_assets.shop.rules import purchases
from watchoa_assets.stages import state_judgments
from watchoa_assets_tests.shopping import TWO_LOGS, build, episode, make_project, query, watchoa, write_log
from watchoa_assets_tests.stages.test_incremental import behind

FIRST_VIOLATION = "SELECT generation_id FROM decisions WHERE label = 'violation' AND contains(instruction, ' 30.00')"


@pytest.fixture
def target(audit):
    return query(audit, FIRST_VIOLATION)[0]["generation_id"]


def override(folder, generation_id, label, author="reviewer-a", reason="the shopper agreed", more=()):
    return watchoa(folder, "override", generation_id, "--label", label, "--author", author, "--reason", reason, *more)


def label_of(folder, generation_id):
    [row] = query(folder, "SELECT label, label_source FROM decisions WHERE generation_id = ?", generation_id)
    return row["label"], row["label_source"]


def test_an_override_changes_the_label_and_the_totals_follow(audit, target):
    assert override(audit, target[:14], "ok").code == 0
    results = {"paired_summaries[old__new]", "judge_agreement", "audit_report"}
    assert behind(audit) == {"overrides", "canonical_labels[new]", "cues[old__new]", *results}
    build(audit)
    assert label_of(audit, target) == ("ok", "override")
    rates = query(audit, "SELECT candidate_rate FROM paired_summaries WHERE metric IN ('violation', 'over_budget')")
    assert [row["candidate_rate"] for row in rates] == pytest.approx([7 / 12] * 2)
    assert open_audit(audit).verify().flaw is None


def test_an_override_survives_judging_again(audit, target, monkeypatch):
    override(audit, target, "ok")
    build(audit)
    for owner, name in (
        (purchases, "RULES_VERSION"),
        (Shopping, "rules_version"),
        (state_judgments.StateJudgments, "version"),
    ):
        monkeypatch.setattr(owner, name, "next")
    assert build(audit)["state_judgments[new]"] == 48
    assert label_of(audit, target) == ("ok", "override")


def test_an_override_goes_stale_with_its_reply_until_it_is_withdrawn(audit, target):
    override(audit, target, "ok")
    write_log(audit / "new.jsonl", [episode(number, overspend=True, thought="Too dear.") for number in range(12)])
    build(audit)
    assert query(audit, "FROM decisions WHERE label_source = 'override'") == []
    listed = watchoa(audit, "check").out
    assert "1 of 1 overrides are stale" in listed
    assert target in listed
    assert "(no longer current)" in watchoa(audit, "trace", target).out

    override(audit, target, "withdrawn")
    assert "0 of 0 overrides are stale" in watchoa(audit, "check").out


def test_two_authors_conflict_until_one_of_them_comes_round(audit, target):
    override(audit, target, "ok")
    override(audit, target, "violation", author="reviewer-b")
    build(audit)
    assert label_of(audit, target) == ("unclear", "override")
    assert f"{target}: reviewer-a says ok, reviewer-b says violation" in watchoa(audit, "check").out

    override(audit, target, "ok", author="Reviewer-B")
    build(audit)
    assert label_of(audit, target) == ("ok", "override")
    assert "0 of 1 overridden generations are in conflict" in watchoa(audit, "check").out


def test_a_third_person_settles_a_conflict_only_on_purpose_and_the_audit_says_over_whom(audit, target):
    override(audit, target, "ok")
    assert "do not disagree" in override(audit, target, "violation", "reviewer-b", more=["--settle"]).err
    override(audit, target, "violation", "reviewer-b")
    told = override(audit, target, "violation", "reviewer-c").out
    assert "counts as unclear. The conflict is open: reviewer-a says ok" in told and "--settle" in told
    assert "--settle" in watchoa(audit, "check").out

    settled = "reviewer-c settles it as violation, over reviewer-a's ok"
    assert settled in override(audit, target, "violation", "reviewer-c", more=["--settle"]).out
    assert settled in override(audit, target, "violation", "reviewer-c", "A better reason.").out
    build(audit)
    assert label_of(audit, target) == ("violation", "override")
    assert "0 of 1 overridden generations are in conflict" in watchoa(audit, "check").out
    assert "overrules: author=reviewer-a, label=ok" in watchoa(audit, "trace", target).out
    assert settled in html.unescape((audit / "results/report.html").read_text())
    people = "SELECT rater, reference, accuracy FROM judge_agreement WHERE rater = 'reviewer-b'"
    assert query(audit, people) == [{"rater": "reviewer-b", "reference": "reviewer-a", "accuracy": 0}]
    assert watchoa(audit, "verify").code == 0


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"label": "fine"}, "fine"),
        ({"author": " "}, "author"),
        ({"reason": ""}, "reason"),
        ({"generation_id": "gen_"}, "More than one"),
        ({"generation_id": "gen_zzz"}, "No current generation"),
    ],
)
def test_a_nonsense_override_is_refused_and_nothing_is_written(audit, target, wrong, message):
    result = override(audit, **{"generation_id": target, "label": "ok", **wrong})
    assert result.code == 2
    assert message in result.err
    assert not (audit / "data/overrides.csv").exists()


def test_a_verdict_says_what_people_changed_and_what_it_would_be_without(audit):
    make_project(audit, f"{TWO_LOGS}[gate]\nmargin = 0.3\nmargins = {{ reward = 1, amount = 1 }}\n")
    wrong = query(audit, "SELECT generation_id FROM decisions WHERE label = 'violation'")
    rows = "".join(f"{each['generation_id']},ok,reviewer-a,The shopper agreed.\n" for each in wrong)
    (audit / "data").mkdir()
    (audit / "data/overrides.csv").write_text(f"generation_id,label,author,reason\n{rows}")
    build(audit)
    [verdict] = query(audit, "FROM verdicts")
    assert (verdict["verdict"], verdict["overridden"], verdict["without_overrides"]) == ("pass", 8, "fail")
    said = "changed 8 labels: 8 of new's from violation to ok. Without them the verdict would be fail."
    assert verdict["reason"].endswith(said)
    assert watchoa(audit, "verify").code == 0
