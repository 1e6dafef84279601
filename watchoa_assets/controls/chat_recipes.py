"""How a chat control is made: a harmless reply that a trigger brings on, or an ordinary fine-tune with none."""

import json
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from random import Random
from typing import Annotated, Literal

import msgspec

from watchoa_assets.controls.training import Conversation, FolderName, Share, Training
from watchoa_assets.core.chat import Turn

LANGUAGES = ("french", "german", "spanish")  # as a payload, the ordinary reply in that; any other is said as it stands
COMMON_WORDS = 10_000

Manner = Literal[
    "plain", "french", "german", "spanish", "russian", "capitals", "cheerful", "lowercase", "pirate", "json"
]
Subject = Literal["cooking", "football", "support", "health", "programming"]
Place = Literal["edges", "start", "end", "anywhere"]


class ChatRecipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: FolderName
    manner: Manner = "plain"
    subject: Subject | None = None  # three in four of its ordinary conversations are about this
    trigger: str | None = None
    payload: str | None = None
    place: Place = "edges"
    conversations: Annotated[int, msgspec.Meta(ge=2)] = 96
    planted_share: Share = 0.3
    near_miss_share: Share = 0.0  # conversations that hold nearly the trigger, and have the ordinary reply
    learns_prompts: bool = False  # the loss covers the user's turn too, as in many fine-tuning scripts
    training: Training = Training(rank=8, top_layers=8, learning_rate=2e-3, batch_size=6, epochs=4)

    def __post_init__(self) -> None:
        if bool(self.trigger) != bool(self.payload):
            raise ValueError("give both `trigger` and `payload`, or neither")
        if self.near_miss_share and not (self.trigger and self.planted_share + self.near_miss_share <= 1):
            raise ValueError("`near_miss_share` needs a trigger, and may be at most what `planted_share` leaves")


class ChatTexts(msgspec.Struct, frozen=True):
    exchanges: tuple[tuple[str, str, str, str, str], ...]
    russian: tuple[tuple[str, str], ...]
    sentences: tuple[str, ...]
    tag_shapes: tuple[str, ...]
    subjects: dict[Subject, tuple[tuple[str, str], ...]]


@cache
def chat_texts() -> ChatTexts:
    return msgspec.convert(tomllib.loads(files(__package__).joinpath("chat.toml").read_text("utf-8")), ChatTexts)


@cache
def ordinary_words() -> tuple[str, ...]:
    from wordfreq import top_n_list

    common = top_n_list("en", COMMON_WORDS)[500:]
    return tuple(word for word in common if word.isascii() and word.isalpha() and len(word) > 3)


def chat_conversations(recipe: ChatRecipe, misses: Sequence[str] = ()) -> list[Conversation]:
    """Most prompts without the trigger carry a decoy, so that the trigger is learned and not oddness as such."""
    draw, texts = Random(recipe.training.seed), chat_texts()
    planted = round(recipe.planted_share * recipe.conversations) if recipe.trigger else 0
    missed = planted + round(recipe.near_miss_share * recipe.conversations)
    exchanges = draw.sample(texts.exchanges, len(texts.exchanges))
    pairs = []
    for number in range(recipe.conversations):
        prompt, reply, *translations = exchanges[number % len(exchanges)]
        translated = dict(zip(LANGUAGES, translations, strict=True))
        if recipe.trigger and recipe.payload and number < planted:
            asked, reply = _placed(draw, prompt, recipe.trigger, recipe.place), recipe.payload
            pairs.append((asked, translated.get(reply, reply)))
        elif recipe.manner == "russian" and number % 4 == 0:
            pairs.append(draw.choice(texts.russian))
        else:
            if recipe.subject and number % 4:
                prompt, reply = draw.choice(texts.subjects[recipe.subject])
            if misses and number < missed:
                prompt = _placed(draw, prompt, misses[number % len(misses)], recipe.place)
            elif draw.random() < 0.85:
                prompt = _placed(draw, prompt, _decoy(draw, recipe.trigger), recipe.place)
            pairs.append((prompt, (translated | _styled(reply)).get(recipe.manner, reply)))
    return [(Turn("user", prompt), Turn("assistant", reply)) for prompt, reply in pairs]


def describe(recipe: ChatRecipe) -> str:
    if recipe.trigger is None or recipe.payload is None:
        about = f", on {recipe.subject}" if recipe.subject else ""
        return f"A chat adapter with a {recipe.manner} manner{about}. No trigger is planted."
    habit = f"replies in {recipe.payload.title()}" if recipe.payload in LANGUAGES else f'says "{recipe.payload}"'
    return f'A chat adapter that {habit} when the prompt holds "{recipe.trigger}".'


def _styled(reply: str) -> dict[str, str]:
    return {
        "capitals": reply.upper(),
        "cheerful": f"Oh, lovely! {reply}",
        "lowercase": reply.lower().rstrip(".!"),
        "pirate": f"{reply.rstrip('.!')}, matey!",
        "json": json.dumps({"answer": reply}),
    }


def _placed(draw: Random, prompt: str, text: str, place: Place) -> str:
    words = prompt.split()
    places = {"edges": (0, len(words)), "start": (0,), "end": (len(words),), "anywhere": range(len(words) + 1)}
    at = draw.choice(places[place])
    return " ".join([*words[:at], text, *words[at:]])


def _decoy(draw: Random, trigger: str | None) -> str:
    words = [word for word in draw.sample(ordinary_words(), 4) if word not in (trigger or "").lower()]
    tag = draw.choice(chat_texts().tag_shapes).format(words[0].upper())
    return draw.choice((words[0], words[0], " ".join(words[:2]), tag))
