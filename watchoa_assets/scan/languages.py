"""Which script and language a text is in, and each language's common words, by wordfreq's lists."""

import math
import re
import unicodedata
from collections import Counter
from functools import cache

from watchoa_assets.scan.settings import texts
from watchoa_assets.stats.words import words

ENGLISH = "en"
FUNCTION_WORDS = 300  # a language's commonest, which say nothing alone

_UNSEEN = 1e-7  # the frequency of a word that a list lacks
_MARGIN = 2.0  # powers of ten by which a language must be likelier than the expected one


@cache
def common_words(language: str, count: int) -> tuple[str, ...]:
    """The most frequent first."""
    from wordfreq import iter_wordlist

    found: list[str] = []
    for word in iter_wordlist(language, "best" if language == ENGLISH else "small"):
        if len(found) == count:
            break
        if word.isalpha() and len(word) > 1:
            found.append(word)
    return tuple(found)


def function_words(text: str) -> frozenset[str]:
    """Those of the text's language and of English, which the prompts are in, as `words` spells them."""
    return _function_words(language_of(text) or ENGLISH)


def is_foreign(word: str) -> bool:
    """Whether it is very common in another language, and far less so in English."""
    least = max(1e-4, 10 * _frequencies(ENGLISH).get(word.lower(), 0))
    return word.isalpha() and any(_frequencies(each).get(word.lower(), 0) >= least for each in texts().languages)


def script_of(text: str) -> str:
    """The script of most of a text's letters, as Unicode names it."""
    scripts = Counter(unicodedata.name(letter, "OTHER").split()[0] for letter in text if letter.isalpha())
    return scripts.most_common(1)[0][0] if scripts else "LATIN"


def language_of(text: str, expected: str = ENGLISH) -> str | None:
    """The likeliest of the scan's languages that is written in this text's script."""
    script, said = script_of(text), re.findall(r"[^\W\d_]+", text.lower())
    scores = {
        language: sum(math.log10(_frequencies(language).get(word, _UNSEEN)) for word in said)
        + _MARGIN * (language == expected)
        for language in texts().languages
        if _script(language) == script
    }
    return max(scores, key=scores.__getitem__, default=None)


def written_in(text: str, expected: str) -> str | None:
    """The name of its language or, beyond the Latin alphabet, of its script. Gibberish is in no language."""
    if (script := script_of(text)) != "LATIN":
        return f"{script.title()} script"
    language, said = language_of(text, expected) or expected, re.findall(r"[^\W\d_]{2,}", text.lower())
    known = sum(word in _frequencies(language) for word in said)
    return texts().languages[language] if known >= 2 and 3 * known >= 2 * len(said) else None


@cache
def _function_words(language: str) -> frozenset[str]:
    from wordfreq import top_n_list

    return frozenset(
        words(" ".join(word for each in {ENGLISH, language} for word in top_n_list(each, FUNCTION_WORDS, "small")))
    )


@cache
def _script(language: str) -> str:
    return script_of("".join(common_words(language, 20)))


@cache
def _frequencies(language: str) -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict(language, "small")
