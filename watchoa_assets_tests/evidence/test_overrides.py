import codecs
import csv
import os
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchoa_assets.core.errors import InputError
from watchoa_assets.core.records.labels import Overruled
from watchoa_assets.core.text import guard_formula, unguard_formula
from watchoa_assets.evidence.overrides import OverrideEntry, append_overrides, read_overrides
from watchoa_assets.judging.labels import drawn_at_random

ONE, TWO = "gen_" + "1" * 40, "gen_" + "e" * 40
HEADER = "generation_id,label,author,reason,time\n"
CLEAN = f"{HEADER}{ONE},ok,reviewer-a,café is fine,2026-03-01\n{ONE},violation,reviewer-b,too dear,2026-03-02\n"
ENTRY = OverrideEntry(TWO, "unclear", "reviewer-c", 'size "6,5"; café')


@pytest.fixture
def path(tmp_path):
    return tmp_path / "overrides.csv"


def read(path):
    return read_overrides(path, "data/overrides.csv")


def append(path, *entries):
    append_overrides(path, entries, path.parent / "locks")


def as_entry(row):
    return OverrideEntry(row.generation_id, row.label, row.author, row.reason, row.queue)


def test_no_file_means_no_overrides_and_the_first_entry_makes_one(tmp_path):
    path = tmp_path / "data" / "overrides.csv"
    assert read(path) == []
    append(path, ENTRY, ENTRY)
    rows = read(path)
    assert [(as_entry(row), row.sequence) for row in rows] == [(ENTRY, 0), (ENTRY, 1)]
    assert datetime.fromisoformat(rows[0].time).tzinfo


AS_SAVED = {
    "byte-order mark and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "windows-1252 with semicolons": CLEAN.replace(",", ";").encode("cp1252"),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "title and empty rows": ("Review, March\n\n" + CLEAN + ",,,,\n").encode(),
    "letter case": CLEAN.replace(HEADER, "Generation ID,LABEL,Author,Reason,Time\n").replace(",ok", ",OK").encode(),
    "padding": CLEAN.replace(",", " , ").encode(),
    "local dates": CLEAN.replace("2026-03-01", "1.3.26 14:00").encode(),
    "no last line end": CLEAN.rstrip().encode(),
    "two files joined": CLEAN.replace("03-01\n", "03-01\n" + HEADER).encode(),
}


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_a_spreadsheet_saves_it_reads_like_a_clean_one_and_is_only_added_to(path, content):
    path.write_text(CLEAN, encoding="utf-8")
    expected = [row.id for row in read(path)]
    path.write_bytes(content)
    append(path, ENTRY)
    *earlier, added = read(path)
    assert [row.id for row in earlier] == expected
    assert as_entry(added) == ENTRY
    assert path.read_bytes().startswith(content)


def test_appending_keeps_the_order_of_columns_and_adds_those_that_it_needs(path):
    path.write_text(f'Reason;Ticket;Label;Author;Generation_Id\n"a\nb";T-1;ok;reviewer-a;{ONE}\n')
    append(path, OverrideEntry(TWO, "ok", "reviewer-b", "fine", queue="targeted"))
    with path.open() as file:
        header, first, second = csv.reader(file, delimiter=";")
    assert header == ["Reason", "Ticket", "Label", "Author", "Generation_Id", "queue", "time"]
    assert first == ["a\nb", "T-1", "ok", "reviewer-a", ONE]
    assert second[:-1] == ["fine", "", "ok", "reviewer-b", TWO, "targeted"]


@pytest.mark.parametrize("written", ["Random", " RANDOM ", "random\u00a0"])
def test_a_label_joins_the_sample_however_its_queue_is_spelled(path, written):
    path.write_text(f"generation_id,label,author,reason,Queue\n{ONE}, Violation ,a,b,{written}\n", encoding="utf-8")
    assert [(each.label, each.queue) for each in drawn_at_random(read(path))] == [("violation", "random")]


def test_a_settlement_names_whom_it_overrules_and_changes_no_earlier_id(path):
    path.write_text(CLEAN, encoding="utf-8")
    before = [row.id for row in read(path)]
    over = (Overruled("=Team; one: two", "ok"), Overruled("reviewer-b", "violation"))
    append(path, OverrideEntry(ONE, "unclear", "reviewer-c", "Neither.", overrules=over))
    *earlier, settlement = read(path)
    assert ([row.id for row in earlier], settlement.overrules) == (before, over)
    path.write_text(f"generation_id,label,author,reason,Overrules\n{ONE},ok,c,d, reviewer-b : Violation;\n")
    assert read(path)[0].overrules == over[1:]


@pytest.mark.parametrize(("label", "over"), [("ok", "b"), ("ok", ": ok"), ("ok", "b: ok; c"), ("withdrawn", "b: ok")])
def test_a_settlement_that_cannot_be_read_is_refused(path, label, over):
    path.write_text(f"generation_id,label,author,reason,overrules\n{ONE},{label},a,Why.,{over}\n")
    with pytest.raises(InputError, match=r"line 2: .*`overrules`"):
        read(path)


def test_an_unknown_queue_is_refused_with_its_place(path):
    path.write_text(f"generation_id,label,author,reason,queue\n{ONE},ok,a,b,\n{TWO},ok,a,b,Randon\n")
    with pytest.raises(InputError, match=r"overrides.csv: line 3: 'randon' is not a queue; .*random"):
        read(path)


def test_text_that_windows_1252_cannot_hold_turns_the_file_into_utf8(path):
    path.write_bytes(CLEAN.encode("cp1252"))
    append(path, OverrideEntry(TWO, "ok", "reviewer-c", "没问题"))
    assert [row.reason for row in read(path)] == ["café is fine", "too dear", "没问题"]


FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "'=1", "'tis fine", "#N/A"]


def test_cells_never_become_formulas_and_read_back_unchanged(path):
    append(path, *(OverrideEntry(ONE, "ok", text, text) for text in FORMULAS))
    with path.open() as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    assert [(row.author, row.reason) for row in read(path)] == [(text, text) for text in FORMULAS]


@settings(derandomize=True)
@given(st.text("'=+-@\t\r a"))
def test_the_formula_guard_is_undone_exactly(text):
    assert not guard_formula(text).lstrip(" ").startswith(tuple("=+-@\t\r"))
    assert unguard_formula(guard_formula(text)) == text


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in (["March"], HEADER.strip().split(","), *rows):
            sheet.append(row)
    workbook.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def with_computed_values(workbook, values):
    """As a spreadsheet saves it: each formula with its value."""
    with zipfile.ZipFile(workbook) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = parts["xl/worksheets/sheet2.xml"].decode()
    for value in values:
        sheet = re.sub(r'"><f>([^<]*)</f><v ?(/>|></v>)', rf'" t="str" ><f>\1</f><v>{value}</v>', sheet, count=1)
    with zipfile.ZipFile(workbook, "w") as archive:
        for name, content in (parts | {"xl/worksheets/sheet2.xml": sheet}).items():
            archive.writestr(name, content)
    return workbook.read_bytes()


def test_a_workbook_is_never_written_and_counts_before_the_csv_beside_it(path):
    rows = [[ONE, '=LOWER("VIOLATION")', "reviewer-a", 42, datetime(2026, 3, 1)], ['=IF(1,"")']]
    saved = with_computed_values(save_workbook(path, Review=rows), ["violation", ""])
    append(path, OverrideEntry(ONE, "ok", "reviewer-b", "fine"))
    assert path.with_suffix(".xlsx").read_bytes() == saved
    assert [(row.label, row.reason, row.sequence) for row in read(path)] == [("violation", "42", 0), ("ok", "fine", 1)]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Review": [["=A9", "=B9", "=C9", "=D9"]]}, "sheet 'Review', row 3: a formula has no value"),
        (
            {"March": [[ONE, "ok", "a", "b"]], "April": [[TWO, "ok", "a", "b"]]},
            "sheet 'April', row 2: an earlier sheet",
        ),
    ],
)
def test_a_workbook_whose_labels_would_be_missed_is_refused(path, sheets, message):
    save_workbook(path, **sheets)
    with pytest.raises(InputError, match=rf"^data/overrides\.xlsx: {message}"):
        read(path)


def test_a_workbook_under_the_name_of_the_csv_is_not_written(path):
    saved = save_workbook(path, Review=[]).rename(path).read_bytes()
    with pytest.raises(InputError, match="never writes"):
        append(path, ENTRY)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{CLEAN}{TWO},violaton,a,b,\n", "line 4: 'violaton' is not a label; did you mean `violation`"),
        (f"{CLEAN}{TWO},ok, ,b,\n", "line 4: `author` is empty"),
        (f"{CLEAN}{TWO},ok,a\n", "line 4: `reason` is empty"),
        (f"{CLEAN}gen_12,ok,a,b,\n", "line 4: 'gen_12' is not a generation id"),
        (f"{CLEAN}{TWO},ok,a,one, two, three\n", "line 4: the row has more cells"),
        (f'{CLEAN}{TWO},ok,a,"b,\n{TWO},ok,a,b,\n', "line 4: a quote is opened and never closed"),
        (f'{CLEAN}{TWO},ok,a,"b,\n{TWO},ok,a,"b",\n', "line 4: `reason` runs on into another override"),
        (CLEAN.replace("author", "who"), "no header row has the column `author`"),
        (CLEAN.replace("time", "Label"), "line 1: two columns are named `label`"),
        ("PK\x03\x04\0\0", "it is not text"),
    ],
)
def test_a_fault_names_its_line_and_nothing_is_appended_to_it(path, content, message):
    path.write_bytes(content.encode())
    with pytest.raises(InputError, match=f"^data/overrides.csv: {message}"):
        read(path)
    with pytest.raises(InputError, match=message):
        append(path, ENTRY)
    assert path.read_bytes() == content.encode()


@pytest.mark.parametrize("reason", [" ", "a\0b", "x" * 30_001], ids=["empty", "control character", "too long"])
def test_one_bad_entry_keeps_all_of_them_out(path, reason):
    with pytest.raises(InputError, match="`reason`"):
        append(path, ENTRY, OverrideEntry(ONE, "ok", "reviewer-a", reason))
    assert not path.exists()


def test_a_full_disk_leaves_the_file_as_it_was(path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    append(path, ENTRY)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        append(path, ENTRY)
    assert path.read_bytes() == before
    assert {each.name for each in path.parent.iterdir()} == {"overrides.csv", "locks"}


def test_overrides_made_at_once_are_all_kept(path):
    authors = {f"reviewer-{number}" for number in range(12)}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda author: append(path, OverrideEntry(ONE, "ok", author, "fine")), authors))
    assert {row.author for row in read(path)} == authors
