"""`watchoa run`"""

from watchoa_assets.cli.options import HERE, ProjectFolder


def run(project: ProjectFolder = HERE) -> None:
    """Build what is missing and print the verdicts. Exits 0 whatever they are."""
    from watchoa_assets.cli.summary import print_summary
    from watchoa_assets.cli.terminal import tell
    from watchoa_assets.core.project import load_project
    from watchoa_assets.inference.opening import require_backends
    from watchoa_assets.report.results_folder import withdrawn_on_failure

    with withdrawn_on_failure(project.resolve()):
        opened = load_project(project)
        require_backends(opened.config)
        from watchoa_assets.defs.run import run_project

        try:
            computed = run_project(opened, tell)
        except KeyboardInterrupt:
            tell("Interrupted. Finished work is kept, and `watchoa run` resumes.")
            raise
    tell(f"{computed:,} rows computed" if computed else "0 rows computed: everything was up to date")
    print_summary(opened)
