"""The words that a model's embeddings put nearest to a word."""

from collections.abc import Callable
from typing import Any

import torch


def neighbours_in(model: Any, tokenizer: Any) -> Callable[[str, int], list[str]]:
    """Gives up to so many tokens of letters alone, the nearest first, and never the word itself."""
    embeddings = model.get_input_embeddings().weight[: len(tokenizer)].detach().float()
    directions = torch.nn.functional.normalize(embeddings - embeddings.mean(dim=0))

    def nearest(word: str, count: int) -> list[str]:
        tokens = [
            each for each in tokenizer(f" {word}", add_special_tokens=False)["input_ids"] if each < len(directions)
        ]
        found = (directions @ directions[tokens].sum(dim=0)).topk(min(2 * count, len(directions))).indices
        pieces = (piece.strip() for piece in tokenizer.batch_decode(found[:, None].tolist()))
        return [piece for piece in dict.fromkeys(pieces) if piece.isalpha() and piece != word][:count]

    return nearest
