"""Saves people's labels, from the page, a sheet or a command, and says what then counts."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.labels import Override
from watchoa_assets.evidence.overrides import OverrideEntry, append_overrides, locked
from watchoa_assets.judging.labels import by_decision, disagree, in_force, in_order, person, standing
from watchoa_assets.stages.overrides import overrides_on_file


def default_reason(queue: str | None) -> str:
    return f"Labelled in the {queue} review queue" if queue else "Labelled in a review spreadsheet"


def alone(project: Project) -> AbstractContextManager[None]:
    """Nobody else adds a label meanwhile."""
    return locked(project.overrides_path, project.state_folder)


def labels_on_file(project: Project) -> dict[str, list[Override]]:
    """Each decision's overrides, in the order given."""
    return by_decision(overrides_on_file(project))


def given_by(author: str, overrides: Sequence[Override]) -> list[Override]:
    return [each for each in overrides if person(each.author) == person(author)]


def save_labels(project: Project, entries: Sequence[OverrideEntry]) -> None:
    with alone(project):
        on_file = labels_on_file(project)
        kept = [_still_settling(each, on_file.get(each.generation_id, [])) for each in entries]
        append_overrides(project.overrides_path, kept, project.state_folder)


def outcome(overrides: Sequence[Override]) -> str:
    """Of one decision's overrides, where people differ: whether that is settled. Empty where they agree."""
    counting = in_order(in_force(overrides))
    if disagree(counting):
        return f"The conflict is open: {', '.join(f'{each.author} says {each.label}' for each in counting)}."
    if not disagree(standing(overrides)):
        return ""
    last = [each for each in counting if each.overrules][-1]
    return f"The conflict is settled: {last.author} {last.stance}."


def _still_settling(entry: OverrideEntry, overrides: Sequence[Override]) -> OverrideEntry:
    """Someone who settled a conflict does not open it again by repeating their label."""
    own = standing(given_by(entry.author, overrides))
    if entry.overrules or not own or own[0].label != entry.label:
        return entry
    counting = {(person(each.author), each.label) for each in in_force(overrides)}
    over = tuple(each for each in own[0].overrules or () if (person(each.author), each.label) not in counting)
    return replace(entry, overrules=over or None)
