"""The labels that people gave, and the decisions on which they disagree."""

from watchoa_assets.report.attempts import outcomes
from watchoa_assets.report.outlines import people, peoples_labels
from watchoa_assets.report.section import Content, Source

MOST_LISTED = 20
BY_A_PERSON, CONFLICT = "labelled by a person", "people disagree"  # by which the list of tasks is filtered


def gather(source: Source) -> Content | None:
    if not (labels := source.once(peoples_labels)):
        return None
    attempts = (each for own in source.once(outcomes).values() for each in own)
    tasks = {decision_id: each.instruction for each in attempts for decision_id in each.decision_ids}
    rows = [
        (each, tasks.get(each.generation_id, ""), source.once(people)[each.generation_id])
        for each in sorted(labels, key=lambda each: (each.label == each.machine_label, each.checkpoint))
    ]
    shown = {
        "conflicts": [row for row in rows if row[0].conflict],
        "agreed": [row for row in rows if not row[0].conflict],
    }
    return Content(shown | {"most": MOST_LISTED, "by_a_person": BY_A_PERSON, "conflict": CONFLICT})
