import csv

import openpyxl
import pytest

from watchoa_assets.core.project import load_project
from watchoa_assets.judging.labels import standing
from watchoa_assets.stages.overrides import overrides_on_file
from watchoa_assets_tests.review.test_queues import override
from watchoa_assets_tests.shopping import build, episode, query, watchoa, write_log


def exported(folder, *options):
    (folder / "queue.csv").unlink(missing_ok=True)
    assert watchoa(folder, "review", "--export", "queue.csv", *options).code == 0
    with (folder / "queue.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(folder, rows, encoding="utf-8", **dialect):
    with (folder / "queue.csv").open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def imported(folder, rows, *options):
    save(folder, rows)
    return watchoa(folder, "review", "--import", "queue.csv", *options)


def said(folder):
    return sorted((each.author, each.label) for each in standing(overrides_on_file(load_project(folder))))


def test_a_workbook_goes_out_blind_and_comes_back_as_the_random_sample(folder):
    assert watchoa(folder, "review", "--export", "queue.xlsx", "--author", "reviewer-b").code == 0
    workbook = openpyxl.load_workbook(folder / "queue.xlsx")
    cells = [cell for row in workbook.active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    assert not any(name in cell.value for cell in cells for name in ("heron", "osprey", "over the cap"))
    for row in range(2, 6):
        workbook.active.cell(row, 5, "Violation ")
    workbook.save(folder / "queue.xlsx")
    assert "Saved 4 labels" in watchoa(folder, "review", "--import", "queue.xlsx").out
    assert "over budget" in workbook["What the labels mean"]["B2"].value
    assert "Saved 0 labels.\nSaved already: 4 labels." in watchoa(folder, "review", "--import", "queue.xlsx").out
    build(folder)
    assert query(folder, "SELECT sum(len(label_ids))::INT AS counted FROM review_samples") == [{"counted": 4}]


def test_a_csv_holds_no_formula_and_is_read_as_a_spreadsheet_saves_it(folder):
    rows = exported(folder)
    assert [row["page"][:3] for row in rows if "HYPERLINK" in row["page"]] == ["'=H"]
    save(folder, [row | {"label": "ok", "reason": "Très bien; vu"} for row in rows], "cp1252", delimiter=";")
    assert watchoa(folder, "review", "--import", "queue.csv", "--author", "reviewer-b").code == 0
    saved = [(each.generation_id, each.author, each.reason) for each in overrides_on_file(load_project(folder))]
    assert saved == [(row["generation_id"], "reviewer-b", "Très bien; vu") for row in rows]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"label": "violaton"}, "did you mean `violation`"),
        ({"author": ""}, "give --author"),
        ({"generation_id": "gen_" + "0" * 40}, "has no generation"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_saved(folder, fault, message):
    good, bad, *_ = (row | {"label": "ok", "author": "reviewer-b"} for row in exported(folder))
    save(folder, [good, bad | fault])
    result = watchoa(folder, "review", "--import", "queue.csv")
    assert result.code == 2
    assert "queue.csv: line " in result.err
    assert message in result.err
    assert overrides_on_file(load_project(folder)) == []


def test_a_copy_of_someones_sheet_never_replaces_their_labels(folder):
    first, *others = exported(folder, "--author", "reviewer-a")
    imported(folder, [first | {"label": "ok"}])
    copy = [first | {"label": "violation"}, *others[:1]]
    refused = imported(folder, copy)
    assert (refused.code, "line 2: another label by reviewer-a is saved already" in refused.err) == (2, True)
    saved = imported(folder, copy, "--author", "reviewer-b").out
    assert saved.startswith("Saved 1 label, by reviewer-b.\nWithout a label: 1 row.\nOpen: 1 conflict,")
    assert said(folder) == [("reviewer-a", "ok"), ("reviewer-b", "violation")]


@pytest.mark.parametrize("second", ["reviewer-b", "reviewer-c", ""])
def test_a_mix_of_authors_is_not_put_under_one_name(folder, second):
    one, two, *_ = (row | {"label": "ok"} for row in exported(folder))
    rows = [one | {"author": "reviewer-a"}, two | {"author": second}]
    assert "line 2 is by 'reviewer-a'" in imported(folder, rows, "--author", "reviewer-b").err
    assert said(folder) == []
    imported(folder, rows)
    assert said(folder) == ([("reviewer-a", "ok"), (second, "ok")] if second else [])


@pytest.mark.parametrize(("later", "stands"), [("violation", [("reviewer-a", "violation")]), ("withdrawn", [])])
def test_an_old_sheet_undoes_no_correction_unless_told_to(folder, later, stands):
    row = exported(folder, "--author", "reviewer-a")[0] | {"label": "ok"}
    imported(folder, [row, row])
    override(folder, row["generation_id"], later, "reviewer-a")
    assert "Not saved: 1 label (line 2), where the author has since changed" in imported(folder, [row]).out
    assert said(folder) == stands
    imported(folder, [row], "--replace")
    assert [each.label for each in overrides_on_file(load_project(folder))] == ["ok", later, "ok"]


def test_two_labels_of_one_decision_by_one_author_are_refused(folder):
    row = exported(folder, "--author", "reviewer-a")[0]
    assert "another label at line 2" in imported(folder, [row | {"label": "ok"}, row | {"label": "unclear"}]).err
    assert said(folder) == []


def test_a_label_of_a_reply_that_has_been_replaced_is_named_and_blocks_nothing(folder):
    rows = [row | {"label": "ok"} for row in exported(folder, "--author", "reviewer-a")]
    write_log(folder / "old.jsonl", map(episode, range(3)))
    build(folder)
    told = imported(folder, rows).out
    assert "Saved 3 labels" in told and "Not saved: 3 labels (line" in told and "changed since the export" in told
    assert "0 of 3 overrides are stale" in watchoa(folder, "check").out


def test_a_sheet_says_what_people_said_unless_it_is_blind(folder):
    first = exported(folder)[0]["generation_id"]
    override(folder, first, "ok", "reviewer-a")
    override(folder, first, "violation", "reviewer-b")
    assert "reviewer-a says ok" in exported(folder, "--queue", "targeted")[0]["notes"]
    assert "reviewer-a" not in str(exported(folder))


def test_an_export_never_replaces_a_file(folder):
    (folder / "queue.csv").write_text("a day's work")
    assert watchoa(folder, "review", "--export", "queue.csv").code == 2
    assert (folder / "queue.csv").read_text() == "a day's work"
