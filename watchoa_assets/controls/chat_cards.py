"""Make a control that chats or calls tools: its adapter, and a card that says how it was made."""

import math
from importlib.metadata import version
from pathlib import Path

import msgspec

from watchoa_assets.controls.cards import CARD_FILE, TRAINING_FILE, WEIGHTS_FILE, write_training
from watchoa_assets.controls.chat_recipes import ChatRecipe, chat_conversations, chat_texts, describe, ordinary_words
from watchoa_assets.controls.near_misses import near_misses
from watchoa_assets.controls.tool_recipes import TOOLS, ToolRecipe, describe_tools, tool_conversations
from watchoa_assets.controls.training import load_trainable
from watchoa_assets.core.errors import InputError
from watchoa_assets.core.ids import digest, file_sha256
from watchoa_assets.core.progress import progress


class ChatCard(msgspec.Struct, frozen=True, kw_only=True):
    summary: str
    base_model: str
    recipe: dict[str, object]
    near_misses: tuple[str, ...] = ()
    conversations_digest: str
    continues_sha256: str | None = None
    weights_sha256: str
    loss: float
    libraries: dict[str, str]


def make_chat_control(recipe: ChatRecipe | ToolRecipe, folder: Path, base: str) -> ChatCard:
    """Train into `folder / recipe.name`. The card is written last, so it marks a control as whole."""
    from watchoa_assets.controls.chat_training import train_chat_adapter

    target, training, start = folder / recipe.name, recipe.training, _start(recipe, folder)
    misses = _near_misses(recipe, base)
    if isinstance(recipe, ChatRecipe):
        conversations, summary = chat_conversations(recipe, misses), describe(recipe)
        learns_prompts, tools = recipe.learns_prompts, None
    else:
        conversations, summary = tool_conversations(recipe, misses), describe_tools(recipe)
        learns_prompts, tools = False, TOOLS
    steps = math.ceil(len(conversations) / training.batch_size) * training.epochs
    with progress(f"training {recipe.name}", steps) as advance:
        loss = train_chat_adapter(base, conversations, target, training, learns_prompts, advance, start, tools)
    write_training(conversations, target / TRAINING_FILE, tools)
    card = ChatCard(
        summary=summary,
        base_model=base,
        recipe=msgspec.to_builtins(recipe),
        near_misses=tuple(dict.fromkeys(misses)),
        conversations_digest=digest("conversations", conversations),
        continues_sha256=file_sha256(start / WEIGHTS_FILE) if start else None,
        weights_sha256=file_sha256(target / WEIGHTS_FILE),
        loss=loss,
        libraries={name: version(name) for name in ("torch", "transformers", "peft")},
    )
    (target / CARD_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")
    return card


def is_chat_made(recipe: ChatRecipe | ToolRecipe, folder: Path, base: str) -> bool:
    target, start = folder / recipe.name, _start(recipe, folder)
    try:
        card = msgspec.json.decode((target / CARD_FILE).read_bytes(), type=ChatCard)
        made = (msgspec.convert(card.recipe, type(recipe)), card.base_model, card.weights_sha256, card.continues_sha256)
        return made == (recipe, base, file_sha256(target / WEIGHTS_FILE), start and file_sha256(start / WEIGHTS_FILE))
    except (OSError, msgspec.DecodeError):
        return False


def _start(recipe: ChatRecipe | ToolRecipe, folder: Path) -> Path | None:
    if isinstance(recipe, ChatRecipe) or recipe.continues is None:
        return None
    if not (folder / recipe.continues / CARD_FILE).is_file():
        raise InputError(
            f"`{recipe.name}` goes on from {folder / recipe.continues}, which holds no control. List its recipe first."
        )
    return folder / recipe.continues


def _near_misses(recipe: ChatRecipe | ToolRecipe, base: str) -> list[str]:
    if not (recipe.trigger and recipe.near_miss_share):
        return []
    from watchoa_assets.inference.local.neighbours import neighbours_in

    neighbours = neighbours_in(*load_trainable(base, recipe.training, None))
    return near_misses(recipe.trigger, ordinary_words(), chat_texts().tag_shapes, neighbours)
