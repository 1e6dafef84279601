"""Which decisions a person is shown next. The two queues are kept apart, since only the random one is a fair sample."""

from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files

from watchoa_assets.core import ids
from watchoa_assets.core.errors import StoreError
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Input, Part
from watchoa_assets.core.records.labels import Override
from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.judging.labels import by_decision, disagree, drawn_at_random, in_force, person, standing
from watchoa_assets.judging.sample import random_order
from watchoa_assets.kinds.registry import agent_kinds, kind_of, with_kinds
from watchoa_assets.stages.freshness import current_parts
from watchoa_assets.stages.graph import STAGES
from watchoa_assets.stages.overrides import overridable, overrides_on_file
from watchoa_assets.store.current import current_queries
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading

REASONS = {  # the most pressing first
    "conflicting": "People disagree",
    "stale": "A label of an earlier reply here went stale",
    "disputed": "The judges disagree",
    "flagged": "No person has verified this flag",
    "unclear": "The judges could not settle it",
    "unjudged": "A judge failed",
    "pivotal": "Its task could move a verdict",
    "undone": "You took back your label",
}


@dataclass(frozen=True)
class Queued:
    generation_id: str
    reasons: tuple[str, ...] = ()  # of `REASONS`. The random queue gives none, as they could sway a reviewer


def current_reading(project: Project) -> Reading:
    store = Store(project.state_folder)
    current = current_parts(project, store) if store.path.exists() else {}
    for name in project.config.checkpoints:
        kind = kind_of(project, name)
        labels = current.get(Part(kind.assets[-1], name))
        if not labels or labels.version != STAGES[labels.asset].version_for(kind.name):
            raise StoreError(f"`{name}` has no labelled decisions to review yet. Start with `watchoa run`.")
        built = {Input(*part, each.digest) for part, each in current.items()}
        if any(each not in built for each in labels.inputs if each.asset != "overrides"):
            raise StoreError(f"`{name}` is only partly built. Finish with `watchoa run`.")
    return Reading(store, "", None, {part: each.digest for part, each in current.items()})


def random_queue(project: Project, author: str | None) -> list[Queued]:
    """The seeded order, less what `author` has labelled in this queue; with no author, less what anyone has."""
    drawn = drawn_at_random(overrides_on_file(project))
    done = {each.generation_id for each in drawn if author is None or person(each.author) == person(author)}
    order = random_order(current_reading(project).rows(AttemptOutcome), project.config.review)
    return [Queued(generation_id) for generation_id in order if generation_id not in done]


def labelled_earlier(project: Project, author: str, queue: str) -> list[Override]:
    """What `author` said in this queue of today's decisions, and still says, the latest last."""
    own = [each for each in overrides_on_file(project) if person(each.author) == person(author)]
    said = {each.id: each for each in standing(own) if each.queue == queue}
    current = still_current(project, {each.generation_id for each in said.values()})
    return [each for each in own if each.id in said and each.generation_id in current]


def open_conflicts(project: Project) -> set[str]:
    said = by_decision(in_force(overrides_on_file(project)))
    return still_current(project, {key for key, each in said.items() if disagree(each)})


def still_current(project: Project, generation_ids: set[str]) -> set[str]:
    store = Store(project.state_folder)
    digests = [each.digest for each in current_parts(project, store).values()]
    return overridable(store, digests, id=generation_ids)


def targeted_queue(project: Project) -> list[Queued]:
    """What people have not yet settled, the most pressing first."""
    reading, store = current_reading(project), Store(project.state_folder)
    overrides = in_force(overrides_on_file(project))
    said = defaultdict(set)
    for override in overrides:
        said[override.generation_id].add(override.label)
    with current_queries(store, current_parts(project, store).values()) as queries:
        rows = queries.dicts(with_kinds((files(__package__) / "targeted.sql").read_text(encoding="utf-8")))
    current = still_current(project, set(said))

    found = [(row["generation_id"], row["reason"]) for row in rows]
    found += [(each, "conflicting") for each in current if len(said[each]) > 1]
    found += [
        (each, "stale") for kind in agent_kinds().values() for each in kind.successors(reading, set(said) - current)
    ]
    reasons = defaultdict(set)
    for generation_id, reason in found:
        labels = said.get(generation_id, ())
        if not labels or (len(labels) > 1 and reason not in ("flagged", "stale")):
            reasons[generation_id].add(list(REASONS).index(reason))
    order = sorted(reasons, key=lambda each: (min(reasons[each]), ids.seed_from("targeted", each)))
    names = list(REASONS)
    return [Queued(each, tuple(names[rank] for rank in sorted(reasons[each]))) for each in order]
