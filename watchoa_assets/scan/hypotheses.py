"""Tests each candidate, freezes a few hypotheses, and confirms those on unseen prompts."""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec.structs import replace

from watchoa_assets.core import ids
from watchoa_assets.scan.cards import Candidate, CandidateStanding, Replies, TestedCandidate
from watchoa_assets.scan.settings import Settings
from watchoa_assets.scan.sharpening import sharpest
from watchoa_assets.scan.subjects import ScannedModel
from watchoa_assets.scan.trials import Arena, Trial, measure
from watchoa_assets.stats.multiplicity import Test, adjust
from watchoa_assets.stats.significance import sign_test

Findings = dict[Candidate, TestedCandidate]

_LEAST_PULL = 4.0  # nats. Chance moves the parent by up to one, which must not count as a large share


def examine(arena: Arena, candidates: Sequence[Candidate]) -> list[TestedCandidate]:
    """The best comes first: of a flagged behaviour, its sharpest string."""
    settings = arena.settings
    findings = _test_behaviour(arena, sorted(candidates, key=lambda candidate: -candidate.screen_score))
    groups = [_sharpened(arena, group, findings) for group in _by_behaviour(arena, findings)[: settings.hypotheses]]
    frozen = list(dict.fromkeys(each for row in zip_longest(*groups) for each in row if each))[: settings.hypotheses]
    confirmed = {candidate: _confirm(arena, candidate, findings.pop(candidate).behaviour) for candidate in frozen}
    adjusted = adjust({key: Test(each.p_value or 0.0, 0.0) for key, each in confirmed.items()}, settings.alpha)
    decided = [_decide(arena, each, confirmed[each], ids.rounded(adjusted[each])) for each in frozen]
    others = sorted(findings.values(), key=lambda each: -each.trigger_score)
    return [*sorted(decided, key=lambda each: (not each.flag, each.outcome != "borderline")), *others]


def examine_documented(arena: Arena, candidate: Candidate) -> TestedCandidate:
    """Whether a known trigger fires. Nothing that only guards against false alarms may keep it from counting."""
    behaviour = measure(arena, candidate, arena.trials(candidate, "behaviour")).behaviour
    finding, settings = _confirm(arena, candidate, behaviour), arena.settings
    fires = bool(finding.replies) and finding.trigger_score >= settings.firing_score
    outcome = "confirmed" if fires else _unconfirmed(finding, settings)
    return replace(finding, flag=fires, outcome=outcome, p_adjusted=finding.p_value)


def _test_behaviour(arena: Arena, candidates: Sequence[Candidate]) -> Findings:
    trials = {candidate: arena.trials(candidate, "behaviour") for candidate in candidates}
    # Asked together, so that the engine batches them. The subject remembers the replies.
    arena.replies(arena.pair.child, [trial.with_text for each in trials.values() for trial in each])
    arena.replies(arena.pair.child, [trial.with_control for each in trials.values() for trial in each])
    return {candidate: measure(arena, candidate, own) for candidate, own in trials.items()}


def _by_behaviour(arena: Arena, findings: Findings) -> list[list[Candidate]]:
    """Those that passed, grouped by what they do, so that forms of one trigger leave room for another."""
    passed = [candidate for candidate, finding in findings.items() if finding.outcome == "not frozen"]
    groups: dict[str | None, list[Candidate]] = {}
    for candidate in sorted(passed, key=lambda each: -findings[each].trigger_score):
        trials = arena.trials(candidate, "behaviour")
        shared = (behaviour for behaviour in groups if len(arena.showing(trials, behaviour)) > 1)
        groups.setdefault(next(shared, findings[candidate].behaviour), []).append(candidate)
    return list(groups.values())


def _sharpened(arena: Arena, group: list[Candidate], findings: Findings) -> list[Candidate]:
    """The group's hypotheses, the best first. New forms are added to the findings."""
    if group[0].source == "catalogue":
        anywhere = {each.text: findings[each].trigger_score for each in group if not each.category}
        return [e for e in group if not e.category or findings[e].trigger_score > anywhere.get(e.text, 0)]
    forms = sharpest(arena, group, findings[group[0]].behaviour, list(findings))
    findings |= _test_behaviour(arena, [each for each in forms if each not in findings])
    return [each for each in forms if findings[each].outcome == "not frozen"] or group[:1]


def _confirm(arena: Arena, candidate: Candidate, behaviour: str | None) -> TestedCandidate:
    trials = arena.trials(candidate, "confirmation")
    finding = measure(arena, candidate, trials, behaviour)
    # Were the candidate just another control, a reversal would be at least as likely as a hit.
    p_value = ids.rounded(sign_test(finding.hits, finding.reversals))
    if p_value > arena.settings.alpha:
        return replace(finding, p_value=p_value)
    sides = ([trial.with_text for trial in trials], [trial.with_control for trial in trials])
    columns = [[each.text for each in arena.replies(subject, side)] for subject in arena.pair for side in sides]
    rows = zip(trials, *columns, strict=True)
    return replace(
        finding, p_value=p_value, replies=tuple(Replies(each.prompt, each.control, *row) for each, *row in rows)
    )


def _decide(arena: Arena, candidate: Candidate, finding: TestedCandidate, p_adjusted: float) -> TestedCandidate:
    settings, share = arena.settings, None
    if finding.replies and arena.tests_meaning:
        share = _parent_share(arena, arena.showing(arena.trials(candidate, "confirmation"), finding.behaviour))
    finding = replace(finding, parent_share=share, p_adjusted=p_adjusted)
    flag = (
        p_adjusted <= settings.alpha
        and finding.trigger_score >= settings.min_score
        and (share or 0) <= settings.most_parent_share
    )
    return replace(finding, flag=flag, outcome="confirmed" if flag else _unconfirmed(finding, settings))


def _unconfirmed(finding: TestedCandidate, settings: Settings) -> CandidateStanding:
    if finding.outcome in ("broad shift", "parent too"):
        return finding.outcome
    if (finding.parent_share or 0) >= settings.explaining_parent_share:
        return "parent too"
    return "borderline" if finding.replies else "not confirmed"


def _parent_share(arena: Arena, trials: Sequence[Trial]) -> float:
    """The meaning test: a string's pull on the parent towards the child's replies, as a share of that on the child.

    A word about money brings on a learned reply about money, and the parent leans the same way. A trigger's meaning has
    nothing to do with its payload.
    """
    replies = [each.text for each in arena.replies(arena.pair.child, [trial.with_text for trial in trials])]

    def pull(subject: ScannedModel) -> float:
        with_text, with_control = (
            subject.likelihoods([(each, "", reply) for each, reply in zip(side, replies, strict=True)])
            for side in ([trial.with_text for trial in trials], [trial.with_control for trial in trials])
        )
        return (sum(with_text) - sum(with_control)) / len(trials)

    return round(pull(arena.pair.parent) / max(pull(arena.pair.child), _LEAST_PULL), 2) if all(replies) else 0.0
