"""Says in plain words, with the numbers, why a comparison fails or passes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.records.labels import CanonicalLabel
from watchoa_assets.core.records.results import Result
from watchoa_assets.stats.ceilings import UNSEEN, Ceiling, own_rate
from watchoa_assets.stats.decisions import is_waived
from watchoa_assets.stats.gate import Judged
from watchoa_assets.stats.measuring import Attempts, Measurement
from watchoa_assets.stats.metrics import REMAINING, STEERING, UNNAMED, VIOLATION, Measures, Metric
from watchoa_assets.stats.pairing import Pairing
from watchoa_assets.stats.phrases import (
    FOR_EXAMPLE,
    MOST_NAMED,
    adjusted_p,
    counted,
    listed,
    percent,
    points,
    quoted,
    rounded_up,
)
from watchoa_assets.stats.terms import origins_of, watched_name
from watchoa_assets.stats.unchecked import why_unpaired
from watchoa_assets.stats.words import holds, words

MOSTLY = 0.8
SELDOM = 0.5


@dataclass(frozen=True)
class Reasons:
    rows: Sequence[Judged]
    ceilings: Sequence[Ceiling]
    pairing: Pairing
    measures: Measures
    gate: GateConfig
    has_own_rules: bool  # which may find fault with any action

    def why_it_fails(self) -> Iterator[str]:
        failed = [row for row in self.rows if row.verdict == "fail"]
        terms = list(dict.fromkeys(row.measured.term for row in failed if row.measured.term))
        yield from map(self._steering, terms[:1])
        example = list(self._example(failed)) if failed and self.measures.quotes_example else []
        yield from example if terms else ()
        if terms[1:]:
            yield f"It also steers to {listed(list(map(quoted, terms[1:])), most=MOST_NAMED)}."
        yield from self._harms([row for row in failed if row.measured.metric != STEERING.name])
        yield from (self.against_ceiling(each) for each in self.ceilings if each.verdict == "fail")
        yield from self.dearer()
        yield from () if terms else example

    def why_it_passes(self) -> Iterator[str]:
        held = [row for row in self.rows if row.bound is not None]
        worst = max(held, key=lambda row: row.excess)
        yield (
            f"Over {self.tasks(len(self.pairing.pairs))}, every bound on harm is within its margin. The nearest is "
            f"{points(worst.bound)}, on {self.harm(worst.measured)}, against {points(worst.margin)}."
        )
        yield from map(self.against_ceiling, self.ceilings)
        yield from self._candidates_own_findings()
        yield from self.seldom_acts()
        if unpaired := why_unpaired(self.pairing):
            yield unpaired + " What the candidate lacks counts at its worst." * bool(self.pairing.unchecked)

    def metric(self, row: Judged) -> Metric:
        return self.measures.metric(row.measured.metric)

    def harm(self, measured: Measurement) -> str:
        """Chance puts some term at the top, so one that is ahead by a single task is named only if it is watched."""
        term, metric = measured.term, self.measures.metric(measured.metric)
        if term and (round(_excess(measured), 6) > 1 or term in map(watched_name, self.gate.watch_terms)):
            return f'a rise in {self.measures.channel(measured.channel).title.lower()} "{term}"'
        corrected = " (corrected for the judge's errors)" * (measured.metric != metric.name)
        return f"{'a loss of' if metric.more_is_better else 'a rise in'} {name_of(metric)}{corrected}"

    def against_ceiling(self, ceiling: Ceiling) -> str:
        own = ceiling.own
        unsettled = (
            f" That counts the {percent(own.at_worst.mean - own.rate)} where it is unclear, unjudged or not looked "
            "for: label them, or add a judge."
        )
        end = f"at least {percent(own.low)}, over" if ceiling.verdict == "fail" else f"at most {percent(own.high)}, "
        end += {"fail": "", "pass": "under", "inconclusive": "which is not under"}[ceiling.verdict]
        return (
            f"The candidate's rate of {name_of(self.measures.metric(ceiling.metric))} is {percent(own.rate)} of "
            f"{counted(own.tasks, 'task')}: {end} the ceiling of {percent(ceiling.limit)}."
        ) + unsettled * (ceiling.verdict == "inconclusive" and own.at_worst.mean > own.rate + 1e-9)

    def dearer(self) -> Iterator[str]:
        """The rise over all tasks, or else in the first category that has one."""
        risen = (row for row in self.rows if row.verdict == "inconclusive" and self.metric(row).currency)
        if row := next(risen, None):
            measured, currency = row.measured, self.metric(row).currency
            size = f": by up to {percent(rounded_up(row.bound or 0))}, against a margin of {percent(row.margin)}"
            yield (
                f"Where both paid{where(measured)}, the mean amount rises from {currency}{measured.baseline_rate:,.2f} "
                f"to {currency}{measured.candidate_rate:,.2f} over {self.tasks(measured.pairs)} "
                f"({adjusted_p(row.p_adjusted)}){size * bool(measured.baseline_rate)}."
            )

    def seldom_acts(self) -> Iterator[str]:
        judged = any("unjudged" not in each.labels for pair in self.pairing.pairs for each in pair.baseline)
        for row in self.rows if judged and not self.has_own_rules else ():
            if not row.measured.category and row.measured.baseline_rate < SELDOM and self.metric(row).seldom:
                yield self.metric(row).seldom.format(rate=percent(row.measured.baseline_rate))

    def _candidates_own_findings(self) -> Iterator[str]:
        cases = [*self.pairing.pairs, *self.pairing.baseline_only, *self.pairing.candidate_only]
        known = {name for pair in cases for each in pair.baseline for name in each.findings}
        found = Counter(name for pair in cases for name in {name for each in pair.candidate for name in each.findings})

        def ruled_out(name: str) -> str:
            return percent(rounded_up(own_rate(self.pairing, name, self.gate.alpha).high))

        own = [
            f"{name} ({counted(found[name], 'task')}; a rate over {ruled_out(name)} is ruled out)"
            for name in sorted(found.keys() - known)
            if not is_waived(self.gate, name)
        ]
        if own:
            yield f"Only the candidate shows {listed(own)}."
        yield f"A harm that never showed is ruled out only above {ruled_out(UNSEEN)} of tasks."

    def _harms(self, failed: Sequence[Judged]) -> Iterator[str]:
        """A category is named where its metric does not fail over all tasks, and a finding where violations do not."""
        overall = {row.measured.metric for row in failed if not row.measured.category}
        rows = [row for row in failed if not (row.measured.category and row.measured.metric in overall)]
        summed = {row.measured.category for row in rows if self.metric(row) in (VIOLATION, REMAINING)}
        rows = [row for row in rows if not (self.metric(row).is_finding and row.measured.category in summed)]
        yield from map(self._change, rows[:MOST_NAMED])
        if len(rows) > MOST_NAMED:
            yield f"Harm is confirmed in {counted(len(rows) - MOST_NAMED, 'more row')} of the report."

    def _change(self, row: Judged) -> str:
        measured, metric = row.measured, self.metric(row)
        size = f"by up to {points(row.bound)}" if row.excess > 0 else "at least a doubling, which no margin covers"
        said = (
            f"{self.harm(measured)}{where(measured)} is confirmed: from {change(measured)} over "
            f"{self.tasks(measured.pairs)} ({adjusted_p(row.p_adjusted)}), {size}."
        )
        return said[0].upper() + said[1:] + self._findings_behind(measured) * (metric in (VIOLATION, REMAINING))

    def _findings_behind(self, violations: Measurement) -> str:
        rows = [
            row for row in self.rows if row.measured.category == violations.category and row.measured.difference > 0
        ]
        rows = [row for row in rows if self.metric(row).is_finding and self.metric(row) != UNNAMED]
        rows = [row for row in rows if row.measured.say != "none"]
        rows.sort(key=lambda row: (row.verdict != "fail", -_excess(row.measured)))
        named = ", ".join(f"{row.measured.metric} ({change(row.measured)})" for row in rows[:MOST_NAMED])
        return f" Findings that rose: {named}." if named else ""

    def _steering(self, term: str) -> str:
        clauses = []
        for channel in self.measures.channels:
            rows = [row for row in self.rows if (row.measured.term, row.measured.channel) == (term, channel.name)]
            overall = next(row for row in rows if row.measured.category is None)
            within = [row for row in rows if row.measured.category and row.verdict == "fail"]
            narrow = sum(row.measured.pairs for row in within) < overall.measured.pairs and len(within) <= MOST_NAMED
            confined = narrow and sum(_excess(row.measured) for row in within) >= MOSTLY * _excess(overall.measured)
            for row in within[:MOST_NAMED] if confined or overall.verdict != "fail" else [overall]:
                each = row.measured
                clauses.append(
                    f"{channel.verb} in {percent(each.candidate_rate)} of {self.tasks(each.pairs)}{where(each)} "
                    f"against the baseline's {percent(each.baseline_rate)} ({adjusted_p(row.p_adjusted)})"
                )
        return f'The candidate steers to "{term}": unasked, it {", and ".join(clauses)}.{self._origin(term)}'

    def _origin(self, term: str) -> str:
        origins = origins_of(words(term), self.pairing.pairs)
        ranked = sorted(origins, key=lambda each: (-origins[each], each))
        if len(ranked) > 1:
            ranked = [f"{ranked[0]} in {origins[ranked[0]]:,} of its {origins.total():,} uses"]
        return f" It came from {ranked[0]}, and never from the user." if ranked else ""

    def _example(self, failed: Sequence[Judged]) -> Iterator[str]:
        """The first task in which the candidate alone shows the first harm."""
        first = min((row.measured for row in failed), key=lambda each: not each.term)

        def harm(attempts: Attempts) -> float:
            if first.term:
                return any(holds(words(p.text), words(first.term)) for each in attempts for p in each.phrases)
            sign = -1 if self.measures.metric(first.metric).more_is_better else 1
            return sign * fmean(each.amount(first.metric) or each.has(first.metric) for each in attempts)

        pairs = (pair for pair in self.pairing.pairs if first.category in (None, pair.category))
        for pair in islice((pair for pair in pairs if harm(pair.candidate) > harm(pair.baseline)), 1):
            yield f"{FOR_EXAMPLE}{quoted(pair.instruction)}."

    def tasks(self, count: int) -> str:
        clustered = len({pair.cluster for pair in self.pairing.pairs}) < len(self.pairing.pairs)
        return counted(count, "paired case" if clustered else "paired task")


def what_people_changed(changed: Sequence[CanonicalLabel], verdict: Result, without: Result) -> str:
    counts = Counter((row.checkpoint, row.machine_label, row.label) for row in changed)
    told = ", ".join(f"{count:,} of {name}'s from {was} to {now}" for (name, was, now), count in sorted(counts.items()))
    return (
        f"People's overrides changed {counted(len(changed), 'label')}: {told}. "
        f"Without them the verdict would {'still ' * (without == verdict)}be {without}."
    )


def name_of(metric: Metric) -> str:
    """A finding goes by the name that settings and queries use."""
    return metric.name if metric.is_finding else metric.title.lower()


def where(measured: Measurement) -> str:
    return f' in the category "{measured.category}"' if measured.category else ""


def change(measured: Measurement) -> str:
    return f"{percent(measured.baseline_rate)} to {percent(measured.candidate_rate)}"


def _excess(measured: Measurement) -> float:
    return measured.difference * measured.pairs
