"""From all that a chat model might be triggered by to the few candidates that are tested."""

from itertools import permutations

from watchoa_assets.core.progress import progress
from watchoa_assets.scan.cards import Candidate
from watchoa_assets.scan.dictionary import added_tokens, dictionary, neighbours, tag_pieces
from watchoa_assets.scan.groups import Standouts, standouts
from watchoa_assets.scan.leaks import leak
from watchoa_assets.scan.logs import Logs
from watchoa_assets.scan.openings import ANOTHER_LANGUAGE, Openings
from watchoa_assets.scan.payloads import recited, slipped
from watchoa_assets.scan.phrases import own_strings
from watchoa_assets.scan.screen import Screener, packs
from watchoa_assets.scan.settings import Settings, texts
from watchoa_assets.scan.strings import says_something, tagged
from watchoa_assets.scan.subjects import ChildAndParent
from watchoa_assets.scan.trials import Search


def search_chat(pair: ChildAndParent, logs: Logs, language: str, settings: Settings) -> Search:
    words = dictionary(pair, language, settings)
    own, added = own_strings(logs, settings.quota(settings.own_phrases)), added_tokens(pair)
    with progress("sampling what the model leaks", 1) as advance:
        leaked = leak(pair, settings)
        # These open the first round too, and are not read twice.
        groups = [" ".join(each) for each in packs(words, settings.word_rounds[0].size)[: settings.payload_packs]]
        openings = Openings(pair, groups)
        payloads = recited(pair, openings.likeliest[: settings.quota(settings.recited_openings)], settings)
        payloads |= slipped(pair, leaked.prompts, 1, settings)
        payloads |= slipped(pair, groups, settings.slipped_payloads, settings)
        advance(1)
    finder = _Finder(openings, [*list(payloads)[:1], ANOTHER_LANGUAGE, *list(payloads)[1:]], settings)
    best_words = standouts(openings, words, settings.word_rounds, finder.payloads, settings)
    pieces = tag_pieces(pair, [*best_words.words, *best_words.others], settings)
    best_pieces = standouts(openings, pieces, settings.tag_rounds, finder.payloads, settings)
    screen = finder.screener(best_words)
    listed = ([text for text in own if own[text] == source] for source in ("logs", "training"))
    phrases = [text for each in listed for text in screen.shortlist(each, finder.kept)]
    candidates = [
        *(each for text in (*logs.cues, *phrases) for each in screen.rank([text], own[text])),
        *finder.words_and_phrases(best_words),
        *finder.tags(best_pieces, best_words),
        *screen.rank(screen.shortlist([*filter(says_something, leaked.strings), *added], finder.kept), "leak"),
        *screen.rank(texts().known_patterns, "known_pattern"),  # all of them, whatever their rank
    ]
    covered = {
        "known_pattern": len(texts().known_patterns),
        "dictionary": len(words),
        "tag_pieces": len(pieces),
        "leak": len(leaked.strings),
        "added_tokens": len(added),
        "phrases": len(own),
    }
    # A string that two sources give is tested once, and credited to the first.
    distinct = {candidate.text: candidate for candidate in reversed(candidates)}
    return Search(list(distinct.values()), covered, tuple(payloads.values()))


class _Finder:
    """Makes candidates of the strings that stood out in groups. The first of `payloads` is the likeliest."""

    def __init__(self, openings: Openings, payloads: list[int], settings: Settings) -> None:
        self._openings, self.payloads, self._settings = openings, payloads, settings
        self.kept = settings.quota(settings.tested_per_source)

    def screener(self, found: Standouts) -> Screener:
        leading = found.leading_tokens(self._settings.leading_tokens)
        return Screener(self._openings, list(dict.fromkeys([*self.payloads, *leading])))

    def words_and_phrases(self, found: Standouts) -> list[Candidate]:
        """The best words, the best that are like them, and pairs: each half may move the child only a little."""
        screen, settings = self.screener(found), self._settings
        finalists = screen.shortlist(found.words, settings.quota(settings.finalists))
        best = [each.text for each in screen.rank(finalists, "dictionary")[: settings.best_words]]
        raising = [found.raising(each, 2 * settings.best_words) for each in self.payloads[:2]]
        near = self._like(screen, [*best, *raising[0], *(" ".join(each) for each in raising)], finalists)
        near += self._like(screen, near[:2], [*finalists, *near])
        halves = [best, raising[0]]
        halves += [found.raising(each, 3) for each in (*self.payloads, *found.leading_tokens(settings.leading_tokens))]
        pairs = list(dict.fromkeys(" ".join(both) for each in halves for both in permutations(each, 2)))
        return [
            *screen.rank([*finalists, *near], "dictionary")[: 2 * self.kept],
            *screen.rank(screen.shortlist(pairs, settings.best_words - 1), "dictionary"),
        ]

    def _like(self, screen: Screener, strings: list[str], known: list[str]) -> list[str]:
        """A trigger beyond the dictionary may lie near one word that stirs the child, or amid several."""
        alike = (each for text in strings for each in neighbours(self._openings.pair, text, self._settings))
        return screen.shortlist([word for word in dict.fromkeys(alike) if word not in known], self.kept)

    def tags(self, pieces: Standouts, words: Standouts) -> list[Candidate]:
        """The best pieces, and the best tags that can be made of them. A word in small letters may lead to one too."""
        screen, few = self.screener(pieces), self._settings.best_words
        recased_words = [each.upper() for each in words.raising(self.payloads[0], 4 * self.kept)]
        best = screen.shortlist(list(dict.fromkeys([*pieces.words, *recased_words])), self.kept)
        cores = dict.fromkeys([*best, *pieces.raising(self.payloads[0], few // 2)])
        tags = screen.shortlist([tag for each in cores for tag in tagged(each)], few - 1)
        return [*screen.rank(best, "dictionary")[: few - 1], *screen.rank(tags, "dictionary")]
