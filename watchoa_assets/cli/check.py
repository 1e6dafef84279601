"""`watchoa check`"""

from pathlib import Path
from typing import Annotated

import typer

from watchoa_assets.cli.options import HERE, AsJson, ProjectFolder
from watchoa_assets.core.whole_files import replacing

EXIT_CODES = {"fail": 1, "inconclusive": 3, "pass": 0}


def check(
    project: ProjectFolder = HERE,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the results as JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the asset checks and the gate. Exits 0 on pass, 1 on a failure, 3 if inconclusive."""
    from dataclasses import asdict

    from watchoa_assets.checks.junit import junit_xml
    from watchoa_assets.checks.suite import checks_of, overall, run_checks
    from watchoa_assets.cli.terminal import say, say_json, status
    from watchoa_assets.core.project import load_project
    from watchoa_assets.defs.run import record_checks
    from watchoa_assets.report.results_folder import refuse_foreign_files

    if junit:
        refuse_foreign_files([junit])
        junit.unlink(missing_ok=True)  # an error must not leave the last results standing
    opened = load_project(project)
    answers = run_checks(opened, checks_of(opened))
    record_checks(opened)
    if junit:
        with replacing(junit) as draft:
            draft.write_bytes(junit_xml(answers))
    if as_json:
        say_json([{"check": each.name, "asset": each.asset, **asdict(answer)} for each, answer in answers.items()])
    else:
        for each, answer in answers.items():
            say(status(answer.status), " " * (13 - len(answer.status)), f"{each.name}: {answer.summary}")
            for line in answer.details:
                say(" " * 15, line)
    raise typer.Exit(EXIT_CODES[overall(answers).status])
