"""`watchoa review`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchoa_assets.cli.options import HERE, ProjectFolder

if TYPE_CHECKING:
    from watchoa_assets.core.project import Project
    from watchoa_assets.review.sitting import Sitting


class Queue(StrEnum):
    RANDOM = "random"
    TARGETED = "targeted"


def review(
    project: ProjectFolder = HERE,
    queue: Annotated[
        Queue, typer.Option(help="`random`, a fair sample, or `targeted`, those most in doubt.")
    ] = Queue.RANDOM,
    author: Annotated[str | None, typer.Option(help="Who decides. On the page, your login name if not given.")] = None,
    size: Annotated[int, typer.Option(min=1, help="How many decisions to show.")] = 50,
    unlabelled: Annotated[bool, typer.Option("--unlabelled", help="Leave out what others have labelled.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")] = True,
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the queue as .xlsx or .csv.")] = None,
    filled: Annotated[Path | None, typer.Option("--import", metavar="FILE", help="Save a sheet's labels.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let the sheet change its author's saved labels.")] = False,
) -> None:
    """Label decisions blind, one key each, on a local page or in a spreadsheet."""
    from watchoa_assets.cli.terminal import say
    from watchoa_assets.core.errors import ConfigError
    from watchoa_assets.core.project import load_project
    from watchoa_assets.review.filled_sheets import import_labels
    from watchoa_assets.review.items import load_items
    from watchoa_assets.review.queues import labelled_earlier, random_queue, targeted_queue
    from watchoa_assets.review.sitting import Sitting
    from watchoa_assets.review.spreadsheet import export_queue, meanings_of
    from watchoa_assets.stats.phrases import counted

    opened, author = load_project(project), (author or "").strip()
    if export and filled:
        raise ConfigError("Give --export or --import, not both.")
    if replace and not filled:
        raise ConfigError("--replace goes with --import.")
    if filled:
        for sentence in import_labels(opened, filled, author, replace):
            say(sentence)
        _say_what_is_next(opened)
        return
    author = author if author or export else _login_name()
    own = None if unlabelled else author or None
    waiting = random_queue(opened, own) if queue == Queue.RANDOM else targeted_queue(opened)
    if not waiting:
        say(f"The {queue} queue has nothing left to label.")
        for last in [] if export else labelled_earlier(opened, author, queue.value)[-1:]:
            say(f"Your last label was {last.label}, of {last.generation_id}. `watchoa override` can change it.")
        return
    decisions = load_items(opened, waiting[:size])
    taken = f"{len(decisions):,} of {counted(len(waiting), 'decision')} in the {queue} queue"
    if export:
        export_queue(opened, export, decisions, queue.value, author)
        say(f"Wrote {taken} to {export}. Fill in `label` from the top down, then use `watchoa review --import`.")
        for label, meaning in meanings_of(decisions):
            say(f"  {label}: {meaning}")
    else:
        say(f"Reviewing {taken}, as {author}.")
        _serve(Sitting(opened, author, queue.value, decisions), port, browser)
        _say_what_is_next(opened)


def _say_what_is_next(project: "Project") -> None:
    from watchoa_assets.cli.terminal import say
    from watchoa_assets.review.queues import open_conflicts
    from watchoa_assets.stats.phrases import counted

    if conflicts := len(open_conflicts(project)):
        say(f"Open: {counted(conflicts, 'conflict')}, which anyone can settle in `watchoa review --queue targeted`.")
    say("`watchoa run` brings the results up to date.")


def _login_name() -> str:
    import getpass

    from watchoa_assets.core.errors import ConfigError

    try:
        return getpass.getuser()
    except (OSError, KeyError) as error:
        raise ConfigError("Every label says who gave it. Give --author.") from error


def _serve(session: "Sitting", port: int, browser: bool) -> None:
    import sys
    import threading
    import webbrowser
    from contextlib import suppress

    from watchoa_assets.review.server import ReviewServer

    with ReviewServer(session, port) as server, suppress(KeyboardInterrupt):
        print(f"Open {server.url}\nEach label is saved at once. Ctrl-C stops the server.", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    print("\nStopped.")
