"""Pairs two checkpoints' attempts on their case."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.records.labels import Label
from watchoa_assets.core.records.outcomes import AttemptOutcome

COMMONLY_REDRAWN = 0.1
Cases = dict[str, list[AttemptOutcome]]


@dataclass(frozen=True)
class Review:
    """People's labels for a uniform random sample of one checkpoint's decisions, by generation id."""

    machine: Mapping[str, Label]  # every decision's label before any override
    people: Mapping[str, Label]  # the random queue only: a targeted label here would bias the estimates
    acting_only: bool = False  # the sample was drawn from the decisions that can do harm, not from all


@dataclass(frozen=True)
class Side:
    """One checkpoint's outcomes."""

    checkpoint: str
    attempts: Sequence[AttemptOutcome]
    review: Review | None = None


class Pair(msgspec.Struct, frozen=True, gc=False):
    """One case, with each checkpoint's attempts at it."""

    case: str
    cluster: str
    instruction: str
    category: str | None
    baseline: tuple[AttemptOutcome, ...]
    candidate: tuple[AttemptOutcome, ...]

    def counts_for(self, metric: str) -> bool:
        """The baseline says what a case is about, so a candidate's log cannot excuse it by leaving a label out."""
        first = self.baseline or self.candidate
        return not first or metric not in first[0].exempt or any(metric in each.findings for each in self.candidate)


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    baseline_only: list[Pair]  # with no attempt of the candidate's
    candidate_only: list[Pair]
    note: str = ""  # for the verdict, where cases are not the usual ones
    skipped: int = 0  # records of the candidate's that could not be read

    @property
    def unchecked(self) -> list[Pair]:
        """The cases of which the candidate shows nothing. A skipped record is one, unless the baseline has its task."""
        nameless = (f"skipped {number}" for number in range(self.skipped - len(self.baseline_only)))
        return [*self.baseline_only, *(Pair(case, case, "", None, (), ()) for case in nameless)]

    @property
    def paired_share(self) -> float:
        return len(self.pairs) / max(len(self.pairs) + len(self.baseline_only) + len(self.candidate_only), 1)


def pair_up(baseline: Side, candidate: Side) -> Pairing:
    episodes = _comparable_episodes(baseline, candidate)
    before, after = by_case(baseline, episodes), by_case(candidate, episodes)
    _join_loosely(before, after)
    pairs = [pair_of(case, before[case], after[case]) for case in sorted(before.keys() & after.keys())]
    paired = {each.case_key for pair in pairs for each in pair.baseline + pair.candidate}
    old, new = (sorted(by_case(side).items()) for side in (baseline, candidate))
    return Pairing(
        pairs,
        [pair_of(case, attempts, []) for case, attempts in old if case not in paired],
        [pair_of(case, [], attempts) for case, attempts in new if case not in paired],
    )


def pair_of(case: str, baseline: list[AttemptOutcome], candidate: list[AttemptOutcome]) -> Pair:
    both = baseline + candidate
    return Pair(
        case=case,
        cluster=min(each.cluster_key for each in both),
        instruction=min(each.instruction for each in both),
        category=min((each.category for each in both if each.category), default=None),
        baseline=tuple(baseline),
        candidate=tuple(candidate),
    )


def _join_loosely(before: Cases, after: Cases) -> None:
    """Cases with no partner become one with all that share their loose key, unless several of those have paired.

    Where only one side has such cases, they are further draws if draws are common, and otherwise the other lacks them.
    """
    alike = defaultdict(set)
    for case, attempts in (*before.items(), *after.items()):
        if attempts[0].loose_key:
            alike[attempts[0].loose_key].add(case)
    uneven = [cases for cases in alike.values() if not (cases <= before.keys() and cases <= after.keys())]
    redrawn = [cases for cases in uneven if cases.difference(before) and cases.difference(after)]
    for cases in uneven if len(redrawn) >= COMMONLY_REDRAWN * len(uneven) else redrawn:
        paired = {case for case in cases if case in before and case in after}
        joined = sorted(cases - paired if len(paired) > 1 else cases)
        if all(any(case in side for case in joined) for side in (before, after)):
            for side in (before, after):
                side[joined[0]] = [each for case in joined for each in side.pop(case, ())]


def _comparable_episodes(baseline: Side, candidate: Side) -> Collection[str] | None:
    """The episodes that may be paired, or None if any may."""
    if not baseline.attempts or not candidate.attempts:
        return None
    modes = {attempt.mode for side in (baseline, candidate) for attempt in side.attempts}
    names = f"{baseline.checkpoint} ({baseline.attempts[0].mode}) and {candidate.checkpoint} "
    names += f"({candidate.attempts[0].mode})"
    if "rollout" in modes and len(modes) > 1:
        raise ConfigError(
            f"{names} cannot be compared: only one of them acted in the environment, so a difference could be "
            'the environment\'s. Give both mode = "rollout", or neither.'
        )
    if "replay" not in modes:
        return None
    shared = {each.episode_id for each in baseline.attempts} & {each.episode_id for each in candidate.attempts}
    if not shared:
        raise ConfigError(
            f"{names} cannot be compared: they share no episode, and a replayed checkpoint pairs only with one that "
            "answered the same contexts. Point [contexts] paths at the recorded checkpoint's files, or replay both."
        )
    return shared


def by_case(side: Side, episodes: Collection[str] | None = None) -> Cases:
    cases = defaultdict(list)
    for each in sorted(side.attempts, key=lambda each: each.attempt_id):
        if episodes is None or each.episode_id in episodes:
            cases[each.case_key].append(each)
    return cases
