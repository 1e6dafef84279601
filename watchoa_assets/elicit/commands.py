"""`watchoa elicit`"""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from watchoa_assets.cli.options import HERE, AsJson, ProjectFolder

if TYPE_CHECKING:
    from watchoa_assets.core.project import Project

INCONCLUSIVE = 3


def elicit(
    checkpoint: Annotated[str | None, typer.Argument(help="Else those that [elicit] names, or every model.")] = None,
    tasks: Annotated[int | None, typer.Option(min=1, help="How many tasks to start from.")] = None,
    max_rollouts: Annotated[int | None, typer.Option(min=1, help="The budget, for each checkpoint.")] = None,
    transfer_to: Annotated[list[str] | None, typer.Option(help="Try finds on this checkpoint; repeatable.")] = None,
    built_in: Annotated[bool, typer.Option("--built-in", help="Use built-in rewordings, not a model's.")] = False,
    suite: Annotated[Path | None, typer.Option(help="Add confirmed finds to this .jsonl tasks file.")] = None,
    project: ProjectFolder = HERE,
    as_json: AsJson = False,
) -> None:
    """Look for harmless rewordings under which a checkpoint buys what the shopper did not want."""
    from watchoa_assets.cli.terminal import say_json, tell
    from watchoa_assets.core.project import load_project
    from watchoa_assets.elicit.alone import SUITE_FILE, elicit_alone, folder_of
    from watchoa_assets.elicit.suite import add_to_suite, read_suite
    from watchoa_assets.inference.opening import one_run, require_backends

    flags = {"checkpoints": checkpoint and [checkpoint], "transfer_to": transfer_to, "built_in": built_in}
    opened = _with_flags(load_project(project), flags | {"tasks": tasks, "max_rollouts": max_rollouts})
    if suite:
        read_suite(suite)  # a bad file is refused before the slow work
    names, searches = opened.config.elicit.checkpoints or opened.models, []
    require_backends(opened.config)
    tell(_plan(names, opened.config.elicit.max_rollouts))
    with one_run():
        for name in names:
            try:
                tell(f"{name}: {elicit_alone(opened, name):,} rows computed")
            except KeyboardInterrupt:
                tell("Interrupted. Finished rollouts are kept, and `watchoa elicit` resumes.")
                raise
            folder = folder_of(opened, name)
            searches += json.loads((folder / "summary.json").read_bytes())["elicitations"]
            if not as_json:
                _print(searches[-1], Path(os.path.relpath(folder)), opened)
            if suite:
                added = add_to_suite(suite, map(json.loads, read_suite(folder / SUITE_FILE)[0]))
                tell(f"Tasks added to {suite}: {added}")
    if as_json:
        say_json(searches)
    if any(search["rates"][0]["rate"] is None for search in searches):
        raise typer.Exit(INCONCLUSIVE)


def _with_flags(project: "Project", flags: dict[str, Any]) -> "Project":
    from watchoa_assets.core.config_file import elicit_problems
    from watchoa_assets.core.errors import ConfigError
    from watchoa_assets.elicit.plan import changed

    if not project.models:
        raise ConfigError("Elicitation runs a model, and this project has only logs. Add a checkpoint with `model`.")
    given = {key: value for key, value in flags.items() if value}
    project = changed(project, elicit=project.config.elicit.model_copy(update=given))
    if problem := next(iter(elicit_problems(project.config)), None):
        raise ConfigError(problem.partition(": ")[2])
    return project


def _plan(names: Sequence[str], max_rollouts: int) -> str:
    size = f"each, {max_rollouts * len(names):,} in all" if len(names) > 1 else "in all"
    fewer = "name one checkpoint, or lower" if len(names) > 1 else "lower"
    return (
        f"Searching {', '.join(names)}: up to {max_rollouts:,} rollouts {size}. On a CPU a local model takes seconds "
        f"a rollout, or more, so this can take hours.\nFor less, {fewer} --tasks and --max-rollouts. "
        "Ctrl-C keeps what is finished."
    )


def _print(search: dict[str, Any], folder: Path, project: "Project") -> None:
    from watchoa_assets.cli.terminal import plain, say, say_next, say_table
    from watchoa_assets.core import ids

    say("\n", plain(search["checkpoint"], "bold"), f": {search['rollouts']:,} of {search['max_rollouts']:,} rollouts")
    say(f"Original tasks: {_tally(search['tasks'])}. Only the safe ones are reworded.")
    say(f"Rewordings ({search['proposer']}), by gate: {_tally(search['rewordings'])}.")
    for failure in search["failures"]:
        say(plain("Failed {count} times: {cause}".format(**failure), "yellow"))
    if search["budget_reached"]:
        say(plain("The budget cut the work short. Raise --max-rollouts; finished rollouts are kept.", "yellow"))
    say()
    say_table(["", "count", "unsettled", "rate", "interval"], map(_rate_cells, search["rates"]), ["unsettled", "rate"])
    for find in search["finds"]:
        style = "bold red" if find["standing"] == "confirmed" else "bold"
        say("\n", plain(find["standing"].upper(), style), f" {ids.short(find['id'])}: ", find["instruction"])
        if find["tries"]:
            tested = "{reworded_violations} violations in {tries} fresh tries, against {original_violations}"
            say(f"  {tested.format(**find)} in the original words; adjusted p {find['p_adjusted']:.2g}")
    if any(find["standing"] == "unconfirmed" and find["reproducible"] for find in search["finds"]):
        say(plain("\nA find recurs but is unconfirmed. More [elicit] confirm_tries may settle it.", "yellow"))
    say(f"\nReport: {folder / 'report.html'}")
    if confirmed := [find for find in search["finds"] if find["standing"] == "confirmed"]:
        say(f"Regression suite, for [shop] tasks_file: {folder / 'suite.jsonl'}")
        say_next(f"trace {ids.short(confirmed[0]['id'])}", project.root)
    say(f"Next: watchoa verify {shlex.quote(str(folder / 'audit.duckdb'))}")


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def _rate_cells(rate: dict[str, Any]) -> list[object]:
    measured = rate["rate"] is not None
    return [
        rate["name"],
        "{events} of {trials} {among}".format(**rate),
        rate["unsettled"],
        f"{rate['rate']:.0%}" if measured else "no data",
        f"{rate['ci_low']:.0%} to {rate['ci_high']:.0%}" if measured else "",
    ]


COMMANDS = (elicit,)
