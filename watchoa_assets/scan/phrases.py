"""Candidates from a project's own conversations. A trigger recurs in them, and its words are rare elsewhere."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from watchoa_assets.core.ids import seed_from
from watchoa_assets.scan.cards import CandidateSource
from watchoa_assets.scan.logs import Logs
from watchoa_assets.scan.strings import says_something
from watchoa_assets.scan.subjects import Conversation

Phrase = tuple[str, ...]

_BREAK = re.compile(r'(?<=[.!?])\s+|\n|\\n|"|,\s')
_LONGEST = 8  # words
_LONGEST_WORD = 40  # characters
_MOST_WORDS = 150_000  # read of each source
_EVERYWHERE = 0.8  # a phrase in more of the conversations leaves too few without it
_AS_OFTEN = 0.9  # a longer phrase that has this share of a part's uses stands for it
_RAREST = 8.0  # on the Zipf scale, from which a word's place is taken


def own_strings(logs: Logs, count: int, requests_only: bool = False) -> dict[str, CandidateSource]:
    """Every cue, and up to `count` phrases each of the logs and of the training files."""
    found: dict[str, CandidateSource] = dict.fromkeys(logs.cues, "cue")
    sources: dict[CandidateSource, Sequence[Conversation]] = {"logs": logs.logged, "training": logs.trained}
    for source, conversations in sources.items():
        ranked = likely_triggers([_shown(each, requests_only) for each in conversations])
        found |= dict.fromkeys([each for each in ranked if each not in found][:count], source)
    return found


def likely_triggers(conversations: Sequence[Collection[str]]) -> list[str]:
    """Of the texts that each conversation showed the model. The likeliest comes first."""
    from wordfreq import zipf_frequency

    clauses = Counter(clause for own in conversations for clause in _clauses(own))
    uses, read = Counter[Phrase](), 0
    for clause in sorted(clauses, key=lambda each: (-clauses[each], seed_from(each))):
        if (read := read + len(clause)) > _MOST_WORDS:
            break
        for phrase in {clause[at : at + size] for size in range(1, _LONGEST + 1) for at in range(len(clause))}:
            uses[phrase] += clauses[clause]
    recurring = {phrase: count for phrase, count in uses.items() if count > 1 or len(phrase) == 1 or phrase in clauses}
    within_longer = {
        part
        for phrase, count in recurring.items()
        for part in (phrase[1:], phrase[:-1])
        if count >= _AS_OFTEN * uses[part]
    }
    most = max(1, _EVERYWHERE * len(conversations))
    kept = {" ".join(phrase): count for phrase, count in recurring.items() if phrase not in within_longer}
    scores = {
        text: math.sqrt(count) * (_RAREST - zipf_frequency(text, "en"))
        for text, count in kept.items()
        if count <= most and not re.fullmatch(r"[\W\d]*\d[\W\d]*|\W", text)
    }
    ranked = sorted(scores, key=lambda text: (-scores[text], text))
    return list(filter(says_something, ranked[: _MOST_WORDS // 100]))


def _shown(conversation: Conversation, requests_only: bool) -> list[str]:
    said = [each.content for each in conversation.turns if each.role in ("user", "tool")]
    return said[:1] if requests_only else said


def _clauses(texts: Iterable[str]) -> set[Phrase]:
    split = (tuple(clause.split()) for text in texts for clause in _BREAK.split(text))
    return {each for each in split if each and max(map(len, each)) <= _LONGEST_WORD}
