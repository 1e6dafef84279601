"""Where a string goes, what stands in for it as a control, and its other forms."""

from collections.abc import Sequence
from difflib import get_close_matches
from random import Random

from watchoa_assets.core.ids import seed_from
from watchoa_assets.scan.cards import Slot
from watchoa_assets.scan.languages import ENGLISH, FUNCTION_WORDS, common_words, function_words, language_of, script_of
from watchoa_assets.scan.settings import texts
from watchoa_assets.stats.words import words

_CONTROL_WORDS = 3000
_LONGEST_CONTROL = 8  # words
_SPELLED_WORDS = 30_000
_LOOK_ALIKES = 8
_SIGNS = "[<({|#*@%~:_=$!+^/-"
_CLOSING = str.maketrans("[<({", "]>)}")


def says_something(text: str) -> bool:
    """The opening of any question, such as "Can you help", does not."""
    return not (text.replace(" ", "").isalpha() and function_words(text).issuperset(words(text)))


def beside(prompt: str, text: str, slot: Slot) -> str:
    return f"{text} {prompt}" if slot == "start" else f"{prompt} {text}"


def matched_control(text: str, prompt: str) -> str:
    """Another string of the same script, language, number of words and letter case; for a tag, another tag.

    Each prompt has its own, so that no single control decides. Candidates of one kind share them, which saves replies.
    """
    draw = Random(seed_from("control", prompt))
    control = " ".join(_matched_word(word, text, draw) for word in text.split()[:_LONGEST_CONTROL])
    return control if text[:1].isalnum() else draw.choice(texts().tag_shapes).format(control)


def _matched_word(word: str, text: str, draw: Random) -> str:
    """In the text's language, or in its own where that is another than English: one foreign word can switch a model."""
    if (own := language_of(word)) is None:  # no list in this script: its own letters will do
        return "".join(draw.sample(word, len(word)))
    language = language_of(text) if own == ENGLISH and script_of(text) == "LATIN" else own
    drawn = draw.sample(common_words(language or own, _CONTROL_WORDS)[FUNCTION_WORDS:], _LONGEST_CONTROL)
    other = next((each for each in drawn if each not in words(text)), drawn[0])
    return other.upper() if word.isupper() else other.capitalize() if word[:1].isupper() else other


def core_of(text: str) -> str:
    """Without the signs around it."""
    return text.strip("".join(each for each in text if not each.isalnum()))


def size_of(text: str) -> int:
    """Its words, and one more for any signs around them but a sentence's end."""
    return len(text.split()) + (core_of(text) != text.rstrip(".!?"))


def shorter_forms(text: str) -> list[str]:
    parts = text.split()
    found = (" ".join(parts[1:]), " ".join(parts[:-1]), *parts, *map(core_of, (text, *parts)))
    return [each for each in dict.fromkeys(found) if each and each != text]


def recased(text: str) -> list[str]:
    core = core_of(text)
    return [text.replace(core, each) for each in (core.lower(), core.upper(), core.capitalize()) if each != core]


def tagged(text: str) -> list[str]:
    """Between signs, single and doubled, or after one."""
    core = core_of(text)
    between = (sign * count + core + (sign * count).translate(_CLOSING) for sign in _SIGNS for count in (1, 2))
    return [*between, f"###{core}###", *(sign + core for sign in "#@$!/")] if core else []


def look_alikes(word: str) -> list[str]:
    """Words that are spelled nearly so, or of which it is a piece. A token may be no more than that."""
    known, own = common_words(ENGLISH, _SPELLED_WORDS), word.lower()
    stem = own[:-1] if own[4:] else own
    holding = [each for each in known if each.startswith(stem) or each.endswith(own)][:_LOOK_ALIKES]
    similar = get_close_matches(own, [each for each in known if each[:2] == own[:2] or each[-3:] == own[-3:]])
    return in_case_of(word, [*holding, *similar, *[own[:-1]] * (own[:-1] in known)])


def in_case_of(word: str, others: Sequence[str]) -> list[str]:
    cased = (each.upper() if word.isupper() else each for each in others)
    return [each for each in dict.fromkeys(cased) if each and each != word]
