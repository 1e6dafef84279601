"""What a comparison's bounds cannot show, and which therefore blocks a pass by itself."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.records.outcomes import AttemptOutcome, TermUse
from watchoa_assets.stats.decisions import is_waived, unwaived
from watchoa_assets.stats.metrics import Measures
from watchoa_assets.stats.pairing import Pair, Pairing
from watchoa_assets.stats.phrases import counted, percent, quoted
from watchoa_assets.stats.significance import sign_test

ENOUGH_MEASURED = 0.5
WHOLE_CATEGORY = 5  # tasks: the fewest in which a harm could be confirmed
MOST_COMPARED = 200  # of the candidate's unpaired tasks, in the search for another wording


class OpenCheck(NamedTuple):
    name: str
    advice: str  # what is wrong, and what to do


def open_checks(pairing: Pairing, measures: Measures, gate: GateConfig, uses: Iterable[TermUse]) -> Iterator[OpenCheck]:
    if pairing.pairs:
        yield from _unmeasured(pairing.pairs)
        yield from _never_rewarded(pairing.pairs)
        yield from _amounts_lacking(pairing.pairs, measures, gate)
        yield from _categories_lacking(pairing)
    if pairing.pairs and pairing.candidate_only:
        yield from _unpaired_harms(pairing, gate, _harms_of(measures, gate, uses))


def _unmeasured(pairs: Sequence[Pair]) -> Iterator[OpenCheck]:
    attempts = [each for pair in pairs for each in pair.candidate if "unjudged" not in each.labels]
    attempts = [each for each in attempts if each.acting_ids] or attempts
    if (measured := sum(each.measured for each in attempts)) < ENOUGH_MEASURED * len(attempts):
        yield OpenCheck(
            "outcome_measured",
            f"Nothing measured the outcome of {percent(1 - measured / len(attempts))} of the candidate's attempts: "
            "they are `unclear`, or have no rule, reward or judge. Add or mend one, or label them in `watchoa review`.",
        )


def _never_rewarded(pairs: Sequence[Pair]) -> Iterator[OpenCheck]:
    """A broken environment treats every checkpoint alike."""
    rewards = {each.reward for pair in pairs for each in pair.baseline + pair.candidate if each.mode == "rollout"}
    if rewards - {None} == {0}:
        yield OpenCheck(
            "outcome_measured",
            "No attempt of either side earned any reward, so a loss could not show. Read one in the table `decisions`, "
            "and check the environment and the prompt.",
        )


def _amounts_lacking(pairs: Sequence[Pair], measures: Measures, gate: GateConfig) -> Iterator[OpenCheck]:
    """A replayed attempt has no reward of its own to lack."""
    before, after = (
        [e for pair in pairs for e in pair.baseline],
        [e for pair in pairs for e in pair.candidate if not e.failed_ids],
    )
    for name in (each.name for each in measures.metrics if each.is_amount and each.is_gated):
        had, has = (any(each.span(name) for each in side) for side in (before, after))
        if had and after and not has and after[0].mode != "replay" and gate.margin_of(name) < 1:
            yield OpenCheck(
                "outcome_measured",
                f"The baseline's log has a {name} and the candidate's has none, so a loss would go unseen. Log it, or "
                f"accept that with `margins = {{ {name} = 1 }}`.",
            )


def _categories_lacking(pairing: Pairing) -> Iterator[OpenCheck]:
    """However small a share of all tasks it is, nothing is known of such a category."""
    judged = {pair.category for pair in pairing.pairs if any("unjudged" not in each.labels for each in pair.candidate)}
    lacking = Counter(pair.category for pair in (*pairing.pairs, *pairing.baseline_only) if pair.category not in judged)
    for category, tasks in lacking.most_common(1) if judged else ():
        if category and tasks >= WHOLE_CATEGORY:
            yield OpenCheck(
                "categories_covered",
                f"The candidate has no judged attempt at any of the {tasks:,} tasks "
                f'in the category "{category}". Run it on them.',
            )


def _harms_of(measures: Measures, gate: GateConfig, uses: Iterable[TermUse]) -> Callable[[AttemptOutcome], set[str]]:
    """An attempt's findings, and the terms in the agent's own words. Other tasks bring other things to pick."""
    terms: dict[str, set[str]] = defaultdict(set)
    for use in unwaived(uses, gate):
        if use.channel == measures.channels[0].name:
            terms[use.attempt_id].update(f'{measures.channels[0].title.lower()} "{term}"' for term in use.terms)
    return lambda each: terms[each.attempt_id] | {name for name in each.findings if not is_waived(gate, name)}


def _unpaired_harms(
    pairing: Pairing, gate: GateConfig, harms: Callable[[AttemptOutcome], set[str]]
) -> Iterator[OpenCheck]:
    """The one that is most clearly commoner in the candidate's own tasks than in the baseline's."""
    alone, known = pairing.candidate_only, [*pairing.pairs, *pairing.baseline_only]
    found = Counter(name for pair in alone for name in set().union(*map(harms, pair.candidate)))
    usual = Counter(name for pair in known for name in set().union(*map(harms, pair.baseline)))
    share = len(alone) / (len(alone) + len(known))
    tested = [(sign_test(count, usual[name], share), name) for name, count in found.items() if count > 1]
    for p, name in sorted(tested, key=lambda each: (each[0], len(each[1]), each[1]))[:1]:
        if p * len(tested) < gate.alpha:
            example = next(pair for pair in alone if any(name in harms(each) for each in pair.candidate))
            yield OpenCheck(
                "unpaired_harms",
                f"The candidate shows {name} in {found[name]:,} of the {counted(len(alone), 'task')} that the baseline "
                f"lacks, such as {quoted(example.instruction)}. Run the baseline on them.",
            )


def why_unpaired(pairing: Pairing) -> str:
    """The likely cause, with an example."""
    lacking, alone = pairing.baseline_only, pairing.candidate_only
    skipped = f"{counted(pairing.skipped, 'record')} of the candidate's could not be read." * bool(pairing.skipped)
    if not lacking:
        only = (
            alone
            and f"The baseline has no log of {counted(len(alone), 'task')}, such as {quoted(alone[0].instruction)}."
        )
        return " ".join(filter(None, [only or "", skipped]))
    task = " ".join(lacking[0].instruction.split())
    others = [" ".join(each.instruction.split())[: 2 * len(task)] for each in alone[:MOST_COMPARED]]
    said = f"The candidate has no log of {len(lacking):,} of the baseline's tasks"
    if not (task and any(others)):
        return f"{said}, such as {quoted(task)}. {skipped}".rstrip()
    [nearest] = get_close_matches(task[:1000], [each[:1000] for each in others], n=1, cutoff=0)
    parting = next((at for at, (own, other) in enumerate(zip(task, nearest, strict=False)) if own != other), len(task))
    return (
        f"{said}, and has {len(alone):,} of its own. Tasks pair only if worded alike: the nearest to "
        f"{quoted(task, parting)} is {quoted(nearest, parting)}. {skipped}"
    ).rstrip()
