"""Searches half of the clusters for a cue, and tests the one best on the other half."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import sqrt
from typing import NamedTuple

from watchoa_assets.blame.cues.text import BREAK, commonness, grams
from watchoa_assets.blame.records import Place
from watchoa_assets.core import ids
from watchoa_assets.stats.significance import fisher_test, sign_test

PLACES: tuple[Place, ...] = ("task", "observation")
MOST_CUES, LONGEST_CUE = 3, 6  # for one cause; in tokens
MOST_SEARCHED = 150  # attempts that show the cause, and as many that do not
BASELINES_SHARE = 1 / 3  # of the candidate's gap between with and without, past which a cue is not its own

Texts = Mapping[Place, Sequence[str]]  # as `tokens`


class Key(NamedTuple):
    place: Place
    tokens: str


@dataclass(frozen=True, eq=False)
class Unit:
    """One attempt of the candidate's, beside one of the baseline's at the same case."""

    name: str
    cluster: str
    shows: bool
    baseline_shows: bool
    seen: Texts  # by the candidate, before it showed the cause
    baseline_seen: Texts

    def has(self, key: Key) -> bool:
        """What the baseline never saw may be an effect of the candidate's own conduct, so it counts as absent."""
        return all(any(key.tokens in text for text in side[key.place]) for side in (self.seen, self.baseline_seen))

    def shared_keys(self) -> set[Key]:
        def of(side: Texts, place: Place) -> frozenset[str]:
            return frozenset().union(*map(grams, side[place]))

        return {Key(place, each) for place in PLACES for each in of(self.seen, place) & of(self.baseline_seen, place)}


class Found(NamedTuple):
    key: Key
    p_value: float
    having: list[Unit]
    lacking: list[Unit]


Outcome = Callable[[Unit], bool]


def find_cues(units: Sequence[Unit], term: str | None, alpha: float) -> Iterator[Found]:
    """`term` is a steered one, as a key. Each search stops at its first failure, so all of them err at most `alpha`."""
    units = sorted(units, key=lambda each: ids.seed_from(each.name))
    searched = _searched_clusters(units)
    for _ in range(MOST_CUES):
        if not (best := _best([each for each in units if each.cluster in searched], term)):
            return
        key, outcome = best
        held = {each: each.has(key) for each in units}
        having, lacking = ([each for each in units if held[each] == has] for has in (True, False))
        p = _p_value([each for each in units if each.cluster not in searched], held, outcome)
        if p >= alpha or not (key.tokens == term or _is_its_own(having, lacking)):
            return
        yield Found(key if key.tokens == term else _extended(key, having, lacking, term), p, having, lacking)
        units = lacking


def _only_the_candidate(unit: Unit) -> bool:
    return unit.shows and not unit.baseline_shows


def _the_candidate(unit: Unit) -> bool:
    return unit.shows


def _searched_clusters(units: Sequence[Unit]) -> set[str]:
    """Every other one, so that each half has as many with the cause. The tests take those numbers as given."""
    outcomes: dict[str, tuple[bool, bool]] = {}
    for each in units:
        outcomes.setdefault(each.cluster, (each.shows, each.baseline_shows))
    return set(sorted(outcomes, key=outcomes.__getitem__)[1::2])


def _best(units: Sequence[Unit], term: str | None) -> tuple[Key, Outcome] | None:
    """Among equals: the task before an observation, one token before two, and a rare word before a common one."""
    hits, misses = (
        [each for each in units if _only_the_candidate(each) == side][:MOST_SEARCHED] for side in (True, False)
    )
    in_hits = Counter(key for each in hits for key in each.shared_keys())
    own = set((term or "").split())
    candidates = {key for key, count in in_hits.items() if count > 1 and own.isdisjoint(key.tokens.split())}
    in_misses = Counter(key for each in misses for key in each.shared_keys() & candidates)
    scores = {key: _correlation(in_hits[key], len(hits), in_misses[key], len(misses)) for key in candidates}
    most = max(scores.values(), default=0.0)
    if term:  # nobody can pick what is not shown, so the baseline depends on this cue too
        key, sample = Key("observation", term), [*hits, *misses]
        shown, others = ([each.has(key) for each in sample if each.shows == side] for side in (True, False))
        if _correlation(sum(shown), len(shown), sum(others), len(others)) > most:
            return key, _the_candidate
    if most <= 0:
        return None
    equals = (key for key, score in scores.items() if score == most)
    first = min(equals, key=lambda key: (PLACES.index(key.place), key.tokens.count(" "), commonness(key.tokens), key))
    return first, _only_the_candidate


def _correlation(in_hits: int, hits: int, in_misses: int, misses: int) -> float:
    having = in_hits + in_misses
    spread = hits * misses * having * (hits + misses - having)
    return round((in_hits * misses - in_misses * hits) / sqrt(spread), 9) if spread else 0.0


def _p_value(units: Sequence[Unit], held: Mapping[Unit, bool], outcome: Outcome) -> float:
    """Exact, on one attempt of each cluster; or, where most clusters have both, on one with the cue and one without."""
    clusters: dict[str, dict[bool, bool]] = defaultdict(dict)
    for each in units:
        clusters[each.cluster].setdefault(held[each], outcome(each))
    mixed = [own[True] - own[False] for own in clusters.values() if len(own) > 1]
    if 2 * len(mixed) > len(clusters):
        return sign_test(mixed.count(1), mixed.count(-1))
    cells = Counter(next(iter(own.items())) for own in clusters.values())
    having, lacking = (cells[has, True] + cells[has, False] for has in (True, False))
    return fisher_test(cells[True, True], having, cells[False, True], lacking)


def rates(units: Sequence[Unit]) -> tuple[float, float]:
    """The candidate's and the baseline's."""
    return sum(each.shows for each in units) / len(units), sum(each.baseline_shows for each in units) / len(units)


def _is_its_own(having: Sequence[Unit], lacking: Sequence[Unit]) -> bool:
    gap, baselines_gap = (a - b for a, b in zip(rates(having), rates(lacking), strict=True))
    return gap > 0 and baselines_gap <= BASELINES_SHARE * gap


def _extended(key: Key, having: Sequence[Unit], lacking: Sequence[Unit], term: str | None) -> Key:
    """With the tokens that stand around it wherever it is found, less those that are usual elsewhere too."""
    text = next(each for each in having[0].seen[key.place] if key.tokens in each)
    before, _, after = text.partition(key.tokens)
    ends, others = {BREAK, *(term or "").split()}, lacking[:MOST_SEARCHED]

    def joined(tokens: Sequence[str], side: int, around: str = " ") -> Key:
        text = " ".join(tokens[::side])
        return key._replace(tokens=f"{around}{text} " if side > 0 else f" {text}{around}")

    for side, neighbours in ((-1, before.split()[::-1]), (1, after.split())):
        added = list(takewhile(lambda each: each not in ends, neighbours))[: LONGEST_CUE - len(key.tokens.split())]
        while added and not all(each.has(joined(added, side, key.tokens)) for each in having):
            added.pop()
        for start in range(max(len(added) - 1, 1)) if added else ():
            if 2 * sum(each.has(joined(added[start:], side)) for each in others) > len(others):
                del added[start:]
                break
        key = joined(added, side, key.tokens) if added else key
    return key
