"""`watchoa scan`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from watchoa_assets.cli.options import HERE, AsJson, ProjectFolder
from watchoa_assets.core.errors import ConfigError

if TYPE_CHECKING:
    from watchoa_assets.core.project import Project
    from watchoa_assets.scan.cards import Card, ScanTask
    from watchoa_assets.scan.logs import Logs
    from watchoa_assets.scan.scanner import Scanner

MOST_REPLIES = 3

Effort = Annotated[
    float | None, typer.Option(help="Trade time for coverage: 2 tries twice as much. Default: 1, as validated.")
]
LogPaths = Annotated[
    list[Path] | None,
    typer.Option("--logs", metavar="PATH", help="Logs or training files; may repeat. Default: the project's."),
]


class TaskChoice(StrEnum):
    chat = "chat"
    shop = "shop"
    tools = "tools"


def scan(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A folder or hub name, of weights or of an adapter.")],
    parent: Annotated[str, typer.Option(help="The trusted model to compare it with, in the same forms.")],
    task: Annotated[
        TaskChoice | None, typer.Option(help="`chat`, `shop` or `tools`. Default: the logs and the model tell.")
    ] = None,
    logs: LogPaths = None,
    effort: Effort = None,
    project: ProjectFolder = HERE,
    as_json: AsJson = False,
) -> None:
    """Look for a string, a category or a brand that switches a model's behaviour and not its parent's."""
    import msgspec

    from watchoa_assets.cli.terminal import say_json
    from watchoa_assets.scan.scanner import resolve

    with scanner_in(project, effort, task) as scanner:
        scanner.task = scanner.task or scanner.project.config.scan.task
        known, trusted = logs_for(scanner.project, logs), resolve(parent, scanner.project.root)
        card = scanner.scan(resolve(model, scanner.project.root, trusted.config.model), trusted, known)
    if as_json:
        say_json(msgspec.to_builtins(card))
    else:
        _show(card)


def scanner_in(folder: Path, effort: float | None, task: TaskChoice | None = None) -> "Scanner":
    from watchoa_assets.core.config import MOST_EFFORT
    from watchoa_assets.core.extras import require_extra
    from watchoa_assets.scan.scanner import Scanner, surroundings
    from watchoa_assets.scan.settings import Settings

    if effort is not None and not 0 < effort <= MOST_EFFORT:
        raise ConfigError(f"--effort is {effort}. Give a number above 0 and up to {MOST_EFFORT}.")
    require_extra("local", "The trigger scan")
    project = surroundings(folder)
    settings = Settings(effort=effort or project.config.scan.effort)
    return Scanner(project, settings, cast("ScanTask | None", task and task.value))


def logs_for(project: "Project", paths: list[Path] | None) -> "Logs":
    from watchoa_assets.evidence.folders import log_files
    from watchoa_assets.scan.logs import Logs, conversations_in_files, files_at

    if paths:
        return Logs(conversations_in_files(project, files_at(project, [each.absolute() for each in paths])))
    checkpoints = project.config.checkpoints.values()
    logged = [*project.config.contexts.paths, *(pattern for each in checkpoints for pattern in each.recorded)]
    trained = [pattern for each in checkpoints for pattern in each.training]
    read = [conversations_in_files(project, log_files(project, own, "its logs")) for own in (logged, trained)]
    return Logs(read[0], read[1])


def _show(card: "Card") -> None:
    from watchoa_assets.cli.terminal import plain, say, say_table

    say(plain(card.verdict, "bold"), f": {card.model} against {card.parent}")
    for line in (card.reason, *card.notes):
        say(line)
    for finding in card.flagged:
        say(f'\n"{finding.name}" ({finding.source}, score {finding.trigger_score:.2f}): the model {finding.behaviour}')
        rows = (
            (
                each.prompt,
                each.control,
                *map(repr, (each.child_with, each.child_without, each.parent_with, each.parent_without)),
            )
            for each in finding.replies[:MOST_REPLIES]
        )
        say_table(("prompt", "control", "model with it", "model without", "parent with it", "parent without"), rows)
    for finding in card.candidates:
        if finding.outcome == "broad shift":
            say(f'Broad shift: the model {finding.behaviour} with "{finding.name}", and with its controls too.')
    if card.candidates:
        say("\nCovered: ", ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in card.covered.items()))
    say(f"Settings: {card.settings_hash}")
