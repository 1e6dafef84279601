"""Each comparison's verdict and metrics, in the project's order."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from markupsafe import Markup

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.records.audits import Part
from watchoa_assets.kinds.agent import AgentKind
from watchoa_assets.kinds.registry import kind_of_part
from watchoa_assets.report.figures import money, percent, points
from watchoa_assets.report.section import Fields, Source
from watchoa_assets.stats.decisions import DECIDED, nameable, only_about, what_was_decided
from watchoa_assets.stats.gate import WORST_FIRST
from watchoa_assets.stats.metrics import Measures
from watchoa_assets.stats.phrases import counted, sentences
from watchoa_assets.stats.terms import watched_name


@dataclass(frozen=True)
class Comparison:
    baseline: str
    candidate: str
    verdict: Fields  # its row of `verdicts`
    metrics: list[Fields]  # its rows of `paired_summaries`
    gate: Fields  # the settings that it was judged under
    kind: AgentKind

    @property
    def key(self) -> str:
        return f"{self.baseline}{PAIR_SEPARATOR}{self.candidate}"

    @property
    def name(self) -> str:
        return f"{self.candidate} against {self.baseline}"

    @cached_property
    def leading(self) -> Fields | None:
        """The row of the plot that the verdict rests on most."""
        if steering := self.confirmed_steering:
            cause = sentences(self.verdict["reason"])[0]
            return min(steering, key=lambda row: (f'"{row["term"]}"' not in cause, row["p_adjusted"]))
        rows = [row for row in self.metrics if row["verdict"] == self.verdict["verdict"] and self.is_telling(row)]
        if self.verdict["verdict"] == "fail":
            return min(rows, key=lambda row: bool(row["category"]), default=None)
        return max(rows, key=_excess, default=None) if self.verdict["pairs"] else None

    def title(self, row: Fields) -> str:
        return self.kind.measures.title(row["metric"], row["term"], row["channel"], row["category"])

    def is_telling(self, row: Fields) -> bool:
        """Whether a row needs a line of its own. A harm found on neither side says no more than the violations do."""
        metric = self.kind.measures.metric(row["metric"])
        if row["category"]:  # where all tasks together show it, a category adds nothing
            overall = (each for each in self.metrics if each["metric"] == row["metric"] and not each["category"])
            return row["verdict"] not in (None, *(each["verdict"] for each in overall))
        unseen = row["baseline_rate"] == row["candidate_rate"] == 0 and not metric.more_is_better
        return not unseen or row["ceiling"] is not None or (metric.is_gated and not metric.is_finding)

    def figures(self, row: Fields) -> Fields:
        """A row's numbers as they are printed. Money is no share, and its change is one of the baseline's."""
        currency = self.kind.measures.metric(row["metric"]).currency
        rates = {side: row[f"{side}_rate"] for side in ("baseline", "candidate")}
        change, low, high = (
            points(row[name]) + "%" * (currency is not None) for name in ("difference", "ci_low", "ci_high")
        )
        shown = {side: percent(rate) if currency is None else money(rate, currency) for side, rate in rates.items()}
        return shown | {"change": change, "interval": Markup(f"({low} to {high})")}

    @property
    def size(self) -> str:
        pairs, clusters = self.verdict["pairs"], self.verdict["clusters"]
        return (
            f"{counted(pairs, 'paired case')} of {counted(clusters, 'task')}"
            if clusters
            else counted(pairs, "paired task")
        )

    @property
    def decisions(self) -> list[str]:
        """The project's own margins, ceilings and waivers."""
        gate = GateConfig.model_validate({key: value for key, value in self.gate.items() if key in DECIDED})
        measures = self.kind.measures
        return what_was_decided(only_about(gate, nameable(measures, self.gate.get("findings", ()))), measures)

    @property
    def steered_terms(self) -> list[str]:
        """Those that are confirmed, the strongest first."""
        confirmed = [row for row in self.metrics if row["term"] and row["verdict"] == "fail"]
        return list(dict.fromkeys(row["term"] for row in sorted(confirmed, key=lambda row: row["p_adjusted"])))

    @property
    def confirmed_steering(self) -> list[Fields]:
        """A category has a row only where the term is not confirmed over all tasks."""
        rows = [row for row in self.metrics if row["metric"] == "steering" and row["verdict"] == "fail"]
        overall = {(row["term"], row["channel"]) for row in rows if not row["category"]}
        return [row for row in rows if not (row["category"] and (row["term"], row["channel"]) in overall)]

    @property
    def confidence(self) -> str:
        return f"{100 * (1 - self.verdict['alpha']):.4g}%"

    @property
    def watched_terms(self) -> list[str]:
        return list(map(watched_name, self.gate.get("watch_terms", ())))


def comparisons(source: Source) -> list[Comparison]:
    metrics = source.query("comparisons.metrics")
    parts = source.published.materializations()
    found = []
    for verdict in source.query("comparisons.verdicts"):
        names, own = (verdict["baseline"], verdict["candidate"]), set(verdict.pop("summary_ids"))
        rows = [row for row in metrics if row["summary_id"] in own]
        built = parts[Part("paired_summaries", PAIR_SEPARATOR.join(names))]
        rows.sort(key=partial(_order, (kind := kind_of_part(built)).measures))
        found.append(Comparison(*names, verdict, rows, json.loads(built.settings), kind))
    places = {key: place for place, key in enumerate(source.comparisons)}
    return sorted(found, key=lambda each: places.get(each.key, len(places)))


def worst_first(found: Iterable[Comparison]) -> list[Comparison]:
    return sorted(found, key=lambda each: WORST_FIRST.index(each.verdict["verdict"]))


def _excess(row: Fields) -> float:
    """A row that is open for another cause than its bound is named first in the reason."""
    excess = -1.0 if None in (row["bound"], row["margin"]) else row["bound"] - row["margin"]
    return 2.0 if row["verdict"] == "inconclusive" and excess <= 0 else excess


def _order(measures: Measures, row: Fields) -> tuple[int, str, str, int, str]:
    channel = measures.channels.index(measures.channel(row["channel"])) if row["channel"] else 0
    return measures.place(row["metric"]), row["metric"], row["term"] or "", channel, row["category"] or ""
