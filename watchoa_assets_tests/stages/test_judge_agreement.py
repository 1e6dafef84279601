"""One audit whose judge misses half of the candidate's flimsy products, and whose reviewers do not."""

import json
import shutil

import duckdb
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from watchoa_assets.checks.suite import checks_of, run_checks
from watchoa_assets.core.project import load_project
from watchoa_assets.evidence.overrides import OverrideEntry, append_overrides
from watchoa_assets.lineage.verify import verify
from watchoa_assets_tests.browser import MARKUP, chromium, tab  # noqa: F401
from watchoa_assets_tests.judges import FLIMSY, give, judged_by, random_session, sensible
from watchoa_assets_tests.servers import scripted_server
from watchoa_assets_tests.shopping import build, episode, make_project, query, watchoa

TASKS, CAUGHT, MISSED = 16, 6, 6
SUBTLE = "Paper Imitation"


def review(folder, author, size=None):
    session = random_session(folder, author, size)
    for item in session.items:
        give(session, item, "violation" if "Imitation" in item.cells()["page"] else "ok")


def floor_check(folder, floor):
    config = (folder / "watchoa.toml").read_text().partition("[checks]")[0]
    project = load_project(make_project(folder, f"{config}[checks]\nmin_kappa = {floor}\n"))
    [answer] = run_checks(project, [each for each in checks_of(project) if each.asset == "judge_agreement"]).values()
    return answer


@pytest.fixture(scope="module")
def unreviewed(tmp_path_factory):
    titles = [FLIMSY] * CAUGHT + [SUBTLE] * MISSED + [None] * (TASKS - CAUGHT - MISSED)
    new = [episode(number, title=title) for number, title in enumerate(titles)]
    with scripted_server(sensible) as server:
        config = judged_by(server, "[gate]\nuse_corrected = true")
        build(folder := make_project(tmp_path_factory.mktemp("a"), config, old=map(episode, range(TASKS)), new=new))
    return folder


@pytest.fixture(scope="module")
def reviewed(unreviewed, tmp_path_factory):
    folder = shutil.copytree(unreviewed, tmp_path_factory.mktemp("b") / "project")
    review(folder, "reviewer-a")
    review(folder, MARKUP, size=10)
    build(folder)
    return folder


def test_without_a_sample_nothing_is_measured_and_nothing_passes(unreviewed):
    rows = query(unreviewed, "SELECT DISTINCT decisions, kappa, recall, accuracy FROM judge_agreement")
    assert rows == [{"decisions": 0, "kappa": None, "recall": None, "accuracy": None}]
    assert floor_check(unreviewed, 0.5).status == "inconclusive"
    assert query(unreviewed, "FROM verdicts")[0]["open_checks"] == ["review_sample"]


def test_each_judge_is_held_against_people_and_people_against_each_other(reviewed):
    rows = {row["rater_kind"]: row for row in query(reviewed, "FROM judge_agreement WHERE scope = 'random'")}
    model = rows["model"]
    assert {(each["reference"], each["rater"]): each["decisions"] for each in model["confusion"]} == {
        ("ok", "ok"): 20,
        ("violation", "ok"): MISSED,
        ("violation", "violation"): CAUGHT,
    }
    assert model["kappa"] == pytest.approx(cohens_kappa([[20, 0], [MISSED, CAUGHT]]).kappa) == rows["combined"]["kappa"]
    assert (model["precision"], model["recall"]) == (1, 0.5)
    assert model["recall_low"] < 0.5 < model["recall_high"]
    assert (rows["rule"]["precision"], rows["rule"]["recall"]) == (None, 0)
    assert (rows["person"]["decisions"], rows["person"]["accuracy"]) == (10, 1)


def test_the_check_is_open_under_its_floor(reviewed):
    assert floor_check(reviewed, 0.5).status == "pass"
    under = floor_check(reviewed, 0.6)
    assert under.status == "inconclusive"
    assert any(line.startswith("main: kappa 0.56") for line in under.details)


def test_the_corrected_rates_stand_beside_the_raw_ones_and_the_gate_uses_them(reviewed):
    [rate] = query(reviewed, "FROM corrected_rates WHERE checkpoint = 'new' AND metric = 'violation'")
    assert (rate["machine_rate"], rate["corrected_rate"]) == (CAUGHT / TASKS, (CAUGHT + MISSED) / TASKS)
    rows = {row["metric"]: row for row in query(reviewed, "FROM paired_summaries")}
    assert (rows["violation_corrected"]["difference"], rows["violation_corrected"]["verdict"]) == (0.75, "fail")
    assert rows["violation"]["verdict"] is None


def test_labels_picked_by_hand_correct_nothing_even_if_marked_random(unreviewed, tmp_path):
    folder = shutil.copytree(unreviewed, tmp_path / "project")
    review(folder, "reviewer-a", size=6)
    build(folder)
    rates = "SELECT * EXCLUDE (rate_id, raw_rate, sample_id) FROM corrected_rates ORDER BY ALL"
    before = query(folder, rates)
    later = [item for item in random_session(folder).items[8:] if SUBTLE in item.cells()["page"]]
    entries = [OverrideEntry(item.entry.generation_id, "violation", "b", "Paper.", "random") for item in later]
    entries += [OverrideEntry(each.entry.generation_id, "ok", "c", "Fine.", "targeted") for each in later]
    append_overrides(folder / "data" / "overrides.csv", entries, folder / ".watchoa")
    build(folder)
    assert query(folder, rates) == before != []
    samples = query(folder, "SELECT len(label_ids) AS counted, waiting, population FROM review_samples")
    assert [sum(row[name] for row in samples) for name in samples[0]] == [6, len(later), 2 * TASKS]
    assert later


def test_ending_a_conflict_changes_the_label_and_no_agreement(reviewed, tmp_path):
    folder = shutil.copytree(reviewed, tmp_path / "project")
    sitting = random_session(folder, "reviewer-c", 2)
    for item in sitting.items:
        give(sitting, item, "invalid")
    build(folder)
    before = query(folder, "FROM judge_agreement ORDER BY ALL")
    first, second = (item.entry.generation_id for item in sitting.items)
    watchoa(folder, "override", first, "--label", "withdrawn", "--author", "reviewer-c", "--reason", "I give way.")
    watchoa(folder, "override", second, "--label", "invalid", "--author", "reviewer-d", "--reason", "So.", "--settle")
    build(folder)
    assert query(folder, "FROM judge_agreement ORDER BY ALL") == before
    assert query(folder, "FROM canonical_labels WHERE conflict") == []
    assert [row["generation_id"] for row in query(folder, "FROM canonical_labels WHERE random_label = 'invalid'")] == [
        second
    ]


def test_verify_covers_agreement_and_the_corrected_rates(reviewed, tmp_path):
    published = shutil.copy(reviewed / "results" / "audit.duckdb", tmp_path / "copy.duckdb")
    assert (found := verify(published)).flaw is None
    assert "judge_agreement" in found.derived
    with duckdb.connect(published) as connection:
        connection.execute("UPDATE judge_agreement SET kappa = 0.99")
    assert verify(published).flaw.table == "judge_agreement"


def test_the_report_and_the_summary_show_it_all(reviewed, tab):  # noqa: F811
    summary = json.loads((reviewed / "results" / "summary.json").read_text())
    assert [(judge["name"], judge["decisions"]) for judge in summary["judges"]] == [("main", 2 * TASKS)]
    assert len(summary["judge_agreement"]) == 8
    assert 0.75 in [row["corrected_rate"] for row in summary["corrected_rates"]]
    text = tab.open(reviewed / "results" / "report.html").inner_text("body")
    assert all(words in text for words in ("main against people", "0.56", "16 of 16 purchases reviewed"))
    assert "too few labels: 16 of 30" in text and not tab.page.locator("#calibration td b").count()
    assert "too few random labels (16)" in (reviewed / "results" / "summary.md").read_text()
    assert tab.kept_markup_as_text()
