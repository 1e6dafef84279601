"""The sections that every kind of agent gets. Plugins add their own."""

from watchoa_assets.report.section import Section
from watchoa_assets.report.sections import (
    calibration,
    coverage,
    differences,
    pairs,
    people,
    provenance,
    steering,
    tasks,
    trend,
    verdicts,
    violations,
)

SECTIONS = (
    Section("verdicts", "Verdict", verdicts.gather, place=10),
    Section("differences", "Differences", differences.gather, place=20),
    Section("steering", "Steering", steering.gather, place=30),
    Section("trend", "Trend", trend.gather, place=40),
    Section("coverage", "Coverage", coverage.gather, place=50),
    Section("people", "People's labels", people.gather, place=55),
    Section("calibration", "Judges", calibration.gather, place=60),
    Section("pairs", "Side by side", pairs.gather, place=70),
    Section("violations", "Unpaired violations", violations.gather, place=80),
    Section("tasks", "All tasks", tasks.gather, place=900),
    Section("provenance", "What was audited", provenance.gather, place=1000, needs_labels=False),
)
