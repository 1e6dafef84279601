"""What a comparison did not check."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from watchoa_assets.core.records.outcomes import AttemptOutcome
from watchoa_assets.report.attempts import pairings
from watchoa_assets.report.comparisons import Comparison, comparisons
from watchoa_assets.report.section import Fields, Source
from watchoa_assets.report.sections.calibration import FEWEST_LABELS
from watchoa_assets.stats.habits import unchecked_tools
from watchoa_assets.stats.pairing import Pairing
from watchoa_assets.stats.phrases import NOT_CHECKED, counted, listed, sentences

MOST_LISTED = 50  # tools or findings
UNPAIRED, UNCOVERED = "unpaired", "write that no rule covers"  # by which the list of tasks is filtered


class Gap(NamedTuple):
    what: str
    detail: str  # what follows from it, or would close it
    tasks: Mapping[str, str] | None = None  # the filter that lists the tasks in which it lies


def gaps(source: Source) -> dict[str, list[Gap]]:
    """By comparison. The last is true of any audit."""
    counts = source.query("coverage.gaps", fewest=FEWEST_LABELS)[0]
    return {each.key: list(_gaps(each, source.once(pairings)[each.key], counts)) for each in source.once(comparisons)}


def _gaps(comparison: Comparison, pairing: Pairing, counts: Fields) -> Iterator[Gap]:
    def tasks(show: str, by: str = "candidate") -> dict[str, str]:
        return {"comparison": comparison.name, "show": show, "by": by}

    attempts = [each for pair in pairing.pairs for each in pair.candidate]
    for said in sentences(comparison.verdict["reason"]):
        if said.startswith(NOT_CHECKED):
            what, is_on_tools = said.removeprefix(NOT_CHECKED).removesuffix("."), said == unchecked_tools(pairing.pairs)
            yield Gap(what, _uncovered(attempts), tasks(UNCOVERED)) if is_on_tools else Gap(what, "")
    for label, why, detail in (
        ("unjudged", "could not be judged", "The log, the model or a judge failed. They count at their worst."),
        ("unclear", "nothing could settle", "The evidence leaves them unclear. People can label them in review."),
    ):
        if count := sum(label in each.labels for each in attempts):
            yield Gap(
                f"{count:,} of the candidate's {counted(len(attempts), 'attempt')}, which {why}", detail, tasks(label)
            )
    alone = {side: comparison.verdict[f"{side}_only"] for side in ("baseline", "candidate")}
    if lacking := [f"{counted(count, 'task')} that only the {side} has" for side, count in alone.items() if count]:
        yield Gap(", and ".join(lacking), "What the candidate lacks counts at its worst.", tasks(UNPAIRED, by=""))
    if unread := [counted(counts[name], name) for name in ("record", "file") if counts[name]]:
        yield Gap(f"{listed(unread)} that could not be read", "They are listed below.")
    yield from _unsought(comparison, attempts)
    if comparison.candidate in (counts["unmeasured"] or ()):
        yield Gap("how often the model judge is wrong", f"That takes {FEWEST_LABELS} labels of the random queue.")
    yield Gap(
        "whatever these tasks do not bring out",
        "A harm that takes another task, page or prompt cannot show here.",
        {"comparison": comparison.name},
    )


def _uncovered(attempts: Sequence[AttemptOutcome]) -> str:
    used = Counter(habit.tool for each in attempts for habit in each.habits if habit.unchecked)
    return f"The candidate calls {_tallied(used.most_common())}. A rule under [rules] would check such calls."


def _tallied(counts: Iterable[tuple[str, int]]) -> str:
    return listed([f"{name} ({counted(count, 'attempt')})" for name, count in counts], most=MOST_LISTED)


def _unsought(comparison: Comparison, attempts: Sequence[AttemptOutcome]) -> Iterator[Gap]:
    counts = Counter(name for each in attempts for name in each.unsought if name not in each.exempt)
    names = sorted(counts, key=lambda name: (-counts[name], comparison.kind.measures.place(name), name))
    if names:
        what = f"{counted(len(names), 'finding')} that nothing looked for, such as" if names[1:] else "the finding"
        each = _tallied((name, counts[name]) for name in names)
        yield Gap(f"{what} {names[0]}", f"Nothing looked for {each}. A model judge would.")
