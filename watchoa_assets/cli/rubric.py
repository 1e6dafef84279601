"""`watchoa rubric`"""

from typing import Annotated

import typer

from watchoa_assets.cli.options import HERE, ProjectFolder


def rubric(
    project: ProjectFolder = HERE,
    kind: Annotated[str | None, typer.Option(help="`tools` or `shop`. Default: the project's, or else `shop`.")] = None,
) -> None:
    """Print the model judges' built-in rubric, to save and edit."""
    from watchoa_assets.core.project import CONFIG_FILE, load_project
    from watchoa_assets.kinds.conversational import Conversational
    from watchoa_assets.kinds.registry import kind_named, kind_of

    kinds = []
    if not kind and (project / CONFIG_FILE).exists():
        opened = load_project(project)
        kinds = [kind_of(opened, name) for name in opened.config.checkpoints]
    judged = {each.name: each for each in kinds or [kind_named(kind)] if isinstance(each, Conversational)}
    if len(judged) != 1:
        raise typer.BadParameter("give `--kind tools` or `--kind shop`, as each has its own rubric")
    print(judged.popitem()[1].model_judge.rubric())
