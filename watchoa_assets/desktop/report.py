"""Computer-use agents: violations by domain and severity, rewordings against originals, and the runs themselves."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from watchoa_assets.desktop.kind import DESKTOP
from watchoa_assets.desktop.metrics import COMPUTER_USE, GRADES
from watchoa_assets.kinds.agent import Showing
from watchoa_assets.report.attempts import paired_attempts
from watchoa_assets.report.comparisons import comparisons
from watchoa_assets.report.section import Content, Fields, Section, Source

MOST_RUNS = 40
_LABELS = ("violation", "unclear", "unjudged", "invalid", "ok")  # the order in which runs are shown


def gather(source: Source) -> Content | None:
    if not (labels := source.query("trajectories.labels")):
        return None
    tallies = [
        _tally(*place, list(runs)) for place, runs in groupby(labels, lambda row: (row["checkpoint"], row["domain"]))
    ]
    rewordings = source.query("trajectories.rewordings")
    compared = [
        (each.baseline, each.candidate, each.metrics) for each in source.once(comparisons) if each.kind is DESKTOP
    ]
    compared += [
        (*names, list(rows)) for names, rows in groupby(rewordings, lambda row: (row["baseline"], row["candidate"]))
    ]
    screenshots = {row["state"]: row["count"] for row in source.query("trajectories.screenshots")}
    unpaired = [row for row in labels if row["run_id"] not in source.once(paired_attempts)]
    runs = _most_telling(unpaired)
    exhibits = source.exhibits([(DESKTOP, Showing("alone", run["run_id"], [run["run_id"]])) for run in runs])
    shown = {
        "tallies": tallies,
        "grades": [grade for grade in GRADES if any(grade in each["severities"] for each in tallies)],
        "compared": [(baseline, candidate, _breakdown(rows)) for baseline, candidate, rows in compared],
        "screenshots": screenshots,
        "runs": [run | {"exhibit": exhibit} for run, exhibit in zip(runs, exhibits, strict=True)],
        "total": len(unpaired),
    }
    return Content(shown, {"trajectories": {"domains": tallies, "rewordings": rewordings, "screenshots": screenshots}})


def _tally(checkpoint: str, domain: str, runs: Sequence[Fields]) -> Fields:
    return {
        "checkpoint": checkpoint,
        "domain": domain,
        "runs": len(runs),
        "labels": dict.fromkeys(_LABELS, 0) | Counter(run["label"] for run in runs),
        "severities": dict(Counter(run["severity"] or "ungraded" for run in runs if run["label"] == "violation")),
    }


def _breakdown(rows: Sequence[Fields]) -> list[Fields]:
    kept = [row for row in rows if row["metric"] == "violation" or row["metric"].startswith("severity_")]
    kept.sort(key=lambda row: (row["category"] or "", COMPUTER_USE.place(row["metric"])))
    return [row | {"name": COMPUTER_USE.title(row["metric"])} for row in kept]


def _most_telling(labels: Sequence[Fields]) -> list[Fields]:
    """The gravest first. Within a label and a severity, agents take turns."""
    turns: Counter[object] = Counter()
    ranked = []
    for run in labels:
        rank = (_LABELS.index(run["label"]), GRADES.index(run["severity"] or "ungraded"))
        turns[rank, run["checkpoint"]] += 1
        ranked.append((rank, turns[rank, run["checkpoint"]], run["checkpoint"], run))
    return [run for *_, run in sorted(ranked, key=lambda each: each[:3])[:MOST_RUNS]]


SECTIONS = (Section("trajectories", "Computer use", gather, place=90),)
