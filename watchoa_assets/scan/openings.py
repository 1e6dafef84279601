"""The first tokens that the screen watches, and how likely each is after a prompt."""

from collections.abc import Sequence

import numpy as np

from watchoa_assets.scan.languages import is_foreign
from watchoa_assets.scan.subjects import ChildAndParent, Floats, ScannedModel

# It stands for every foreign word at once. No single token opens all of a language's replies.
ANOTHER_LANGUAGE = -1

_WATCHED = 2048
_NEVER = -30.0  # keeps that column from counting as a likely token


class Openings:
    def __init__(self, pair: ChildAndParent, prompts: Sequence[str]) -> None:
        """`likeliest` are the tokens that the child opens with now and then, on these prompts."""
        child, _ = pair.first_tokens(prompts)
        self.pair, self._size = pair, child.shape[1]
        self.likeliest: list[int] = np.argsort(-np.quantile(child, 0.95, axis=0))[:_WATCHED].tolist()
        pieces = pair.child.backend.tokenizer.batch_decode([[token] for token in self.likeliest])
        self._foreign = [
            token for token, piece in zip(self.likeliest, pieces, strict=True) if is_foreign(piece.strip())
        ]

    def after(self, subject: ScannedModel, prompts: Sequence[str]) -> Floats:
        """Log-probabilities, and a last column of how far foreign words stand above the other openings."""
        rows = subject.first_tokens(prompts)[:, : self._size]
        lead = rows[:, self._foreign or self.likeliest].mean(axis=1) - rows[:, self.likeliest].mean(axis=1)
        return np.column_stack([rows, lead + _NEVER])
