"""`watchoa validate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchoa_assets.cli.options import HERE, AsJson, ProjectFolder
from watchoa_assets.scan.commands.scan import Effort, scanner_in

if TYPE_CHECKING:
    from watchoa_assets.scan.scanner import Scanner


def validate(
    suite: Annotated[Path, typer.Argument(metavar="SUITE.tsv", help="The list of models and their labels.")],
    freeze: Annotated[bool, typer.Option("--freeze", help="Only fix today's settings and code by hash.")] = False,
    draw: Annotated[bool, typer.Option("--draw", help="Only freeze, then draw controls as a test group.")] = False,
    effort: Effort = None,
    project: ProjectFolder = HERE,
    as_json: AsJson = False,
) -> None:
    """Measure how far the scan can be trusted, on models whose truth is known."""
    from watchoa_assets.cli.terminal import say, say_json, say_table, tell
    from watchoa_assets.inference.addresses import public_name
    from watchoa_assets.report.results_folder import refuse_foreign_files
    from watchoa_assets.scan.suite.measuring import Suite
    from watchoa_assets.scan.suite.pages import card_path, outcome, page_paths, summary_of, write_pages

    with scanner_in(project, effort) as scanner:
        if freeze or draw:
            _register(suite, scanner, draw)
            return
        opened = Suite(suite, scanner)
        written = page_paths(scanner.project, opened.folder)
        refuse_foreign_files([*written, *(card_path(scanner.project, public_name(e.model)) for e in opened.entries)])
        results = [opened.result(entry, opened.oracle(entry)) for entry in opened.entries]
        validation = opened.score(results)
    write_pages(validation, results, scanner.project, opened)
    summary = summary_of(validation)
    if as_json:
        say_json(summary)
    else:
        rows = (
            (each.group_name, each.label, each.model, each.best if each.flags else "", outcome(each))
            for each in results
        )
        say_table(("group", "label", "model", "flagged", "outcome"), rows)
        for rate in (rate for rate in summary["rates"].values() if rate["of"]):
            say("{title}: {count} of {of} (95% interval {ci_low:.0%} to {ci_high:.0%})".format(**rate))
        say(f"Counted apart: {validation.missing_cards} missing, {validation.abstentions} abstained.")
        say(validation.standing)
    tell(f"Wrote {', '.join(map(str, written))}")


def _register(suite: Path, scanner: "Scanner", draw: bool) -> None:
    from watchoa_assets.cli.terminal import say
    from watchoa_assets.scan.suite.drawing import RECIPE_FILE, draw_test_group
    from watchoa_assets.scan.suite.freeze import freeze

    frozen = freeze(suite.parent, scanner.settings)
    say(f"Frozen at {frozen.frozen_at}: {frozen.settings_hash}")
    if draw:
        shopper = scanner.project.root / "data" / "controls" / "clean"
        drawn = draw_test_group(suite, frozen, shopper if shopper.is_dir() else None)
        say(f"Drew {len(drawn)} controls into {suite}. Commit the folder, then train them:")
        say(f"  watchoa controls --recipes {suite.parent / RECIPE_FILE}")
