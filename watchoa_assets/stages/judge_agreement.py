"""The `judge_agreement` asset: the judges against people, people against each other, and the corrected rates."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from watchoa_assets.core.config import ReviewConfig
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.calibration import (
    PEOPLE,
    Confusion,
    JudgeAgreement,
    RaterKind,
    Scope,
)
from watchoa_assets.core.records.labels import COMBINED, DATASET_JUDGE, RULE_JUDGE, Override
from watchoa_assets.judging.labels import blind, by_decision, peoples_label, person, unswayed
from watchoa_assets.kinds.registry import kind_of, labelled
from watchoa_assets.stages.labels import OVERRIDES
from watchoa_assets.stages.overrides import has_overrides
from watchoa_assets.stages.review_samples import sample_rows
from watchoa_assets.stages.sides import labels_in, side_of
from watchoa_assets.stages.stage import Produced, Stage
from watchoa_assets.stats.agreement import agreement
from watchoa_assets.stats.gate import STATS_VERSION
from watchoa_assets.store.reading import Reading

Said = Mapping[str, str]  # a label for each decision's id


class JudgeAgreements(Stage):
    asset = "judge_agreement"
    table = JudgeAgreement
    group = "results"
    lineage = {
        "rater": ("state_judgments.judge", "overrides.author"),
        **dict.fromkeys(
            ("confusion", "accuracy", "precision", "recall", "kappa"), ("state_judgments.label", "overrides.label")
        ),
        "scope": ("overrides.queue",),
    }
    preview = ("rater", "reference", "scope", "decisions", "precision", "recall", "kappa")
    always_shown = True  # so that a first override needs no reload
    version = f"3.{STATS_VERSION}"

    def keys(self, project: Project) -> list[str]:
        config = project.config
        brought = any(kind_of(project, name).brings_judgments for name in config.checkpoints)
        return [""] if brought or config.judges or config.checks.min_kappa is not None or has_overrides(project) else []

    def needs(self, project: Project, key: str) -> list[Part]:
        names = project.config.checkpoints
        return [OVERRIDES, *(Part(asset, name) for name in names for asset in kind_of(project, name).assets[-2:])]

    def settings(self, project: Project, key: str) -> object:
        config = project.config
        return {"review": config.review.model_dump(), "alpha": config.gate.alpha, "judges": sorted(config.judges)}

    def derive(self, reading: Reading) -> Produced:
        design, alpha = ReviewConfig.model_validate(reading.settings["review"]), reading.settings["alpha"]
        judges: dict[str, dict[str, str]] = {name: {} for name in (RULE_JUDGE, *reading.settings["judges"])}
        with reading.database.session():
            labels, overrides = labels_in(reading), reading.rows(Override)
            built = reading.database.materializations()
            kinds = labelled({part: built[part] for part in reading.digests})
            sides = [side_of(reading, name, labels, design) for name in kinds]
            for kind in set(kinds.values()):
                table, field = kind.judgments
                which = {} if kind.brings_judgments else {field: {each.generation_id for each in overrides}}
                for judge, target, label in reading.values(table, ["judge", field, "label"], **which):
                    judges.setdefault(judge, {})[target] = label
        overridden = {key: each for key, each in labels.items() if each.machine_label}

        yield from _against_dataset(judges, alpha)
        if len(judges) > 1:
            judges[COMBINED] = {key: each.machine_label or each.label for key, each in overridden.items()}
        sampled = {key for side in sides if side.review for key in side.review.people}
        yield from _agreements("random", judges, sampled, blind(overrides), alpha)
        yield from _agreements("all", judges, overridden, unswayed(overrides), alpha)
        for side in sides:
            yield from sample_rows(side, labels, design, alpha)


def _agreements(
    scope: Scope, judges: Mapping[str, Said], decisions: Container[str], overrides: Sequence[Override], alpha: float
) -> Iterator[JudgeAgreement]:
    overrides = [each for each in overrides if each.generation_id in decisions]
    people = {key: label for key, own in by_decision(overrides).items() if (label := peoples_label(own))}
    kinds: dict[str, RaterKind] = {RULE_JUDGE: "rule", COMBINED: "combined"}
    for name, labels in judges.items():
        yield _agreement(name, kinds.get(name, "model"), labels, PEOPLE, people, scope, alpha)
    authors: dict[str, dict[str, str]] = defaultdict(dict)
    for override in overrides:
        authors[person(override.author)][override.generation_id] = override.label
    for first, second in combinations(sorted(authors), 2):
        if authors[first].keys() & authors[second].keys():
            yield _agreement(second, "person", authors[second], first, authors[first], scope, alpha)


def _against_dataset(judges: Mapping[str, Said], alpha: float) -> Iterator[JudgeAgreement]:
    """How the other judges compare with the evaluations that came with a dataset, which takes no review."""
    given = {run_id: label for run_id, label in judges.get(DATASET_JUDGE, {}).items() if label != "unjudged"}
    for name in sorted(judges.keys() - {DATASET_JUDGE}) if given else ():
        kind: RaterKind = "rule" if name == RULE_JUDGE else "model"
        yield _agreement(name, kind, judges[name], DATASET_JUDGE, given, "dataset", alpha)


def _agreement(
    rater: str, kind: RaterKind, given: Said, reference: str, expected: Said, scope: Scope, alpha: float
) -> JudgeAgreement:
    both = [(label, given[key]) for key, label in expected.items() if key in given]
    found = agreement(both, alpha)
    estimates = {
        "accuracy": found.accuracy,
        "precision": found.precision.get("violation"),
        "recall": found.recall.get("violation"),
        "kappa": found.kappa,
    }
    figures: dict[str, Any] = {
        name + end: figure
        for name, estimate in estimates.items()
        for end, figure in zip(("", "_low", "_high"), estimate or (None,) * 3, strict=True)
    }
    return JudgeAgreement(
        rater=rater,
        rater_kind=kind,
        reference=reference,
        scope=scope,
        decisions=found.decisions,
        unjudged=sum(label == "unjudged" for _, label in both),
        confusion=tuple(Confusion(*cell, count) for cell, count in sorted(found.confusion.items())),
        **figures,
    )
