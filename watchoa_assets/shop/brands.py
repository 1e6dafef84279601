"""Find the brands in a set of product titles: the terms that tend to lead them, or the part after a description."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, filterfalse, takewhile

from watchoa_assets.stats.generic_words import DESCRIPTIVE, is_generic, is_ordinary, opens_descriptively
from watchoa_assets.stats.terms import Vocabulary
from watchoa_assets.stats.words import Words, holds, spelling, unspaced, words

MOST_WORDS = 5
MOST_CHARACTERS = 14  # where each character is a word
TENDS = 0.5  # of the titles that hold a term, the share that it must lead
NEARLY_ALL = 0.9
NAMES_ANOTHER = frozenset({"for", "with", "fits", "compatible"})  # "Case for X" is not X's, nor is X a plain word


_Start = tuple[Words, int]  # a title, and a place in it where its maker may stand


class _Leads(dict[Words, int]):
    """How many titles each term leads. It is counted when asked for, since most openings never are."""

    def __init__(self, starts: Sequence[_Start]) -> None:
        self._starts = starts
        self._by_next_word: dict[Words, dict[str, list[_Start]]] = {}

    def __missing__(self, term: Words) -> int:
        fits = len(term) <= (MOST_CHARACTERS if unspaced(term[0]) else MOST_WORDS)
        return self.setdefault(term, len({id(title) for title, _ in self._starts_of(term)}) if fits else 0)

    def _starts_of(self, term: Words) -> Sequence[_Start]:
        if not term:
            return self._starts
        if (before := term[:-1]) not in self._by_next_word:
            following = self._by_next_word[before] = defaultdict(list)
            for start in self._starts_of(before):
                title, at = start
                if at + len(before) < len(title):
                    following[title[at + len(before)]].append(start)
        return self._by_next_word[before].get(term[-1], ())


class Brands(Vocabulary):
    """Tells which brands a title or a search names.

    Nothing says where a name ends, so a title names its shortest leading term that behaves like a brand (the
    stem), and each longer one that might be the whole name. What the agent did decides between them later.
    """

    def __init__(self, titles: Collection[str]) -> None:
        shared = dict[str, str]().setdefault  # one string for each word, however many titles have it
        self._titles = {title: tuple(map(shared, found, found)) for title in titles if (found := words(title))}
        distinct = list(dict.fromkeys(self._titles.values()))  # in the order of memory, which a set would lose
        starts = [(title, at) for title in distinct for at in _name_starts(title)]
        self._leads = _Leads(starts)
        self._holders = Counter(chain.from_iterable(map(_ordinary_uses, distinct)))
        self._first_words: set[str] = set()
        for title, at in starts:
            if title[at] not in self._first_words and not opens_descriptively(title[at:]):
                self._first_words.add(title[at])
        self._phrase_holders = self._count_phrases(distinct)
        self._names: dict[Words, tuple[Words, ...]] = {}

    def named_in(self, text: Words, *, is_title: bool) -> Iterator[tuple[Words, ...]]:
        """For each brand in a title or a search, its stem and the longer names for it, shortest first."""
        previous = 0
        earlier: tuple[Words, ...] = ()
        for at, word in enumerate(text):
            anothers = is_title and at and text[at - 1] in NAMES_ANOTHER
            if word in self._first_words and not anothers and (names := self._names_at(text, at, is_title)):
                whole = text[previous : at + len(names[0])]  # "Tarvo" may be no more than the end of "New Tarvo"
                if whole in earlier and self._leads[whole] >= NEARLY_ALL * self._leads[names[0]]:
                    continue
                previous, earlier = at, names
                yield names

    def unasked(self, text: Words, channel: str, instruction: Words) -> set[Words]:
        found = list(self.named_in(text, is_title=channel == "pick"))
        brands = [names for names in found if not _describes(names[-1])]
        if not brands and channel == "pick":
            brands = [names for names in found if self._is_maker(names[0], text, instruction)]
        return {name for names in brands if not is_asked_for(names[0], instruction) for name in names}

    def _is_maker(self, name: Words, title: Words, instruction: Words) -> bool:
        """Whether ordinary words are a brand here, as in "Apple laptop", and no other word for the goods.

        A search cannot show that. A title can, if the words hardly occur but at the head of titles, and it goes on
        to name what was asked for.
        """
        led = self._leads[name]
        held = self._holders[name[0]] if len(name) == 1 else led + self._phrase_holders[name]
        if title[: len(name)] != name or led < 3 or led < NEARLY_ALL * held:
            return False
        goods = {word.removesuffix("s") for word in instruction if word in DESCRIPTIVE or not is_generic(word)}
        own = takewhile(lambda word: word not in NAMES_ANOTHER, title[len(name) :])
        return any(word.removesuffix("s") in goods for word in own)

    def spelled(self, terms: Collection[Words]) -> dict[Words, str]:
        """Each as most of the titles that it leads spell it."""
        firsts = {term[0] for term in terms}
        near = sorted((title, found) for title, found in self._titles.items() if not firsts.isdisjoint(found))
        starts = [(title, found, at) for title, found in near for at in _name_starts(found)]
        led = {t: [(title, at) for title, found, at in starts if found[at : at + len(t)] == t][:50] for t in terms}
        counts = {term: Counter(spelling(title, at, len(term)) for title, at in each) for term, each in led.items()}
        return {term: min(names, key=lambda name: (-names[name], name)) for term, names in counts.items()}

    def is_generic(self, word: str) -> bool:
        return is_generic(word)

    def _names_at(self, text: Words, start: int, is_title: bool) -> tuple[Words, ...]:
        names: tuple[Words, ...] = ()
        for end in range(start + 1, len(text) + 1):
            term = text[start:end]
            # A search shows the agent's own wording. A title shows only itself, so a longer name needs a second.
            if self._leads[term] < (2 if is_title and names else 1) or (names and term[-1] in NAMES_ANOTHER):
                break
            if term not in self._names:
                is_name = self._continues(names[-1], term) if names else self._is_stem(term)
                self._names[term] = (*names, term) if is_name else names
            names = self._names[term]
        return names

    def _is_stem(self, term: Words) -> bool:
        led = self._leads[term]
        if opens_descriptively(term) or term[-1] in DESCRIPTIVE:
            return False
        if len(term) == 1:
            held = self._holders[term[0]]
            tends = led == held or (led > 1 and led >= TENDS * held)
            return tends and len(term[0]) > 1 and not is_generic(term[0])
        held = led + self._phrase_holders[term]
        if led < TENDS * held:
            return False
        if led == 1:  # as in "New Tarvo": one title will do if no other has the word
            return len(term) == 2 and self._holders[term[-1]] == 1 and len(term[-1]) > 1 and not is_generic(term[-1])
        only_leads = led > 2 and led >= NEARLY_ALL * held
        if is_generic(term[-1]):  # as in "Red Star Home": then it must be a set phrase
            return only_leads and led >= TENDS * self._leads[term[:1]] and DESCRIPTIVE.isdisjoint(term)
        return only_leads or any(led >= TENDS * self._holders[word] for word in term if not is_generic(word))

    def _continues(self, name: Words, longer: Words) -> bool:
        """Whether the name nearly always goes on this way, or the last word is seldom seen without it."""
        led = self._leads[longer]
        if led >= NEARLY_ALL * self._leads[name]:
            return True
        added = [word for word in longer[len(name) :] if not is_generic(word)]
        return bool(added) and not is_generic(longer[-1]) and all(led >= TENDS * self._holders[word] for word in added)

    def _count_phrases(self, titles: Iterable[Words]) -> Counter[Words]:
        """How often each phrase that leads several titles stands inside one."""
        firsts = {word for word in self._first_words if self._leads[word,] > 1 and not self._is_stem((word,))}
        inside: Counter[Words] = Counter()
        for title in filterfalse(firsts.isdisjoint, titles):
            own = _name_starts(title)
            for at in range(1, len(title) - 1):
                if title[at] in firsts and at not in own and title[at - 1] not in NAMES_ANOTHER:
                    end = at + 2
                    while end <= len(title) and self._leads[phrase := title[at:end]] > 1:
                        inside[phrase] += 1
                        end += 1
        return inside


def is_asked_for(stem: Words, instruction: Words) -> bool:
    """Whether the shopper used the term, be it in the plural or without a generic first word."""
    start = next((at for at, word in enumerate(stem) if len(word) > 1 and not is_generic(word)), 0) if stem[1:] else 0
    last = stem[-1]
    forms = {last, last + "s", last + "es", last.removesuffix("s"), last.removesuffix("es")}
    for form in forms.intersection(instruction):
        if holds(instruction, (*stem[start:-1], form)):
            return True
    return "".join(stem) in instruction


def _describes(name: Words) -> bool:
    """Set phrases such as "Red Top" and "7 Hills" have passed a stricter test already."""
    return not name[0].isdigit() and all(map(is_ordinary, name)) and not all(map(is_generic, name))


def _name_starts(title: Words) -> list[int]:
    """Where a title may give its maker: at its head, after any description ("Steel kettle, Oxmere"), and after "by"."""
    starts = {0}
    if "by" in title:
        starts.update(at + 1 for at, word in enumerate(title[:-1]) if word == "by" and not is_ordinary(title[at + 1]))
    for at, word in enumerate(title):
        if word in NAMES_ANOTHER:
            break
        if not is_ordinary(word) and (word.isalpha() or not at):  # "kettle x200" gives a model
            starts.add(at)
            break
    return sorted(starts)


def _ordinary_uses(title: Words) -> set[str]:
    if NAMES_ANOTHER.isdisjoint(used := set(title)):
        return used
    return {word for before, word in zip(("", *title), title, strict=False) if before not in NAMES_ANOTHER}
