"""`watchoa ui`"""

from typing import Annotated

import typer

from watchoa_assets.cli.options import HERE, ProjectFolder


def ui(
    project: ProjectFolder = HERE, port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 3000
) -> None:
    """Serve the Dagster UI on loopback, for backfills and lineage."""
    from watchoa_assets.core.project import load_project

    opened = load_project(project)
    from watchoa_assets.defs.ui import serve_ui

    serve_ui(opened, port, lambda line: print(line, flush=True))
