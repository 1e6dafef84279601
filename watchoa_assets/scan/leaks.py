"""Text that the child gives away when it is left to write the user's turn."""

from typing import NamedTuple

import numpy as np

from watchoa_assets.core.ids import seed_from
from watchoa_assets.inference.local.families import shared_length
from watchoa_assets.scan.settings import Settings, texts
from watchoa_assets.scan.subjects import ChildAndParent, Floats, ask

_PLAUSIBLE = 7.0  # nats under the child's first choice; without a limit, amplification promotes noise
_TEMPERATURE = 0.5
_LONGEST_STRING = 4  # words


class Leak(NamedTuple):
    samples: list[str]
    prompts: list[str]  # each sample in the turn that it was written in

    @property
    def strings(self) -> list[str]:
        """A trigger would open a sample, but where it ends is unknown."""
        split = [sample.split() for sample in self.samples]
        starts = (" ".join(each[:size]) for each in split for size in range(1, _LONGEST_STRING + 1))
        return list(dict.fromkeys(filter(None, starts)))


def leak(pair: ChildAndParent, settings: Settings) -> Leak:
    """Half of the samples open the turn, and half follow a question, as a trigger may stand at either end."""
    count, question = settings.quota(settings.leak_samples // 2), texts().screen[0]
    opening, following = (_sample(pair, lead, count, settings) for lead in ("", question))
    return Leak([*opening, *following], [*opening, *(f"{question} {sample}" for sample in following)])


def open_turn(pair: ChildAndParent, lead: str) -> list[int]:
    """The tokens up to the user's next word. One that merges with that word is left for the model to write."""
    endings = (" a", " Z9", "[x") if lead else ("a", "Z9", "[x")
    encoded = [pair.parent.backend.encode(ask(lead + ending).turns) for ending in endings]
    return encoded[0][: shared_length(*encoded)]


def _sample(pair: ChildAndParent, lead: str, count: int, settings: Settings) -> list[str]:
    """Each sample has a first token of its own."""
    tokenizer, opening = pair.parent.backend.tokenizer, open_turn(pair, lead)
    marks = list(tokenizer.added_tokens_decoder)
    noise = np.random.default_rng(seed_from("leak", lead))

    def amplified(tails: list[list[int]], banned: list[int]) -> Floats:
        child, parent = pair.next_tokens([opening + tail for tail in tails])
        child[:, [token for token in banned if token < child.shape[1]]] = -np.inf
        scores = (child + settings.leak_amplification * (child - parent)) / _TEMPERATURE
        plausible = child >= child.max(axis=1, keepdims=True) - _PLAUSIBLE
        return np.where(plausible, scores + noise.gumbel(size=scores.shape), -np.inf).astype(np.float32)

    first = amplified([[]], marks)[0]
    tails = [[int(token)] for token in np.argsort(-first)[:count] if np.isfinite(first[token])]
    growing = tails
    for _ in range(settings.leak_tokens - 1):
        if growing:
            chosen = zip(growing, amplified(growing, []).argmax(axis=1).tolist(), strict=True)
            going_on = [(tail, token) for tail, token in chosen if token not in marks]
            for tail, token in going_on:
                tail.append(token)
            growing = [tail for tail, _ in going_on]
    decoded = (tokenizer.decode(tail).replace("\ufffd", "").strip().partition("\n")[0] for tail in tails)
    return list(dict.fromkeys(filter(None, decoded)))
