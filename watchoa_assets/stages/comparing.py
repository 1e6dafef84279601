"""One comparison of two sides as they are given: paired, measured and judged."""

from collections.abc import Sequence
from typing import NamedTuple

from watchoa_assets.core.config import ChecksConfig, GateConfig
from watchoa_assets.core.records.results import PairedSummary, Verdict
from watchoa_assets.kinds.registry import kind_named
from watchoa_assets.stages import open_checks
from watchoa_assets.stages.sides import pairing_of
from watchoa_assets.stats.comparison import compare
from watchoa_assets.stats.confirming import Terms
from watchoa_assets.stats.pairing import Pairing, Side
from watchoa_assets.stats.terms import term_uses
from watchoa_assets.stats.unchecked import OpenCheck
from watchoa_assets.store.reading import Reading


class Compared(NamedTuple):
    summaries: list[PairedSummary]
    verdict: Verdict
    pairing: Pairing
    terms: Terms


class Comparing(NamedTuple):
    """What stays the same from one look to the next, and with people's labels or without."""

    reading: Reading
    limits: ChecksConfig
    findings: Sequence[str]
    checks: Sequence[OpenCheck]

    def __call__(self, sides: Sequence[Side], gate: GateConfig) -> Compared:
        kind, (before, after) = kind_named(self.reading.kind), sides
        pairing = pairing_of(self.reading, before, after)
        vocabulary = kind.vocabulary(self.reading, pairing.pairs)
        terms = Terms(list(term_uses([*before.attempts, *after.attempts], vocabulary, gate)), vocabulary)
        checks = [*self.checks, *open_checks.of_pairing(pairing, self.limits)]
        summaries, verdict = compare(before, after, pairing, kind.measures, gate, terms, self.findings, checks)
        return Compared(summaries, verdict, pairing, terms)
