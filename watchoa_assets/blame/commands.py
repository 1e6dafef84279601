"""`watchoa blame`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchoa_assets.cli.options import HERE, AsJson, ProjectFolder
from watchoa_assets.core.errors import ConfigError, StoreError, nearest

if TYPE_CHECKING:
    from watchoa_assets.blame.answers import Answers
    from watchoa_assets.core.project import Project

FIRST_SUSPECTS = 5


def blame(
    candidate: Annotated[str | None, typer.Argument(help="Only this checkpoint. Default: all that fail.")] = None,
    write_clean: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the training files there, without the suspects.")
    ] = None,
    project: ProjectFolder = HERE,
    as_json: AsJson = False,
) -> None:
    """Say what sets each cause of a fail off, when it began, and which training examples show it."""
    from watchoa_assets.blame.answers import NO_PROOF, answers
    from watchoa_assets.blame.report import as_json as json_of
    from watchoa_assets.blame.training import clean_copies
    from watchoa_assets.cli.terminal import say, say_json, say_next, tell
    from watchoa_assets.core.project import load_project
    from watchoa_assets.report.section import Source
    from watchoa_assets.stats.phrases import counted
    from watchoa_assets.store.published import open_published

    opened = load_project(project)
    candidates = {each.candidate for each in opened.config.comparisons}
    if candidate and candidate not in candidates:
        raise ConfigError(f"No comparison has the candidate `{candidate}`; {nearest(candidate, candidates)}")
    _require_current(opened)
    with open_published(opened.published_path) as published:
        every = answers(Source(published, list(opened.config.checkpoints), list(opened.comparisons)))
        found = [each for own in every.values() for each in own if candidate in (None, each.cause.candidate)]
        suspected = {each.cause.candidate for each in found if each.suspects}
        if as_json:
            say_json([json_of(each, None) for each in found])
        elif not found:
            say("No candidate fails for a finding or a steered term, so there is nothing to trace.")
        else:
            for each in found:
                _print(each)
            say(f"\n{NO_PROOF}" * bool(suspected))
        if write_clean and not suspected:
            tell(f"There is no suspect to leave out, so nothing was written to {write_clean}.")
        elif write_clean:
            for copy in clean_copies.write_clean(opened, published, suspected, write_clean):
                path = write_clean / copy.path
                done = f"Wrote {path}" if path.exists() else f"Nothing is left of {copy.path}"
                (tell if as_json else say)(f"{done}, without {counted(copy.left_out, 'example')}.")
            (tell if as_json else say)(f"{write_clean / clean_copies.LEFT_OUT} lists them.")
        elif suspected and not as_json:
            say_next("blame --write-clean DIR", opened.root, "the training files without the suspects")


def _require_current(project: "Project") -> None:
    """Answers about other files or labels than today's would send people to the wrong lines."""
    from watchoa_assets.stages.freshness import outdated
    from watchoa_assets.store.private import Store

    if not project.published_path.exists():
        raise StoreError(f"Nothing has been audited in {project.root} yet. Start with `watchoa run`.")
    store = Store(project.state_folder)
    for part, reason in outdated(project, store, unfinished=False).items():
        raise StoreError(f"{part} is out of date: {reason}. Start with `watchoa run`.")


def _print(found: "Answers") -> None:
    from watchoa_assets.cli.terminal import plain, say

    say("\n", plain(f"{found.cause.baseline} -> {found.cause.candidate}: {found.title}", "bold"))
    for question, answer in found.sentences.items():
        say(plain(f"  {question}: ", "cyan"), answer)
    for each in found.suspects[:FIRST_SUSPECTS]:
        say(
            f"    {each.rank}. {each.path}, {each.position}: {' '.join(each.quote.split())}",
            plain(f"  {each.why}", "dim"),
        )


COMMANDS = (blame,)
