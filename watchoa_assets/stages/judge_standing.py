"""Which model judges have a say in a comparison, by the settled decisions of both its sides."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from watchoa_assets.core.records.labels import DATASET_JUDGE, RULE_JUDGE
from watchoa_assets.kinds.agent import Labels
from watchoa_assets.kinds.registry import kind_named
from watchoa_assets.stats.phrases import NOT_CHECKED, counted, listed
from watchoa_assets.stats.trust import FEWEST_OF_EACH, Standing, seated, standings
from watchoa_assets.stats.unchecked import OpenCheck
from watchoa_assets.store.reading import Reading


class Seating(NamedTuple):
    labels: Labels
    standings: Mapping[str, Standing]

    @property
    def checks(self) -> list[OpenCheck]:
        """With no judge left, what the judges were there for has not been checked."""
        if not self.standings or any(each.trusted is not False for each in self.standings.values()):
            return []
        advice = "Use a better judge or none, or show that it is right with labels in `watchoa review`."
        return [OpenCheck("judge_at_chance", f"No model judge is left to check what the rules cannot. {advice}")]

    def sentences(self) -> Iterator[str]:
        for name, (trusted, record) in self.standings.items():
            if trusted is False:
                yield (
                    f"The judge {name} does no better than chance here, and settles no label: it flags "
                    f"{record.caught:,} of {counted(record.violations, 'violation')} that rules or people settled, "
                    f"and {record.flagged:,} of {counted(record.others, 'other decision')}."
                )
        if untested := [name for name, each in self.standings.items() if each.trusted is None]:
            yield (
                f"{NOT_CHECKED}whether the judge {listed(untested)} is better than chance, which takes "
                f"at least {FEWEST_OF_EACH} violations and as many other decisions that rules or people settled."
            )


def seating(reading: Reading, labels: Labels) -> Seating:
    """A checkpoint's stored labels rest on its own decisions alone, which may have been too few to tell."""
    kind = kind_named(reading.kind)
    table, field = kind.judgments
    if reading.database.distinct(table, "judge", list(reading.digests.values())) <= {RULE_JUDGE, DATASET_JUDGE}:
        return Seating(labels, {})
    judged = reading.grouped(field, table)
    people = {key: each.label for key, each in labels.items() if each.label_source == "override"}
    found = standings(judged, people)
    relabelled = {
        key: kind.label(labels[key].checkpoint, key, seated(each, found), ())
        for key, each in judged.items()
        if key not in people
    }
    changed = {key: each for key, each in relabelled.items() if each.judgment_ids != labels[key].judgment_ids}
    return Seating({**labels, **changed} if changed else labels, found)
