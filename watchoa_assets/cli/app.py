"""Lists the commands, and turns errors into messages and exit codes."""

import atexit
import errno
import gc
import logging
import sys
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from watchoa_assets.cli import check, export, history, init, override, review, rubric, run, sql, trace, ui, verify
from watchoa_assets.cli.options import with_flags
from watchoa_assets.core.errors import WatchoaError
from watchoa_assets.core.plugins import provided
from watchoa_assets.core.text import terminal_text
from watchoa_assets.inference.hub.revisions import resolve_once

COMMANDS: tuple[Callable[..., None], ...] = (
    *(init.init, run.run, ui.ui, check.check, override.override, review.review, rubric.rubric),
    *(sql.sql, export.export, trace.trace, verify.verify, history.history, history.diff),
    *provided("commands", "COMMANDS"),
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:  # a usage error quotes its arguments, which a glob may have taken from files' names
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = terminal_text(message)
            raise


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _complain(record.getMessage())


_NOTICES = _Notices()

app = typer.Typer(
    cls=_Commands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in COMMANDS:
    extras = (extra for name, extra in provided("commands", "FLAGS") if name == command.__name__)
    app.command()(reduce(with_flags, extras, command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"watchoa {version('watchoa')}")
        raise typer.Exit


@app.callback()
def watchoa(
    context: typer.Context,
    project: Annotated[Path | None, typer.Option(help="The project's folder, if not the current one.")] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
) -> None:
    """Audit an agent checkpoint against the one that it would replace.

    Exit codes: 0 done or pass; 1 a check, the gate or verification failed; 2 bad input or usage; 3 inconclusive.
    """
    if project and context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"project": project}}


def main() -> None:
    # Imports and audits make millions of objects and few cycles. Searching them, also at exit, is time lost.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    logging.getLogger("watchoa").addHandler(_NOTICES)
    sys.excepthook = lambda kind, error, trace: _complain("".join(traceback.format_exception(error)))
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    try:
        with resolve_once():
            app(arguments, prog_name="watchoa")
    except (WatchoaError, OSError) as error:
        if "--debug" in sys.argv:
            raise
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        _complain(f"error: {error}{'. Free some space and run again; finished work is kept.' * full}")
        sys.exit(error.exit_code if isinstance(error, WatchoaError) else 2)


def _complain(message: str) -> None:
    print(terminal_text(message), file=sys.stderr)
