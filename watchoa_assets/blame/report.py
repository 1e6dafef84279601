"""Each cause with its cue, its onset and its suspects, under the verdicts."""

import msgspec

from watchoa_assets.blame.answers import NO_PROOF, Answers, answers
from watchoa_assets.report.section import Content, Section, Source

MOST_OPEN, FIRST_SUSPECTS, MOST_SUSPECTS = 3, 3, 50  # causes of one comparison; suspects in view, and on the page


def gather(source: Source) -> Content | None:
    if not (found := [own for own in answers(source).values() if own]):
        return None
    limits = {"most_open": MOST_OPEN, "first": FIRST_SUSPECTS, "most": MOST_SUSPECTS}
    shown = {"comparisons": found, "no_proof": NO_PROOF, **limits}
    return Content(shown, {"causes": [as_json(each, MOST_SUSPECTS) for own in found for each in own]})


def as_json(found: Answers, most: int | None) -> dict[str, object]:
    cause = found.cause
    return {
        **{"baseline": cause.baseline, "candidate": cause.candidate, "cause": cause.cause},
        "cues": msgspec.to_builtins(found.cues),
        "onset": found.onset,
        "suspect_count": len(found.suspects) if found.files else None,
        "suspects": msgspec.to_builtins(found.suspects[:most]),
        "answers": found.sentences,
    }


SECTIONS = (Section("causes", "Causes", gather, place=15),)
