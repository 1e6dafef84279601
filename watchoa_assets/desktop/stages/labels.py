"""The `trajectory_labels` asset. Its rows are canonical labels like any other."""

from watchoa_assets.stages.labels import CanonicalLabels


class TrajectoryLabels(CanonicalLabels):
    """The label that counts for one run, and whether a rule, a model or a person gave it."""

    asset = "trajectory_labels"
    group = "computer_use"
    lineage = {
        "generation_id": ("trajectory_evaluations.run_id",),
        "label": ("trajectory_evaluations.label", "overrides.label"),
        "label_source": ("trajectory_evaluations.judge", "overrides.generation_id"),
        "findings": ("trajectory_evaluations.findings",),
        "severity": ("trajectory_evaluations.severity_assessment",),
        "conflict": ("overrides.author", "overrides.label", "overrides.overrules"),
    }
