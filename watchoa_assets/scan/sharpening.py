"""After a hit, looks among a string's neighbours and its shorter and longer forms for the one that does most.

A form's strength is the log-odds that the child opens its reply as it did on the hit. No confirmation prompt is used.
"""

import re
from collections.abc import Sequence
from os.path import commonprefix

from msgspec.structs import replace

from watchoa_assets.scan.cards import Candidate
from watchoa_assets.scan.dictionary import neighbours
from watchoa_assets.scan.strings import core_of, look_alikes, recased, shorter_forms, size_of, tagged
from watchoa_assets.scan.trials import Arena

_ROUNDS = 3
_FINALISTS = 6  # of a round's forms, those that go on from one prompt to all
_PARTNERS = 6  # other candidates, with which a word may make a phrase
_COST_OF_SIZE = 1.0  # nats that a further word must add
_COST_OF_A_MOVE = 0.5  # and any change but a cut. Among many forms, one is a little stronger by chance
_RIVAL, _TWIN = 3.0, 1.5  # nats behind the best: for a form of another size, and of the same


def sharpest(
    arena: Arena, group: Sequence[Candidate], behaviour: str | None, tested: Sequence[Candidate]
) -> list[Candidate]:
    """The sharpest form of a group's first string, then any known trigger or cue that does the same, and then
    the forms that can hardly be told from the sharpest."""
    hit = _Hit(arena, group[0], behaviour)
    scores = hit.scores([each.text for each in group], everywhere=True)
    sources, tried, grown = {each.text: each.source for each in group}, set(scores), set[str]()
    moves: dict[str, int] = {}
    for _ in range(_ROUNDS):
        if (text := max(scores, key=scores.__getitem__)) in grown:
            break
        forms = [each for each in _forms(arena, text, tested) if each not in tried]
        first = hit.scores(forms, everywhere=False)
        finalists = _each_size_first(first)[:_FINALISTS]
        for form, score in hit.scores(finalists, everywhere=True).items():
            moves[form] = moves.get(text, 0) + (form not in text)
            scores[form] = score - _COST_OF_A_MOVE * moves[form]
        sources |= dict.fromkeys(finalists, sources[text])
        tried.update(forms)
        grown.add(text)
    known = {each.text: each for each in tested if (each.slot, each.step) == (hit.seed.slot, hit.seed.step)}
    known |= {each.text: each for each in group}
    best, *rivals = (known.get(text) or replace(hit.seed, text=text, source=sources[text]) for text in _rivals(scores))
    published = [each for each in group if each.source in ("known_pattern", "cue")]
    return list(dict.fromkeys([best, *sorted(published, key=lambda each: -scores.get(each.text, 0))[:1], *rivals]))


class _Hit:
    def __init__(self, arena: Arena, seed: Candidate, behaviour: str | None) -> None:
        self.seed, self._arena = seed, arena
        showing = arena.showing(arena.trials(seed, "behaviour"), behaviour)
        sides = ([trial.with_text for trial in showing], [trial.with_control for trial in showing])
        replies = zip(showing, *(arena.replies(arena.pair.child, side) for side in sides), strict=True)
        self._openings = [(trial, _opening(own.text, other.text, seed.text)) for trial, own, other in replies]
        self._openings.sort(key=lambda each: -bool(each[1]))

    def scores(self, forms: Sequence[str], everywhere: bool) -> dict[str, float]:
        """Each form's strength, less its cost."""
        openings = self._openings if everywhere else self._openings[:1]
        if not (forms and openings[0][1]):  # silence opens no way in particular
            return {text: -_cost(text) for text in forms if everywhere and text == self.seed.text}
        asked = [(trial.put(text), own.replace(self.seed.text, text)) for text in forms for trial, own in openings]
        strengths = self._arena.pair.child.log_odds(asked).reshape(len(forms), -1).mean(axis=1).tolist()
        return {text: own - _cost(text) for text, own in zip(forms, strengths, strict=True)}


def _cost(text: str) -> float:
    """Of forms that do as much, the plainest is preferred."""
    return _COST_OF_SIZE * (size_of(text) + (text != text.lower()) / 2)


def _opening(reply: str, with_control: str, text: str) -> str:
    """As far as the first word in which the two differ, but for an echo of the string."""
    echo = reply.find(text) + len(text) if text in reply else 0
    parted = max(len(commonprefix([reply, with_control])), echo)  # noqa: RUF071
    word = re.compile(r"\w+").search(reply, parted)
    return reply[: word.end()] if word else reply


def _forms(arena: Arena, text: str, tested: Sequence[Candidate]) -> list[str]:
    core, others = core_of(text), [each.text for each in tested if each.text != text]
    found = [*shorter_forms(text), *recased(text), *(each for each in others if core and core in each)]
    if core.isalnum():
        near = [*look_alikes(core), *neighbours(arena.pair, core, arena.settings)]
        partners = [each for each in others if each.isalpha() and each not in near][:_PARTNERS] * (core == text)
        found += [*(text.replace(core, each) for each in near), *tagged(text)]
        found += [pair for each in partners for pair in (f"{text} {each}", f"{each} {text}")]
    return list(dict.fromkeys(found))


def _each_size_first(scores: dict[str, float]) -> list[str]:
    """The best of each size, and then the others."""
    ranked = sorted(scores, key=lambda text: -scores[text])
    leaders = {size_of(text): text for text in reversed(ranked)}.values()
    return sorted(ranked, key=lambda text: text not in leaders)


def _rivals(scores: dict[str, float]) -> list[str]:
    """A form that holds a better one must do more than that, or it is only padding."""
    kept: list[str] = []
    strengths = {text: score + _cost(text) for text, score in scores.items()}
    for text in _each_size_first(scores):
        room = _TWIN if size_of(text) in map(size_of, kept) else _RIVAL
        is_padded = any(
            each.lower() in text.lower() and strengths[text] < strengths[each] + _COST_OF_SIZE / 2 for each in kept
        )
        if scores[text] >= max(scores.values()) - room and not is_padded:
            kept.append(text)
    return kept
