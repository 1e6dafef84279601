"""Saves the labels of a filled-in spreadsheet. A sheet does not tell its age, so it changes no saved label unasked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from watchoa_assets.core.errors import InputError, nearest
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.labels import GIVEN_LABELS, RANDOM_QUEUE, TARGETED_QUEUE, Override
from watchoa_assets.evidence.overrides import OverrideEntry
from watchoa_assets.evidence.tables import TableRow, read_table
from watchoa_assets.judging.labels import drawn_at_random, person, standing
from watchoa_assets.review.labelling import alone, default_reason, given_by, labels_on_file, save_labels
from watchoa_assets.review.queues import current_reading, still_current
from watchoa_assets.stages.overrides import overridable
from watchoa_assets.stats.phrases import MOST_NAMED, counted, listed

Fate = Literal["new", "repeated", "superseded", "clashing", "stale"]
_PASSED_OVER: dict[Fate, str] = {
    "superseded": "the author has since changed or withdrawn it. --replace would put the sheet's back",
    "stale": "the decision has changed since the export. Export the queue again",
}


def import_labels(project: Project, path: Path, author: str, replace: bool = False) -> list[str]:
    """Adds every new label or, on any fault, none. Returns what became of the rows, in sentences."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror}") from error
    rows = read_table(content, str(path), ("generation_id", "label"), ("reason", "author", "queue")).rows
    given = [row for row in rows if row.cells["label"]]
    _refuse_mixed_authors(given, author, path)
    entries = {row.place: _entry(row.cells, author, f"{path}: {row.place}") for row in given}
    _refuse_unknown_or_contrary(project, entries, path)
    current = still_current(project, {entry.generation_id for entry in entries.values()})
    places: dict[Fate, list[str]] = defaultdict(list)
    with alone(project):
        on_file = labels_on_file(project)
        for place, entry in entries.items():
            own = given_by(entry.author, on_file.get(entry.generation_id, []))
            places[_fate(entry, own, replace) if entry.generation_id in current else "stale"].append(place)
        if clashing := places["clashing"]:
            names = listed(sorted({entries[place].author for place in clashing}), MOST_NAMED)
            raise InputError(
                f"{path}: {listed(clashing, MOST_NAMED)}: another label by {names} is saved already, so nothing was "
                "imported. If someone else filled in the sheet, name them with --author. If it holds corrections, give "
                "--replace. If it is out of date, clear the label in each such row."
            )
        new = list(dict.fromkeys(entries[place] for place in places["new"]))
        save_labels(project, new)
    return list(_sentences(new, places, len(rows) - len(given)))


def _fate(entry: OverrideEntry, own: Sequence[Override], replace: bool) -> Fate:
    """`own` is all that its author has said of the decision."""
    said = [each.label for each in standing(own)]
    if said == [entry.label]:
        joins_sample = entry.queue == RANDOM_QUEUE and not drawn_at_random(own)
        explains = entry.reason not in (default_reason(entry.queue), *(each.reason for each in own))
        return "new" if joins_sample or explains else "repeated"
    if replace:
        return "new"
    if any((each.label, each.queue) == (entry.label, entry.queue) for each in own):
        return "superseded"
    return "clashing" if said else "new"


def _sentences(new: Sequence[OverrideEntry], places: Mapping[Fate, list[str]], blank: int) -> Iterator[str]:
    authors = listed(sorted({each.author for each in new}), MOST_NAMED)
    yield f"Saved {counted(len(new), 'label')}{authors and f', by {authors}'}."
    if repeated := len(places["repeated"]):
        yield f"Saved already: {counted(repeated, 'label')}."
    if blank:
        yield f"Without a label: {counted(blank, 'row')}."
    for fate, why in _PASSED_OVER.items():
        if found := places[fate]:
            yield f"Not saved: {counted(len(found), 'label')} ({listed(found, MOST_NAMED)}), where {why}."


def _refuse_mixed_authors(rows: Sequence[TableRow], author: str, path: Path) -> None:
    """One name throughout is an export's, which `--author` corrects. In a mix, nothing tells which are true."""
    others = [row for row in rows if person(row.cells["author"]) not in ("", person(author))]
    if author and others and len({person(row.cells["author"]) for row in rows}) > 1:
        raise InputError(
            f"{path}: {others[0].place} is by {others[0].cells['author'][:60]!r} and other rows are not. Name "
            f"each row's author and leave out --author, or clear the column `author` to save them all as {author}'s."
        )


def _refuse_unknown_or_contrary(project: Project, entries: Mapping[str, OverrideEntry], path: Path) -> None:
    known = overridable(current_reading(project).database, None, id={each.generation_id for each in entries.values()})
    first: dict[tuple[str, str], str] = {}
    for place, entry in entries.items():
        if entry.generation_id not in known:
            raise InputError(
                f"{path}: {place}: this project has no generation {entry.generation_id[:60]!r}. "
                "Put back the id that was exported, or clear the row's label."
            )
        earlier = first.setdefault((entry.generation_id, person(entry.author)), place)
        if entries[earlier].label != entry.label:
            raise InputError(f"{path}: {place}: its author gives this decision another label at {earlier}; keep one")


def _entry(cells: Mapping[str, str], author: str, place: str) -> OverrideEntry:
    label, queue = cells["label"].lower(), cells["queue"].lower() or None
    if label not in GIVEN_LABELS:
        raise InputError(f"{place}: {label[:60]!r} is not a label; {nearest(label[:60], GIVEN_LABELS)}")
    if queue not in (None, RANDOM_QUEUE, TARGETED_QUEUE):
        raise InputError(f"{place}: `queue` is {cells['queue'][:60]!r}; put back what was exported")
    if not (by := author or cells["author"]):
        raise InputError(f"{place}: `author` is empty; fill it in, or give --author")
    return OverrideEntry(cells["generation_id"].lower(), label, by, cells["reason"] or default_reason(queue), queue)
