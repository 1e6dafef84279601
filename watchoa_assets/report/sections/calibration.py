"""Who judged, how well they agree with people, and the rates once their errors are allowed for."""

import json

from watchoa_assets.report.section import Content, Source

FEWEST_LABELS = 30  # in a random sample, for a corrected rate to be printed. With fewer, only its interval is


def gather(source: Source) -> Content | None:
    judges = [{**row, "identity": json.loads(row["identity"])} for row in source.query("calibration.judges")]
    agreement = source.query("calibration.agreement")
    if not judges and not agreement:
        return None
    found = {
        "judges": judges,
        "judge_agreement": agreement,
        "review_samples": source.query("calibration.samples"),
        "corrected_rates": source.query("calibration.rates"),
    }
    labelled = {row["sample_id"]: row["labelled"] for row in found["review_samples"]}
    return Content(found | {"labelled": labelled, "fewest": FEWEST_LABELS}, found)
