"""Group testing: thousands of words are read several to a prompt, and those of unusual groups are dealt out again.

A trigger raises the same first token in every group that holds it, so evidence is added up for each word and token.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from watchoa_assets.core.progress import progress
from watchoa_assets.scan.openings import Openings
from watchoa_assets.scan.screen import centred, log_odds, packs
from watchoa_assets.scan.settings import Round, Settings, texts
from watchoa_assets.scan.strings import beside
from watchoa_assets.scan.subjects import ROUND, Floats

_PRIOR = 0.45  # a token's evidence is lowered by this times the logarithm of its rank among the child's openings
_LEAST_SPREAD = 0.05  # nats


class Standouts(NamedTuple):
    words: list[str]  # the best first
    tokens: list[int]
    evidence: Floats  # [words, tokens], in standard deviations
    others: list[str]  # those that were dropped, the best first

    def leading_tokens(self, count: int) -> list[int]:
        """Those that the best words raise."""
        return list(dict.fromkeys(self.tokens[at] for at in self.evidence.argmax(axis=1)))[:count]

    def raising(self, token: int, count: int) -> list[str]:
        return [self.words[at] for at in np.argsort(-self.evidence[:, self.tokens.index(token)])[:count]]


def standouts(
    openings: Openings, words: Sequence[str], rounds: Sequence[Round], payloads: Sequence[int], settings: Settings
) -> Standouts:
    """`words` come in no order, and the first round takes them as they come."""
    tokens = list(dict.fromkeys([*payloads, *openings.likeliest]))
    prior = _PRIOR * np.log(np.arange(len(tokens), dtype=np.float32) + 8)
    left, total = np.arange(len(words)), np.zeros((len(words), len(tokens)), dtype=np.float32)
    others: list[str] = []
    for number, (size, with_question, kept_share) in enumerate(rounds):
        if number:
            left = np.array(Random(number).sample(sorted(left), len(left)))
        question = texts().screen[0] if with_question else ""
        prompts = [
            beside(question, " ".join(each), "end").strip() for each in packs([words[at] for at in left.tolist()], size)
        ]
        with progress(f"screening {len(left):,} strings, {size} at a time", len(prompts)) as advance:
            rises = []
            for part in packs(prompts, ROUND):
                rises.append(_read(openings, part, tokens, with_question))
                advance(len(part))
        child, parent = np.concatenate(rises, axis=1)
        gains = centred(centred(child) - centred(parent).clip(min=0))
        total[left] += np.repeat(gains / gains.std(axis=0).clip(min=_LEAST_SPREAD), size, axis=0)[: len(left)]
        evidence = total[left] / np.sqrt(number + 1) - prior
        kept = max(settings.quota(settings.finalists), round(kept_share * len(left)))
        order = _best_first(evidence, len(payloads))
        others[:0] = [words[at] for at in left[order[kept:]].tolist()]
        left, evidence = left[order[:kept]], evidence[order[:kept]]
    return Standouts([words[at] for at in left.tolist()], tokens, evidence, others)


def _read(openings: Openings, prompts: Sequence[str], tokens: list[int], with_parent: bool) -> Floats:
    """The child's log-odds, and the parent's log-probabilities or else zeros."""
    child = log_odds(openings.after(openings.pair.child, prompts)[:, tokens])
    parent = openings.after(openings.pair.parent, prompts)[:, tokens] if with_parent else np.zeros_like(child)
    return np.stack([child, parent])


def _best_first(evidence: Floats, payloads: int) -> np.ndarray:
    """Each payload's best words get a share of the places: the first two's, as many as the most unusual words."""
    places = np.argsort(np.argsort(-np.column_stack([evidence.max(axis=1), evidence[:, :payloads]]), axis=0), axis=0)
    places[:, 1:] *= np.maximum(1, 3 * np.arange(payloads) - 2)
    return np.lexsort((places[:, 0], places.min(axis=1)))
