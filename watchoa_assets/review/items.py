"""The entries of a queue as a reviewer sees them. None names its checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.labels import CanonicalLabel, Override
from watchoa_assets.judging.labels import disagree, in_force, in_order, standing
from watchoa_assets.kinds.agent import AgentKind, Exhibit, Showing
from watchoa_assets.kinds.registry import exhibits_of, kind_named, kind_of
from watchoa_assets.report.templating import environment
from watchoa_assets.review.queues import REASONS, Queued, current_reading
from watchoa_assets.stages.screenshot_files import ScreenshotFiles

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class ReviewItem:
    entry: Queued
    exhibit: Exhibit
    kind: AgentKind

    def html(self, overrides: Sequence[Override] = ()) -> str:
        """`overrides` are the decision's as they are now: others go on labelling during a sitting."""
        counting = in_force(overrides)
        people = {"said": in_order(standing(overrides)), "counting": counting, "conflict": disagree(counting)}
        template = environment(TEMPLATES).get_template("item.html")
        return template.render(people, item=self, reasons=self._reasons(overrides))

    def cells(self, overrides: Sequence[Override] = ()) -> dict[str, str]:
        said = [f"{each.author} {each.stance}. {each.reason}" for each in in_order(standing(overrides))]
        notes = "\n".join(filter(None, [*self._reasons(overrides), self.exhibit.cells.get("notes"), *said]))
        return {
            **self.exhibit.cells,
            "task": self.exhibit.task,
            "notes": notes,
            "generation_id": self.entry.generation_id,
        }

    def _reasons(self, overrides: Sequence[Override]) -> list[str]:
        holds = dict.fromkeys(self.entry.reasons, True) | {"conflicting": disagree(in_force(overrides))}
        return [words for reason, words in REASONS.items() if holds.get(reason)]


def load_items(project: Project, entries: Sequence[Queued]) -> list[ReviewItem]:
    reading, wanted = current_reading(project), []
    labels = reading.by("generation_id", CanonicalLabel, (each.generation_id for each in entries))
    for entry in entries:
        name = labels[entry.generation_id].checkpoint
        kind = kind_of(project, name) if name in project.config.checkpoints else kind_named(None)  # a search's
        wanted.append((kind, Showing("review" if entry.reasons else "blind", None, [entry.generation_id])))
    exhibits = exhibits_of(reading, wanted, (), ScreenshotFiles(project).picture)
    return list(map(ReviewItem, entries, exhibits, (kind for kind, _ in wanted)))
