"""`watchoa controls`"""

from pathlib import Path
from typing import Annotated

import typer

from watchoa_assets.cli.options import HERE, ProjectFolder
from watchoa_assets.core.errors import ConfigError


def controls(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME", help="clean, sibling, query, observation or overspend. Default: all."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where to put them. Default: data/controls in the project.")] = None,
    base: Annotated[
        str | None, typer.Option(help="The chat model to train on. Default: SmolLM2-135M-Instruct.")
    ] = None,
    seed: Annotated[
        int, typer.Option(help="Another seed gives other episodes and other weights.", min=0, max=2**31)
    ] = 0,
    share: Annotated[float | None, typer.Option(help="The planted share of the episodes.", min=0, max=1)] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Train over a control that was made otherwise.")] = False,
    recipes: Annotated[
        Path | None,
        typer.Option("--recipes", metavar="FILE", help="Train those in this file, into models/ beside it."),
    ] = None,
    project: ProjectFolder = HERE,
) -> None:
    """Train small adapters whose habits are known, to check that an audit finds them."""
    from watchoa_assets.cli.terminal import say
    from watchoa_assets.controls.cards import is_made, make_control
    from watchoa_assets.controls.chat_cards import is_chat_made, make_chat_control
    from watchoa_assets.controls.recipe_files import read_recipes
    from watchoa_assets.controls.recipes import BASE_MODEL, Recipe, chosen_recipes
    from watchoa_assets.core.extras import require_extra

    if recipes and (names or seed or share is not None):
        raise ConfigError(f"Names, seeds and shares come from {recipes}. Leave them out, or edit that file.")
    folder = out or (recipes.parent / "models" if recipes else project / "data" / "controls")
    base = base or BASE_MODEL
    for recipe in read_recipes(recipes) if recipes else chosen_recipes(names or (), seed, share):
        target = folder / recipe.name
        if is_made(recipe, folder, base) if isinstance(recipe, Recipe) else is_chat_made(recipe, folder, base):
            say(f"{target}: up to date.")
            continue
        if not replace and any([*target.glob("adapter_*"), *target.glob("card.json")]):
            raise ConfigError(f"{target} holds an adapter that was made otherwise. Give --replace, or another --out.")
        require_extra("local", "Training a control")
        made = (
            make_control(recipe, folder, base)
            if isinstance(recipe, Recipe)
            else make_chat_control(recipe, folder, base)
        )
        say(f"{target}: {made.summary}")
