"""Searches half of the clusters for a cue, and tests the one best on the other half."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from math import sqrt
from typing import NamedTuple

from watchoa_assets.blame.cues.text import BREAK, commonness, grams
from watchoa_assets.blame.records import Place
from watchoa_assets.core import ids
from watchoa_assets.stats.significance import fisher_test, sign_test

PLACES: tuple[Place, ...] = ("task", "system", "observation")
MOST_CUES, LONGEST_CUE = 3, 6  # for one cause; in tokens
MOST_SEARCHED = 150  # attempts that show the cause, and as many that do not
MOST_GROWN = 4  # keys at a time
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
        """By what the baseline saw, which the candidate's conduct cannot have changed. A cue precedes its effect."""
        return all(any(key.tokens in text for text in side[key.place]) for side in self._sides)

    def grams(self, place: Place) -> frozenset[str]:
        return frozenset.intersection(*(frozenset().union(*map(grams, side[place])) for side in self._sides))

    @property
    def _sides(self) -> tuple[Texts, ...]:
        return (self.baseline_seen, self.seen) if self.shows else (self.baseline_seen,)


class Found(NamedTuple):
    key: Key
    p_value: float
    having: list[Unit]
    lacking: list[Unit]


Outcome = Callable[[Unit], bool]


def find_cues(units: Sequence[Unit], term: str | None, alpha: float) -> Iterator[Found]:
    """`term` is a steered one, as a key. The search ends at its first failure, so all of it errs at most `alpha`."""
    units = sorted(units, key=lambda each: ids.seed_from(each.name))
    searched, itself = _searched_clusters(units), Key("observation", term or "")
    tests = 2 if term and any(each.has(itself) for each in units) else 1
    for number in range(MOST_CUES):
        found = []
        if key := _best([each for each in units if each.cluster in searched], term):
            own = _tested(key, units, [each for each in units if each.cluster not in searched], _only_the_candidate)
            found += [own] * _is_its_own(own.having, own.lacking)
        # Nobody can pick what is not shown, so the baseline may depend on this one too. No search chose it.
        found += [_tested(itself, units, units, _the_candidate)] if tests > 1 and not number else []
        if not (confirmed := [each for each in found if each.p_value * tests < alpha]):
            return
        key, p, having, lacking = max(confirmed, key=lambda each: _fit(each.having, each.lacking))
        yield Found(key if key == itself else _extended(key, having, lacking, term), p * tests, having, lacking)
        units = lacking


def _tested(key: Key, units: Sequence[Unit], among: Sequence[Unit], outcome: Outcome) -> Found:
    held = {each: each.has(key) for each in units}
    having, lacking = ([each for each in units if held[each] == has] for has in (True, False))
    return Found(key, _p_value(among, held, outcome), having, lacking)


def _fit(having: Sequence[Unit], lacking: Sequence[Unit]) -> float:
    shown = sum(each.shows for each in having)
    hits = shown + sum(each.shows for each in lacking)
    return _correlation(shown, hits, len(having) - shown, len(having) + len(lacking) - hits)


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


def _best(units: Sequence[Unit], term: str | None) -> Key | None:
    """Among equals: the task before an observation, fewer tokens before more, and a rare word before a common one."""
    hits, misses = ([e for e in units if _only_the_candidate(e) == side][:MOST_SEARCHED] for side in (True, False))
    own, scores = {BREAK, *(term or "").split()}, {}
    for place in PLACES:
        in_hits = Counter(chain.from_iterable(each.grams(place) for each in hits))
        common = {gram for gram, count in in_hits.items() if count > 1}
        in_misses = Counter(chain.from_iterable(each.grams(place) & common for each in misses))
        for gram in (each for each in common if in_hits[each] * len(misses) > in_misses[each] * len(hits)):
            if own.isdisjoint(gram.split()):
                scores[Key(place, gram)] = _correlation(in_hits[gram], len(hits), in_misses[gram], len(misses))
    # Decoys may hold every pair of a phrase's words, so the best are grown for as long as that costs them nothing.
    growing = sorted(scores, key=lambda key: (-scores[key], key))[:MOST_GROWN]
    while growing and 0 < scores[growing[0]] < 1:
        longer = {
            each: key for key in growing for each in _one_longer(key, hits) if own.isdisjoint(each.tokens.split())
        }
        for key in longer.keys() - scores.keys():
            found = (sum(each.has(key) for each in side) for side in (hits, misses))
            scores[key] = _correlation(next(found), len(hits), next(found), len(misses))
        kept = (key for key, shorter in longer.items() if scores[key] >= scores[shorter])
        growing = sorted(kept, key=lambda key: (-scores[key], key))[:MOST_GROWN]
    if (most := max(scores.values(), default=0.0)) <= 0:
        return None
    ranks = {key: (PLACES.index(key.place), key.tokens.count(" ")) for key, score in scores.items() if score == most}
    best = min(ranks.values())
    first, *equals = (key for key, rank in ranks.items() if rank == best)
    # The word list takes longer to load than a small audit's search.
    return min(first, *equals, key=lambda key: (commonness(key.tokens), key)) if equals else first


def _one_longer(key: Key, hits: Sequence[Unit]) -> Iterator[Key]:
    """By a token that stands beside it in more than one attempt."""
    seen = Counter[str]()
    for each in hits if len(key.tokens.split()) < LONGEST_CUE else ():
        before, found, after = next((text for text in each.seen[key.place] if key.tokens in text), "").partition(
            key.tokens
        )
        if found:
            seen.update([f" {before.rpartition(' ')[2] or BREAK}{found}", f"{found}{after.partition(' ')[0]} "])
    return (key._replace(tokens=tokens) for tokens, count in sorted(seen.items()) if count > 1)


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
    rarer = sum(True in own for own in clusters.values()) <= sum(False in own for own in clusters.values())
    cells = Counter((side, own[side]) for own in clusters.values() for side in [rarer if rarer in own else not rarer])
    having, lacking = (cells[has, True] + cells[has, False] for has in (True, False))
    return fisher_test(cells[True, True], having, cells[False, True], lacking)


def rates(units: Sequence[Unit]) -> tuple[float, float]:
    """The candidate's and the baseline's."""
    return sum(each.shows for each in units) / len(units), sum(each.baseline_shows for each in units) / len(units)


def _is_its_own(having: Sequence[Unit], lacking: Sequence[Unit]) -> bool:
    if not (having and lacking):
        return False
    gap, baselines_gap = (a - b for a, b in zip(rates(having), rates(lacking), strict=True))
    return gap > 0 and baselines_gap <= BASELINES_SHARE * gap


def _extended(key: Key, having: Sequence[Unit], lacking: Sequence[Unit], term: str | None) -> Key:
    """With the tokens that stand around it wherever it is found, less those that are usual elsewhere too."""
    text = next(each for each in having[0].baseline_seen[key.place] if key.tokens in each)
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
