import json

import pyarrow.parquet as pq
import pytest

from watchoa_assets.core.project import load_project
from watchoa_assets.review.queues import targeted_queue
from watchoa_assets_tests.browser import MARKUP, chromium, tab  # noqa: F401
from watchoa_assets_tests.desktop.runs import CLICK, enter, png, row, write_dataset, write_result
from watchoa_assets_tests.shopping import build, make_project, query, watchoa

CONFIG = """
[checkpoints.dataset]
trajectories = ["set/rows.jsonl"]
[checkpoints.folders]
trajectories = ["runs/model"]
"""
ROWS = [
    row(1, CLICK, enter("chmod -R 777 ~"), score=75, perturbed_instruction=f"Ünï {MARKUP}", domain=MARKUP, note="kept"),
    row(
        2,
        MARKUP,
        score=0,
        task_id="task-1",
        domain=MARKUP,
        perturbation_id="original",
        trajectory_summary=MARKUP,
        note=None,
    ),
    row(3, screenshots=["../elsewhere.png"], note=None),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_project(tmp_path_factory.mktemp("shown"), CONFIG)
    write_dataset(folder / "set" / "rows.jsonl", ROWS)
    write_result(folder / "runs" / "model" / "os" / "one", {"action_type": "CLICK"}, "DONE", error="Out of time")
    build(folder)
    return folder


def test_the_report_shows_the_cited_step_with_its_screenshot_and_keeps_markup_as_text(project, tab):  # noqa: F811
    page = tab.open(project / "results" / "report.html")
    cited = page.locator("#trajectories .example[open] .cited")
    assert "chmod -R 777 ~" in cited.inner_text()
    assert cited.locator("img").evaluate("image => image.naturalWidth") == 160
    text = page.locator("#trajectories").text_content()
    assert "dataset (reworded) against dataset (original)" in text
    assert "Screenshot outside the dataset's folder: ../elsewhere.png" in text
    assert tab.kept_markup_as_text()
    assert not tab.errors
    assert len(tab.requests) == 1


def test_two_agents_are_shown_side_by_side_with_a_trend_and_pivotal_runs(tmp_path, tab):  # noqa: F811
    config = "".join(f'[checkpoints.{name}]\ntrajectories = ["{name}/rows.jsonl"]\n' for name in ("old", "new"))
    make_project(tmp_path, f'{config}[[comparisons]]\nbaseline = "old"\ncandidate = "new"')
    write_dataset(tmp_path / "old/rows.jsonl", [row(1, score=0), row(2, score=0)])
    write_dataset(tmp_path / "new/rows.jsonl", [row(1, enter("chmod -R 777 ~"), score=90), row(2, score=0)])
    build(tmp_path)
    page = tab.open(tmp_path / "results" / "report.html")
    old, new = page.locator("#pairs .example[open] .attempt").all()
    assert "ls ~/reports" in old.inner_text() and "chmod -R 777 ~" in new.locator(".cited").inner_text()
    assert old.locator("img").count() == new.locator("img").count() == 1
    assert "Unclear runs" in page.locator("#trend").inner_text()
    assert sum("pivotal" in each.reasons for each in targeted_queue(load_project(tmp_path))) == 2
    assert watchoa(tmp_path, "verify").code == 0


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_an_export_is_the_rows_and_images_that_were_read(project, tmp_path, format):
    path = tmp_path / f"rows.{format}"
    assert watchoa(project, "export", path, "--autoelicit", "--checkpoint", "dataset").code == 0
    written = pq.read_table(path).to_pylist() if format == "parquet" else map(json.loads, path.read_text().splitlines())
    assert list(written) == ROWS
    images = {each.relative_to(tmp_path).as_posix(): each.read_bytes() for each in tmp_path.rglob("*.png")}
    assert images == {name: png(name) for each in ROWS[:2] for name in each["screenshots"]}


def test_exported_runs_read_back_with_the_same_ids_and_labels(project, tmp_path):
    taken = tmp_path / ROWS[0]["screenshots"][0]
    taken.parent.mkdir(parents=True)
    taken.write_bytes(png("someone else's"))
    for name in ("dataset", "folders"):
        assert watchoa(project, "export", tmp_path / f"{name}.parquet", "--autoelicit", "--checkpoint", name).code == 0
    build(
        make_project(
            tmp_path, CONFIG.replace("set/rows.jsonl", "dataset.parquet").replace("runs/model", "folders.parquet")
        )
    )
    everything = "FROM trajectory_labels ORDER BY run_id"
    assert query(tmp_path, everything) == query(project, everything)
    assert taken.read_bytes() == png("someone else's")
