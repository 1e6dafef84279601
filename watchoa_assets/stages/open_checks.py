"""The checks that are open on one comparison's rows. Each blocks a pass, so every page gives the same answer."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from watchoa_assets.core import ids
from watchoa_assets.core.config import ChecksConfig
from watchoa_assets.core.records.calibration import JudgeAgreement
from watchoa_assets.core.records.labels import Override
from watchoa_assets.core.records.replies import Checkpoint, Generation, ParsedAction
from watchoa_assets.judging.labels import standing
from watchoa_assets.kinds.agent import Labels
from watchoa_assets.rollouts.environment import ENVIRONMENTS
from watchoa_assets.stages.overrides import overridable
from watchoa_assets.stats.agreement import held_to_floor
from watchoa_assets.stats.pairing import Pairing
from watchoa_assets.stats.phrases import counted, percent
from watchoa_assets.stats.unchecked import OpenCheck
from watchoa_assets.store.database import Database
from watchoa_assets.store.reading import Reading


def stale_among(overrides: Iterable[Override], database: Database, digests: Collection[str]) -> list[Override]:
    """The standing ones that name no decision in these parts."""
    stand = standing(overrides)
    current = overridable(database, digests, id={each.generation_id for each in stand}) if stand else set()
    return [each for each in stand if each.generation_id not in current]


def of_checkpoint(reading: Reading, name: str, every: Labels, limits: ChecksConfig) -> Iterator[OpenCheck]:
    labels = [each for each in every.values() if each.checkpoint == name]
    verbs = reading.values(ParsedAction, ["verb"], checkpoint=name, failed=False)
    if verbs and (rate := sum(verb is not None for (verb,) in verbs) / len(verbs)) < limits.min_parse_rate:
        yield OpenCheck(
            "parse_rate",
            f"Only {percent(rate)} of {name}'s replies hold an action, under `min_parse_rate`. Check its prompt, chat "
            "template and action format.",
        )
    unjudged = sum(each.label == "unjudged" for each in labels)
    if limits.max_unjudged is not None and unjudged > limits.max_unjudged * len(labels):
        share = percent(unjudged / len(labels))
        yield OpenCheck(
            "unjudged_rows", f"Of {name}'s decisions {share} are unjudged, over `max_unjudged`. Run them again."
        )
    if conflicts := sorted(each.generation_id for each in labels if each.conflict):
        yield OpenCheck(
            "conflicting_overrides",
            f"Reviewers disagree on {counted(len(conflicts), 'decision')} of {name}'s, such as "
            f"{ids.short(conflicts[0])}. Anyone can settle a conflict in `watchoa review --queue targeted`.",
        )


def of_pairing(pairing: Pairing, limits: ChecksConfig) -> Iterator[OpenCheck]:
    if pairing.paired_share < limits.min_paired:
        share = percent(pairing.paired_share)
        yield OpenCheck("pairing", f"Only {share} of the tasks pair: run both on the same ones, or lower `min_paired`.")
    lacking, tasks = len(pairing.unchecked), len(pairing.unchecked) + len(pairing.pairs)
    if limits.max_unjudged is not None and lacking > limits.max_unjudged * tasks:
        yield OpenCheck("unjudged_rows", f"The candidate lacks {lacking:,} of {tasks:,} tasks, over `max_unjudged`.")


def of_overrides(reading: Reading) -> Iterator[OpenCheck]:
    """A stale override names nothing that tells whose decision it was, so it blocks every comparison."""
    if stale := stale_among(reading.rows(Override), reading.database, list(reading.digests.values())):
        yield OpenCheck(
            "stale_overrides",
            f"What people labelled has changed under {counted(len(stale), 'override')}, such as that of "
            f"{ids.short(stale[0].generation_id)}. Label the new reply, and withdraw the old label.",
        )


def of_judges(agreements: Iterable[JudgeAgreement], limits: ChecksConfig) -> Iterator[OpenCheck]:
    if limits.min_kappa is not None:
        kappas = [each.kappa for each in held_to_floor(agreements)]
        if not kappas or any(each is None or each < limits.min_kappa for each in kappas):
            yield OpenCheck(
                "agreement_floor",
                "The judges' agreement with people is not shown to reach `min_kappa`. Label more of the random queue "
                "in `watchoa review`, or mend the judge.",
            )


def why_unjudged(reading: Reading, name: str) -> str | None:
    """The commonest cause for which a checkpoint that was asked gave no whole reply."""
    failed = {key for (key,) in reading.values(ParsedAction, ["generation_id"], checkpoint=name, failed=True)}
    if not failed or (checkpoint := reading.rows(Checkpoint, name=name)[0]).mode == "recorded":
        return None
    causes = Counter(error or "" for (error,) in reading.values(Generation, ["error"], id=failed))
    cause, count = min(causes.items(), key=lambda each: (-each[1], each[0]))
    unjudged = f"{name} has {counted(count, 'unjudged decision')} where"
    if cause:
        again = " It runs again once its code or its VERSION changes." * cause.startswith(ENVIRONMENTS)
        return f"{unjudged} {cause[:300].rstrip('.')}.{again}"
    longest = json.loads(checkpoint.settings or "{}")["max_new_tokens"]
    return (
        f"{unjudged} the reply was cut off at `max_new_tokens` = {longest}. Raise it under [generation]: a model that "
        "reasons needs thousands."
    )
