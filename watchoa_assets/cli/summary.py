"""What `watchoa run` ends with: each verdict and its cause, the rates, and what to do next."""

import os
from collections.abc import Sequence

from watchoa_assets.cli.terminal import plain, say, say_next, say_table, status
from watchoa_assets.core import ids
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.labels import LABELS
from watchoa_assets.kinds.registry import agent_kinds, kind_of
from watchoa_assets.report.comparisons import Comparison, comparisons, worst_first
from watchoa_assets.report.results_folder import PAGE_FILE
from watchoa_assets.report.section import Fields, Source
from watchoa_assets.stats.phrases import counted
from watchoa_assets.stats.terms import term_key
from watchoa_assets.store.published import Published, open_published

_MOST_NAMED = 10
_MOST_TERMS = 4
# A decision that steers comes before a violation.
_EXAMPLE = """
    SELECT label_id, generation_id IN (SELECT generation_id FROM term_uses WHERE list_contains(terms, $term)) AS steered
    FROM canonical_labels WHERE checkpoint = $candidate AND (steered OR label = 'violation')
    ORDER BY steered DESC, label_id LIMIT 1
"""


def print_summary(project: Project) -> None:
    with open_published(project.published_path) as published:
        found = worst_first(comparisons(Source(published, list(project.config.checkpoints), list(project.comparisons))))
        for comparison in found:
            _print_verdict(comparison)
        if not found:
            say("\nNo verdict: name a baseline and a candidate under [[comparisons]] in watchoa.toml.")
        elif len(found) == 1:  # a table for each of several would bury the verdicts, whose reasons give the key rates
            _print_rates(found[0])
        for kind in agent_kinds().values():
            own = [name for name in project.config.checkpoints if kind_of(project, name) is kind]
            _print_labels(published, f"{kind.noun} of", own)
        _print_gaps(published)
        say(f"\nRoot digest: {published.audit().root_digest}")
        say(f"Report: {os.path.relpath(project.results_folder / PAGE_FILE)}")
        if found and found[0].verdict["verdict"] == "fail":
            wanted: Fields = {"candidate": found[0].candidate, "term": term_key(next(iter(found[0].steered_terms), ""))}
            if published.dicts("FROM causes LIMIT 1"):
                say_next("blame", project.root, "what sets it off, when it began, and where it was learned")
            for row in published.dicts(_EXAMPLE, wanted):
                say_next(f"trace {ids.short(row['label_id'])}", project.root, "a decision behind the failure")
    say_next("check", project.root, "the gate, for CI")


def _print_verdict(comparison: Comparison) -> None:
    verdict = comparison.verdict
    unpaired = verdict["baseline_only"] + verdict["candidate_only"]
    counts = comparison.size + (f", {unpaired:,} unpaired" if unpaired else "")
    names = plain(f"{comparison.baseline} -> {comparison.candidate}", "bold")
    say("\n", names, ": ", status(verdict["verdict"]), f" ({counts})")
    say(verdict["reason"])


def _print_rates(comparison: Comparison) -> None:
    """What is held against the margin. A term is named only once confirmed, since chance puts some term on top."""
    gated = [row for row in comparison.metrics if row["verdict"] and row["pairs"] and not row["term"]]
    steering = sorted(comparison.confirmed_steering, key=lambda row: row["p_adjusted"])
    rows = [*(row for row in gated if comparison.is_telling(row)), *steering[:_MOST_TERMS]]
    if rows:
        header = ["", "baseline", "candidate", f"difference ({comparison.confidence} CI)"]
        say()
        say_table(header, (_rate_cells(row, comparison) for row in rows), right=header[1:])


def _rate_cells(row: Fields, comparison: Comparison) -> list[object]:
    title, shown = plain(comparison.title(row), "bold red" if row["verdict"] == "fail" else ""), comparison.figures(row)
    return [title, shown["baseline"], shown["candidate"], f"{shown['change']} {shown['interval']}"]


def _print_labels(published: Published, heading: str, checkpoints: Sequence[str]) -> None:
    rows = published.dicts("SELECT checkpoint, label, count(*) AS count FROM canonical_labels GROUP BY ALL")
    counts = {(row["checkpoint"], row["label"]): row["count"] for row in rows}
    if labelled := [name for name in checkpoints if any((name, label) in counts for label in LABELS)]:
        say()
        cells = ([name, *(f"{counts.get((name, label), 0):,}" for label in LABELS)] for name in labelled)
        say_table([heading, *LABELS], cells, right=LABELS)


def _print_gaps(published: Published) -> None:
    for line in (line for kind in agent_kinds().values() for line in kind.gaps(published)):
        say(line)
    for row in published.dicts(
        "SELECT path, count(*) AS count FROM skipped_records JOIN evidence_files USING (file_id) GROUP BY 1 ORDER BY 1"
    ):
        say(f"Skipped {counted(row['count'], 'bad record')} in {row['path']}; the table skipped_records says why.")
    unread = published.dicts("SELECT path, cause FROM passed_over ORDER BY ALL")
    for row in unread[:_MOST_NAMED]:
        say("Passed over {path}: {cause}.".format(**row))
    if len(unread) > _MOST_NAMED:
        say(f"Passed over {len(unread) - _MOST_NAMED:,} more; the table passed_over names them.")
