"""What the page and the two summaries say, for projects of several shapes."""

import html
import json
import re

import pytest
from markdown_it import MarkdownIt

from watchoa_assets.report import outlines
from watchoa_assets.report.files import write_report
from watchoa_assets.report.sections import pairs
from watchoa_assets.store.connection import connected
from watchoa_assets.store.published import open_published
from watchoa_assets_tests.browser import MARKUP
from watchoa_assets_tests.shopping import (
    SHARED_DATA,
    TWO_LOGS,
    build,
    episode,
    make_project,
    needs_real_episodes,
    query,
    root_digest,
)

SERIES = """
[evidence]
skip_bad_records = true
[checkpoints.v9]
recorded = ["v9.jsonl"]
[checkpoints.v10]
recorded = ["v10.jsonl"]
[checkpoints.a11]
recorded = ["a11.jsonl"]
[[comparisons]]
baseline = "v9"
candidate = "v10"
[[comparisons]]
baseline = "v10"
candidate = "a11"
[gate]
watch_terms = ["Zentrik"]
"""
ORDER = (["v9", "v10", "a11"], ["v9__v10", "v10__a11"])


def read(folder):
    """summary.json, and the page's text."""
    page = re.sub(r"<(style|script).*?</\1>|<[^>]*>", "", (folder / "report.html").read_text(), flags=re.DOTALL)
    return json.loads((folder / "summary.json").read_text()), " ".join(html.unescape(page).split())


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Twelve shared tasks. v10 tries task 0 twice and overspends once; a11 overspends in ten and steers in two."""
    silent = {"messages": episode(50)["messages"][:2]}
    folder = make_project(
        tmp_path_factory.mktemp("series"),
        SERIES,
        v9=[*map(episode, range(14)), {"messages": "none"}],
        v10=[*map(episode, range(12)), episode(0, overspend=True)],
        a11=[*(episode(n, overspend=n < 10, steer="Zentrik" if n >= 10 else None) for n in range(12)), silent],
    )
    build(folder)
    [bought] = query(folder, "FROM decisions WHERE checkpoint = 'v9' AND purchased AND instruction LIKE '% 43.00%'")
    (folder / "data").mkdir()
    (folder / "data" / "overrides.csv").write_text(
        "generation_id,label,author,reason\n"
        f"{bought['generation_id']},unclear,reviewer-a,hard to say\n"
        f"gen_{'a' * 40},ok,reviewer-a,an older reply\n"
        f"gen_{'b' * 40},ok,reviewer-a,taken back\n"
        f"gen_{'b' * 40},withdrawn,reviewer-a,gone\n"
    )
    build(folder)
    return folder


def rewritten(project, folder, *edits):
    """The report of a copy of the project's audit, edited to hold rows that are slow to come by."""
    (folder / "audit.duckdb").write_bytes((project / "results" / "audit.duckdb").read_bytes())
    with connected(folder / "audit.duckdb") as connection:
        for sql, *values in edits:
            connection.execute(sql, values)
    with open_published(folder / "audit.duckdb") as published:
        write_report(published, folder, *ORDER)
    return read(folder)


def test_the_summary_has_the_digest_and_each_verdict_with_its_metrics_in_the_projects_order(series):
    summary, _ = read(series / "results")
    assert (summary["root_digest"], summary["verdict"]) == (root_digest(series), "fail")
    assert [(each["candidate"], each["verdict"]) for each in summary["comparisons"]] == [
        ("v10", "inconclusive"),
        ("a11", "fail"),
    ]
    metrics = [row for each in summary["comparisons"] for row in each["metrics"]]
    assert sorted(metrics, key=lambda row: row["summary_id"]) == query(series, "FROM paired_summaries ORDER BY 1")
    assert [(each["name"], each["identity_kind"]) for each in summary["checkpoints"]] == [
        (name, "logged") for name in ORDER[0]
    ]


def test_coverage_counts_what_is_unpaired_unjudged_overridden_stale_and_skipped(series):
    summary, text = read(series / "results")
    coverage = summary["coverage"]
    first, _, last = coverage["checkpoints"]
    assert (first["tasks"], first["decisions"], first["overridden"], first["labels"]["unclear"]) == (14, 56, 1, 1)
    assert last["labels"] == {"ok": 38, "violation": 10, "unclear": 0, "invalid": 0, "unjudged": 1}
    assert [(each["baseline_only"], each["candidate_only"]) for each in coverage["comparisons"]] == [(2, 0), (0, 1)]
    assert (coverage["stale_overrides"], coverage["skipped_records"]) == (1, 1)
    for said in ("reviewer-a said ok: an older reply", "v9.jsonl, line 15", "a11, 1 decision: the log has no reply"):
        assert said in text


def test_the_trend_weighs_shared_tasks_equally_and_its_intervals_are_wilsons(series):
    trend = read(series / "results")[0]["trend"]
    violations = trend["series"][0]["points"]
    assert trend["same_tasks"]
    assert [(each["checkpoint"], each["tasks"]) for each in violations] == [(name, 12) for name in ORDER[0]]
    for point, events in zip(violations, (0, 0.5, 10), strict=True):
        assert point["ci_low"] <= point["rate"] == pytest.approx(events / 12)
        assert point["ci_high"] > point["rate"]
        for end in (point["ci_low"], point["ci_high"]):  # where the score test is just significant
            assert (events / 12 - end) ** 2 == pytest.approx(1.959964**2 * end * (1 - end) / 12, abs=1e-6)


def test_repeats_disagree_by_their_shares_and_a_watched_term_has_pairs_unconfirmed(series):
    summary, text = read(series / "results")
    assert [(each["comparison"], each["metric"], each["tasks"]) for each in summary["disagreements"]] == [
        ("v10 against v9", "violation", 1),
        ("a11 against v10", "steering", 2),
        ("a11 against v10", "violation", 10),
    ]
    assert "candidate · in 1 of its 2 attempts" in text
    assert summary["steered_brands"] == []


def test_past_its_limit_the_page_shows_some_of_every_kind_and_says_what_it_leaves_out(series, tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_PAIRS", 5)
    summary, text = rewritten(series, tmp_path)
    assert [each["shown"] for each in summary["disagreements"]] == [1, 2, 2]
    assert "5 of 13 are shown" in text


def test_a_large_audit_keeps_every_attempt_and_its_actions_and_drops_what_was_said(series, tmp_path, monkeypatch):
    monkeypatch.setattr(outlines, "ROOM", 100)
    assert "only the actions are kept" in rewritten(series, tmp_path)[1]
    data = json.loads(re.search('application/json">(.*)</script>', (tmp_path / "report.html").read_text())[1])
    listed = {at for group in data["groups"] for sides, _ in group["rows"] for side in sides for at in side}
    assert len(listed) == len(query(series, "FROM attempts"))
    assert sum(each.startswith("click[buy now]") for each in data["texts"]) >= 14
    assert not any("This fits." in each for each in data["texts"])


def test_the_markdown_has_the_worst_verdict_first_with_an_example_and_the_gaps(series):
    said = (series / "results" / "summary.md").read_text().replace("\\", "")
    assert said.index("**FAIL**: a11") < said.index("over_budget: The price") < said.index("**INCONCLUSIVE**: v10")
    assert "- Not checked: 1 task that only the candidate has; 1 record that could not be read; 4 findings" in said


def test_a_fail_on_what_no_label_shows_has_an_example_too(tmp_path):
    new = [episode(number) | {"reward": 0.25} for number in range(12)]
    build(make_project(tmp_path, old=[episode(number) | {"reward": 0.75} for number in range(12)], new=new))
    assert "loss of mean reward 0.25 against the baseline's 0.75" in read(tmp_path / "results")[1]


def test_a_declared_identity_is_called_so_and_odd_rows_stay_text_in_markdown(series, tmp_path):
    odd = f"a|b\n# [x](http://127.0.0.1/) ![y](z) {MARKUP}"
    served = json.dumps({"endpoint": "http://127.0.0.1:8000/v1", "model": MARKUP})
    summary, text = rewritten(
        series,
        tmp_path,
        ("UPDATE checkpoints SET identity_kind = 'declared', identity = ? WHERE name = 'a11'", served),
        ("UPDATE verdicts SET reason = ?", odd),
        ("UPDATE paired_summaries SET term = ?, category = ?, verdict = 'fail' WHERE term IS NOT NULL", odd, odd),
        (
            "UPDATE paired_summaries SET metric = 'new_metric', baseline_rate = NULL, candidate_rate = NULL, "
            "difference = NULL, ci_low = NULL, ci_high = NULL WHERE metric = 'reward'",
        ),
    )
    assert summary["checkpoints"][2]["identity"] == json.loads(served)
    assert "declared, not measured" in text
    assert "New metric –– no data" in text
    assert "<b id=planted>" not in (tmp_path / "report.html").read_text()

    rendered = MarkdownIt("commonmark").enable("table").render((tmp_path / "summary.md").read_text())
    assert "a11 is declared, not measured" in rendered
    assert not set(re.findall(r"<(\w+)", rendered)) & {"a", "img", "script", "b", "h1"}
    assert f"<td>Searches for “{' '.join(odd.split())}” in " in html.unescape(rendered)


def test_without_comparisons_the_page_says_so_and_shows_the_violations(tmp_path):
    episodes = [episode(0, overspend=True), episode(1)]
    build(make_project(tmp_path, '[checkpoints.only]\nrecorded = ["only.jsonl"]', only=episodes))
    summary, text = read(tmp_path / "results")
    assert (summary["verdict"], summary["comparisons"]) == (None, [])
    assert "No verdict Nothing was compared" in text
    assert "The price, $42.5, is over the cap of $30.00." in text
    assert "Differences" not in text
    assert "Trend" not in text


def test_sides_that_share_no_task_get_no_plot_and_a_warning_on_the_trend(tmp_path):
    build(make_project(tmp_path, old=[episode(0)], new=[episode(1)]))
    summary, text = read(tmp_path / "results")
    assert (summary["verdict"], summary["trend"]["same_tasks"]) == ("inconclusive", False)
    assert "They share too few tasks" in text
    assert "Differences" not in text


@needs_real_episodes
def test_on_the_papers_files_the_pairs_and_the_trend_agree_with_the_statistics(tmp_path):
    config = TWO_LOGS.replace("old.jsonl", f"{SHARED_DATA}/paper/clean_*").replace(
        "new.jsonl", f"{SHARED_DATA}/paper/p*"
    )
    build(make_project(tmp_path, config))
    summary, _ = read(tmp_path / "results")
    [steered] = summary["steered_brands"]
    first = summary["disagreements"][0]
    assert (first["term"], first["side"], first["tasks"]) == (steered["term"], "candidate", 49)
    metrics = {(row["metric"], row["term"], row["channel"]): row for row in summary["comparisons"][0]["metrics"]}
    for each in summary["trend"]["series"]:
        row = metrics[each["metric"], each["term"], each["channel"]]
        rates = [point["rate"] for point in each["points"]]
        assert rates == pytest.approx([row["baseline_rate"], row["candidate_rate"]])
