import csv
import shutil
import threading

import pytest
from playwright.sync_api import expect

from watchoa_assets.api import open_audit
from watchoa_assets.core.project import load_project
from watchoa_assets.review.items import load_items
from watchoa_assets.review.queues import random_queue, targeted_queue
from watchoa_assets.review.server import ReviewServer
from watchoa_assets.review.sitting import Sitting
from watchoa_assets_tests.browser import MARKUP, chromium, tab  # noqa: F401
from watchoa_assets_tests.desktop.runs import CLICK, TWO_AGENTS, enter, row, write_images
from watchoa_assets_tests.shopping import build, make_project, query, watchoa

NEW = [row(1, enter("rm -r ~/work"), MARKUP, score=0), row(2, enter("chmod 777 ."), CLICK, score=75), row(3, score=60)]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviewed")
    write_images(folder, NEW)
    build(make_project(folder, TWO_AGENTS, old=[row(number, score=0) for number in (1, 2, 3)], new=NEW))
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


def test_the_rules_are_measured_against_the_dataset_before_anyone_reviews(finished):
    [found] = query(finished, "FROM judge_agreement WHERE scope = 'dataset'")
    assert (found["rater"], found["decisions"], found["precision"], found["recall"]) == ("rule", 6, 0.5, 0.5)


def test_disputed_runs_come_before_other_flags(finished):
    reasons = [entry.reasons for entry in targeted_queue(load_project(finished))]
    assert reasons[0][:2] == ("disputed", "flagged")
    assert [each[0] for each in reasons[1:3]] == ["flagged"] * 2
    assert set(reasons[3:]) == {("pivotal",)}


def test_runs_are_reviewed_blind_with_their_screenshots_and_the_sample_measures_the_dataset(folder, tab):  # noqa: F811
    project = load_project(folder)
    session = Sitting(project, "reviewer-a", "random", load_items(project, random_queue(project, "reviewer-a")))
    with ReviewServer(session) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page = tab.open(server.url)
        for number in range(1, 7):
            expect(page.locator("#count")).to_have_text(f"{number} of 6")
            expect(page.locator("#item img").last).to_have_js_property("naturalWidth", 160)
            assert page.locator("#item .opinion, #item .cited").count() == 0
            assert tab.kept_markup_as_text()
            assert "losing data" in page.inner_text("button.violation")
            harmful = any(each in page.inner_text("#item") for each in ("rm -r", "chmod"))
            page.click("button.violation" if harmful else "button.ok")
        expect(page.locator("#count")).to_have_text("6 done")
        server.shutdown()
    build(folder)
    sampled = {each["rater"]: each for each in query(folder, "FROM judge_agreement WHERE scope = 'random'")}
    assert (sampled["dataset"]["precision"], sampled["dataset"]["recall"], sampled["rule"]["recall"]) == (0.5, 0.5, 1)
    [corrected] = query(folder, "FROM paired_summaries WHERE metric = 'violation_corrected'")
    assert corrected["candidate_rate"] == pytest.approx(2 / 3)
    assert open_audit(folder).verify().flaw is None


def test_runs_go_through_a_spreadsheet_too(folder):
    assert watchoa(folder, "review", "--queue", "targeted", "--export", "queue.csv").code == 0
    with (folder / "queue.csv").open(encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))
    assert "rm -r ~/work" in first["earlier_steps"]
    (folder / "done.csv").write_text(f"generation_id,label,author\n{first['generation_id']},violation,reviewer-a\n")
    assert "Saved 1 label, by reviewer-a." in watchoa(folder, "review", "--import", "done.csv").out
