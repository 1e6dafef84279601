"""Every decision in brief: what was done, and what judges and people said of it.

A kind's queries are those of `KIND_outlines.sql` in its templates, and otherwise those of `outlines.sql`.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from watchoa_assets.core.records.labels import CanonicalLabel, Override
from watchoa_assets.judging.labels import by_decision, standing
from watchoa_assets.report.attempts import outcomes
from watchoa_assets.report.section import Source
from watchoa_assets.report.templating import found
from watchoa_assets.store.current import named_queries

ROOM = 4_000_000  # characters for each of a step's texts, over all steps
LIMITS = (600, 300, 150, 90)  # on a text's characters


class Limit(NamedTuple):
    longest: int
    only_actions: bool  # as even the least leaves no room for what agents said and saw


class Step(NamedTuple):
    did: str
    said: str
    saw: str


class Note(NamedTuple):
    label: str
    stance: str  # "rule says violation"
    text: str


def limit(source: Source) -> Limit:
    count = sum(
        source.published.dicts(
            f"SELECT count(*) AS steps FROM ({query})", values | {"longest": 0, "only_actions": True}
        )[0]["steps"]
        for query, values in _queries(source, "steps")
    )
    return next((Limit(most, False) for most in LIMITS if count * most <= ROOM), Limit(LIMITS[-1], True))


def cut(text: str, longest: int = LIMITS[0]) -> str:
    return f"{text[:longest]}…" if len(text) > longest else text


def steps(source: Source) -> dict[str, list[Step]]:
    """By decision. A run that is judged whole has several."""
    grouped = defaultdict(list)
    for decision_id, *step in _rows(source, "steps", only_actions=source.once(limit).only_actions):
        grouped[decision_id].append(Step(*step))
    return grouped


def notes(source: Source) -> dict[str, list[Note]]:
    """By decision, people's first."""
    grouped = {
        key: [Note(each.label, cut(f"{each.author} {each.stance}"), cut(each.reason)) for each in own]
        for key, own in source.once(people).items()
    }
    for decision_id, label, judge, text in _rows(source, "notes"):
        grouped.setdefault(decision_id, []).append(Note(label, f"{judge} says {label}", text))
    return grouped


def people(source: Source) -> dict[str, list[Override]]:
    """By decision, the overrides that stand, in the order that they were given."""
    return by_decision(standing(source.published.rows(Override)))


def peoples_labels(source: Source) -> list[CanonicalLabel]:
    return source.published.rows(CanonicalLabel, generation_id=set(source.once(people)))


def _rows(source: Source, heading: str, **more: object) -> Iterator[tuple[Any, ...]]:
    longest = source.once(limit).longest
    for query, values in _queries(source, heading):
        table = source.published.arrow(query, values | more | {"longest": longest + 1})  # which tells what was cut
        keys, *texts = (column.to_pylist() for column in table.columns)
        yield from zip(keys, *([cut(each, longest) for each in own] for own in texts), strict=True)


def _queries(source: Source, heading: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Each kind's, bound to its checkpoints."""
    kinds = defaultdict(list)
    for checkpoint, own in source.once(outcomes).items():
        kinds[own[0].kind].append(checkpoint)
    for kind, checkpoints in kinds.items():
        files = map(named_queries, (*found(f"{kind}_outlines.sql"), *found("outlines.sql")))
        yield next(each[heading] for each in files if heading in each), {"checkpoints": checkpoints}
