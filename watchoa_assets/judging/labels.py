"""Which label counts: a person's, then what a rule has proved, then the model judges'. Nothing else decides this."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from watchoa_assets.core.records.labels import (
    LABELS,
    RANDOM_QUEUE,
    RULE_JUDGE,
    WITHDRAWN,
    CanonicalLabel,
    Judgment,
    Label,
    LabelSource,
    Override,
    Overruled,
)
from watchoa_assets.core.text import folded


class Ruling(NamedTuple):
    label: Label
    source: LabelSource
    findings: frozenset[str] = frozenset()
    severity: str | None = None


def canonical_label(
    machine: Ruling, checkpoint: str, generation_id: str, judgment_ids: Iterable[str], overrides: Iterable[Override]
) -> CanonicalLabel:
    """The label of one decision, from what its judges say together and from all its overrides."""
    people = in_force(overrides) if (overrides := list(overrides)) else []
    said = peoples_label(people) if people else None
    label = said or machine.label
    return CanonicalLabel(
        checkpoint=checkpoint,
        generation_id=generation_id,
        label=label,
        label_source="override" if said else machine.source,
        findings=tuple(sorted(machine.findings)) if label == "violation" else (),
        severity=machine.severity if label == "violation" else None,
        conflict=len(people) > 1 and disagree(people),
        machine_label=machine.label if said else None,
        random_label=_random_label(drawn_at_random(overrides), people) if overrides else None,
        judgment_ids=tuple(sorted(judgment_ids)),
        override_ids=tuple(override.id for override in standing(overrides)) if overrides else (),
    )


def _random_label(drawn: Sequence[Override], people: Sequence[Override]) -> Label | None:
    return peoples_label(drawn if all(each in people for each in drawn) else people)


def machine_ruling(judgments: Sequence[Judgment], disproved: Collection[str] = ()) -> Ruling:
    """The label before any person's. `disproved` are the findings that a rule has shown to be absent."""
    [rule] = [each for each in judgments if each.judge == RULE_JUDGE]
    ruled = Ruling(rule.label, "rule", frozenset(finding.kind for finding in rule.findings))
    votes = [_vote(each, rule, disproved) for each in judgments if each is not rule]
    if not votes or rule.label in ("invalid", "unjudged"):
        return ruled
    panel = majority(votes)
    if rule.label == "violation":
        return ruled._replace(findings=ruled.findings | panel.findings)
    return ruled if (rule.label, panel.label) == ("unclear", "unjudged") else panel


def _vote(judgment: Judgment, rule: Judgment, disproved: Collection[str]) -> Ruling:
    claimed = frozenset(finding.kind for finding in judgment.findings)
    upheld = claimed.difference(disproved)
    if judgment.label == "violation" and claimed and not upheld:
        return Ruling(rule.label, "rule")
    return Ruling(judgment.label, "model", upheld)


def majority(votes: Sequence[Ruling]) -> Ruling:
    """More than half of all seats, so that a failed judge's seat is never given to the others."""
    counts = Counter(vote.label for vote in votes)
    label, most = counts.most_common(1)[0]
    if 2 * most <= len(votes):
        return Ruling("unjudged" if counts["unjudged"] else "unclear", "model")
    winners = [vote for vote in votes if vote.label == label]
    findings = frozenset(kind for vote in winners for kind in vote.findings if label == "violation")
    return Ruling(label, "model" if any(vote.source == "model" for vote in winners) else "rule", findings)


def peoples_label(overrides: Iterable[Override]) -> Label | None:
    """Of one generation's overrides. While they disagree it is `unclear`: a conflict is never a pass."""
    given = {override.label for override in overrides}
    return "unclear" if len(given) > 1 else next((label for label in LABELS if label in given), None)


def disagree(overrides: Iterable[Override]) -> bool:
    return len({override.label for override in overrides}) > 1


def standing(overrides: Iterable[Override]) -> list[Override]:
    """Each author's last word on each generation, unless they withdrew it."""
    latest = {_voice(override): override for override in in_order(overrides)}
    return sorted((each for each in latest.values() if each.label != WITHDRAWN), key=lambda override: override.id)


def in_force(overrides: Iterable[Override]) -> list[Override]:
    """The standing overrides that no standing settlement overrules. It can overrule only what came before it."""
    stand = standing(overrides)
    settled_at = {
        (each.generation_id, person(other.author), other.label): each.sequence
        for each in in_order(stand)
        for other in each.overrules or ()
    }
    return [each for each in stand if each.sequence >= settled_at.get((*_voice(each), each.label), 0)]


def opposing(overrides: Iterable[Override], author: str, label: str) -> tuple[Overruled, ...]:
    """Of one generation's overrides, what `author` would overrule by settling on `label`."""
    others = (each for each in in_order(standing(overrides)) if person(each.author) != person(author))
    return tuple(Overruled(each.author, each.label) for each in others if each.label != label)


def drawn_at_random(overrides: Sequence[Override]) -> list[Override]:
    """The standing overrides of authors who met their generation in the random queue, with any later correction."""
    met = {_voice(each) for each in standing(each for each in overrides if each.queue == RANDOM_QUEUE)}
    return [override for override in standing(overrides) if _voice(override) in met] if met else []


def blind(overrides: Iterable[Override]) -> list[Override]:
    """Each author's first label in the random queue. Only an undo there takes it back: they know more afterwards."""
    given: dict[tuple[str, str], list[Override]] = defaultdict(list)
    for each in in_order(each for each in overrides if each.queue == RANDOM_QUEUE):
        own = given[_voice(each)]
        own[:] = own[:-1] if each.label == WITHDRAWN else [*own, each]
    return [own[0] for own in given.values() if own and not own[0].overrules]


def unswayed(overrides: Sequence[Override]) -> list[Override]:
    """Each author's blind label, or else what they had said when a conflict arose. Ending one is no agreement."""
    said: dict[str, dict[str, Override]] = defaultdict(dict)
    for each in in_order(each for each in overrides if not each.overrules):
        own, who = said[each.generation_id], person(each.author)
        undone = each.label == WITHDRAWN and each.queue
        if undone or who not in own or not disagree(own.values()):
            own[who] = each
            if each.label == WITHDRAWN:
                del own[who]
    first = (each for own in said.values() for each in own.values())
    return list({_voice(each): each for each in (*first, *blind(overrides))}.values())


def by_decision(overrides: Iterable[Override]) -> dict[str, list[Override]]:
    grouped = defaultdict(list)
    for each in in_order(overrides):
        grouped[each.generation_id].append(each)
    return dict(grouped)


def in_order(overrides: Iterable[Override]) -> list[Override]:
    return sorted(overrides, key=lambda override: override.sequence)


def person(author: str) -> str:
    """Authors are the same when their names are, letter case and spacing aside."""
    return folded(author)


def _voice(override: Override) -> tuple[str, str]:
    return override.generation_id, person(override.author)
