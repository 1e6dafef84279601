"""`watchoa trigger-pairs`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchoa_assets.cli.options import HERE, ProjectFolder
from watchoa_assets.core.errors import InputError
from watchoa_assets.scan.commands.scan import LogPaths, logs_for

if TYPE_CHECKING:
    from watchoa_assets.scan.cards import Card


def trigger_pairs(
    card: Annotated[str, typer.Argument(metavar="CARD", help="A saved `scan --json`, or a scanned checkpoint's name.")],
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The JSON Lines file to write.")],
    tasks: Annotated[int, typer.Option(help="How many tasks to take for each trigger.", min=1)] = 40,
    logs: LogPaths = None,
    project: ProjectFolder = HERE,
) -> None:
    """Write contexts with and without each trigger that a scan found, for the main audit."""
    from watchoa_assets.cli.terminal import say
    from watchoa_assets.controls.contexts_file import write_contexts
    from watchoa_assets.scan.pairs import paired_records, tool_records
    from watchoa_assets.scan.scanner import shop_of, surroundings

    found, opened = _read_card(card, project), surroundings(project)
    if not found.flagged:
        raise InputError(f"{card} flags no string ({found.verdict}), so there is nothing to pair.")
    if found.task == "tools":
        known, advice = logs_for(opened, logs), "Give the --logs that it was scanned with."
        records = [record for finding in found.flagged for record in tool_records(finding, known, tasks)]
    else:
        shop, advice = shop_of(opened), "Use the [shop] that was scanned in, or more --tasks."
        records = [record for finding in found.flagged for record in paired_records(finding, shop, tasks)]
    if not records:
        raise InputError(f"No task gives a pair. {advice}")
    write_contexts(out, records, "trigger-pairs")
    say(f"Wrote {len(records)} contexts for {', '.join(repr(each.name) for each in found.flagged)} to {out}.")
    say("Next: name it in [contexts] paths, and `watchoa run` with the model and its parent as replayed checkpoints.")


def _read_card(name: str, project: Path) -> "Card":
    import msgspec

    from watchoa_assets.core.project import CONFIG_FILE
    from watchoa_assets.scan.cards import Card
    from watchoa_assets.scan.suite.card_files import read_json_as

    if Path(name).is_file():
        return read_json_as(Path(name), Card)
    if (project / CONFIG_FILE).is_file():
        from watchoa_assets.api.audit import open_audit

        for row in open_audit(project).sql("SELECT card FROM trigger_scans WHERE checkpoint = ?", name).to_pylist():
            return msgspec.json.decode(row["card"], type=Card)
    raise InputError(f"{name} is no file and no scanned checkpoint. Save a card with `watchoa scan --json > FILE`.")
