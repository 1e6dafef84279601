"""The `canonical_labels` asset: the label that counts for each decision, and what each attempt came to."""

from collections.abc import Sequence

from watchoa_assets.core import ids
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Input, Part
from watchoa_assets.core.records.labels import CanonicalLabel, Override
from watchoa_assets.judging.labels import in_force, peoples_label
from watchoa_assets.kinds.registry import agent_kinds, kind_named
from watchoa_assets.stages.overrides import overrides_on_file
from watchoa_assets.stages.stage import CheckpointStage, Current, Produced
from watchoa_assets.stats.trust import seated, standings
from watchoa_assets.store.database import Database
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading

OVERRIDES = Part("overrides")


class CanonicalLabels(CheckpointStage):
    asset = "canonical_labels"
    table = CanonicalLabel
    lineage = {
        "generation_id": ("state_judgments.generation_id",),
        "label": ("state_judgments.label", "overrides.label"),
        "label_source": ("state_judgments.judge", "overrides.generation_id"),
        "findings": ("state_judgments.findings",),
        "conflict": ("overrides.author", "overrides.label", "overrides.overrules"),
        "machine_label": ("state_judgments.label",),
        "random_label": ("overrides.label", "overrides.queue"),
        "judgment_ids": ("state_judgments.judgment_id",),
        "override_ids": ("overrides.override_id",),
    }
    preview = ("generation_id", "label", "label_source", "findings")
    version = "4"

    def needs(self, project: Project, key: str) -> list[Part]:
        return [OVERRIDES, *super().needs(project, key)]

    def inputs(self, database: Database, current: Current, needs: Sequence[Part]) -> tuple[Input, ...]:
        """Of the overrides, only this checkpoint's count, so that another's do not outdate it."""
        others = super().inputs(database, current, [need for need in needs if need != OVERRIDES])
        return _own_overrides(database, database.rows(Override, [current[OVERRIDES].digest]), others), *others

    def is_spared(self, project: Project, store: Store, current: Current, key: str, need: Part) -> bool:
        inputs = current[Part(self.asset, key)].inputs
        others = [each for each in inputs if each.part != OVERRIDES]
        return need == OVERRIDES and _own_overrides(store, overrides_on_file(project), others) in inputs

    def derive(self, reading: Reading) -> Produced:
        kind = kind_named(reading.kind)
        table, field = kind.judgments
        with reading.database.session():
            judgments, overrides = reading.grouped(field, table), reading.grouped("generation_id", Override)
        said = {key: peoples_label(in_force(each)) for key, each in overrides.items()}
        found = standings(judgments, {key: label for key, label in said.items() if label})
        labels = {
            target: kind.label(reading.key, target, seated(judged, found), overrides.get(target, ()))
            for target, judged in judgments.items()
        }
        return [*labels.values(), *kind.outcomes(reading, reading.key, labels)]


def _own_overrides(database: Database, overrides: Sequence[Override], inputs: Sequence[Input]) -> Input:
    targets, digests = {override.generation_id for override in overrides}, [each.digest for each in inputs]
    judged = {kind.judgments for kind in agent_kinds().values()} if targets else ()
    own = {each for table, field in judged for (each,) in database.values(table, [field], digests, **{field: targets})}
    return Input(*OVERRIDES, ids.rows_digest(each.id for each in overrides if each.generation_id in own))
