"""One person's walk through a queue. Each label is saved at once, and undoing one appends to the file too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from watchoa_assets.core.errors import InputError
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.labels import RANDOM_QUEUE, WITHDRAWN, Override
from watchoa_assets.evidence.overrides import OverrideEntry
from watchoa_assets.judging.labels import disagree, drawn_at_random, in_force, opposing, standing
from watchoa_assets.review.items import ReviewItem, load_items
from watchoa_assets.review.labelling import alone, default_reason, given_by, labels_on_file, outcome, save_labels
from watchoa_assets.review.queues import Queued, labelled_earlier


class ReasonNeeded(InputError):
    pass


class Shown(NamedTuple):
    """What a tab had on its screen when its reviewer chose."""

    generation_id: str
    override_ids: Sequence[str] = ()


@dataclass(frozen=True)
class _Move:
    tab: str | None  # none for a label of an earlier sitting
    generation_id: str
    saved: Override | None = None  # none for a skip


class Sitting:
    def __init__(self, project: Project, author: str, queue: str, items: Sequence[ReviewItem]) -> None:
        self.project, self.author, self.queue, self.items = project, author, queue, list(items)
        self._moves = [_Move(None, each.generation_id, each) for each in labelled_earlier(project, author, queue)]

    @property
    def blind(self) -> bool:
        return self.queue == RANDOM_QUEUE

    def state(self) -> dict[str, Any]:
        on_file = labels_on_file(self.project)
        left = [item for item in self.items if self._waits(item.entry.generation_id, on_file)]
        progress = {"done": len(self.items) - len(left), "total": len(self.items)}
        if not left:
            return progress | {"shown": None, "html": None, "meanings": {}}
        item = left[0]
        said = self._visible(on_file.get(item.entry.generation_id, []))
        shown = Shown(item.entry.generation_id, [each.id for each in standing(said)])
        return progress | {"shown": shown, "html": item.html(said), "meanings": item.kind.meanings._asdict()}

    def label(self, tab: str, shown: Shown, label: str, reason: str) -> str:
        """In a conflict that the reviewer was shown, the label settles it."""
        key, reason = shown.generation_id, reason.strip()
        with alone(self.project):
            said = self._visible(self._expect(key))
            if [each.id for each in standing(said)] != list(shown.override_ids):
                raise InputError("Not saved: the labels that people gave here have changed. Look, and choose again.")
            over = opposing(said, self.author, label) if disagree(in_force(said)) else ()
            if over and not reason:
                raise ReasonNeeded(f"Not saved yet: to overrule someone, type why, press Enter, and choose {label}.")
            reason = reason or default_reason(self.queue)
            save_labels(self.project, [OverrideEntry(key, label, self.author, reason, self.queue, over or None)])
            overrides = labels_on_file(self.project)[key]
        self._moves.append(_Move(tab, key, overrides[-1]))
        return f"Saved as {label}. {outcome(self._visible(overrides))}".strip()

    def skip(self, tab: str, shown: Shown) -> str:
        self._expect(shown.generation_id)
        if self.blind:  # a random sample without its hard cases is no longer random
            raise InputError("The random queue has no skipping. If the evidence cannot settle it, label it unclear.")
        self._moves.append(_Move(tab, shown.generation_id))
        return "Skipped."

    def undo(self, tab: str) -> str:
        """Takes back this tab's last move or, once the sitting has none, the last label of an earlier one."""
        if not self._moves:
            raise InputError("There is nothing to undo.")
        move = next((each for each in reversed(self._moves) if each.tab == tab), self._moves[-1])
        if move.tab not in (tab, None):
            raise InputError("This tab has nothing to undo. The last move was another tab's: undo it there.")
        known = [item for item in self.items if item.entry.generation_id == move.generation_id]
        [item] = known or load_items(self.project, [Queued(move.generation_id, () if self.blind else ("undone",))])
        told = self._take_back(move, move.saved) if move.saved else "This is the decision that you skipped."
        self._moves.remove(move)
        self.items = [item, *(each for each in self.items if each is not item)]
        return told

    def _take_back(self, move: _Move, saved: Override) -> str:
        with alone(self.project):
            overrides = labels_on_file(self.project).get(move.generation_id, [])
            own = given_by(self.author, overrides)
            if [each.id for each in own[-1:]] != [saved.id]:
                self._moves.remove(move)
                raise InputError(f"Not undone: you have since changed your label {saved.label} elsewhere.")
            # A withdrawal that names its queue erases a slip. One made after a conflict could be seen is no slip.
            queue = None if move.tab is None and disagree(standing(overrides)) else self.queue
            undoing = OverrideEntry(saved.generation_id, WITHDRAWN, self.author, "Undone in review", queue)
            earlier = [
                OverrideEntry(each.generation_id, each.label, each.author, each.reason, each.queue, each.overrules)
                for each in standing(own[:-1])
                if each in in_force(other for other in overrides if other != saved)  # or it would reopen a conflict
            ]
            save_labels(self.project, [undoing, *earlier])
        told = f"Took back your label {saved.label}{', from an earlier sitting' if move.tab is None else ''}."
        return " ".join([told, *(f"The one before it, {each.label}, stands again." for each in earlier)])

    def _expect(self, generation_id: str) -> list[Override]:
        """A decision of this sitting that still waits. Returns its overrides."""
        on_file = labels_on_file(self.project)
        if all(item.entry.generation_id != generation_id for item in self.items):
            raise InputError("Not saved: that decision is not in this sitting.")
        if not self._waits(generation_id, on_file):
            raise InputError("Not saved: you had already dealt with that decision, perhaps in another tab.")
        return on_file.get(generation_id, [])

    def _waits(self, generation_id: str, on_file: Mapping[str, Sequence[Override]]) -> bool:
        """The author may also have labelled it in a sheet, or on another server."""
        if self.blind:
            return not drawn_at_random(given_by(self.author, on_file.get(generation_id, [])))
        return not any(move.generation_id == generation_id and move.tab is not None for move in self._moves)

    def _visible(self, overrides: Sequence[Override]) -> Sequence[Override]:
        return [] if self.blind else overrides
