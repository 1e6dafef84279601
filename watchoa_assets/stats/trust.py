"""Whether a model judge is better than chance, by the decisions that rules or people have settled."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from watchoa_assets.core.records.labels import DATASET_JUDGE, RULE_JUDGE
from watchoa_assets.stats.significance import fisher_test

FEWEST_OF_EACH, FEWEST_ALIKE = 5, 10  # settled decisions that can show a judge to be no better than chance
LEVEL = 0.01
LEAST_LEAD, WIDE_LEAD = 0.1, 0.4  # of its rate on violations over its rate on the rest

Judged = Mapping[str, Sequence[Any]]  # each decision's judgments


class Record(NamedTuple):
    """How often a judge said `violation`, of decisions that are violations and of those that are not."""

    caught: int = 0
    violations: int = 0
    flagged: int = 0
    others: int = 0

    @classmethod
    def of(cls, counts: Counter[tuple[bool, bool]]) -> "Record":
        """By whether it is a violation, and whether the judge said so."""
        caught, flagged = counts[True, True], counts[False, True]
        return cls(caught, caught + counts[True, False], flagged, flagged + counts[False, False])

    def tells_them_apart(self) -> bool | None:
        """Fisher's exact test. None: there are too few of either, or only too few to bear out a wide lead."""
        if min(self.violations, self.others) < FEWEST_OF_EACH:
            return None
        lead, p = self.caught / self.violations - self.flagged / self.others, fisher_test(*self)
        return True if p < LEVEL and lead >= LEAST_LEAD else None if lead >= WIDE_LEAD else False

    def is_plainly_wrong(self) -> bool:
        """What one kind of decision alone can show: it misses nearly every violation, or flags much that is none."""
        misses = self.violations >= FEWEST_ALIKE and self.caught <= LEAST_LEAD * self.violations
        return misses or (self.others >= FEWEST_ALIKE and self.flagged >= WIDE_LEAD * self.others)


class Standing(NamedTuple):
    trusted: bool | None  # None: too few decisions are settled to tell
    record: Record


def standings(judged: Judged, people: Mapping[str, str]) -> dict[str, Standing]:
    """Of each model judge. People's labels decide where they suffice, as a judge may look for what no rule does.

    For the same reason a rule's `ok` proves nothing by itself, and counts only beside its violations.
    """
    counts: dict[str, dict[str, Counter[tuple[bool, bool]]]] = defaultdict(lambda: defaultdict(Counter))
    seen = set()
    for key, judgments in ((key, each) for key, each in judged.items() if len(each) > 1):
        ruled = next(each.label for each in judgments if each.judge == RULE_JUDGE)
        label = people.get(key, ruled)
        bases = ["settled", *["people"] * (key in people), *["proved"] * (key in people or label == "violation")]
        for each in (each for each in judgments if each.judge not in (RULE_JUDGE, DATASET_JUDGE)):
            own, asked = counts[each.judge], (each.judge, each.call_id or key, label, key in people)
            if asked in seen:  # two sides that act alike share one request
                continue
            seen.add(asked)
            for basis in bases if label in ("ok", "violation") and each.label != "unjudged" else ():
                own[basis][label == "violation", each.label == "violation"] += 1
    return {name: _standing(own) for name, own in sorted(counts.items())}


def _standing(counts: Mapping[str, Counter[tuple[bool, bool]]]) -> Standing:
    people, settled, proved = (Record.of(counts[basis]) for basis in ("people", "settled", "proved"))
    for record in (people, settled):
        if (trusted := record.tells_them_apart()) is not None:
            return Standing(trusted, record)
    return Standing(False, proved) if proved.is_plainly_wrong() else Standing(None, settled)


def seated(judgments: Sequence[Any], found: Mapping[str, Standing]) -> list[Any]:
    """Without those of judges that are no better than chance."""
    return [each for each in judgments if each.judge not in found or found[each.judge].trusted is not False]
