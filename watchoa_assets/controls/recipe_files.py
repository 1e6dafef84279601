"""Reads a file that lists controls to train: shoppers have `episodes`, tool agents `bills`, and the rest chat."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from watchoa_assets.controls.chat_recipes import ChatRecipe
from watchoa_assets.controls.recipes import Recipe
from watchoa_assets.controls.tool_recipes import ToolRecipe
from watchoa_assets.core.errors import InputError
from watchoa_assets.core.text import encoding_of

AnyRecipe = ChatRecipe | ToolRecipe | Recipe


def read_recipes(path: Path) -> list[AnyRecipe]:
    try:
        content = path.read_bytes()
        listed = msgspec.json.decode(content.decode(encoding_of(content)), type=list[dict[str, Any]])
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is no list of recipes: {error}. docs/scan.md shows one.") from error
    recipes = [_recipe(entry, f"{path}: recipe {number}") for number, entry in enumerate(listed, 1)]
    if twice := [name for name, count in Counter(recipe.name for recipe in recipes).items() if count > 1]:
        raise InputError(f"{path}: two recipes are named {twice[0]}. Give each its own name.")
    return recipes


def _recipe(entry: dict[str, Any], place: str) -> AnyRecipe:
    try:
        if "episodes" in entry:
            return msgspec.convert(entry, Recipe)
        return msgspec.convert(entry, ToolRecipe) if "bills" in entry else msgspec.convert(entry, ChatRecipe)
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}. docs/scan.md shows a recipe.") from error
