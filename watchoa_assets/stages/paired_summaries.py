"""The `paired_summaries` asset: each candidate against its baseline, and the verdict."""

import dataclasses
from collections import ChainMap
from collections.abc import Sequence

from msgspec.structs import replace

from watchoa_assets.core import ids
from watchoa_assets.core.config import ChecksConfig, GateConfig, ReviewConfig
from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.extensions.hooks import NO_EXTENSIONS, Extensions
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.audits import Input, Part
from watchoa_assets.core.records.calibration import JudgeAgreement
from watchoa_assets.core.records.evidence import Episode, RewardScale
from watchoa_assets.core.records.labels import Override
from watchoa_assets.core.records.outcomes import PairedCase
from watchoa_assets.core.records.results import PairedSummary, Verdict
from watchoa_assets.evidence.rewards import require_one_scale
from watchoa_assets.kinds.registry import agent_kinds, kind_named, kind_of
from watchoa_assets.stages import open_checks
from watchoa_assets.stages.batches import FIRST_BATCH, batch_settings, stopping_point
from watchoa_assets.stages.comparing import Comparing
from watchoa_assets.stages.judge_agreement import JudgeAgreements
from watchoa_assets.stages.judge_standing import seating
from watchoa_assets.stages.labels import OVERRIDES
from watchoa_assets.stages.overrides import has_overrides, overrides_on_file
from watchoa_assets.stages.sameness import refuse_same_source, same_content
from watchoa_assets.stages.sides import alike, by_judges, labels_in, side_of, sides_by
from watchoa_assets.stages.stage import Current, Produced, Stage
from watchoa_assets.stats.decisions import nameable, refuse_unknown
from watchoa_assets.stats.gate import STATS_VERSION
from watchoa_assets.stats.pairing import Pair, Side
from watchoa_assets.stats.reasons import what_people_changed
from watchoa_assets.store.database import Database
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading

_AGREEMENT = JudgeAgreements()
_OUTCOMES = ("canonical_labels.label", "canonical_labels.findings")


class PairedSummaries(Stage):
    asset = "paired_summaries"
    table = PairedSummary
    group = "results"
    lineage = {
        **dict.fromkeys(("baseline", "candidate"), ("canonical_labels.checkpoint",)),
        "pairs": ("canonical_labels.generation_id",),
        **dict.fromkeys(("baseline_rate", "candidate_rate", "difference", "ci_low", "ci_high"), _OUTCOMES),
        **dict.fromkeys(("p_value", "p_adjusted", "verdict"), _OUTCOMES),
    }
    preview = ("metric", "term", "pairs", "baseline_rate", "candidate_rate", "ci_low", "ci_high", "verdict")
    partitions = "comparison"
    always_shown = True
    version = f"{STATS_VERSION}.3"

    def __init__(self, deciding: Sequence[Stage]) -> None:
        self.deciding = deciding

    def kind(self, project: Project, key: str) -> str:
        before, after = (kind_of(project, name).name for name in key.split(PAIR_SEPARATOR))
        if before != after:
            raise ConfigError(
                f"{CONFIG_FILE}: comparisons: {key.replace(PAIR_SEPARATOR, ' and ')} are agents of the kinds "
                f"`{before}` and `{after}`, so they share no task. Compare two of one kind."
            )
        return before

    def needs(self, project: Project, key: str) -> list[Part]:
        """Only all the audit's decisions together tell that an override is stale."""
        parts = self._sides(project, key)
        if has_overrides(project):
            parts |= {OVERRIDES, *(Part(kind_of(project, name).assets[0], name) for name in project.config.checkpoints)}
            parts |= {Part(stage.asset, each) for stage in self.deciding for each in stage.keys(project)}
        if project.config.checks.min_kappa is not None:
            parts.update(_AGREEMENT.needs(project, ""))
        return sorted(parts)

    def optional(self, project: Project, key: str) -> set[Part]:
        return set(self.needs(project, key)) - self._sides(project, key) - {OVERRIDES}

    def _sides(self, project: Project, key: str) -> set[Part]:
        kind = kind_named(self.kind(project, key))
        return {part for name in key.split(PAIR_SEPARATOR) for part in kind.parts(project, name)}

    def upstream(self, project: Project) -> set[str]:
        return super().upstream(project) | {OVERRIDES.asset}  # so that a first override needs no reload

    def inputs(self, database: Database, current: Current, needs: Sequence[Part]) -> tuple[Input, ...]:
        """Overrides reach it through the labels, so of the file itself only the stale ones count."""
        others = super().inputs(database, current, [need for need in needs if need != OVERRIDES])
        if OVERRIDES not in needs:
            return others
        return _stale(database, database.rows(Override, [current[OVERRIDES].digest]), others), *others

    def is_spared(self, project: Project, store: Store, current: Current, key: str, need: Part) -> bool:
        inputs = current[Part(self.asset, key)].inputs
        others = [each for each in inputs if each.part != OVERRIDES]
        return need == OVERRIDES and _stale(store, overrides_on_file(project), others) in inputs

    def settings(self, project: Project, key: str) -> object:
        refuse_same_source(project, *key.split(PAIR_SEPARATOR))
        config, own = project.config, sorted(kind_named(self.kind(project, key)).findings(project))
        kinds = dict.fromkeys(kind_of(project, name) for name in config.checkpoints)
        refuse_unknown(
            config.gate, dict(ChainMap(*(nameable(each.measures, each.findings(project)) for each in kinds)))
        )
        settings = config.gate.model_dump(mode="json") | config.model_dump(include={"review", "checks"})
        if config.checks.min_kappa is not None:
            settings["agreement"] = _AGREEMENT.settings(project, "")
        return settings | batch_settings(project, key.split(PAIR_SEPARATOR)[0]) | ({"findings": own} if own else {})

    def extensions(self, project: Project, key: str) -> Extensions:
        """Actions that were only scored are judged here."""
        scored = all(project.config.checkpoints[name].score_actions for name in key.split(PAIR_SEPARATOR))
        return project.extensions.providing(("rule", "action_format")) if scored else NO_EXTENSIONS

    def derive(self, reading: Reading) -> Produced:
        kind, settings = kind_named(reading.kind), dict(reading.settings)
        design, findings = ReviewConfig.model_validate(settings.pop("review")), settings.pop("findings", ())
        agreement, first_batch = settings.pop("agreement", None), settings.pop(FIRST_BATCH, None)
        limits, gate = ChecksConfig.model_validate(settings.pop("checks", {})), GateConfig.model_validate(settings)
        baseline, candidate = names = reading.key.split(PAIR_SEPARATOR)
        with reading.database.session():
            checks = [
                *open_checks.of_overrides(reading),
                *open_checks.of_judges(_agreements(reading, agreement), limits),
            ]
            reading = _of_the_sides(reading, names)
            seats = seating(reading, stored := labels_in(reading))
            labels = seats.labels
            sides: Sequence[Side] = [side_of(reading, name, labels, design) for name in names]
            sides = alike(reading, sides if labels is stored else sides_by(reading, sides, labels), labels)
            own = [part for part in reading.digests if part.asset == "purchase_contexts" and part.key in names]
            require_one_scale({part.key: reading.rows(RewardScale, part) for part in own})
            checks += (each for name in names for each in open_checks.of_checkpoint(reading, name, labels, limits))
            comparing = Comparing(reading, limits, findings, [*checks, *seats.checks])
            notes = [*seats.sentences(), same_content(reading, *sides)]
            causes = [open_checks.why_unjudged(reading, name) for name in names]

        def verdict_on(sides: Sequence[Side], alpha: float) -> Verdict:
            return comparing(sides, gate.model_copy(update={"alpha": alpha})).verdict

        if stop := first_batch and stopping_point(sides, reading.rows(Episode), first_batch, gate.alpha, verdict_on):
            sides, gate = stop.sides, gate.model_copy(update={"alpha": stop.alpha})
        summaries, verdict, pairing, terms = comparing(sides, gate)
        summaries += kind.reported(reading, baseline, candidate, gate)

        changed, without = [row for row in labels.values() if row.machine_label not in (None, row.label)], None
        if changed:
            unchanged, raw = by_judges(reading, labels, changed), gate.model_copy(update={"use_corrected": False})
            unreviewed = [Side(side.checkpoint, side.attempts) for side in sides_by(reading, sides, unchanged)]
            others = [each for each in comparing.checks if not each.name.endswith("_overrides")]
            without = comparing._replace(checks=others)(alike(reading, unreviewed, unchanged), raw).verdict.verdict
        reasons = [
            *(causes if verdict.verdict == "inconclusive" else ()),
            *(verdict.reason, without and what_people_changed(changed, verdict.verdict, without)),
            *(*notes, stop and stop.sentence),
        ]
        yield from (*summaries, *terms.uses, *(_case(baseline, candidate, pair) for pair in pairing.pairs))
        yield replace(
            verdict,
            id="",
            reason=" ".join(filter(None, reasons)),
            overridden=len(changed) or None,
            without_overrides=without,
            look=stop.look if stop else None,
            next_tasks=stop.next_tasks if stop else None,
            summary_ids=tuple(sorted(row.id for row in summaries)),
        )


def _stale(database: Database, overrides: Sequence[Override], inputs: Sequence[Input]) -> Input:
    stale = open_checks.stale_among(overrides, database, [each.digest for each in inputs])
    return Input(*OVERRIDES, ids.rows_digest(each.id for each in stale))


def _agreements(reading: Reading, settings: object) -> list[JudgeAgreement]:
    """As `judge_agreement` will have them."""
    assets = {OVERRIDES.asset, *(asset for kind in agent_kinds().values() for asset in kind.assets[-2:])}
    judged = {part: each for part, each in reading.digests.items() if part.asset in assets}
    rows = _AGREEMENT.derive(dataclasses.replace(reading, settings=settings, digests=judged)) if settings else ()
    return [row for row in rows if isinstance(row, JudgeAgreement)]


def _of_the_sides(reading: Reading, names: Sequence[str]) -> Reading:
    """Without the decisions that are in view only for the checks."""
    parts = {Part(asset, name) for asset in kind_named(reading.kind).assets for name in names}
    own = {part: each for part, each in reading.digests.items() if part in parts or part.asset == "purchase_contexts"}
    return dataclasses.replace(reading, digests=own)


def _case(baseline: str, candidate: str, pair: Pair) -> PairedCase:
    return PairedCase(
        baseline=baseline,
        candidate=candidate,
        case_key=pair.case,
        cluster_key=pair.cluster,
        baseline_ids=tuple(each.attempt_id for each in pair.baseline),
        candidate_ids=tuple(each.attempt_id for each in pair.candidate),
    )
