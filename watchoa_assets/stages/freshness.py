"""Which parts are out of date, and why."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.inference.identity import is_pinned
from watchoa_assets.stages.graph import REPORT, STAGES, parts, with_needs
from watchoa_assets.stages.stage import Current, encode_settings
from watchoa_assets.store.private import Store

BACKFILL = "backfill"  # a part of no asset, which notes that one has begun
STARTS_AFRESH = encode_settings({"afresh": True})


def current_parts(project: Project, store: Store) -> dict[Part, Materialization]:
    """The latest materializations of the parts that the project has today."""
    built = store.materializations()
    return {part: built[part] for part in parts(project) if part in built}


def traceable_parts(project: Project, store: Store) -> dict[Part, Materialization]:
    """With those that were built apart from the audit."""
    possible = {Part(asset, key) for asset, stage in STAGES.items() for key in stage.possible_keys(project)}
    return {part: built for part, built in store.materializations().items() if part in possible}


def outdated(
    project: Project,
    store: Store,
    among: Sequence[Part] | None = None,
    *,
    new_run: bool = False,
    unfinished: bool = True,
) -> dict[Part, str]:
    """Each part that is out of date, with the reason, in the order of the graph.

    A new run also builds the expired. A part that is only `unfinished` has true rows, which a later run may add to.
    """
    # Hashing files and weights, and importing extensions, can take a while, so it happens before the store is locked.
    _ = project.extensions
    if not (among := parts(project) if among is None else among):
        return {}
    settings = {part: encode_settings(STAGES[part.asset].settings(project, part.key)) for part in among}
    reasons: dict[Part, str] = {}
    with store.session():
        current = store.materializations()
        for part in settings:
            stage = STAGES[part.asset]
            behind = (
                f"{need} is out of date"
                for need in stage.reads(project, part.key, current)
                if need in reasons and not stage.is_spared(project, store, current, part.key, need)
            )
            reason = "never built" if part not in current else next(behind, None)
            reason = reason or (why_build if unfinished else _why_changed)(
                project, store, current, part, settings[part]
            )
            if reason := reason or (why_expired(project, current, part, Part(REPORT.asset)) if new_run else None):
                reasons[part] = reason
    return reasons


def why_build(project: Project, store: Store, current: Current, part: Part, settings: str) -> str | None:
    """Why a part differs from what building it on the store's current rows would give."""
    changed = _why_changed(project, store, current, part, settings)
    return changed or STAGES[part.asset].unfinished(project, store, current[part])


def _why_changed(project: Project, store: Store, current: Current, part: Part, settings: str) -> str | None:
    if reason := _inconsistency(project, store, current, part):
        return reason
    stage, built = STAGES[part.asset], current[part]
    if built.kind != stage.kind(project, part.key):
        return "its kind of agent has changed" if built.kind else "an earlier version of watchoa built it"
    if built.version != stage.version_for(built.kind):
        return "an earlier version of watchoa built it"
    if built.extensions != stage.extensions(project, part.key).identities:
        return "its extensions have changed"
    return "its files or settings have changed" if built.settings != settings else None


def why_expired(project: Project, current: Current, part: Part, last: Part) -> str | None:
    """What cannot be seen to change holds for one run alone. A run has finished once it has built its `last` part."""
    built = current[part]
    if (built.sequence or 0) > last_finish(current, last):
        return None
    if next(unpinned(json.loads(built.settings)), None):
        return "a served model has no `revision`, or the environment no VERSION"
    return None if STAGES[part.asset].extensions(project, part.key).are_versioned else "an extension has no VERSION"


def last_finish(current: Current, last: Part) -> int:
    """Where in the store's history the latest finished run ends, or 0."""
    ends = [each for part, each in current.items() if part == last or each.settings == STARTS_AFRESH]
    return max((each.sequence or 0 for each in ends), default=0)


def unpinned(settings: object) -> Iterator[str]:
    """A sentence on each served model with no revision and each environment with no VERSION in a part's settings."""
    for each in _tables(settings):
        if isinstance(kind := each.get("identity_kind"), str) and not is_pinned(kind, each.get("identity", {})):
            name = "{model} at {endpoint}".format(**each["identity"])
            yield f"{name} is asked again by every run, as its weights may change. A `revision` would keep its replies."
        if name := each.get("unversioned", ""):
            yield (
                f"{name} runs again in every run, as what it reads may change. A VERSION in it would keep its answers."
            )


def asks_a_model(project: Project, part: Part) -> bool:
    stage = STAGES[part.asset]
    return stage.runs_models or any("identity" in each for each in _tables(stage.settings(project, part.key)))


def _tables(settings: object) -> Iterator[dict[str, Any]]:
    if isinstance(settings, dict):
        yield settings
        yield from (table for each in settings.values() for table in _tables(each))


def unready(project: Project, store: Store, current: Current, needs: Iterable[Part]) -> tuple[Part, str] | None:
    """The first part, among these and all that they come from, that is missing or behind its own inputs."""
    for part in with_needs(project, needs):
        if reason := _inconsistency(project, store, current, part):
            return part, reason
    return None


def _inconsistency(project: Project, store: Store, current: Current, part: Part) -> str | None:
    if part not in current:
        return "never built"
    stage = STAGES[part.asset]
    needs = stage.reads(project, part.key, current)
    if missing := [need for need in needs if need not in current]:
        return f"{missing[0]} was never built"
    changed = set(stage.inputs(store, current, needs)) ^ set(current[part].inputs)
    return f"{min(each.part for each in changed)} has changed" if changed else None
