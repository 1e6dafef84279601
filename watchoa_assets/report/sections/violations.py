"""The violations that have no pair to be shown in."""

from itertools import chain, zip_longest

from watchoa_assets.kinds.registry import kind_named
from watchoa_assets.report.attempts import Event, outcomes, paired_attempts, showings
from watchoa_assets.report.section import Content, Source

MOST_ATTEMPTS = 30
VIOLATION = Event("violation")


def gather(source: Source) -> Content | None:
    paired = source.once(paired_attempts)
    by_checkpoint = [
        [each for each in own if each.has(VIOLATION.metric) and each.attempt_id not in paired]
        for own in source.once(outcomes).values()
        if not kind_named(own[0].kind).lists_attempts
    ]
    if not (in_turns := list(filter(None, chain.from_iterable(zip_longest(*by_checkpoint))))):
        return None
    chosen = in_turns[:MOST_ATTEMPTS]
    exhibits = source.exhibits(showings(source, "alone", [(each, [VIOLATION]) for each in chosen]))
    return Content({"attempts": chosen, "exhibits": exhibits, "total": len(in_turns)})
