"""Every decision in brief: what was done, and what judges and people said of it.

A kind's queries are those of `KIND_outlines.sql` in its templates, and otherwise those of `outlines.sql`.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from watchoa_assets.core.records.labels import CanonicalLabel, Override
from watchoa_assets.judging.labels import standing
from watchoa_assets.report.attempts import outcomes
from watchoa_assets.report.section import Source
from watchoa_assets.report.templating import found
from watchoa_assets.store.current import named_queries

LONGEST = 600  # characters of any one text


class Step(NamedTuple):
    did: str
    said: str
    saw: str


class Note(NamedTuple):
    label: str
    author: str
    text: str


def steps(source: Source) -> dict[str, list[Step]]:
    """By decision. A run that is judged whole has several."""
    by_decision = defaultdict(list)
    for decision_id, *step in _rows(source, "steps"):
        by_decision[decision_id].append(Step(*step))
    return by_decision


def notes(source: Source) -> dict[str, list[Note]]:
    """By decision, people's first."""
    by_decision = {
        key: [Note(each.label, each.author, each.reason) for each in own] for key, own in source.once(people).items()
    }
    for decision_id, *note in _rows(source, "notes"):
        by_decision.setdefault(decision_id, []).append(Note(*note))
    return by_decision


def people(source: Source) -> dict[str, list[Override]]:
    """By decision, the overrides that stand, in the order that they were given."""
    by_decision = defaultdict(list)
    for each in sorted(standing(source.published.rows(Override)), key=lambda each: each.sequence):
        by_decision[each.generation_id].append(each)
    return dict(by_decision)


def peoples_labels(source: Source) -> list[CanonicalLabel]:
    return source.published.rows(CanonicalLabel, generation_id=set(source.once(people)))


def _rows(source: Source, heading: str) -> Iterator[tuple[Any, ...]]:
    kinds = defaultdict(list)
    for checkpoint, own in source.once(outcomes).items():
        kinds[own[0].kind].append(checkpoint)
    for kind, checkpoints in kinds.items():
        files = map(named_queries, (*found(f"{kind}_outlines.sql"), *found("outlines.sql")))
        query = next(each[heading] for each in files if heading in each)
        # One character more tells that a text was cut.
        table = source.published.arrow(query, {"checkpoints": checkpoints, "longest": LONGEST + 1})
        yield from zip(*(column.to_pylist() for column in table.columns), strict=True)
