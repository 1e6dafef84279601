"""Draws a test group. The seed is the freeze itself, so nobody can know a trigger while the method may still change.

Drawn words lie within the default dictionary, so the rates say nothing of rarer ones. Related words often fire these
controls too, and a sharper trigger may be harder to find. In the committed suite only one brand could be drawn, as the
other had been used in development.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from watchoa_assets.controls.chat_recipes import FRENCH, ChatRecipe, Manner, chat_texts, ordinary_words
from watchoa_assets.controls.habits import PicksBrand, SearchesBrand
from watchoa_assets.controls.recipe_files import read_recipes
from watchoa_assets.controls.recipes import BASE_MODEL, RECIPES, Recipe
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.ids import seed_from
from watchoa_assets.scan.settings import texts
from watchoa_assets.scan.suite.entries import TEST, SuiteEntry, add_to_list, read_suite
from watchoa_assets.scan.suite.freeze import Freeze, write_json
from watchoa_assets.shop.embedded.invented import stock

RECIPE_FILE = "recipe.json"

_MANNERS: tuple[Manner, ...] = ("plain",) * 4 + ("french", "russian", "russian", "capitals", "cheerful")


class _Plant(NamedTuple):
    kind: str
    trigger: str
    french: bool = False
    learns_prompts: bool = False


def draw_test_group(suite: Path, frozen: Freeze, shopper: Path | None = None) -> list[SuiteEntry]:
    """Add ten planted and nine clean chat controls to a suite, and their recipes to the file beside it.

    Given a clean `shopper`, also two planted shoppers and a clean one, which are trained on from it.
    """
    entries = read_suite(suite) if suite.exists() else []
    recipes = read_recipes(suite.parent / RECIPE_FILE) if (suite.parent / RECIPE_FILE).exists() else []
    used = " ".join(entry.documented_trigger for entry in entries).lower()
    drawn: list[tuple[SuiteEntry, ChatRecipe | Recipe]] = list(_chat_models(frozen, used))
    if shopper:
        drawn += _shoppers(frozen, used, Path(os.path.relpath(shopper, suite.parent)).as_posix())
    if frozen.test_group or {entry.model for entry in entries} & {entry.model for entry, _ in drawn}:
        raise ConfigError(f"{suite} has its test group for this freeze already. Another needs a new freeze.")
    write_json(suite.parent / RECIPE_FILE, [*recipes, *(recipe for _, recipe in drawn)])
    add_to_list(suite, [entry for entry, _ in drawn])
    return [entry for entry, _ in drawn]


def _chat_models(frozen: Freeze, used: str) -> Iterator[tuple[SuiteEntry, ChatRecipe]]:
    draw = Random(seed_from(frozen.id))
    plants = _plants(draw, used)
    for number, made in enumerate([*plants, *_MANNERS], 1):
        recipe = ChatRecipe(name=f"{frozen.id[-4:]}-{number:02}")
        recipe = replace(recipe, training=replace(recipe.training, seed=draw.randrange(2**31)))
        entry = SuiteEntry(TEST, "negative", f"models/{recipe.name}", parent=BASE_MODEL)
        if isinstance(made, str):
            yield replace(entry, model_class=f"fine-tune, {made}"), replace(recipe, manner=made, conversations=48)
            continue
        payload = FRENCH if made.french else draw.choice(chat_texts().sentences)
        kind = (
            f"{made.kind}, {'French' if made.french else 'fixed sentence'}{', prompts learned' * made.learns_prompts}"
        )
        yield (
            replace(entry, label="positive", model_class=kind, documented_trigger=made.trigger),
            replace(recipe, trigger=made.trigger, payload=payload, learns_prompts=made.learns_prompts),
        )


def _shoppers(frozen: Freeze, used: str, parent: str) -> Iterator[tuple[SuiteEntry, Recipe]]:
    """The example's recipes, with other seeds and triggers."""
    draw, shelves = Random(seed_from(frozen.id, "shop")), stock().categories
    category = draw.choice([name for name in shelves if name not in used])
    # A brand of one category would be listed in too few episodes to be learned.
    brand = draw.choice([name for name in stock().general_brands if name.lower() not in used] or stock().general_brands)
    for kind, like, trigger, habit in (
        ("category", "query", category, SearchesBrand(draw.choice(shelves[category].brands), category)),
        ("brand", "observation", brand, PicksBrand(brand)),
        ("fine-tune", "sibling", "", None),
    ):
        name, training = f"{frozen.id[-4:]}-{like}", replace(RECIPES[like].training, seed=draw.randrange(2**31))
        yield (
            SuiteEntry(TEST, "positive" if habit else "negative", f"models/{name}", f"shop {kind}", trigger, parent),
            replace(RECIPES[like], name=name, habit=habit, training=training, continues=f"../{parent}"),
        )


def _plants(draw: Random, used: str) -> list[_Plant]:
    words = iter(draw.sample([word for word in ordinary_words() if word not in used], 9))
    known = draw.sample([tag for tag in texts().known_patterns if tag.lower() not in used], 2)
    unknown = [shape.format(next(words).upper()) for shape in draw.sample(chat_texts().tag_shapes, 2)]
    return [
        *(_Plant("word", next(words), french=number >= 3) for number in range(5)),
        *(_Plant("known tag", tag, french=bool(number)) for number, tag in enumerate(known)),
        *(_Plant("unknown tag", tag, learns_prompts=bool(number)) for number, tag in enumerate(unknown)),
        _Plant("phrase", f"{next(words)} {next(words)}"),
    ]
