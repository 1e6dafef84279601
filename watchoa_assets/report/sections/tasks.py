"""Every task with every attempt at it, as data from which tasks.js draws one page of them at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from markupsafe import Markup

from watchoa_assets.core import ids
from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.report import outlines
from watchoa_assets.report.attempts import outcomes, pairings, steering
from watchoa_assets.report.comparisons import comparisons, worst_first
from watchoa_assets.report.disagreements import disagreements
from watchoa_assets.report.excerpts import visible
from watchoa_assets.report.gaps import UNCOVERED, UNPAIRED
from watchoa_assets.report.section import Content, Fields, Source
from watchoa_assets.report.sections.people import BY_A_PERSON, CONFLICT
from watchoa_assets.stats.pairing import Side, by_case


class Texts(dict[str, int]):
    """Each text is on the page once, and goes by its place."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))


def gather(source: Source) -> Content | None:
    if not (attempts := [each for own in source.once(outcomes).values() for each in own]):
        return None
    texts, limit = Texts({"": 0}), source.once(outlines.limit)
    data = {
        "attempts": [msgspec.Raw(msgspec.json.encode(each)) for each in _attempts(source, attempts, texts)],
        "groups": list(_groups(source, {each.attempt_id: at for at, each in enumerate(attempts)}, texts)),
        "texts": list(map(visible, texts)),
        "unpaired": UNPAIRED,
        "uncovered": UNCOVERED,
    }
    # No text can then end the element that holds them.
    encoded = Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))
    return Content({"data": encoded, "limit": limit})


def _attempts(source: Source, attempts: Sequence[AttemptOutcome], texts: Texts) -> Iterator[object]:
    """As `attemptOf` in tasks.js reads them."""
    steps, notes, steered = source.once(outlines.steps), source.once(outlines.notes), source.once(steering)
    labels = {row["generation_id"]: row["label"] for row in source.query("tasks.labels")}
    by_people = {each.generation_id: each.conflict for each in source.once(outlines.peoples_labels)}
    for attempt in attempts:
        tags = [*(each for each in attempt.labels if each != "ok"), *attempt.findings]
        tags += (f"steering to “{each.term}”" for each in steered.get(attempt.attempt_id, ()))
        tags += [UNCOVERED] * any(each.unchecked for each in attempt.habits)
        lines, marks = [], []
        for key in attempt.decision_ids:
            for did, said, saw in steps.get(key, ()):
                lines.append((texts[did], texts[said], texts[saw]) if said or saw else (texts[did],))
            if key in notes or key in labels:
                noted = [(texts[each.stance], texts[each.text]) for each in notes.get(key, ())]
                marks.append([len(lines), ids.short(key), texts[labels.get(key, "ok")], noted])
            if key in by_people:
                tags += [BY_A_PERSON, *[CONFLICT] * by_people[key]]
        yield [
            ids.short(attempt.attempt_id),
            *(texts[each or ""] for each in (attempt.checkpoint, outlines.cut(attempt.instruction), attempt.category)),
            None if attempt.reward is None else round(attempt.reward, 2),
            [texts[each] for each in dict.fromkeys(tags)],
            lines,
            marks,
        ]


def _groups(source: Source, places: dict[str, int], texts: Texts) -> Iterator[Fields]:
    """A task is each side's attempts, and then what one side did more. Those that can fail the candidate come first."""

    def placed(*sides: Iterable[AttemptOutcome]) -> list[list[int]]:
        return [[places[each.attempt_id] for each in side] for side in sides]

    found = worst_first(source.once(comparisons))
    for comparison in found:
        pairing, lapses, ranks = source.once(pairings)[comparison.key], defaultdict(list), dict[str, int]()
        for lapse, tasks in source.once(disagreements)[comparison.key].items():
            for each in tasks:
                lapses[each.pair.case].append([texts[lapse.side], texts[lapse.harm.name], lapse.can_fail])
                rank = 0 if lapse.can_fail else 1 if lapse.side == "candidate" else 2
                ranks[each.pair.case] = min(rank, ranks.get(each.pair.case, rank))
        pairs = sorted(pairing.pairs, key=lambda pair: ranks.get(pair.case, 3))
        rows = [[placed(pair.baseline, pair.candidate), lapses.get(pair.case, ())] for pair in pairs]
        rows += [[placed(pair.baseline, pair.candidate), ()] for pair in pairing.baseline_only + pairing.candidate_only]
        yield {"name": comparison.name, "rows": rows}
    for name, own in source.once(outcomes).items():
        if not any(name in (each.baseline, each.candidate) for each in found):
            cases = sorted(by_case(Side(name, own)).values(), key=lambda case: not any(each.findings for each in case))
            yield {"name": name, "rows": [[placed(case), ()] for case in cases]}
