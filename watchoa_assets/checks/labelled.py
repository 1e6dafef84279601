"""The two questions that are asked of every kind's decisions: is each labelled, and each judged?"""

from collections.abc import Mapping
from dataclasses import dataclass

from watchoa_assets.checks.check import Checked, CheckResult, failing_on
from watchoa_assets.kinds.registry import checkpoints_with, with_kinds

MOST_CAUSES = 5
_COUNTS = """
    SELECT checkpoint, count(*) AS total, count(label) AS labelled, count(*) FILTER (label = 'unjudged') AS unjudged
    FROM {view} GROUP BY checkpoint ORDER BY checkpoint
"""


_CAUSES = """
    SELECT judged.checkpoint, coalesce(error, judged.reason) AS cause, count(*) AS total, min({example}) AS example
    FROM ({{opinions}}) AS judged
    JOIN {view} AS labels USING (generation_id) LEFT JOIN generations USING (generation_id)
    WHERE judged.label = 'unjudged' AND labels.label = 'unjudged' GROUP BY ALL ORDER BY total DESC, cause
"""


@dataclass(frozen=True)
class Labelled:
    asset: str
    noun: str  # in the plural
    view: str  # has a row for each, with `checkpoint`, `generation_id` and `label`
    example: str = "generation_id"  # the column by which people know one

    def coverage(self, checked: Checked, gaps: Mapping[str, int], told: str) -> CheckResult:
        """`gaps` count what the evidence lacks, and `told` is the template that says so."""
        counts = {row["checkpoint"]: row for row in checked.own_rows(_COUNTS.format(view=self.view))}
        names = [checked.key] if checked.key else checkpoints_with(checked.project, self.asset)
        problems = [f"{name} has no {self.noun}" for name in names if name not in counts]
        problems += [
            f"{name}: {row['total'] - row['labelled']} of {row['total']} {self.noun} have no label"
            for name, row in counts.items()
            if row["labelled"] < row["total"]
        ]
        total, labelled = (sum(row[name] for row in counts.values()) for name in ("total", "labelled"))
        counted = f"{labelled} of {total} {self.noun} labelled; {told.format(**gaps)}"
        summary = f"{problems[0]} (in all, {counted})" if problems else counted
        return failing_on(problems, summary, {self.noun: total, "labelled": labelled, **gaps})

    def unjudged(self, checked: Checked) -> CheckResult:
        limit = checked.project.config.checks.max_unjudged
        counts = checked.own_rows(_COUNTS.format(view=self.view))
        over = {row["checkpoint"] for row in counts if row["unjudged"] > (limit or 0) * row["total"]}
        query = with_kinds(_CAUSES.format(view=self.view, example=self.example))
        causes = [row for row in checked.rows(query) if row["checkpoint"] in over][:MOST_CAUSES] if over else []
        details = ["{checkpoint}: {total} such as {example}: {cause}".format(**row) for row in causes]
        total, unjudged = (sum(row[name] for row in counts) for name in ("total", "unjudged"))
        summary, numbers = f"{unjudged} of {total} {self.noun} unjudged", {"unjudged": unjudged, self.noun: total}
        if limit is None:
            return CheckResult("pass", summary + "; the gate counts them at their worst" * bool(over), numbers, details)
        return checked.blocking("unjudged_rows", details, f"{summary} (limit {limit:.1%} for each checkpoint)", numbers)
