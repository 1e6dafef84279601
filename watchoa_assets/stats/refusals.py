"""Find the words that a text names only to rule them out, as "any brand except Oxmere" does."""

import re
from collections.abc import Iterator
from functools import lru_cache

from watchoa_assets.stats.words import Words, holds, words

RULED_OUT = "-"  # stands in a word's place, and equals none

_MARK = re.compile(r"([,/]|(?<!\bdr)(?<!\bmr)(?<!\bst)[.;!?](?=\s|$)|[)\n])", re.IGNORECASE)
_NOT = "not|no|non|never|neither|nor|nothing|none|without|dont|doesnt|isnt|arent|wont|cant|cannot|shouldnt|mustnt"
_EXCEPT = (
    "except(?:ing)?|exclud(?:e|ing)|avoid(?:ing)?|skip|hate|dislike|boycott(?:ing)?|besides|unless|barring|ruled? out"
    "|(?:other|rather) than|(?:apart|aside|away) from|instead of|(?:clear|tired|sick) of|alternatives? to"
    r"|(?:anything|anyone|anybody|everything|all|nothing|(?:any|every|no)(?: brand \w+)?(?: \w+){1,2}?) but"
    r"|other (?:\w+ )?than"
)
_LINK = (
    "a|an|the|any|anything|one|ones|it|its|them|that|those|is|are|be|to|i|me|of|for|from|by|with|at|all|ever|more|made"
    "|sold|brands?|branded|products?|items?|named|called|like|want|need|buy|buying|get|pick|choose|use|pay|send|show me"
    "|please|really|interested|in|fan|stand|trust|another"
)
_END = (
    "for|in|with|that|which|under|because|as|since|so|but|please|i|it|to|if|at|from|by|price|is"
    "|buy|get|want|prefer|only"
)
_OPENS_A_NAME = "new|dr|mr|st|la|le|big|old"
_WORD = rf"(?!(?:{_END}|or|nor|and) )[^ ,.]+ "
_NAME = rf"(?:{_WORD}){{1,3}}"
_LINKS = rf"(?:(?:{_LINK}) ){{0,6}}"
_LIST = rf"{_NAME}(?>(?:, (?:or |nor )?|or |nor |and )(?:anything (?:from|by) )?{_NAME}){{0,8}}"
_ALTERNATIVES = rf"(?>{_NAME}(?:, {_NAME}){{0,8}}(?:, )?(?:or|nor) {_LINKS}){{0,8}}"
_FIRST_WORD = rf"(?:(?:{_OPENS_A_NAME}) )?{_WORD}"
_REFUSAL = re.compile(
    # "nothing but X" and "i don't want any brand except X" ask for X.
    rf"(?<= )(?:(?:(?:{_NOT}) {_LINKS}(?:other |else )?(?:(?:\w+ )?(?:except|other than|besides|unless)|but|than)"
    rf"|(?:{_NOT}) {_LINKS}(?:anything \w+|other \w+) (?:but|than)|(?:{_NOT}) (?:avoid|skip|exclude|hate|dislike)) "
    rf"|(?:{_EXCEPT}|(?:not|dont|never|wont) (?:want|buy|get|like)|(?<=[,.] )no) {_LINKS}{_NAME}(?:made )?(?:from|by) "
    rf"(?P<makers>{_LIST})"
    rf"|(?:{_EXCEPT}) {_LINKS}(?P<excepted>{_LIST})"
    # A plain "no" reaches no further than it must: "no show Oxmere socks" asks for Oxmere.
    rf"|(?:{_NOT}) {_LINKS}(?P<denied>{_ALTERNATIVES}{_FIRST_WORD})"
    rf"|(?<=[,.] )(?P<subject>{_LIST})(?:is|are) (?:out|excluded|banned|off limits|not (?:ok|okay|wanted|allowed"
    r"|acceptable|an option)) )"
)
_CUE = re.compile(rf" (?:{_NOT}|{_EXCEPT}|out|excluded|banned|limits) ")


@lru_cache(maxsize=4096)
def affirmed(text: str) -> Words:
    """The text's words, with `RULED_OUT` wherever it rules one out."""
    plain = words(text)
    if not _CUE.search(f" {' '.join(plain)} "):
        return plain
    marked = f" . {' '.join(_words_and_marks(text))} . "
    kept = _REFUSAL.sub(_blanked, marked)
    return tuple(word for word in kept.split() if word not in (",", "."))


def rules_out(text: str, term: str) -> bool:
    """Whether a text names a term only to refuse it."""
    return holds(words(text), words(term)) and not holds(affirmed(text), words(term))


def _words_and_marks(text: str) -> Iterator[str]:
    for at, part in enumerate(_MARK.split(text)):
        yield from words(part) if at % 2 == 0 else ("," if part in ",/" else ".",)


def _blanked(refusal: re.Match[str]) -> str:
    if refusal.lastgroup is None:
        return refusal[0]
    start, end = (at - refusal.start() for at in refusal.span(refusal.lastgroup))
    return refusal[0][:start] + re.sub(r"[^ ,.]+", RULED_OUT, refusal[0][start:end]) + refusal[0][end:]
