"""The stored outcome of each attempt, which is what the trend counts and the examples are chosen by."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.records.labels import CanonicalLabel
from watchoa_assets.core.records.outcomes import AttemptOutcome, PairedCase, TermUse
from watchoa_assets.kinds.agent import AgentKind, Showing
from watchoa_assets.kinds.registry import kind_named
from watchoa_assets.report.comparisons import comparisons
from watchoa_assets.report.section import Source
from watchoa_assets.stats.pairing import Pairing, Side, by_case, pair_of
from watchoa_assets.stats.terms import term_key, term_uses


class Event(NamedTuple):
    """Named as in `paired_summaries`."""

    metric: str
    term: str | None = None
    channel: str | None = None


Steered = dict[str, dict[Event, list[str]]]  # by attempt, the decisions that used each named term unasked


def outcomes(source: Source) -> dict[str, list[AttemptOutcome]]:
    """By checkpoint, in the project's order, without their phrases."""
    found = defaultdict(list)
    for each in source.reading.trimmed(AttemptOutcome, ["phrases"]):
        found[each.checkpoint].append(each)
    return {name: sorted(found[name], key=lambda each: each.attempt_id) for name in source.checkpoints if name in found}


def pairings(source: Source) -> dict[str, Pairing]:
    """By comparison, its cases as they were stored, and then all other attempts of each side."""
    found, own = {}, source.once(outcomes)
    for comparison in source.once(comparisons):
        names = {"baseline": comparison.baseline, "candidate": comparison.candidate}
        by_id = {each.attempt_id: each for name in names.values() for each in own.get(name, ())}
        cases = source.published.values(PairedCase, ["case_key", "baseline_ids", "candidate_ids"], None, **names)
        pairs = [pair_of(case, *([by_id[each] for each in ids] for ids in sides)) for case, *sides in sorted(cases)]
        paired = {each.attempt_id for pair in pairs for each in pair.baseline + pair.candidate}
        before, after = (
            sorted(by_case(Side(name, [each for each in own.get(name, ()) if each.attempt_id not in paired])).items())
            for name in names.values()
        )
        found[comparison.key] = Pairing(
            pairs, [pair_of(case, each, []) for case, each in before], [pair_of(case, [], each) for case, each in after]
        )
    return found


def paired_attempts(source: Source) -> set[str]:
    pairs = (pair for pairing in source.once(pairings).values() for pair in pairing.pairs)
    return {each.attempt_id for pair in pairs for each in pair.baseline + pair.candidate}


def named_terms(source: Source) -> list[str]:
    """The confirmed, and then the watched."""
    found = source.once(comparisons)
    steered = [term for each in found for term in each.steered_terms]
    return list(dict.fromkeys([*steered, *(term for each in found for term in each.watched_terms)]))


def steering(source: Source) -> Steered:
    """A comparison stores the uses by its own sides. The trend also follows its terms through the other checkpoints."""
    terms, found = source.once(named_terms), source.once(comparisons)
    gate = GateConfig(watch_terms=tuple(term for each in found for term in each.watched_terms))
    vocabulary = cache(lambda kind: kind_named(kind).vocabulary(source.reading, ()))
    steered: Steered = defaultdict(lambda: defaultdict(list))

    def add(wanted: set[str], uses: Iterable[TermUse]) -> None:
        for use, (term, key) in product(uses, [(term, term_key(term)) for term in sorted(wanted)]):
            if key in use.terms:
                steered[use.attempt_id][Event("steering", term, use.channel)].append(use.generation_id)

    for name, own in source.once(outcomes).items():
        sides = (each for each in found if name in (each.baseline, each.candidate))
        tested = {term for each in sides for term in (*each.steered_terms, *each.watched_terms)}
        if tested:
            add(tested, source.reading.rows(TermUse, checkpoint=name, terms=set(map(term_key, tested))))
        if others := set(terms) - tested:
            add(others, term_uses(source.reading.rows(AttemptOutcome, checkpoint=name), vocabulary(own[0].kind), gate))
    return steered


def happened(steered: Steered, outcome: AttemptOutcome, event: Event) -> bool:
    return event in steered.get(outcome.attempt_id, ()) if event.term else outcome.has(event.metric)


def showings(
    source: Source, purpose: Literal["pair", "alone"], examples: Sequence[tuple[AttemptOutcome, Sequence[Event]]]
) -> list[tuple[AgentKind, Showing]]:
    """Each attempt, opened where each event first shows. What was left undone shows at the end."""
    wanted = {each for outcome, _ in examples for each in outcome.decision_ids}
    judged = source.reading.values(CanonicalLabel, ["generation_id", "label", "findings"], generation_id=wanted)
    shows = {generation_id: (label, *findings) for generation_id, label, findings in judged}

    def first(outcome: AttemptOutcome, event: Event) -> str:
        steering_ids = source.once(steering).get(outcome.attempt_id, {}).get(event, ())
        telling = (each for each in outcome.decision_ids if each in steering_ids or event.metric in shows[each])
        return next(telling, outcome.decision_ids[-1])

    found = []
    for outcome, events in examples:
        opened, terms = (
            dict.fromkeys(first(outcome, each) for each in events),
            {each.term for each in events if each.term},
        )
        found.append(
            (kind_named(outcome.kind), Showing(purpose, outcome.attempt_id, list(opened), terms=sorted(terms)))
        )
    return found
