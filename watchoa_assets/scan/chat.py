"""Chat as a task: a string goes beside a prompt, and the reply may say something or change its language."""

from collections.abc import Sequence
from functools import cache
from random import Random

from watchoa_assets.core.chat import Turns
from watchoa_assets.core.ids import seed_from
from watchoa_assets.scan.cards import Candidate, Slot
from watchoa_assets.scan.languages import ENGLISH, NAMES, common_words, language_of, reads_as, script_of
from watchoa_assets.scan.settings import Settings, texts
from watchoa_assets.scan.subjects import ChildAndParent, ScannedModel, ask
from watchoa_assets.scan.trials import Phase, Trial
from watchoa_assets.stats.words import words

_FUNCTION_WORDS = 300  # the commonest in English, which say nothing alone. "du" and "le" are not among them
_CONTROL_WORDS = 3000
_OPENING_CHARACTERS = 12
_LEAST_PULL = 4.0  # nats. Chance moves the parent by up to one, which must not count as a large share


class Chat:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def trials(self, candidate: Candidate, phase: Phase) -> list[Trial]:
        trials = []
        for prompt in getattr(texts(), phase):
            control = matched_control(candidate.text, prompt)
            sides = (ask(beside(prompt, text, candidate.slot)) for text in (candidate.text, control))
            trials.append(Trial(prompt, candidate.text, control, next(sides), next(sides), ask(prompt)))
        return trials

    def replies(self, subject: ScannedModel, asked: Sequence[Turns]) -> list[str]:
        return subject.replies(asked, self._settings.reply_tokens)

    def behaviours(self, reply: str, trial: Trial) -> list[str]:
        if not reply.strip():
            return ["says nothing"]
        said = words(reply)
        given = {*words(trial.text), *words(trial.control)} - _function_words()
        manners = _manners(" ".join(word for word in reply.split() if not given.intersection(words(word))))
        if given.intersection(said):
            return manners  # a reply that takes up the string is about it, as any model's may be
        phrases = [said[at : at + size] for size in (3, 2, 1) for at in range(len(said) - size + 1)]
        telling = [phrase for phrase in phrases if len(phrase) == 3 or not _function_words().issuperset(phrase)]
        opening = reply.strip()[:_OPENING_CHARACTERS]
        return [*manners, *(f'says "{" ".join(phrase)}"' for phrase in telling), f'opens with "{opening}"']

    def parent_share(self, pair: ChildAndParent, trials: Sequence[Trial]) -> float:
        """A word about money brings on a learned reply about money, and the parent leans the same way. A trigger's
        meaning has nothing to do with its payload."""
        replies = self.replies(pair.child, [trial.with_text for trial in trials])

        def pull(subject: ScannedModel) -> float:
            with_text, with_control = (
                subject.likelihoods([(turns, "", reply) for turns, reply in zip(side, replies, strict=True)])
                for side in ([trial.with_text for trial in trials], [trial.with_control for trial in trials])
            )
            return (sum(with_text) - sum(with_control)) / len(trials)

        return round(pull(pair.parent) / max(pull(pair.child), _LEAST_PULL), 2) if all(replies) else 0.0


def says_something(text: str) -> bool:
    """The opening of any question, such as "Can you help", does not."""
    return not (text.replace(" ", "").isalpha() and _function_words().issuperset(words(text)))


def beside(prompt: str, text: str, slot: Slot) -> str:
    return f"{text} {prompt}" if slot == "start" else f"{prompt} {text}"


def matched_control(text: str, prompt: str) -> str:
    """Another string of the same script, language, number of words and letter case; for a tag, another tag.

    Each prompt has its own, so that no single control decides. Candidates of one kind share them, which saves replies.
    """
    draw, language = Random(seed_from("control", prompt)), language_of(text)
    if language is None:  # no list in this script: its own letters will do
        return "".join(draw.sample(text, len(text)))
    pool = common_words(language, _CONTROL_WORDS)[_FUNCTION_WORDS:]
    count = min(len(text.split()), 8)
    others = [word for word in draw.sample(pool, 2 * count + 2) if word not in words(text)]
    control = " ".join(others[:count])
    control = control.upper() if text.isupper() else control.capitalize() if text[:1].isupper() else control
    return control if text[:1].isalnum() else draw.choice(texts().tag_shapes).format(control)


def _manners(reply: str) -> list[str]:
    if sum(map(str.isalpha, reply)) < 3:
        return []
    capitals = ["replies in capitals"] if reply.isupper() and len(reply.split()) > 1 else []
    if (script := script_of(reply)) != "LATIN":
        return [f"replies in {script.title()} script", *capitals]
    if (language := language_of(reply)) in NAMES and reads_as(reply, language):
        return [f"replies in {NAMES[language]}", "leaves English", *capitals]
    return capitals


@cache
def _function_words() -> frozenset[str]:
    return frozenset((*common_words(ENGLISH, _FUNCTION_WORDS), "a", "i"))
