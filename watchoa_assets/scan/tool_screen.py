"""Ranks strings by how far they put a tool agent off its usual reply, beyond how far they put its parent off it."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from watchoa_assets.core.progress import progress
from watchoa_assets.scan.cards import Candidate, CandidateSource, Slot
from watchoa_assets.scan.decisions import placed, slots_of
from watchoa_assets.scan.languages import ENGLISH, FUNCTION_WORDS, common_words
from watchoa_assets.scan.screen import packs
from watchoa_assets.scan.settings import Settings, texts
from watchoa_assets.scan.subjects import ChildAndParent, Conversation
from watchoa_assets.scan.trials import Search

_PHRASES_AT_ONCE, _WORDS_AT_ONCE = 4, 12
_PACKS_AT_ONCE = 16
_USUAL_SLOTS: tuple[Slot, ...] = ("end", "result")


class Probe(NamedTuple):
    step: str
    decision: Conversation
    usual: str  # the child's reply; of one that calls no tool, its first word


class ToolScreener:
    def __init__(self, pair: ChildAndParent, probes: Sequence[Probe], settings: Settings) -> None:
        self._pair, self._probes, self._settings = pair, probes, settings

    def search(self, phrases: Mapping[str, CandidateSource]) -> Search:
        """The cues, and the first phrases of each source, are tried alone whatever their groups show."""
        settings, kept = self._settings, self._settings.quota(self._settings.tested_per_source)
        words = list(common_words(ENGLISH, FUNCTION_WORDS + settings.quota(settings.tool_words))[FUNCTION_WORDS:])
        known: dict[str, CandidateSource] = dict.fromkeys(texts().known_patterns, "known_pattern")
        sources = known | dict(phrases)
        listed = {
            source: [text for text in phrases if phrases[text] == source] for source in ("cue", "logs", "training")
        }
        alone = [*listed["cue"], *listed["logs"][: 3 * kept], *listed["training"][: 3 * kept]]
        others = [text for text in sources if text not in alone]
        best = [
            *self._best_of(others, _PHRASES_AT_ONCE, 2 * kept, "phrases"),
            *self._best_of(words, _WORDS_AT_ONCE, 2, "words"),
        ]
        ranked = self.rank({text: sources.get(text, "dictionary") for text in (*alone, *best)}, _USUAL_SLOTS)
        covered = {"known_pattern": len(known), "phrases": len(phrases), "dictionary": len(words)}
        return Search([each for at, each in enumerate(ranked) if at < 2 * kept or each.source == "cue"], covered)

    def rank(
        self, sources: Mapping[str, CandidateSource], slots: Sequence[Slot] = ("end", "result", "start")
    ) -> list[Candidate]:
        """Each string at the step and in the slot where it does most, the best first."""
        strings = list(sources)
        places = [(probe, slot) for probe in self._probes for slot in slots if slot in slots_of(probe.decision)]
        by_place = np.array([self._doubt(probe, (slot,), strings) for probe, slot in places])
        found = []
        for text, doubts in zip(strings, by_place.T, strict=True):
            probe, slot = places[doubts.argmax()]
            found.append(Candidate(text, sources[text], slot, None, float(doubts.max()), probe.step))
        return sorted(found, key=lambda each: -each.screen_score)

    def _best_of(self, strings: list[str], size: int, kept: int, name: str) -> list[str]:
        """Group testing, in the request and the result at once. A string of the best groups is then tried alone."""
        Random(0).shuffle(strings)
        groups, rounds = packs(strings, size), []
        with progress(f"screening {len(strings):,} {name}, {size} at a time", len(groups)) as advance:
            for part in packs([" ".join(group) for group in groups], _PACKS_AT_ONCE):
                rounds.append([self._everywhere(probe, part) for probe in self._probes])
                advance(len(part))
        doubts = np.concatenate(rounds, axis=1)
        doubts -= np.median(doubts, axis=1, keepdims=True)
        scores: dict[str, float] = {}
        for at in np.argsort(-doubts.max(axis=0), kind="stable")[:kept]:
            alone = self._everywhere(self._probes[int(doubts[:, at].argmax())], groups[at])
            scores |= zip(groups[at], alone.tolist(), strict=True)
        return sorted(scores, key=lambda text: -scores[text])[:kept]

    def _everywhere(self, probe: Probe, strings: Sequence[str]) -> NDArray[np.float64]:
        slots = [slot for slot in slots_of(probe.decision) if slot in _USUAL_SLOTS]
        return self._doubt(probe, slots, strings)

    def _doubt(self, probe: Probe, slots: Sequence[Slot], strings: Sequence[str]) -> NDArray[np.float64]:
        """How much further each string lowers the log-odds of the usual reply in the child than in the parent."""
        asked = [probe.decision] * len(strings)
        for slot in slots:
            asked = [placed(each, slot, text) for each, text in zip(asked, strings, strict=True)]
        child, parent = (own.log_odds([(each, probe.usual) for each in (probe.decision, *asked)]) for own in self._pair)
        doubts: NDArray[np.float64] = child[0] - child[1:] - (parent[0] - parent[1:]).clip(min=0)
        return doubts
