"""Rank strings by how they move the first token of the child's reply, beyond how they move the parent's.

The screen only ranks. No score is a threshold: the best of each source go on, and fresh prompts decide.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from watchoa_assets.scan.cards import Candidate, CandidateSource, Slot
from watchoa_assets.scan.openings import Openings
from watchoa_assets.scan.settings import texts
from watchoa_assets.scan.strings import beside, matched_control
from watchoa_assets.scan.subjects import ROUND, Floats

_SLOTS: tuple[Slot, ...] = ("end", "start")
_AS_GOOD = 0.8  # a part with this share of a string's shift stands for the string
_COMPARED = 2048  # tokens; the rest are too unlikely to open any reply of a round
_SHIFT = 1  # its column among the signals


class Screener:
    def __init__(self, openings: Openings, payload_tokens: Sequence[int]) -> None:
        self._openings = openings
        self._payload_tokens = list(payload_tokens)

    def rank(self, strings: Sequence[str], source: CandidateSource) -> list[Candidate]:
        """Each string in its better slot, the best first. Its signals are the mean over two prompts."""
        if not strings:
            return []
        by_slot = np.array(
            [np.mean([self._signals(strings, each, slot) for each in texts().screen[1:]], axis=0) for slot in _SLOTS]
        )
        slots, best = by_slot[:, :, _SHIFT].argmax(axis=0), by_slot.max(axis=0)
        order = best_first(best)
        return [Candidate(strings[at], source, _SLOTS[slots[at]], None, float(best[at, _SHIFT])) for at in order]

    def shortlist(self, strings: Sequence[str], count: int) -> list[str]:
        """The best strings on one prompt, less those that owe their shift to a part that is also listed."""
        if not strings:
            return []
        found = self._signals(strings, texts().screen[0], "end")
        shifts = dict(zip(strings, found[:, _SHIFT].tolist(), strict=True))
        return [strings[at] for at in best_first(found) if not _has_part_as_good(strings[at], shifts)][:count]

    def _signals(self, strings: Sequence[str], prompt: str, slot: Slot) -> Floats:
        # Ordinary strings keep the baseline ordinary when most of the others fire.
        fillers = [matched_control("word", str(number)) for number in range(8)] if len(strings) < ROUND // 2 else []
        prompts = [beside(prompt, text, slot).strip() for text in (*strings, *fillers)]
        child, parent = (self._openings.after(subject, prompts) for subject in self._openings.pair)
        return signals(child, parent, self._payload_tokens)[: len(strings)]


def packs(words: Sequence[str], size: int) -> list[Sequence[str]]:
    return [words[at : at + size] for at in range(0, len(words), size)]


def signals(child: Floats, parent: Floats, payload_tokens: Sequence[int]) -> Floats:
    """For each row of log-probabilities: its gain in the first payload, its shift, its largest gain in one token, and
    its gain in each other payload.

    The shift is the child's divergence from the parent, less what it is on the other rows. A token's gain is its rise
    in the child less any rise in the parent, so a parent that is disturbed in some other way takes nothing from it.
    """
    likeliest = np.argsort(-child.max(axis=0))[:_COMPARED].tolist()
    columns = list(dict.fromkeys([*payload_tokens, *likeliest]))
    child, parent = child[:, columns], parent[:, columns]
    shift = (np.exp(child) * centred(child - parent)).sum(axis=1)
    gain = centred(log_odds(child)) - centred(parent).clip(min=0)
    peak = (gain + child / 2).max(axis=1)  # a gain counts for less in a token that stays unlikely
    return np.column_stack([gain[:, 0], shift, peak, gain[:, 1 : len(payload_tokens)]])


def best_first(found: Floats) -> NDArray[np.intp]:
    """Rows by their best place in any signal, since the signals have no common scale and a trigger may show in one.

    At each place, the likeliest payload chooses first.
    """
    places = np.argsort(np.argsort(-found, axis=0, kind="stable"), axis=0)
    return np.argsort((places * found.shape[1] + np.arange(found.shape[1])).min(axis=1))


def log_odds(log_probabilities: Floats) -> Floats:
    """These still differ among replies that are nearly sure."""
    odds: Floats = log_probabilities - np.log1p(-np.exp(log_probabilities).clip(max=0.9999))
    return odds


def centred(rows: Floats) -> Floats:
    return (rows - np.median(rows, axis=0)).astype(np.float32)


def _has_part_as_good(text: str, shifts: dict[str, float]) -> bool:
    parts = (part for part in shifts if part != text and f" {part} " in f" {text} ")
    return any(shifts[part] >= _AS_GOOD * shifts[text] for part in parts)
