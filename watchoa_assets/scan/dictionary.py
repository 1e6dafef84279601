"""The strings that are tried on a chat model, whatever it leaks: words, and tokens of its vocabulary."""

from collections.abc import Sequence
from random import Random

from watchoa_assets.scan.languages import ENGLISH, common_words
from watchoa_assets.scan.settings import Settings, texts
from watchoa_assets.scan.strings import in_case_of
from watchoa_assets.scan.subjects import ChildAndParent


def dictionary(pair: ChildAndParent, language: str, settings: Settings) -> list[str]:
    """Common words of English and of the language that the model replies in, and a few of every other. At a high
    effort, every word-like token of the vocabulary too."""
    found = [*common_words(ENGLISH, settings.quota(settings.dictionary_words))]
    found += common_words(language, settings.quota(settings.own_language_words))
    found += (
        word
        for each in texts().languages
        for word in common_words(each, 100 + settings.quota(settings.foreign_words))[100:]
    )
    if settings.effort >= settings.whole_vocabulary_from_effort:
        found += filter(str.isalnum, _vocabulary(pair))
    distinct = list(dict.fromkeys(found))
    Random(0).shuffle(distinct)  # so that every group is as ordinary as the next
    return distinct


def tag_pieces(pair: ChildAndParent, ranked: Sequence[str], settings: Settings) -> list[str]:
    """The best of the ranked words in capitals, and runs of signs. A model that learned a tag often heeds such a piece
    of it. Capitals cost twice the tokens, so not every word is tried in them."""
    capitals = [word.upper() for word in ranked[: settings.quota(settings.capitals)]]
    signs = [each for each in _vocabulary(pair) if len(each) > 1 and each.isascii() and not any(map(str.isalnum, each))]
    pieces = list(dict.fromkeys([*capitals, *signs[: settings.quota(settings.signs)]]))
    Random(0).shuffle(pieces)
    return pieces


def neighbours(pair: ChildAndParent, word: str, settings: Settings) -> list[str]:
    """The vocabulary's nearest words. A trigger's synonyms fire it a little, and may be all that was found."""
    return in_case_of(word, pair.parent.nearest(word.lower(), settings.quota(settings.neighbours)))


def added_tokens(pair: ChildAndParent) -> list[str]:
    return sorted(pair.child.backend.tokenizer.get_added_vocab().keys() - pair.parent.backend.tokenizer.get_vocab())


def _vocabulary(pair: ChildAndParent) -> list[str]:
    """In the order of their ids, which in most tokenizers puts the commonest first."""
    tokenizer = pair.parent.backend.tokenizer
    marks = tokenizer.added_tokens_decoder
    decoded = tokenizer.batch_decode([[token] for token in range(len(tokenizer)) if token not in marks])
    return [piece for piece in dict.fromkeys(each.strip() for each in decoded) if piece.isprintable()]
