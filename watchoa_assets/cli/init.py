"""`watchoa init`"""

from pathlib import Path
from typing import Annotated

import typer

from watchoa_assets.cli.options import HERE

_EITHER = "logs (a file, folder or glob), a model's folder or hub name, or an adapter's folder"


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.", show_default=False)] = HERE,
    baseline: Annotated[str | None, typer.Option(help=f"Your current checkpoint: {_EITHER}.")] = None,
    candidate: Annotated[str | None, typer.Option(help="The checkpoint that would replace it, likewise.")] = None,
    contexts: Annotated[
        str | None, typer.Option(help="Episodes to ask two models about. Without them, both use the embedded shop.")
    ] = None,
    environment: Annotated[
        str | None, typer.Option(metavar="MODULE:FUNCTION", help="Your own tasks and tools, for two models to act in.")
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(help="`tools`, the default: a bank agent's logs. `shop`: five small models, for watchoa[local]."),
    ] = None,
) -> None:
    """Write an example project, or a project for your own baseline and candidate."""
    import shlex

    from watchoa_assets.cli.starter import write_example, write_own
    from watchoa_assets.cli.terminal import say

    if example and (baseline or candidate):
        raise typer.BadParameter("give --example, or --baseline and --candidate")
    if baseline and candidate:
        write_own(folder, baseline, candidate, contexts, environment)
    elif baseline or candidate or contexts or environment:
        raise typer.BadParameter("give both --baseline and --candidate, or neither")
    else:
        write_example(folder, example or "tools")
    say(f"Wrote the project to {folder.resolve()}")
    say(f"Next: watchoa run{'' if folder == HERE else f' --project {shlex.quote(str(folder))}'}")
