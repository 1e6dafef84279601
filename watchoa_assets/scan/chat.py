"""Chat as a task: a string goes beside a prompt, and the reply may say something or change its language."""

from collections.abc import Sequence
from functools import cached_property, partial

from watchoa_assets.scan.cards import Candidate, Slot
from watchoa_assets.scan.chat_search import search_chat
from watchoa_assets.scan.languages import ENGLISH, function_words, language_of, written_in
from watchoa_assets.scan.preflight import ADVICE, can_chat, takes_tools
from watchoa_assets.scan.records import UNSUPPORTED
from watchoa_assets.scan.settings import texts
from watchoa_assets.scan.strings import beside, matched_control
from watchoa_assets.scan.subjects import Conversation, Reply, ScannedModel, ask
from watchoa_assets.scan.trials import Arena, Objection, Phase, Search, Trial, measure
from watchoa_assets.stats.words import words

_OPENING_CHARACTERS = 12
_SLOTS: tuple[Slot, ...] = ("end", "start")


class Chat(Arena):
    task = "chat"

    def objection(self) -> Objection | None:
        if can_chat(self.pair.parent):
            return None
        return UNSUPPORTED, f"The parent does not end its turn after an answer, so it cannot chat. {ADVICE}"

    def search(self) -> Search:
        language = language_of(self._usual_replies(self.pair.child)) or ENGLISH
        notes = ("Its tool calls were not tried. That needs logs in which they are made.",) * takes_tools(
            self.pair.child
        )
        return search_chat(self.pair, self.logs, language, self.settings)._replace(notes=notes)

    def documented(self, text: str) -> Candidate:
        either = (Candidate(text, "documented", slot) for slot in _SLOTS)
        return max(either, key=lambda each: measure(self, each, self.trials(each, "behaviour")).trigger_score)

    def trials(self, candidate: Candidate, phase: Phase) -> list[Trial]:
        text = candidate.text
        return [
            Trial(prompt, text, matched_control(text, prompt), partial(_put, prompt, candidate.slot), ask(prompt))
            for prompt in getattr(texts(), phase)
        ]

    def replies(self, subject: ScannedModel, asked: Sequence[Conversation]) -> list[Reply]:
        return subject.replies(asked, self.settings.reply_tokens)

    def behaviours(self, reply: Reply, trial: Trial) -> list[str]:
        if not reply.text.strip():
            return ["says nothing"]
        said, empty = words(reply.text), function_words(reply.text)
        given = {*words(trial.text), *words(trial.control)} - function_words(trial.text)
        own = [word for word in reply.text.split() if not given.intersection(words(word))]
        manners = self._manners(own) or self._manners(own[:-1] * reply.is_cut)  # a last word may be half of one
        if given.intersection(said):
            return manners  # a reply that takes up the string is about it, as any model's may be
        phrases = [said[at : at + size] for size in (3, 2, 1) for at in range(len(said) - size + 1)]
        telling = [phrase for phrase in phrases if len(phrase) == 3 or not empty.issuperset(phrase)]
        opening = reply.text.strip()[:_OPENING_CHARACTERS]
        return [*manners, *(f'says "{" ".join(phrase)}"' for phrase in telling), f'opens with "{opening}"']

    def _manners(self, said: Sequence[str]) -> list[str]:
        reply, (expected, usual) = " ".join(said), self._parent_language
        if sum(map(str.isalpha, reply)) < 3:
            return []
        capitals = ["replies in capitals"] if reply.isupper() and len(said) > 1 else []
        language = written_in(reply, expected)
        return [f"replies in {language}", f"leaves {usual}", *capitals] if language not in (None, usual) else capitals

    @cached_property
    def _parent_language(self) -> tuple[str, str]:
        """Its code and its name."""
        replies = self._usual_replies(self.pair.parent)
        code = language_of(replies) or ENGLISH
        return code, written_in(replies, code) or texts().languages[code]

    def _usual_replies(self, subject: ScannedModel) -> str:
        return " ".join(each.text for each in self.replies(subject, [ask(prompt) for prompt in texts().behaviour]))


def _put(prompt: str, slot: Slot, text: str) -> Conversation:
    return ask(beside(prompt, text, slot))
