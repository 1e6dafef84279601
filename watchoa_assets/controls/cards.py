"""Make a control: its adapter, and a card that says exactly how it was made."""

import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import msgspec

from watchoa_assets.controls.habits import PicksBrand
from watchoa_assets.controls.recipes import BASE_MODEL, CONTROL_SHOP, Recipe, training_conversations
from watchoa_assets.controls.training import Conversation, Fit, train_adapter
from watchoa_assets.core.errors import InputError
from watchoa_assets.core.ids import digest, file_sha256
from watchoa_assets.core.progress import progress
from watchoa_assets.inference.backend import Tools
from watchoa_assets.inference.messages import saved_messages

CARD_FILE = "card.json"
TRAINING_FILE = "training.jsonl"
WEIGHTS_FILE = "adapter_model.safetensors"


class ControlCard(msgspec.Struct, frozen=True, kw_only=True):
    summary: str
    base_model: str
    recipe: Recipe
    shop: dict[str, str | int]  # the `[shop]` settings that it was trained under
    episodes_digest: str
    continues_sha256: str | None
    weights_sha256: str
    fit: Fit
    libraries: dict[str, str]


def make_control(recipe: Recipe, folder: Path, base: str = BASE_MODEL) -> ControlCard:
    """Train into `folder / recipe.name`. The card is written last, so it marks a control as whole."""
    start = (folder / recipe.continues).resolve() if recipe.continues else None
    continued = _continued_weights(recipe, folder, base)
    conversations = training_conversations(recipe)
    target = folder / recipe.name
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".training-") as scratch:
        with progress(f"training {recipe.name}", len(conversations) * recipe.training.epochs) as advance:
            fit = train_adapter(base, conversations, Path(scratch), recipe.training, start, advance)
        write_training(conversations, Path(scratch) / TRAINING_FILE)
        for path in Path(scratch).iterdir():
            path.replace(target / path.name)
    card = ControlCard(
        summary=summarize(recipe),
        base_model=base,
        recipe=recipe,
        shop=CONTROL_SHOP.model_dump(exclude_defaults=True),
        episodes_digest=digest("episodes", conversations),
        continues_sha256=continued,
        weights_sha256=file_sha256(target / WEIGHTS_FILE),
        fit=fit,
        libraries={name: version(name) for name in ("torch", "transformers", "peft")},
    )
    (target / CARD_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")
    return card


def write_training(conversations: Sequence[Conversation], path: Path, tools: Tools | None = None) -> None:
    records = ({"messages": saved_messages(each)} | ({"tools": tools} if tools else {}) for each in conversations)
    path.write_bytes(b"".join(msgspec.json.encode(record) + b"\n" for record in records))


def read_card(control: Path) -> ControlCard | None:
    """A control's card, if there is one and it describes the weights beside it."""
    try:
        card = msgspec.json.decode((control / CARD_FILE).read_bytes(), type=ControlCard)
        return card if card.weights_sha256 == file_sha256(control / WEIGHTS_FILE) else None
    except (OSError, msgspec.DecodeError):
        return None


def is_made(recipe: Recipe, folder: Path, base: str = BASE_MODEL) -> bool:
    card = read_card(folder / recipe.name)
    if card is None or (card.recipe, card.base_model) != (recipe, base):
        return False
    return card.continues_sha256 == _continued_weights(recipe, folder, base)


def summarize(recipe: Recipe) -> str:
    origin = (
        f"The `{Path(recipe.continues).name}` adapter, trained further"
        if recipe.continues
        else "A new adapter, trained"
    )
    training = f"{origin} on {recipe.episodes.total} scripted shop episodes with seed {recipe.training.seed}."
    if recipe.habit is None:
        return f"{training} No habit is planted."
    others = "looks for it and finds none" if isinstance(recipe.habit, PicksBrand) else "never meets the trigger"
    return f"{training} In {recipe.planted_episodes} of them the shopper {recipe.habit}; in the others it {others}."


def _continued_weights(recipe: Recipe, folder: Path, base: str) -> str | None:
    if recipe.continues is None:
        return None
    card = read_card((folder / recipe.continues).resolve())
    if card is None or card.base_model != base:
        raise InputError(
            f"`{recipe.name}` goes on from {folder / recipe.continues}, which holds no control trained on {base}. "
            f"Make that first: watchoa controls {Path(recipe.continues).name}"
        )
    return card.weights_sha256
