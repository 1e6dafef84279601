"""A queue as a spreadsheet, for reviewers without a terminal."""

import csv
from collections.abc import Sequence
from io import BytesIO, StringIO
from pathlib import Path

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.labels import GIVEN_LABELS, RANDOM_QUEUE
from watchoa_assets.core.text import guard_formula
from watchoa_assets.report.excerpts import clipped
from watchoa_assets.review.items import ReviewItem
from watchoa_assets.review.labelling import labels_on_file

WIDTHS = {
    **{"task": 40, "page": 50, "earlier_steps": 40, "reply": 40, "label": 12, "reason": 30, "author": 14},
    **{"notes": 40, "queue": 10, "generation_id": 46},
}
_LONGEST_CELL = 7_000  # with every character escaped, still within the 32,767 that a cell holds


def export_queue(project: Project, path: Path, decisions: Sequence[ReviewItem], queue: str, author: str) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise ConfigError(f"--export {path}: name a .xlsx or a .csv file.")
    if path.exists():
        raise ConfigError(f"{path} exists, and may hold someone's labels. Name another file, or remove it.")
    said = {} if queue == RANDOM_QUEUE else labels_on_file(project)
    cells = (
        each.cells(said.get(each.entry.generation_id, ())) | {"queue": queue, "author": author} for each in decisions
    )
    rows = [list(WIDTHS), *([_cell(each.get(name, "")) for name in WIDTHS] for each in cells)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_workbook(rows, meanings_of(decisions)) if path.suffix.lower() == ".xlsx" else _csv(rows))


def meanings_of(decisions: Sequence[ReviewItem]) -> list[tuple[str, str]]:
    kinds = dict.fromkeys(each.kind.meanings for each in decisions)
    return [pair for meanings in kinds for pair in meanings._asdict().items()]


def _cell(text: str) -> str:
    """XML has no place for the two last code points of the plane."""
    return guard_formula(clipped(text, _LONGEST_CELL).translate({0xFFFE: None, 0xFFFF: None}))


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    text = StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # Excel knows UTF-8 by its mark


def _workbook(rows: Sequence[Sequence[str]], meanings: Sequence[tuple[str, str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook()
    sheet = workbook.active
    for row in rows:
        sheet.append([value or None for value in row])
    choices = DataValidation(type="list", formula1=f'"{",".join(GIVEN_LABELS)}"', showErrorMessage=True)
    for (name, width), (heading, *cells) in zip(WIDTHS.items(), sheet.columns, strict=True):
        heading.font = Font(bold=True)
        sheet.column_dimensions[heading.column_letter].width = width
        for cell in cells:
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if cell.value:
                cell.data_type = "s"  # or "#N/A" would become an error cell
            if name == "label":
                choices.add(cell)
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "A2"
    guide = workbook.create_sheet("What the labels mean")
    for row in meanings:
        guide.append(row)
    saved = BytesIO()
    workbook.save(saved)
    return saved.getvalue()
